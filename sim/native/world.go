package native

import (
	"fmt"
	"net"
	"regexp"
	"slices"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/squall/squall"
	"github.com/squall/squall/checker"
	"github.com/squall/squall/checker/models"
	"github.com/squall/squall/nemesis"
	"github.com/squall/squall/sim"
	"github.com/squall/squall/sim/env"
)

// World is the description of a test. The function that fills it in is called afresh for
// each run, and once beforehand to learn the nodes, so it must name the same ones each time.
// Its local variables belong to one run, and all of that run's nodes may use them.
type World struct {
	run *run // nil in the call beforehand

	groups     []group
	clients    []namedClient
	faults     []string
	settings   map[string]string
	varied     []squall.AnySetting
	checks     []squall.Entry
	probes     []string
	invariants []func() error
	resets     []func()
	services   services
	// named has the nodes that run Go code, by their own names and by those of their groups.
	named          map[string][]string
	configurations []configuration
	tolerated      map[string]int
	hostNames      []sharedName
	records        records
	// err is the first mistake in the description.
	err error
}

func newWorld(r *run) *World {
	return &World{
		run: r, faults: defaultFaults(),
		settings: map[string]string{}, named: map[string][]string{}, tolerated: map[string]int{},
		records: records{services: map[string][]net.SRV{}, texts: map[string][]string{}},
	}
}

// group is some servers that faults treat alike.
type group struct {
	name         string
	nodes, roles []string
	program      func(index int) func(env.Env)
}

type namedClient struct {
	Client
	name string
}

// Client is what a client node does in each phase. Any of its functions may be nil.
// The goroutines that they start live on. A client is paused and cut off, but never crashed.
type Client struct {
	// Setup runs before the faults begin.
	Setup func(*Node)
	// Ops performs each kind of operation. The plan says which and when, and the next one waits until it returns.
	Ops Ops
	// Mix weighs the kinds of operation. A kind that it lacks has the weight 1, and is in every plan.
	Mix []squall.Mix
	// Finish runs once the faults have relented and every client has made its operations.
	Finish func(*Node)
	// ReadBack runs twice with all faults healed: in round 1, and in round 2 after every server has lost power.
	ReadBack func(n *Node, round int)
	// Essential keeps shrinking from removing the client. Set it if others wait for this one, since
	// they would wait for ever without it, and that is also a failure of the check progress.
	Essential bool
}

// Ops maps each kind of operation to its function. The op's ID is unique in the run, so it makes a good value to write.
type Ops map[string]func(*Node, squall.Op)

func (w *World) mistake(format string, args ...any) {
	if w.err == nil {
		w.err = fmt.Errorf(format, args...)
	}
}

var hostName = regexp.MustCompile(`^[a-z]([a-z0-9.-]*[a-z0-9])?$`)

func (w *World) nodes() (names []string) {
	for _, g := range w.groups {
		names = append(names, g.nodes...)
	}
	for _, c := range w.clients {
		names = append(names, c.name)
	}
	return names
}

func (w *World) claim(name string) {
	if !hostName.MatchString(name) || name == "localhost" {
		w.mistake("%q cannot name a node: use a host name of small letters, digits, dots and dashes", name)
	} else if slices.Contains(w.nodes(), name) {
		w.mistake("two nodes are named %q", name)
	}
}

func (w *World) numbered(name string, count int) (names []string) {
	if count < 1 || count > maxNodes {
		w.mistake("%s: the count must be from 1 to %d, and is %d", name, maxNodes, count)
		return nil
	}
	for i := range count {
		names = append(names, fmt.Sprint(name, i+1))
	}
	return names
}

func (w *World) addGroup(g group) {
	if g.name == nemesis.ClientGroup {
		w.mistake("servers cannot be named %q", g.name)
	}
	for _, name := range g.nodes {
		w.claim(name)
	}
	w.groups = append(w.groups, g)
}

func (w *World) addServers(name string, nodes, roles []string, main func(*Node)) {
	w.name(name, nodes)
	w.addGroup(group{name, nodes, roles, func(int) func(env.Env) {
		return func(e env.Env) { w.run.startServer(e, main) }
	}})
}

// Server adds a node that runs main, and runs it again after each crash. A crash runs no defers.
// When main returns the process exits, and a process that exits is restarted after a moment.
func (w *World) Server(name string, main func(*Node)) { w.addServers(name, []string{name}, nil, main) }

// Servers adds the servers name1, name2 and so on, and returns their names.
// Faults aim at the roles, which the servers announce with [Node.SetRole].
func (w *World) Servers(name string, count int, main func(*Node), roles ...string) []string {
	nodes := w.numbered(name, count)
	w.addServers(name, nodes, roles, main)
	return slices.Clone(nodes)
}

