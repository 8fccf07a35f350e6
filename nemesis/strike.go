package nemesis

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/squall/squall/sim"
)

// Strike is a fault at the moment when it fires, with its victims chosen.
type Strike struct {
	Fault *Fault
	// Mode is the fault's mode, whose Harm and Instant include its kind's.
	Mode    Mode
	Victims []*sim.Node
	World   *sim.World
	// Rand is for the fault's random choices. Any other source would keep a trace from replaying.
	Rand *rand.Rand
	// System is the scenario's [Hooks.System].
	System any

	nemesis *Nemesis
	tripped moment
	undo    func() // nil unless the fault is in force
	fired   Fired
	// miss is set once the fault has turned out to do nothing, and says why.
	miss string
}

// Lasts is how long the fault is planned to last.
func (s *Strike) Lasts() time.Duration { return time.Duration(s.Fault.For) }

// TakesOut reports whether the victims will be absent while the rest of the cluster must make progress.
func (s *Strike) TakesOut() bool { return s.Fault.Stays || s.Mode.Harm == Removes }

// Group names the group of a node.
func (s *Strike) Group(node *sim.Node) string { return s.nemesis.groups.Get(node) }

// pickPeer takes one of a victim's peers: the one whose new connection set the fault off, or else any.
func (s *Strike) pickPeer(victim *sim.Node, peers []*sim.Node) *sim.Node {
	if victim == s.tripped.node && slices.Contains(peers, s.tripped.peer) {
		return s.tripped.peer
	}
	return pick(s.Rand, peers)
}

// Each calls do on every victim, and returns what calls undo on every victim.
func (s *Strike) Each(do, undo func(*sim.Node)) func() {
	for _, node := range s.Victims {
		do(node)
	}
	return func() {
		for _, node := range s.Victims {
			undo(node)
		}
	}
}

// Any calls try on every victim, for a fault with nothing to undo. It returns [NoUndo] if some call
// reports that it did something. Otherwise the fault has missed, for the given reason, and it returns nil.
func (s *Strike) Any(try func(*sim.Node) bool, otherwise string) func() {
	hit := false
	for _, node := range s.Victims {
		if try(node) {
			hit = true
		}
	}
	if !hit {
		s.Miss(otherwise)
		return nil
	}
	return NoUndo
}

// Stop calls how, such as (*sim.Node).Kill, on a node, and returns what restarts it. A node that
// several faults have stopped stays down until all have ended. Calls of restart after the first do nothing.
func (s *Strike) Stop(node *sim.Node, how func(*sim.Node)) (restart func()) {
	return s.nemesis.stop([]*sim.Node{node}, how)
}

// Miss says why the fault did nothing, so that it does not count as fired. It may be called until the fault has ended.
func (s *Strike) Miss(why string) {
	s.miss = why
	s.nemesis.noteMiss(s.Fault, Miss{Reason: why})
}

// missUnless wraps the undo of a fault that matters only if its victims run into it, as they do if count grows.
// A scripted step counts anyway, since all that it asks for is that the fault be in force.
func (s *Strike) missUnless(count func(*sim.Node) int, otherwise string, undo func()) func() {
	total := func() (sum int) {
		for _, node := range s.Victims {
			sum += count(node)
		}
		return sum
	}
	before := total()
	return func() {
		undo()
		if total() == before && !s.Fault.Required {
			s.Miss(otherwise)
		}
	}
}

// missIfAllWait returns the undo of a fault that lies in wait on its victims' disks.
// disarm takes it off one, and reports whether it was still waiting there.
func (s *Strike) missIfAllWait(disarm func(*sim.Node) bool, otherwise string) func() {
	return func() {
		spared := 0
		for _, node := range s.Victims {
			if disarm(node) {
				spared++
			}
		}
		if spared == len(s.Victims) {
			s.Miss(otherwise)
		}
	}
}

// shared returns the run's one value of a type, for what the overlapping faults of a kind must agree on.
func shared[T any](s *Strike) *T {
	n := s.nemesis
	for _, value := range n.shared {
		if found, is := value.(*T); is {
			return found
		}
	}
	value := new(T)
	n.shared = append(n.shared, value)
	return value
}

// all joins several undos into one.
func all(undos []func()) func() {
	return func() {
		for _, undo := range undos {
			undo()
		}
	}
}

// filter returns a new slice of the items that keep accepts.
func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }
