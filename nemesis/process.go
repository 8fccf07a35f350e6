package nemesis

import (
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/squall/squall/sim"
	"github.com/squall/squall/sim/env"
)

const (
	modeKill  = "kill"
	modePower = "power"
	modeGone  = "gone"  // a bookie never comes back
	modeWiped = "wiped" // bookies come back with empty disks

	modeRolling = "rolling"
	modeJoin    = "join"
	modeRetire  = "retire"
	modeSurge   = "surge"

	modeDrift = "drift"
	modeJump  = "jump"
)

// stopGrace is how long an operator lets a process take to stop, before killing it.
const stopGrace = time.Second

func nothing() {}

// paired applies a fault to each victim, and returns what applies its opposite.
func paired(victims []*sim.Node, do, undo func(*sim.Node)) func() {
	for _, node := range victims {
		do(node)
	}
	return func() {
		for _, node := range victims {
			undo(node)
		}
	}
}

func shapeCrash(g *generator, f *Fault) {
	switch g.rand.IntN(10) {
	case 0, 1:
		f.Target.Count = len(g.cluster.Nodes)
	case 2:
		f.Target = Target{Count: len(g.cluster.Nodes), Pick: f.Target.Pick}
	case 3, 4:
		f.Target.Count = 2
	}
}

// crash brings its victims back one by one, so that those who are up first must manage without the rest.
func (n *Nemesis) crash(f *Fault, victims []*sim.Node, r *rand.Rand) func() {
	how := (*sim.Node).Kill
	if f.Mode == modePower {
		how = (*sim.Node).PowerOff
	}
	restarts, last := make([]func(), len(victims)), r.IntN(len(victims))
	for i := range victims {
		if restarts[i] = sync.OnceFunc(n.stop(victims[i:i+1], how)); i != last && !f.Stays {
			n.world.After(env.Between(r, 0, time.Duration(f.For)), restarts[i])
		}
	}
	return func() {
		for _, restart := range restarts {
			restart()
		}
	}
}

// stop keeps nodes down until every fault that stopped them is undone.
func (n *Nemesis) stop(victims []*sim.Node, how func(*sim.Node)) (undo func()) {
	return paired(victims, func(node *sim.Node) {
		n.stops[node]++
		how(node)
	}, func(node *sim.Node) {
		if n.stops[node]--; n.stops[node] == 0 && !n.gone[node] {
			node.Restart()
		}
	})
}

func shapeRackLoss(g *generator, f *Fault) { f.Stays = g.rand.IntN(3) == 0 }

func (n *Nemesis) loseDisk(f *Fault, victims []*sim.Node, _ *rand.Rand) func() {
	return n.stop(victims, func(node *sim.Node) {
		if node.PowerOff(); f.Destroys() && n.groups[node] == BookieGroup {
			node.WipeDisk()
		}
		n.gone[node] = f.Removes()
	})
}

func shapeOperator(g *generator, f *Fault) {
	replaceable := slices.DeleteFunc(slices.Clone(g.groups), func(group string) bool { return group != BookieGroup && group != BrokerGroup })
	if len(replaceable) == 0 {
		f.Mode = modeRolling
	}
	switch f.Mode {
	case modeRolling:
		f.Target.Count, f.For = len(g.cluster.Nodes), g.scale(longestOutage/8, longestOutage)
	case modeRetire, modeSurge:
		f.Target = g.targetIn(pick(g.rand, replaceable))
	}
}

func (n *Nemesis) operate(f *Fault, victims []*sim.Node, r *rand.Rand) func() {
	switch f.Mode {
	case modeJoin:
		n.spares = n.spares[len(victims):]
		return paired(victims, func(node *sim.Node) {
			n.gone[node] = false
			node.Restart()
		}, func(*sim.Node) {})
	case modeRetire:
		return paired(victims, func(node *sim.Node) {
			n.gone[node] = true
			node.Terminate()
			n.world.After(min(stopGrace, time.Duration(f.For)), node.WipeDisk)
		}, func(*sim.Node) {})
	case modeSurge:
		if n.hooks.Surge == nil {
			return nil
		}
		return n.hooks.Surge(r)
	default:
		return n.roll(victims, time.Duration(f.For)/time.Duration(len(victims)))
	}
}

// roll restarts one node after another, giving each its turn to stop.
func (n *Nemesis) roll(victims []*sim.Node, turn time.Duration) (undo func()) {
	finishTurn, over := nothing, false
	var next func()
	next = func() {
		finishTurn()
		if finishTurn = nothing; len(victims) > 0 && !over {
			node, restart := victims[0], n.stop(victims[:1], (*sim.Node).Terminate)
			finishTurn, victims = func() {
				node.Kill()
				restart()
			}, victims[1:]
			n.world.After(turn, next)
		}
	}
	next()
	return func() {
		over = true
		next()
	}
}

func (*Nemesis) pause(_ *Fault, victims []*sim.Node, _ *rand.Rand) func() {
	return paired(victims, (*sim.Node).Hold, (*sim.Node).Release)
}

// maxDrift is how far a clock may err in each second.
const maxDrift = 400 * time.Millisecond

func shapeClock(g *generator, f *Fault) {
	sometimesClient(g, f)
	if f.Amount = g.scale(10*time.Millisecond, time.Minute); f.Mode == modeDrift {
		f.Amount = g.scale(time.Millisecond, maxDrift)
	}
}

func (n *Nemesis) skewClock(f *Fault, victims []*sim.Node, r *rand.Rand) func() {
	sign := time.Duration(1 - 2*r.IntN(2))
	if f.Mode == modeDrift {
		ppm := (sign * min(time.Duration(f.Amount), maxDrift)).Microseconds()
		return paired(victims, func(node *sim.Node) {
			n.drifts[node] = append(n.drifts[node], ppm)
			node.SetDrift(ppm)
		}, func(node *sim.Node) {
			i := slices.Index(n.drifts[node], ppm)
			n.drifts[node] = slices.Delete(n.drifts[node], i, i+1)
			if node.SetDrift(0); len(n.drifts[node]) > 0 {
				node.SetDrift(n.drifts[node][len(n.drifts[node])-1])
			}
		})
	}
	by := sign * time.Duration(f.Amount)
	return paired(victims, func(node *sim.Node) { node.JumpWallClock(by) }, func(node *sim.Node) { node.JumpWallClock(-by) })
}
