package nemesis

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/squall/squall/sim"
)

const (
	modeIsolate  = "isolate"  // the victims from everyone
	modeSplit    = "split"    // the victims, and some of the other groups' nodes, from the rest
	modeIsland   = "island"   // the victim, and one node of another group that is connected to it, from the rest
	modeLayer    = "layer"    // the victims from one group, which may be their own
	modeRack     = "rack"     // the victim's rack from the others
	modeBridge   = "bridge"   // two halves of the victim's group from each other, but not from the victim
	modeInbound  = "inbound"  // everyone to the victims
	modeOutbound = "outbound" // the victims to everyone
	modeFlap     = "flap"     // isolate, on and off
)

const minFlapPeriod = Duration(time.Millisecond)

func shapePartition(g *generator, f *Fault) {
	switch f.Mode {
	case modeSplit:
		f.Target.Count = 1 + g.rand.IntN(2)
	case modeLayer:
		f.Against = pick(g.rand, []string{pick(g.rand, g.cluster.Nodes).Group, pick(g.rand, g.groups), f.Target.Group})
	case modeFlap:
		f.Amount = g.scale(20*time.Millisecond, time.Second)
	case modeIsolate, modeInbound, modeOutbound:
		sometimesClient(g, f)
	}
}

func sometimesClient(g *generator, f *Fault) {
	if g.rand.IntN(4) == 0 {
		f.Target = g.targetIn(ClientGroup)
	}
}

func (n *Nemesis) partition(f *Fault, victims []*sim.Node, r *rand.Rand) func() {
	near, far := n.sides(f, victims, r)
	if len(near) == 0 || len(far) == 0 {
		return nil
	}
	each := func(act func(from, to *sim.Node)) {
		for _, a := range near {
			for _, b := range far {
				if f.Mode != modeInbound {
					act(a, b)
				}
				if f.Mode != modeOutbound {
					act(b, a)
				}
			}
		}
	}
	cut, over := false, false
	var toggle func()
	toggle = func() {
		if cut {
			each(n.world.Mend)
			cut = false
		} else if !over {
			each(n.world.Cut)
			cut = true
		}
		if f.Mode == modeFlap && !over {
			n.world.After(time.Duration(max(f.Amount, minFlapPeriod)), toggle)
		}
	}
	toggle()
	// One side may learn at once, as behind a firewall that rejects, while the other waits for its time-outs.
	odds := [][]*sim.Node{near, far, nil, nil}
	if f.Mode == modeIsland {
		odds = [][]*sim.Node{far, far, far, nil} // an island matters while it thinks that all is well
	}
	told := pick(r, odds)
	each(func(from, to *sim.Node) {
		if slices.Contains(told, from) {
			n.world.Abort(from, to)
		}
	})
	return func() {
		over = true
		toggle()
	}
}

func (n *Nemesis) sides(f *Fault, victims []*sim.Node, r *rand.Rand) (near, far []*sim.Node) {
	group := n.groups[victims[0]]
	if f.Mode != modeBridge {
		near = slices.Clone(victims)
	}
	var companion *sim.Node
	if f.Mode == modeIsland {
		if peers := slices.DeleteFunc(victims[0].Peers(), func(peer *sim.Node) bool { return n.groups[peer] == group }); len(peers) > 0 {
			companion = pick(r, peers)
		}
	}
	for _, node := range n.world.Nodes() {
		switch {
		case slices.Contains(victims, node):
		case f.Mode == modeLayer && n.groups[node] != f.Against, f.Mode == modeBridge && n.groups[node] != group:
		case node == companion, f.Mode == modeSplit && n.groups[node] != group && r.IntN(2) == 0,
			f.Mode == modeRack && node.Rack() == victims[0].Rack(),
			f.Mode == modeBridge && len(near) <= len(far):
			near = append(near, node)
		default:
			far = append(far, node)
		}
	}
	return near, far
}
