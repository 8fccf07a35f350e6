package runner

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/squall/squall/checker"
	"github.com/squall/squall/checker/history"
	"github.com/squall/squall/nemesis"
	"github.com/squall/squall/sim"
	"github.com/squall/squall/sim/env"
)

// Trial is one run of a plan, as its scenario sets it up. The plan's nodes are in the world, and run nothing yet.
type Trial struct {
	Settings
	World *sim.World
	// History stamps the clients' operations.
	History *checker.Recorder
	// Bug is the planted bug that is on, to be handed to the system and to nothing else.
	Bug string
	// Hooks let the scenario veto faults, and supply the one that only it can make.
	nemesis.Hooks

	plan    *Plan
	clients []*client
	checks  []check
	goals   []func() string
	counts  map[string]int
	exports []func() ([]*history.Op, error)
	nemesis *nemesis.Nemesis
	broken  *checker.Result

	afterRun []func(*Result)
	story    *Story // nil unless asked for
	healed   time.Duration
	// recording lets the race detector see that simulated goroutines take turns.
	recording sync.Mutex
}

// Client is what a client node does in each phase. Any of its functions may be nil, and all may block.
type Client struct {
	// Setup runs before the faults begin.
	Setup func(env.Task)
	// Ops performs each kind of operation. The next one waits until it returns.
	Ops map[string]func(env.Task, Op)
	// Finish runs once the faults have relented and every client has made its operations.
	// It should return only when it has seen the system work.
	Finish func(env.Task)
	// ReadBack runs twice with all faults healed: in round 1, and in round 2 after a power cut.
	ReadBack func(t env.Task, round int)
}

type client struct {
	Client
	node *sim.Node
	ops  []*Op
	// doing is the operation under way, or nil.
	doing *Op
}

type check struct {
	name string
	run  func() checker.Result
}

// Nodes names the plan's nodes in a group.
func (t *Trial) Nodes(group string) []string {
	var names []string
	for _, node := range t.plan.Nodes {
		if node.Group == group {
			names = append(names, node.Name)
		}
	}
	return names
}

// Spare reports whether a server stays off until an operator has it join.
func (t *Trial) Spare(name string) bool {
	return slices.ContainsFunc(t.plan.Nodes, func(node nemesis.Node) bool { return node.Name == name && node.Spare })
}

// Client boots a node as a client.
func (t *Trial) Client(node string, start func(env.Env) Client) {
	c := &client{node: t.World.Node(node)}
	c.node.Boot(func(e env.Env) { c.Client = start(e) })
	t.clients = append(t.clients, c)
}

// Check registers a check, to run when the run is over. If several fail, the first one registered is reported.
func (t *Trial) Check(name string, run func() checker.Result) {
	t.checks = append(t.checks, check{name, run})
}

// Export registers a part of the run's history, for `replay --history` to write when the run is over.
func (t *Trial) Export(ops func() ([]*history.Op, error)) { t.exports = append(t.exports, ops) }

func (t *Trial) export() ([]*history.Op, error) {
	var all []*history.Op
	for _, part := range t.exports {
		ops, err := part()
		if err != nil {
			return nil, err
		}
		all = append(all, ops...)
	}
	return all, nil
}

// Count adds to a figure that the summary reports, such as the duplicates that a check allows.
func (t *Trial) Count(name string, n int) { t.counts[name] += n }

// Goal adds to what the progress phase must achieve. missing says what is not so yet, or returns "".
func (t *Trial) Goal(missing func() string) { t.goals = append(t.goals, missing) }

// Fired lists the faults that have happened so far.
func (t *Trial) Fired() []nemesis.Fired {
	if t.nemesis == nil {
		return nil
	}
	return t.nemesis.Fired()
}

// Broke records a broken invariant, as a system's failed assertion does.
func (t *Trial) Broke(node *sim.Node, text string) {
	if t.broken == nil {
		t.broken = &checker.Result{
			Verdict: checker.Invalid, Message: fmt.Sprintf("%s: %s.", node.Name(), text),
			Witness: []string{fmt.Sprintf("%s %.4fs %s", node.Name(), t.World.Now().Seconds(), text)},
		}
	}
}

// assignOps boots all but the spare nodes, and gives each client its operations.
func (t *Trial) assignOps() error {
	for _, node := range t.plan.Nodes {
		if node.Spare {
			t.World.Node(node.Name).Kill()
		}
	}
	t.World.RunFor(0)
	byName := map[string]*client{}
	for _, c := range t.clients {
		byName[c.node.Name()] = c
	}
	for i, op := range t.plan.Ops {
		c := byName[op.Client]
		if t.World.Err() == nil && (c == nil || c.Ops[op.Kind] == nil) {
			return fmt.Errorf("operation %d: %s cannot %q", op.ID, op.Client, op.Kind)
		} else if c != nil {
			c.ops = append(c.ops, &t.plan.Ops[i])
		}
	}
	return nil
}