// Client adds a client node.
func (w *World) Client(name string, c Client) {
	w.claim(name)
	w.checkMix(name, c)
	w.name(name, []string{name})
	w.clients = append(w.clients, namedClient{c, name})
}

// Clients adds the clients name1, name2 and so on, which all do the same.
func (w *World) Clients(name string, count int, c Client) {
	nodes := w.numbered(name, count)
	for _, node := range nodes {
		w.Client(node, c)
	}
	w.name(name, nodes)
}

func defaultFaults() []string {
	return []string{
		nemesis.Partition, nemesis.Crash, nemesis.Pause, nemesis.Reset, nemesis.Clog, nemesis.Clock, nemesis.DiskSlow,
		nemesis.UDP,
	}
}

// Faults sets the kinds of fault that plans draw from, which may be none. The default is
// partition, crash, pause, reset, clog, clock, disk-slow and udp.
func (w *World) Faults(kinds ...string) { w.faults = kinds }

// Set fixes a setting such as "run.ops", unless the user pins it. `squall list settings` shows those of every run.
func (w *World) Set(name, value string) { w.settings[name] = value }

// Reset calls fn before each run, to put package-level variables back as they were. A world that calls it has its nodes
// share those with each other and the test, unless the setting native.variables says otherwise. Most worlds should not.
func (w *World) Reset(fn func()) { w.resets = append(w.resets, fn) }

// Probes names the calls of [Node.Probe], so that a summary shows those that no run reached.
func (w *World) Probes(names ...string) { w.probes = append(w.probes, names...) }

// History starts a history that is held to a built-in model, such as "kv". See [squall.Trial.Record].
func (w *World) History(model string, options ...models.Options) *squall.History {
	m, err := models.Find(model)
	if err != nil {
		w.mistake("%w", err)
		return w.trial().Record("register") // the mistake keeps the world from running
	}
	w.checks = append(w.checks, squall.Entry{Name: model, Description: "The history is that of " + m.Description + "."})
	return w.trial().Record(model, options...)
}

// HistoryFor starts a history that must be linearizable under a model of your own. See [squall.Trial.RecordFor].
func (w *World) HistoryFor(check string, model porcupine.Model) *squall.ModelHistory {
	entry := squall.Entry{Name: check, Description: "The history is linearizable under the test's model."}
	w.checks = append(w.checks, entry)
	return w.trial().RecordFor(check, model)
}

// UncheckedHistory starts a history that is counted and shown, and held to no model.
// See [squall.Trial.RecordUnchecked].
func (w *World) UncheckedHistory() *squall.History { return w.trial().RecordUnchecked() }

// trial is, in the call beforehand, one that takes what is recorded and never judges it.
func (w *World) trial() *squall.Trial {
	if w.run == nil {
		return &squall.Trial{History: checker.NewRecorder(func() time.Duration { return 0 })}
	}
	return w.run.Trial
}

// Check adds a check for when the run is over. Like an invariant or a goal it runs outside the nodes, and must not block.
func (w *World) Check(name string, check func() error) {
	w.checks = append(w.checks, squall.Entry{Name: name, Description: "A check of the test's own."})
	if w.run == nil {
		return
	}
	w.run.Check(name, func() checker.Result {
		if w.run.World.Err() != nil {
			return checker.Result{Verdict: checker.Valid} // the run was cut short, and fails for that
		} else if err := check(); err != nil {
			return checker.Result{Verdict: checker.Invalid, Examined: 1, Message: err.Error()}
		}
		return checker.Result{Verdict: checker.Valid, Examined: 1}
	})
}

// RequireAnswers fails a run if a kind of operation gets no answer once the faults are over.
// See [squall.Trial.RequireAnswers].
func (w *World) RequireAnswers(kinds ...string) {
	if w.run != nil {
		w.run.RequireAnswers(kinds...)
	}
}

// Invariant adds something that must hold whenever a node's goroutines have all blocked.
func (w *World) Invariant(holds func() error) { w.invariants = append(w.invariants, holds) }

// Goal adds something that must come true in time, once the faults have relented and the clients have finished.
func (w *World) Goal(reached func() error) {
	if w.run == nil {
		return
	}
	w.run.Goal(func() string {
		w.run.enterTest()
		if err := reached(); err != nil {
			return err.Error()
		}
		return ""
	})
}

// Do calls fn between two events, as soon as it can, to make a fault by hand: fn may
// kill, restart, hold or cut off nodes. Do returns at once, and may be called from a node.
func (w *World) Do(fn func(*sim.World)) {
	if r := w.run; r != nil {
		r.gate.do(func() {
			r.World.After(0, func() {
				r.enterTest()
				fn(r.World)
				r.wakeAll()
			})
		})
	}
}
