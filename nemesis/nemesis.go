package nemesis

import (
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/squall/squall/sim"
)

// Hooks are the scenario's say in the faults. All are optional.
type Hooks struct {
	// Veto is asked before a fault does [Harm], or stays through the progress phase. Only the scenario
	// knows what its system can survive just then. An error keeps the fault from firing, unless it is
	// forced, and tells the user why. Without a Veto, here or in its [Kind], no such fault fires unforced.
	Veto func(*Strike) error
	// OnFire is told of each fault that has been applied, forced or not.
	OnFire func(*Strike)
	// Surge adds a crowd of clients, and returns what sends them away.
	Surge func(r *rand.Rand) (end func())
	// System is handed to the scenario's own kinds of fault, so that they can reach the objects of this run.
	System any
}

const (
	// restartDelay is how long a process that stopped itself stays down, as under a supervisor.
	restartDelay = 300 * time.Millisecond
	// rolePoll is how often a fault that needs a role's holder looks for one.
	rolePoll = 10 * time.Millisecond
)

// Nemesis applies faults to a world.
type Nemesis struct {
	world   *sim.World
	cluster Cluster
	groups  sim.PerNode[string]
	hooks   Hooks

	faults   []Fault
	workEnd  time.Duration
	relented bool
	// armed has the faults that wait for a probe, and watches all that waits for a signal.
	armed   []*armed
	watches []*watch
	// lastSignals has the latest of each kind of signal on each node, sends aside.
	lastSignals sim.PerNode[[]timedSignal]
	// strikes has the faults that were applied, in order, and missed says why each of the others was not.
	strikes []*Strike
	missed  map[*Fault]Miss

	// stops counts the reasons for which each node is down.
	stops map[*sim.Node]int
	// absent holds the servers that are not part of the cluster: no longer or, if spare, not yet.
	absent sim.PerNode[bool]
	spares []*sim.Node
	shared []any
}

// New makes a nemesis that so far only restarts the processes that exit. The cluster's nodes must be in the world.
func New(w *sim.World, cluster Cluster) *Nemesis {
	n := &Nemesis{world: w, cluster: cluster, missed: map[*Fault]Miss{}, stops: map[*sim.Node]int{}}
	for _, planned := range cluster.Nodes {
		node := w.Node(planned.Name)
		n.groups.Set(node, planned.Group)
		if planned.Spare {
			n.absent.Set(node, true)
			n.spares = append(n.spares, node)
		}
	}
	w.OnSignal(n.onSignal)
	w.OnProbe(n.onProbe)
	return n
}

// Start schedules the faults, with their times counted from now. The spare nodes must not be running.
func (n *Nemesis) Start(faults []Fault, hooks Hooks) {
	n.faults = faults
	n.hooks = hooks
	n.workEnd = n.world.Now() + n.cluster.Work
	for i := range faults {
		f := &faults[i]
		if err := n.cluster.Validate(f); err != nil {
			n.noteMiss(f, Miss{Reason: err.Error()})
			continue
		}
		n.noteMiss(f, Miss{Reason: "the work, whose length is run.length, ended first"})
		n.world.After(time.Duration(f.At), func() {
			if f.Trigger.isSet() {
				n.arm(f)
			} else {
				n.fire(f, moment{})
			}
		})
	}
}

// fire applies a fault, if it has victims and no veto. tripped is what set off its trigger, if anything.
func (n *Nemesis) fire(f *Fault, tripped moment) {
	if n.relented {
		return
	}
	kind, _ := Find(f.Kind, n.cluster.Own)
	mode, _ := kind.Mode(f.Mode)
	s := &Strike{Fault: f, Mode: mode, World: n.world, System: n.hooks.System, nemesis: n, tripped: tripped}
	s.Rand = sim.Stream(uint64(f.Target.Pick), "victims")
	s.Victims = n.chooseVictims(s, kind, tripped.node)
	if len(s.Victims) == 0 {
		n.lackVictims(s)
		return
	}
	if err := n.veto(s, kind); err != nil {
		n.noteMiss(f, Miss{Vetoed: true, Reason: err.Error()})
		return
	}
	n.apply(s, kind)
}

func (n *Nemesis) lackVictims(s *Strike) {
	f := s.Fault
	if f.Target.Holder != "" {
		s.Miss("no node held the role " + f.Target.Holder)
		n.world.After(rolePoll, func() { n.fire(f, s.tripped) })
	} else if s.miss == "" {
		s.Miss("no node fitted it")
	}
}

var errNoVeto = errors.New("the scenario has no Veto to say how much its system promises to survive")

func (n *Nemesis) veto(s *Strike, kind *Kind) error {
	if s.Fault.Force {
		return nil
	}
	if kind.Veto != nil {
		if err := kind.Veto(s); err != nil {
			return err
		}
	}
	switch {
	case !kind.risky(s.Fault):
		return nil
	case n.hooks.Veto != nil:
		return n.hooks.Veto(s)
	case kind.Veto == nil:
		return errNoVeto
	default:
		return nil
	}
}

func (n *Nemesis) apply(s *Strike, kind *Kind) {
	f := s.Fault
	s.fired = Fired{Fault: *f, At: Duration(n.world.Now()), Final: s.Mode.Instant || s.Mode.Harm == Removes}
	for _, node := range s.Victims {
		s.fired.Victims = append(s.fired.Victims, node.Name())
	}
	n.world.Logf("nemesis", "%s", s.fired.what())
	if s.Mode.Instant {
		s.fired.Until = s.fired.At
	}
	delete(n.missed, f)
	s.undo = kind.Apply(s)
	if s.undo == nil {
		if s.miss == "" {
			s.Miss("it found nothing to act on")
		}
		return
	}
	n.strikes = append(n.strikes, s)
	if n.hooks.OnFire != nil {
		n.hooks.OnFire(s)
	}
	if !f.Stays {
		n.world.After(s.Lasts(), func() { n.end(s) })
	}
}

func (n *Nemesis) end(s *Strike) {
	undo := s.undo
	if undo == nil {
		return
	}
	s.undo = nil
	if !s.fired.Final {
		s.fired.Until = Duration(n.world.Now())
		n.world.Logf("nemesis", "ends %v", s.fired)
	}
	undo()
}

// stop keeps nodes down until every fault that stopped them is undone.
func (n *Nemesis) stop(nodes []*sim.Node, how func(*sim.Node)) (restart func()) {
	for _, node := range nodes {
		n.stops[node]++
		how(node)
	}
	return sync.OnceFunc(func() {
		for _, node := range nodes {
			n.stops[node]--
			if n.stops[node] == 0 && !n.absent.Get(node) {
				node.Restart()
			}
		}
	})
}

// Relent fires nothing more, and ends every fault but those that stay. Nodes that are running are left alone.
func (n *Nemesis) Relent() {
	n.relented = true
	n.armed = nil
	n.watches = nil
	for _, s := range n.strikes {
		if !s.Fault.Stays {
			n.end(s)
		}
	}
}

// Heal ends every fault. What was destroyed stays so.
func (n *Nemesis) Heal() {
	n.Relent()
	for _, s := range n.strikes {
		n.end(s)
	}
}

// PowerCycle cuts the power of every server at once, and restores it.
func (n *Nemesis) PowerCycle() {
	n.world.Logf("nemesis", "power-cycles the cluster")
	restart := n.stop(n.servers(), (*sim.Node).PowerOff)
	restart()
}
