package nemesis

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/squall/squall/sim"
)

const (
	modeRead   = "read"
	modeWrite  = "write"
	modeSync   = "fsync"
	modeBit    = "bit"
	modeSector = "sector"
)

// onDisks aims a fault away from brokers, which keep nothing on disk.
func onDisks(g *generator, f *Fault) {
	stateful := slices.DeleteFunc(slices.Clone(g.groups), func(group string) bool { return group == BrokerGroup })
	if f.Target.Group == BrokerGroup && len(stateful) > 0 {
		f.Target = g.targetIn(pick(g.rand, stateful))
	}
}

func shapeDiskSlow(g *generator, f *Fault) {
	onDisks(g, f)
	f.Amount = g.scale(10*time.Millisecond, time.Second)
	f.Target.Count = 1 + g.rand.IntN(3)
}

func (*Nemesis) slowDisk(f *Fault, victims []*sim.Node, _ *rand.Rand) func() {
	by := time.Duration(f.Amount)
	return paired(victims, func(node *sim.Node) { node.SlowDisk(by) }, func(node *sim.Node) { node.SlowDisk(-by) })
}

func (*Nemesis) failDisk(f *Fault, victims []*sim.Node, r *rand.Rand) func() {
	op := map[string]sim.DiskOp{modeRead: sim.DiskRead, modeWrite: sim.DiskWrite, modeSync: sim.DiskSync}[f.Mode]
	perMille := pick(r, []int{30, 300, 1000})
	return paired(victims, func(node *sim.Node) { node.FailDisk(op, perMille) }, func(node *sim.Node) { node.FailDisk(op, -perMille) })
}

func (*Nemesis) fillDisk(_ *Fault, victims []*sim.Node, r *rand.Rand) func() {
	room := r.Int64N(8 * sim.SectorSize)
	return paired(victims, func(node *sim.Node) { node.FillDisk(room) }, (*sim.Node).FreeDisk)
}

func (*Nemesis) rot(f *Fault, victims []*sim.Node, _ *rand.Rand) (undo func()) {
	for _, node := range victims {
		if node.Rot(f.Mode == modeSector) {
			undo = nothing
		}
	}
	return undo
}

func (n *Nemesis) misdirect(f *Fault, victims []*sim.Node, _ *rand.Rand) func() {
	spared := 0
	return paired(victims, func(node *sim.Node) { node.Misdirect(true) }, func(node *sim.Node) {
		if node.Misdirect(false) {
			spared++
		}
		if spared == len(victims) {
			n.retract(f, "no write was synced while it lasted")
		}
	})
}
