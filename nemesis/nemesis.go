package nemesis

import (
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/squall/squall/sim"
)

// Consent is asked before a fault destroys data, or stays through the progress
// phase. Only the scenario knows what its system can survive just then. If it
// returns true, or the fault is forced, the fault is applied to those nodes.
type Consent func(f *Fault, victims []*sim.Node) bool

// Hooks are the scenario's say in the faults.
type Hooks struct {
	// Without Consent, no fault that needs it fires.
	Consent Consent
	// Surge, if set, adds a crowd of clients, and returns what sends them away.
	Surge func(r *rand.Rand) (end func())
}

// restartDelay is how long a process that stopped itself stays down, as under a supervisor.
const restartDelay = 300 * time.Millisecond

// Fired records a fault that really happened.
type Fired struct {
	Fault Fault `json:"fault"`
	// At and Until are the world's times, as the log and the witnesses have them. Until is zero while the fault lasts.
	At      Duration `json:"at"`
	Until   Duration `json:"until,omitempty"`
	Victims []string `json:"victims"`
}

// Nemesis applies faults to a world.
type Nemesis struct {
	world  *sim.World
	groups map[*sim.Node]string
	hooks  Hooks

	relented bool
	armed    []*armed
	active   []*active
	missed   map[*Fault]string
	stops    map[*sim.Node]int
	drifts   map[*sim.Node][]int64 // those in force; the last one counts
	// gone holds the servers that are not part of the cluster: no longer or, if spare, not yet.
	gone   map[*sim.Node]bool
	spares []*sim.Node
}

// armed is a fault that waits for its trigger.
type armed struct {
	fault *Fault
	// counts has the moments seen on each node. With AfterRole, a node is absent until its role changes.
	counts map[*sim.Node]int
}

type active struct {
	fault *Fault
	undo  func() // nil once undone
	fired *Fired // nil if retracted
}

// New makes a nemesis that so far only restarts the processes that exit. The nodes must be in the world.
func New(w *sim.World, nodes []Node) *Nemesis {
	n := &Nemesis{
		world: w, groups: map[*sim.Node]string{}, stops: map[*sim.Node]int{}, drifts: map[*sim.Node][]int64{},
		gone: map[*sim.Node]bool{}, missed: map[*Fault]string{},
	}
	for _, planned := range nodes {
		node := w.Node(planned.Name)
		if n.groups[node], n.gone[node] = planned.Group, planned.Spare; planned.Spare {
			n.spares = append(n.spares, node)
		}
	}
	w.OnSignal(n.onSignal)
	w.OnProbe(n.onProbe)
	return n
}

// Start schedules the faults, with their times counted from now. The spare nodes must not be running.
func (n *Nemesis) Start(faults []Fault, hooks Hooks) {
	n.hooks = hooks
	for i := range faults {
		f := &faults[i]
		n.miss(f, "the work, whose length is run.length, ended first")
		n.world.After(time.Duration(f.At), func() {
			if f.Trigger == (Trigger{}) {
				n.fire(f, nil)
			} else if !n.relented {
				n.miss(f, "the moment that it waits for never came")
				n.armed = append(n.armed, &armed{f, map[*sim.Node]int{}})
			}
		})
	}
}

// Fired lists the faults that have happened, in order.
func (n *Nemesis) Fired() (fired []Fired) {
	for _, a := range n.active {
		if a.fired != nil {
			fired = append(fired, *a.fired)
		}
	}
	return fired
}

// retract takes a fault off that list, once it turns out to have done nothing.
func (n *Nemesis) retract(f *Fault, why string) {
	n.active[slices.IndexFunc(n.active, func(a *active) bool { return a.fault == f })].fired = nil
	n.miss(f, why)
}

func (n *Nemesis) inGroup(node *sim.Node, group string) bool {
	return !n.gone[node] && (n.groups[node] == group || group == "" && n.groups[node] != ClientGroup)
}

func (n *Nemesis) onSignal(node *sim.Node, signal sim.Signal) {
	if signal == sim.Exited {
		n.world.After(restartDelay, n.stop([]*sim.Node{node}, (*sim.Node).Kill))
	}
	if len(n.armed) == 0 {
		return
	}
	n.armed = slices.DeleteFunc(n.armed, func(a *armed) bool {
		f := a.fault
		if signal != f.Trigger.On && signal != sim.RoleChanged || !n.fits(node, &f.Target) {
			return false
		}
		count, counting := a.counts[node]
		if signal == f.Trigger.On && (counting || !f.Trigger.AfterRole) && (f.Target.Role == "" || node.HasRole(f.Target.Role)) {
			count++
		} else if signal != sim.RoleChanged {
			return false
		}
		if a.counts[node] = count; count < f.Trigger.Count {
			return false
		}
		n.world.After(time.Duration(f.Trigger.Delay), func() { n.fire(f, node) })
		return true
	})
}

