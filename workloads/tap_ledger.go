package workloads

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	ledgerspec "github.com/squall/squall/checker/ledger"
	"github.com/squall/squall/checker/ondisk"
	"github.com/squall/squall/model/coord"
	"github.com/squall/squall/model/coord/proto"
	"github.com/squall/squall/model/ledger"
	"github.com/squall/squall/model/ledger/bookie"
	"github.com/squall/squall/model/stack"
	"github.com/squall/squall/model/wire"
	"github.com/squall/squall/sim"
)

// bookieWatch follows the disk of one bookie.
type bookieWatch struct {
	*cluster
	node *sim.Node
	// files reads the disk under one cookie. It is nil until the bookie answers, and after a fault has struck the disk.
	files *ondisk.Bookie
	disk  ledgerspec.Disk
	// journalled counts the confirmed entries that were sent since its last checkpoint or start. round counts those.
	journalled int64
	round      int64
}

func (w *bookieWatch) restartCount() {
	w.journalled = 0
	w.round++
}

// filesOf returns the files with which the bookie answers for a cookie, or nil if they are not to be judged.
func (w *bookieWatch) filesOf(instance int64) ledgerspec.Files {
	if slices.Contains(w.guard.suspect, w.node) {
		return nil
	}
	if w.files == nil {
		w.files = ondisk.NewBookie(platter(w.node), stack.BookieDir)
		w.disk = ledgerspec.Disk{Node: w.node.Name(), Instance: instance}
	}
	return w.files
}

func (w *bookieWatch) onSignal(signal sim.Signal) {
	if signal == sim.Stopped {
		w.restartCount()
	}
	switch {
	case signal == sim.SyncStarted && w.files != nil && w.files.Changed():
		w.store.FilesChanged(w.disk, w.files)
	case signal == sim.Stopped && w.files != nil:
		w.requirePurged(w.node, w.files)
	case signal == sim.DiskDamaged || signal == sim.DiskWiped:
		w.files = nil
	}
}

var (
	bookieOps = [256]ledgerspec.Op{
		bookie.Add: ledgerspec.OpAdd, bookie.Restore: ledgerspec.OpRestore,
		bookie.Read: ledgerspec.OpRead, bookie.ReadConfirmed: ledgerspec.OpReadConfirmed,
	}
	bookieStatuses = [256]ledgerspec.Status{bookie.OK: ledgerspec.OK, bookie.Absent: ledgerspec.Absent}
)

// bookieTap is a client's connection to a bookie.
type bookieTap struct {
	*bookieWatch
	client *sim.Node
	// asked has the requests by id, from firstID on. One that is answered has no Op, and stays until it is the oldest.
	asked   wire.Queue[ledgerspec.Request]
	firstID int64
	// The requests from the id roundStart on were sent in the round sentIn of its bookie.
	roundStart int64
	sentIn     int64
}

func (c *cluster) tapBookie(client, server *sim.Node) (toServer, toClient sim.Tap) {
	b := &bookieTap{bookieWatch: c.bookieWatches.Get(server), client: client}
	return sim.Tap{Sent: frames(b.fromClient)}, sim.Tap{Sent: frames(b.fromBookie)}
}

func (b *bookieTap) fromClient(frame []byte) {
	r, err := bookie.DecodeRequest(frame)
	if err != nil {
		return
	}
	request := ledgerspec.Request{
		Op: bookieOps[r.Op], Instance: r.Instance, Fence: r.Fence, Confirmed: r.Confirmed,
		Stored: ledgerspec.Stored{Ledger: r.Ledger, Entry: r.Entry, Checksum: ledgerspec.ChecksumOf(r.Data)},
	}
	if r.ID != b.firstID+int64(b.asked.Len()) {
		b.asked.Drain()
		b.firstID = r.ID
	}
	b.asked.Push(request)
	if b.sentIn != b.round {
		b.roundStart, b.sentIn = r.ID, b.round
	}
	b.store.Requested(b.client.Name(), &request)
	if r.Op != bookie.Add || len(r.Data) < crc32.Size {
		return
	}
	if payload := r.Data[crc32.Size:]; b.storage.AwaitsStamp(r.Ledger, r.Entry) {
		b.storage.Stamped(r.Ledger, decodeStamp(wire.NewDecoder(payload)))
	} else if b.storage.AwaitsSave(r.Ledger, r.Entry) {
		b.storage.Saving(r.Ledger, decodeSavedAcks(payload))
	}
}

