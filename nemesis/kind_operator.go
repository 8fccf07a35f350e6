package nemesis

import (
	"cmp"
	"slices"
	"time"

	"github.com/squall/squall/sim"
)

// Operator does what people do to a healthy cluster.
const Operator = "operator"

const (
	modeRolling = "rolling"
	modeJoin    = "join"
	modeRetire  = "retire"
	modeSurge   = "surge"
)

// stopGrace is how long an operator lets a process take to stop, before killing it.
const stopGrace = time.Second

var _ = register(Kind{
	Name:        Operator,
	Description: "A rolling restart, a server that joins or is retired, or a surge of clients.",
	Modes: []Mode{
		{Name: modeRolling, Weight: 3},
		{Name: modeJoin, Instant: true},
		{Name: modeRetire, Harm: Removes},
		{Name: modeSurge},
	},
	Weight:   4,
	Shape:    shapeOperator,
	Complete: completeOperator,
	Choose:   chooseOperated,
	Apply:    operate,
})

func shapeOperator(d *Draft) {
	replaceable := filter(d.groups, func(group string) bool { return d.Cluster.Traits[group].Replaceable })
	if len(replaceable) == 0 {
		d.Mode = modeRolling
	}
	switch d.Mode {
	case modeRolling:
		d.Target.Count = len(d.Cluster.Nodes)
		d.For = d.Scale(longestOutage/8, longestOutage)
	case modeRetire, modeSurge:
		d.Aim(pick(d.Rand, replaceable))
	}
}

// completeOperator has a rolling restart take in its whole group, and end with the work unless told otherwise.
func completeOperator(f *Fault, c *Cluster) error {
	if f.Mode != modeRolling {
		return nil
	}
	f.Target.Count = cmp.Or(f.Target.Count, len(c.Nodes))
	if f.For == Duration(c.Work) {
		f.For = max(f.For-f.At, 0)
	}
	return nil
}

func chooseOperated(s *Strike, fitting []*sim.Node) []*sim.Node {
	if s.Fault.Mode != modeJoin {
		return s.first(fitting)
	}
	if len(s.nemesis.spares) == 0 {
		s.Miss("there was no spare server to join")
	}
	return s.first(slices.Clone(s.nemesis.spares))
}

func operate(s *Strike) func() {
	switch s.Fault.Mode {
	case modeJoin:
		return join(s)
	case modeRetire:
		return retire(s)
	case modeSurge:
		return surge(s)
	default:
		return roll(s)
	}
}

func join(s *Strike) func() {
	n := s.nemesis
	n.spares = n.spares[len(s.Victims):]
	for _, node := range s.Victims {
		n.absent.Set(node, false)
		node.Restart()
	}
	return NoUndo
}

func retire(s *Strike) func() {
	for _, node := range s.Victims {
		s.nemesis.absent.Set(node, true)
		node.Terminate()
		s.World.After(min(stopGrace, s.Lasts()), node.WipeDisk)
	}
	return NoUndo
}

func surge(s *Strike) func() {
	start := s.nemesis.hooks.Surge
	if start == nil {
		s.Miss("the scenario has no surge of clients")
		return nil
	}
	return start(s.Rand)
}

// rollout restarts one node after another, giving each its turn to stop.
type rollout struct {
	strike  *Strike
	turn    time.Duration
	waiting []*sim.Node
	// stopping is the node whose turn it is, or nil, and restart brings it back.
	stopping *sim.Node
	restart  func()
}

func roll(s *Strike) func() {
	span := s.Lasts()
	if s.Fault.Required {
		// A scripted step promises every node its turn, and the faults end with the work.
		span = min(span, max(s.nemesis.workEnd-s.World.Now(), 0))
	}
	r := &rollout{strike: s, turn: span / time.Duration(len(s.Victims)), waiting: s.Victims}
	r.next()
	return func() {
		r.waiting = nil
		r.next()
	}
}

func (r *rollout) next() {
	if r.stopping != nil {
		r.stopping.Kill()
		r.restart()
		r.stopping = nil
	}
	if len(r.waiting) == 0 {
		return
	}
	r.stopping = r.waiting[0]
	r.waiting = r.waiting[1:]
	r.restart = r.strike.Stop(r.stopping, (*sim.Node).Terminate)
	r.strike.World.After(r.turn, r.next)
}
