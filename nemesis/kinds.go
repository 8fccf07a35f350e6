package nemesis

import (
	"math/rand/v2"
	"slices"

	"github.com/squall/squall/sim"
)

// The kinds of fault.
const (
	Partition  = "partition"
	Crash      = "crash"
	BookieLoss = "bookie-loss"
	RackLoss   = "rack-loss"
	Operator   = "operator"
	Pause      = "pause"
	Reset      = "reset"
	Clog       = "clog"
	Clock      = "clock"
	DiskSlow   = "disk-slow"
	DiskError  = "disk-error"
	DiskFull   = "disk-full"
	BitRot     = "bit-rot"
	Misdirect  = "misdirect"
)

// The groups that some kinds aim at by name.
const (
	BookieGroup = "bookie"
	BrokerGroup = "broker"
)

// Kind describes a kind of fault.
type Kind struct {
	Name, Description string

	// modes are drawn from evenly, so a repeated one is more likely.
	modes []string
	// weight is the most times that a plan may count the kind when it draws one.
	weight      int
	hitsClients bool
	// shape, if set, adjusts a drawn fault to its kind.
	shape func(g *generator, f *Fault)
	// apply breaks the victims, and returns what undoes that, or nil if nothing happened.
	apply func(n *Nemesis, f *Fault, victims []*sim.Node, r *rand.Rand) (undo func())
}

// Kinds lists every kind of fault.
func Kinds() []Kind {
	plain := []string{""}
	return []Kind{
		{
			Name: Partition, Description: "Links are cut: around nodes, a rack or a server with one of its clients, between layers, as a bridge, one way, or flapping. Clients too.",
			modes:  []string{modeIsolate, modeSplit, modeSplit, modeIsland, modeIsland, modeIsland, modeLayer, modeLayer, modeLayer, modeRack, modeBridge, modeInbound, modeOutbound, modeFlap},
			weight: 16, hitsClients: true, shape: shapePartition, apply: (*Nemesis).partition,
		},
		{
			Name: Crash, Description: "One, several or all servers are killed, or lose power and with it their page cache.",
			modes:  []string{modeKill, modePower, modePower},
			weight: 20, shape: shapeCrash, apply: (*Nemesis).crash,
		},
		{
			Name: BookieLoss, Description: "A bookie is gone for good, or comes back with an empty disk.",
			modes: []string{modeGone, modeWiped, modeWiped}, weight: 4,
			shape: func(g *generator, f *Fault) { f.Target = g.targetIn(BookieGroup) }, apply: (*Nemesis).loseDisk,
		},
		{
			Name: RackLoss, Description: "Every server in a rack loses power. Its bookies may come back with empty disks.",
			modes: []string{modePower, modeWiped}, weight: 2, shape: shapeRackLoss, apply: (*Nemesis).loseDisk,
		},
		{
			Name: Operator, Description: "A rolling restart, a bookie or a broker that joins or is retired, or a surge of consumers.",
			modes: []string{modeRolling, modeRolling, modeRolling, modeJoin, modeRetire, modeSurge}, weight: 4, shape: shapeOperator, apply: (*Nemesis).operate,
		},
		{
			Name: Pause, Description: "A server or a client freezes and resumes, also past its session's time-out.",
			modes: plain, weight: 6, hitsClients: true, shape: sometimesClient, apply: (*Nemesis).pause,
		},
		{
			Name: Reset, Description: "A node's connections break, to one peer or to all, and lose the bytes in flight.",
			modes: []string{modeOne, modeAll}, weight: 3, hitsClients: true, shape: sometimesClient, apply: (*Nemesis).reset,
		},
		{
			Name: Clog, Description: "Some of a node's links stall, each for its own time, and then deliver in a burst.",
			modes: plain, weight: 5, hitsClients: true, shape: shapeClog, apply: (*Nemesis).clog,
		},
		{
			Name: Clock, Description: "A node's clocks run fast or slow, or its time of day jumps and later jumps back.",
			modes: []string{modeDrift, modeJump}, weight: 2, hitsClients: true, shape: shapeClock, apply: (*Nemesis).skewClock,
		},
		{
			Name: DiskSlow, Description: "Fsyncs take up to a second, which holds open the windows that a crash needs.",
			modes: plain, weight: 5, shape: shapeDiskSlow, apply: (*Nemesis).slowDisk,
		},
		{
			Name: DiskError, Description: "Reads, writes or fsyncs fail with EIO. A failed fsync drops the dirty pages.",
			modes: []string{modeRead, modeWrite, modeSync}, weight: 2, shape: onDisks, apply: (*Nemesis).failDisk,
		},
		{
			Name: DiskFull, Description: "A disk has no space left.",
			modes: plain, weight: 2, shape: onDisks, apply: (*Nemesis).fillDisk,
		},
		{
			Name: BitRot, Description: "A bit or a sector of synced data changes.",
			modes: []string{modeBit, modeSector}, weight: 2, shape: onDisks, apply: (*Nemesis).rot,
		},
		{
			Name: Misdirect, Description: "A write lands at the wrong offset.",
			modes: plain, weight: 2, shape: onDisks, apply: (*Nemesis).misdirect,
		},
	}
}

// Destroys reports whether the fault may lose durable data, or a server, for good.
func (f *Fault) Destroys() bool {
	return f.Kind == BitRot || f.Kind == Misdirect || f.Mode == modeWiped || f.Removes()
}

// Removes reports whether the fault's victims never come back.
func (f *Fault) Removes() bool { return f.Mode == modeGone || f.Mode == modeRetire }

var allKinds = Kinds()

func findKind(name string) *Kind {
	if i := slices.IndexFunc(allKinds, func(k Kind) bool { return k.Name == name }); i >= 0 {
		return &allKinds[i]
	}
	return nil
}