func (b *bookieTap) fromBookie(frame []byte) {
	r, err := bookie.DecodeResponse(frame)
	place := r.ID - b.firstID
	if err != nil || place < 0 || place >= int64(b.asked.Len()) {
		return
	}
	request := &b.asked.Items()[place]
	response := ledgerspec.Response{
		Status: bookieStatuses[r.Status], Confirmed: r.Confirmed, Checksum: ledgerspec.ChecksumOf(r.Data),
	}
	if response.Status != ledgerspec.Refused {
		b.store.Answered(b.node.Name(), b.filesOf(request.Instance), request, response)
	}
	inThisRound := b.sentIn == b.round && r.ID >= b.roundStart
	if inThisRound && request.Op == ledgerspec.OpAdd && response.Status == ledgerspec.OK {
		b.journalled++
	}
	request.Op = 0
	for b.asked.Len() > 0 && b.asked.Front().Op == 0 {
		b.asked.Pop()
		b.firstID++
	}
}

func diskOf(cookie bookie.Cookie) ledgerspec.Disk {
	node := strings.TrimSuffix(cookie.Addr, bookiePort)
	return ledgerspec.Disk{Node: node, Rack: cookie.Rack, Instance: cookie.Instance}
}

// commitLayout shows the checks a change to a ledger's metadata. It ignores other nodes.
func (c *cluster) commitLayout(server *sim.Node, change *coord.NodeChange) {
	id, isLedger := ledger.IDAt(change.Path)
	if !isLedger {
		return
	}
	if change.Type == proto.EventDeleted {
		c.store.Deleted(id)
		c.storage.Deleted(server.Name(), id)
		c.repairs.place(id, nil, c.trial.World.Now())
		return
	}
	parsed, err := ledger.ParseLayout(id, change.Data)
	if err != nil {
		c.trial.Broke(server, fmt.Sprint("committed unreadable ", err))
		return
	}
	layout := layoutOf(id, &parsed)
	c.store.Committed(server.Name(), layout)
	c.repairs.place(id, layout.Fragments, c.trial.World.Now())
	if node, isTopics := parseTopicNode(parsed.Owner.Node); isTopics && change.Type == proto.EventCreated {
		c.storage.Made(id, node.topic, node.cursor, parsed.Owner.Epoch)
	}
}

func layoutOf(id int64, parsed *ledger.Layout) *ledgerspec.Layout {
	q := parsed.Quorum
	layout := &ledgerspec.Layout{
		Ledger: id, Quorum: ledgerspec.Quorum{Write: q.Write, Ack: q.Ack, SpanRacks: q.SpanRacks}, Length: parsed.Length,
	}
	if parsed.Closed {
		layout.State = ledgerspec.Closed
	} else if parsed.InRecovery {
		layout.State = ledgerspec.InRecovery
	}
	for _, f := range parsed.Fragments {
		disks := make([]ledgerspec.Disk, len(f.Ensemble))
		for slot, cookie := range f.Ensemble {
			disks[slot] = diskOf(cookie)
		}
		layout.Fragments = append(layout.Fragments, ledgerspec.Fragment{First: f.First, Ensemble: disks})
	}
	return layout
}

// unfreed is a goal of the progress phase: no bookie keeps a table that has only the entries of deleted ledgers.
func (c *cluster) unfreed() string {
	exists := func(id int64) bool { return c.store.Layout(id) != nil }
	for _, node := range c.guard.remaining(c.bookies, nil) {
		w := c.bookieWatches.Get(node)
		if w.files == nil {
			continue
		}
		c.store.FilesChanged(w.disk, w.files)
		if name := w.files.UselessTable(exists); name != "" {
			return node.Name() + " still has " + name + ", although all the ledgers in it are deleted"
		}
	}
	return ""
}

// unrestored is a goal of the progress phase. It goes by the metadata itself, and not by what the auditor says of it.
func (c *cluster) unrestored() string {
	id, disk, found := c.store.Unrestored()
	if !found {
		return ""
	}
	return fmt.Sprintf("ledger %d still counts on the lost disk %v", id, disk)
}
