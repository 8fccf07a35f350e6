package sim

import (
	"math/rand/v2"
	"time"

	"github.com/squall/squall/sim/env"
)

// DiskProfile says how disks behave when nothing is broken.
type DiskProfile struct {
	// Sync is the longest usual fsync; the shortest is a quarter of it.
	Sync time.Duration
	// SpikePerMille of the fsyncs take up to Spike more.
	SpikePerMille int
	Spike         time.Duration
	// Bandwidth is the bytes a second that reach the platter. Zero is no limit. Reads come from the page cache.
	Bandwidth int64
}

// DefaultDisk is a solid-state disk.
func DefaultDisk() DiskProfile {
	return DiskProfile{Sync: time.Millisecond, SpikePerMille: 10, Spike: 30 * time.Millisecond}
}

type disk struct {
	node      *Node
	rand      *rand.Rand
	root      *directory
	slowness  time.Duration
	writeBack channel
	idleSyncs []*pendingSync
	diskFaults
	// mounted, if set, keeps the files in place of root.
	mounted FileSystem
}

func newDisk(n *Node) *disk {
	return &disk{
		node: n, rand: n.world.Rand("disk/" + n.name), root: newDirectory(),
		writeBack: channel{perMegabyte: perMegabyte(n.world.config.Disk.Bandwidth)},
	}
}

// SlowDisk makes each fsync take between half of extra and all of it longer. A
// negative extra undoes an earlier call.
func (n *Node) SlowDisk(extra time.Duration) { n.disk.slowness = max(n.disk.slowness+extra, 0) }

func (d *disk) losePower() {
	d.writeBack.freeAt = 0
	d.root.losePower(d.rand)
	if d.mounted != nil {
		d.mounted.LosePower()
	}
}

func (d *disk) wipe() {
	d.root = newDirectory()
	if d.mounted != nil {
		d.mounted.Wipe()
	}
}

// syncRequest covers the changes to a file or to a directory, up to a point. That of a [Device] has neither.
type syncRequest struct {
	name string
	file *inode
	dir  *directory
	upTo int
	done func(error)
}

// pendingSync is reused, since a run makes tens of thousands.
type pendingSync struct {
	event
	syncRequest
}

// sync settles the changes, and calls done, when an fsync would finish. If the process dies first, neither happens.
func (d *disk) sync(p *process, request syncRequest) {
	if !p.alive {
		return
	}
	d.stats.Syncs++
	w := d.node.world
	profile := &w.config.Disk
	delay := env.Between(d.rand, profile.Sync/4+d.slowness/2, profile.Sync+d.slowness)
	if chance(d.rand, profile.SpikePerMille) {
		delay += env.Between(d.rand, 0, profile.Spike)
	}
	if len(d.idleSyncs) == 0 {
		s := &pendingSync{}
		s.event = event{run: func() { d.finishSync(s) }, node: d.node}
		d.idleSyncs = append(d.idleSyncs, s)
	}
	s := d.idleSyncs[len(d.idleSyncs)-1]
	d.idleSyncs = d.idleSyncs[:len(d.idleSyncs)-1]
	s.process, s.syncRequest = p, request
	w.queue.schedule(&s.event, max(d.node.caughtUp(), d.writeBack.freeAt)+delay)
	w.signal(d.node, SyncStarted)
}

func (d *disk) finishSync(pending *pendingSync) {
	s, w := pending.syncRequest, d.node.world
	pending.syncRequest = syncRequest{}
	d.idleSyncs = append(d.idleSyncs, pending)
	err := d.failure(DiskSync)
	if s.file != nil {
		if err == nil {
			d.misdirect(&s)
		}
		s.file.flush(s.upTo, err == nil)
	} else if s.dir != nil && err == nil {
		s.dir.flush(s.upTo, w.recycle)
	}
	if w.config.Log != nil && err == nil {
		w.Logf(d.node.name, "synced %s", s.name)
	}
	w.signal(d.node, SyncFinished)
	s.done(pathError("sync", s.name, err))
}