// victims ranks the target's nodes: the one that tripped the trigger, those with the role, and then the rest.
func (n *Nemesis) victims(f *Fault, kind *Kind, tripped *sim.Node, r *rand.Rand) []*sim.Node {
	nodes := slices.DeleteFunc(slices.Clone(n.world.Nodes()), func(node *sim.Node) bool {
		return !n.fits(node, &f.Target) || n.groups[node] == ClientGroup && !kind.hitsClients
	})
	r.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
	rank := func(node *sim.Node) int {
		return slices.Index([]bool{node == tripped, node.HasRole(f.Target.Role), node.Running(), true}, true)
	}
	slices.SortStableFunc(nodes, func(a, b *sim.Node) int { return rank(a) - rank(b) })
	if f.Mode == modeJoin {
		nodes = slices.Clone(n.spares)
	}
	if f.Kind == RackLoss && len(nodes) > 0 {
		rack := nodes[0].Rack()
		return slices.DeleteFunc(slices.Clone(n.world.Nodes()), func(node *sim.Node) bool { return !n.inGroup(node, "") || node.Rack() != rack })
	}
	return nodes[:min(f.Target.Count, len(nodes))]
}

func (n *Nemesis) fire(f *Fault, tripped *sim.Node) {
	if n.relented {
		return
	}
	kind, r := findKind(f.Kind), sim.Stream(uint64(f.Target.Pick), "victims")
	victims := n.victims(f, kind, tripped, r)
	switch {
	case len(victims) == 0 && f.Target.Holder != "":
		n.miss(f, "no node held the role "+f.Target.Holder)
		n.world.After(rolePoll, func() { n.fire(f, tripped) })
		return
	case len(victims) == 0:
		n.miss(f, "no node fitted it")
		return
	case f.NeedsConsent() && (n.hooks.Consent == nil || !n.hooks.Consent(f, victims)) && !f.Force:
		n.miss(f, "it would take more than the system promises to survive; `force: true` fires it anyway")
		return
	}
	fired := Fired{Fault: *f, At: Duration(n.world.Now())}
	for _, node := range victims {
		fired.Victims = append(fired.Victims, node.Name())
	}
	n.world.Logf("nemesis", "%v", fired)
	a := &active{f, kind.apply(n, f, victims, r), &fired}
	if a.undo == nil {
		n.miss(f, "it found nothing to act on")
		return
	}
	delete(n.missed, f)
	if f.instant() {
		fired.Until = fired.At
	}
	n.active = append(n.active, a)
	if !f.Stays {
		n.world.After(time.Duration(f.For), func() { n.undo(a) })
	}
}

func (f *Fault) instant() bool { return f.Mode == modeJoin || f.Kind == Reset || f.Kind == BitRot }

func (f Fired) String() string {
	text := strings.TrimSpace(f.Fault.Kind+" "+f.Fault.Mode) + ": " + strings.Join(f.Victims, ", ")
	if f.Fault.Against != "" {
		text += " from every " + f.Fault.Against
	}
	switch {
	case f.Fault.Removes() || f.Fault.instant() || f.Fault.Kind == Misdirect:
		return text
	case f.Fault.Stays:
		return text + ", until the read-back"
	case f.Until != 0:
		return text + ", for " + time.Duration(f.Until-f.At).Round(time.Millisecond).String()
	default:
		return text + ", for " + time.Duration(f.Fault.For).Round(time.Millisecond).String()
	}
}

func (n *Nemesis) undo(a *active) {
	if undo := a.undo; undo != nil {
		n.world.Logf("nemesis", "fault %d ends", a.fault.ID)
		if a.undo = nil; !a.fault.instant() && !a.fault.Removes() {
			a.fired.Until = Duration(n.world.Now())
		}
		undo()
	}
}

// Relent fires nothing more, and ends every fault but those that stay. Nodes that are running are left alone.
func (n *Nemesis) Relent() {
	n.relented, n.armed = true, nil
	for _, a := range n.active {
		if !a.fault.Stays {
			n.undo(a)
		}
	}
}

// Heal ends every fault. What was destroyed stays so.
func (n *Nemesis) Heal() {
	n.Relent()
	for _, a := range n.active {
		n.undo(a)
	}
}

// PowerCycle cuts the power of every server at once, and restores it.
func (n *Nemesis) PowerCycle() {
	n.world.Logf("nemesis", "power-cycles the cluster")
	n.stop(slices.DeleteFunc(slices.Clone(n.world.Nodes()), func(node *sim.Node) bool { return !n.inGroup(node, "") }), (*sim.Node).PowerOff)()
}
