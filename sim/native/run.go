package native

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/squall/squall"
	"github.com/squall/squall/checker"
	"github.com/squall/squall/results"
	"github.com/squall/squall/sim"
	"github.com/squall/squall/sim/env"
	"github.com/squall/squall/sim/internal/cmemory"
	"github.com/squall/squall/sim/internal/variables"
)

// run is one trial of a world.
type run struct {
	*squall.Trial
	world     *World
	gate      gate
	machines  []*machine
	processes []*process // those that are alive

	// variables is nil if all processes share them. streams are the test's os.Stdin, os.Stdout and os.Stderr.
	variables  *variables.Space
	streams    [3]*os.File
	preemption preemption
	// cHeap is nil until a node calls C. abandoned is set if a goroutine could not be ended, and so may still be in C.
	cHeap     *cmemory.Heap
	abandoned bool
	// harmed has the servers that have lost synced data, or that a fault has taken out for good.
	harmed map[*sim.Node]bool
	// told has the preemptions that the story names.
	told map[string]bool

	// refused describes the first thing that a node asked for, and that is not simulated.
	refused *checker.Result
	listed  map[string]bool
	// guess is what serversUp last said, if it was only a guess.
	guess string
	// describedLines counts what describeStuck added to the witness.
	describedLines int
}

func start(t *squall.Trial, shape *World, describe func(*World)) error {
	k, err := findKernel()
	if err != nil {
		return err
	}
	r := &run{Trial: t, gate: gate{kernel: k}, told: map[string]bool{}, listed: map[string]bool{}}
	done := make(chan struct{})
	oneWorld.Lock()
	t.World.OnClose(func() {
		r.enterTest()
		r.freeC()
		close(done)
		oneWorld.Unlock()
	})
	warmUp.Do(func() { prepareRuntime(k) })
	go watchForStall(k, settingStall.Get(t.Settings), done)
	if err := r.separateVariables(shape); err != nil {
		return err
	}
	r.startPreemption()
	r.watchHarm()
	t.Goal(r.serversUp)
	t.DescribeStuck(r.describeStuck)
	t.Doubt(r.doubt)
	t.Measure(r.countListed)

	r.world = newWorld(r)
	describe(r.world)
	if !slices.Equal(r.world.ownNodes(), shape.ownNodes()) {
		return fmt.Errorf("the world had the nodes %v and now has %v, but must always have the same",
			shape.ownNodes(), r.world.ownNodes())
	}
	for _, reset := range r.world.resets {
		reset()
	}
	return errors.Join(r.world.err, r.boot())
}

// machine returns nil for a node that runs no Go code of the test's.
func (r *run) machine(name string) *machine {
	for _, m := range r.machines {
		if m.node.Name() == name {
			return m
		}
	}
	return nil
}

func (r *run) boot() error {
	r.addHostNames()
	for _, g := range r.world.groups {
		if err := r.bootGroup(g); err != nil {
			return err
		}
	}
	for _, c := range r.world.clients {
		node := r.World.Node(c.name)
		if node == nil && c.Essential {
			return fmt.Errorf("the plan lacks the client %s", c.name)
		}
		if node == nil { // the shrinker takes clients away
			continue
		}
		m, err := r.addMachine(node, []string{c.name})
		if err != nil {
			return err
		}
		r.Client(c.name, func(e env.Env) squall.Client { return r.startClient(e, m, c.Client) })
	}
	// Servers run again after the last power loss only in a world that has a reason to wait for them.
	readsBack := slices.ContainsFunc(r.world.clients, func(c namedClient) bool { return c.ReadBack != nil })
	if readsBack || slices.ContainsFunc(r.machines, func(m *machine) bool { return m.ready != nil }) {
		r.FinalGoal(r.serversUp)
	}
	return nil
}

func (r *run) bootGroup(g group) error {
	for i, name := range g.nodes {
		node := r.World.Node(name)
		if node == nil {
			return fmt.Errorf("the plan lacks the server %s", name)
		}
		if r.world.named[name] != nil {
			m, err := r.addMachine(node, g.nodes)
			if err != nil {
				return err
			}
			m.isServer = true
		}
		node.Boot(g.program(i))
	}
	return nil
}

func (r *run) startServer(e env.Env, main func(*Node)) {
	r.startProcess(e, r.machine(e.Name()), func(p *process) {
		if p.machine.ready != nil {
			go p.pollReady()
		}
		main(p.node)
		p.Exit(0)
	})
}

func (r *run) startClient(e env.Env, m *machine, c Client) squall.Client {
	p := r.startProcess(e, m, func(*process) {})
	p.isClient = true
	client := squall.Client{Ops: map[string]func(env.Task, squall.Op){}}
	for kind, perform := range c.Ops {
		client.Ops[kind] = func(t env.Task, op squall.Op) { p.await(t, func(n *Node) { perform(n, op) }) }
	}
	if c.Setup != nil {
		client.Setup = func(t env.Task) { p.await(t, c.Setup) }
	}
	if c.Finish != nil {
		client.Finish = func(t env.Task) { p.await(t, c.Finish) }
	}
	if c.ReadBack != nil {
		client.ReadBack = func(t env.Task, round int) { p.await(t, func(n *Node) { c.ReadBack(n, round) }) }
	}
	return client
}

// wakeAll finds the goroutines that were woken through memory that nodes share.
func (r *run) wakeAll() {
	if r.gate.kernel.TakeWoken() {
		for _, p := range r.processes {
			if p.idle && p.scheduler.Runnable() {
				p.driver.Wake()
			}
		}
	}
}

// fail stops the world. Only a goroutine that never yields makes the verdict unknown.
func (r *run) fail(verdict checker.Verdict, witness []string, format string, args ...any) {
	check := results.CheckProgress
	if verdict == checker.Unknown {
		check = results.CheckHang
	}
	r.Abort(check, checker.Result{Verdict: verdict, Message: fmt.Sprintf(format, args...), Witness: witness})
}
