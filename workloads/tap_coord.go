package workloads

import (
	"cmp"
	"slices"
	"time"

	coordspec "github.com/squall/squall/checker/coord"
	"github.com/squall/squall/checker/ondisk"
	zabspec "github.com/squall/squall/checker/zab"
	"github.com/squall/squall/model/coord"
	"github.com/squall/squall/model/coord/proto"
	"github.com/squall/squall/model/stack"
	"github.com/squall/squall/model/wire"
	"github.com/squall/squall/sim"
)

// coordWatch follows one coordination server.
type coordWatch struct {
	*cluster
	node   *sim.Node
	server *zabspec.Server
	leases *coordspec.Leases
	// files is nil until it is needed, and again after a fault has struck the disk.
	files *ondisk.Coord
	// wiped is set if a forced fault has taken the whole disk. The server then looks new, and can keep no promise.
	wiped bool
	// unsaved counts the transactions that it has applied since its snapshots were last seen to have changed.
	unsaved       int
	snapshotsSeen int64
}

func newCoordWatch(c *cluster, node *sim.Node) *coordWatch {
	w := &coordWatch{cluster: c, node: node, leases: c.sessions.Server(node.Name(), node.Clock)}
	w.server = c.ensemble.Add(node.Name(), w)
	return w
}

// Read implements zabspec.Disk.
func (w *coordWatch) Read() *zabspec.Stored {
	if w.wiped || slices.Contains(w.guard.suspect, w.node) {
		return nil
	}
	if w.files == nil {
		w.files = ondisk.NewCoord(platter(w.node), stack.CoordDir)
	}
	return w.files.Read()
}

// smallTree is the largest snapshot that a server saves as often as it is told to.
const smallTree = 128 << 10

func (w *coordWatch) noteApplied() {
	w.unsaved++
	if w.unsaved > w.Coord.SnapshotEvery {
		w.noteSnapshots()
	}
}

// owesSnapshot reports whether the server has applied enough for a snapshot, and has saved none.
func (w *coordWatch) owesSnapshot() bool {
	w.noteSnapshots()
	return w.unsaved > w.Coord.SnapshotEvery && w.hasSmallTree()
}

// snapshots finds the folder anew, since a fault may have removed it.
func (w *coordWatch) snapshots() *sim.Platter { return w.node.Platter(stack.CoordDir + "/snapshots") }

func (w *coordWatch) noteSnapshots() {
	if changes := w.snapshots().Changes(); changes != w.snapshotsSeen {
		w.unsaved, w.snapshotsSeen = 0, changes
	}
}

func (w *coordWatch) hasSmallTree() bool {
	folder := w.snapshots()
	for name := range folder.Names {
		if len(folder.Read(name)) > smallTree {
			return false
		}
	}
	return true
}

func (w *coordWatch) onSignal(signal sim.Signal) {
	if signal == sim.Stopped {
		w.unsaved = 0
	}
	switch {
	case signal == sim.SyncStarted && (w.files == nil || w.files.Changed()):
		w.server.FilesChanged()
	case signal == sim.Stopped && w.files != nil:
		w.requirePurged(w.node, w.files)
	case signal == sim.RoleChanged:
		w.leases.RoleChanged()
	case signal == sim.DiskDamaged || signal == sim.DiskWiped:
		w.files = nil
		w.wiped = w.wiped || signal == sim.DiskWiped
		w.server.Damaged()
	}
}

// A message between peers is [kind][sender][epoch][zxid][data].
const zabVote, zabAck, zabPong, zabSync, zabConfirmed = 1, 13, 17, 20, 22

var zabKinds = [256]zabspec.Kind{
	3: zabspec.NewEpoch, 4: zabspec.AckEpoch, 5: zabspec.AckEpochAgain, 7: zabspec.Trunc, 8: zabspec.Snap,
	9: zabspec.Propose, 10: zabspec.NewLeader, 11: zabspec.AckNewLeader, 12: zabspec.UpToDate, 13: zabspec.Ack,
}

// The transactions that open a session and that expire one.
const txnConnect, txnExpire = -10, -12

func decodePeerMessage(frame []byte) (kind byte, m zabspec.Message, data []byte) {
	d := wire.NewDecoder(frame)
	kind = d.Byte()
	d.Byte()
	m = zabspec.Message{Kind: zabKinds[kind], Epoch: d.Int32(), Zxid: d.Int64()}
	return kind, m, d.View()
}

// peerTap is a connection that carries a server's votes, or on which it follows a leader.
type peerTap struct {
	*cluster
	dialer, listener *coordWatch
	link             *zabspec.Link
	// sent and read count the dialer's bytes, and reports has those of its messages that count once they are read.
	sent, read int
	reports    wire.Queue[followerReport]
}

// followerReport is a reply to a heartbeat, which vouches for sessions, or else a message that a sync may rest on.
type followerReport struct {
	end      int
	at       time.Duration
	isPong   bool
	sessions []int64
}

func (c *cluster) tapPeer(dialer, server *sim.Node) (toServer, toDialer sim.Tap) {
	p := &peerTap{cluster: c, dialer: c.coordWatches.Get(dialer), listener: c.coordWatches.Get(server)}
	if p.dialer == nil {
		return sim.Tap{}, sim.Tap{}
	}
	p.link = p.dialer.server.Follows(p.listener.server)
	return sim.Tap{Sent: frames(p.fromDialer), Read: p.listenerReads}, sim.Tap{Sent: frames(p.fromLeader)}
}

func (p *peerTap) fromDialer(frame []byte) {
	p.sent += frameHeader + len(frame)
	kind, m, data := decodePeerMessage(frame)
	switch kind {
	case zabVote:
		ballot := wire.NewDecoder(data)
		ballot.Int64() // the round
		candidate, decided := int(ballot.Byte()), ballot.Bool()
		if !decided {
			p.dialer.server.Votes(candidate, m.Epoch, m.Zxid)
		}
	case zabPong:
		p.reports.Push(followerReport{end: p.sent, isPong: true, sessions: p.dialer.leases.Report()})
	case zabAck, zabSync, zabConfirmed:
		p.reports.Push(followerReport{end: p.sent, at: p.trial.World.Now()})
		p.link.Sent(m)
	default:
		p.link.Sent(m)
	}
}

func (p *peerTap) listenerReads(b []byte) {
	p.read += len(b)
	for p.reports.Len() > 0 && p.reports.Front().end <= p.read {
		if report := p.reports.Pop(); report.isPong {
			p.listener.leases.Reported(report.sessions)
		} else {
			p.listener.leases.Followed(p.dialer.leases, report.at)
		}
	}
}

func (p *peerTap) fromLeader(frame []byte) {
	_, m, data := decodePeerMessage(frame)
	p.link.Sent(m)
	if m.Kind != zabspec.Propose {
		return
	}
	// A transaction is [op][session][connection][time][identities][body].
	txn := wire.NewDecoder(data)
	op, session := txn.Int32(), txn.Int64()
	switch {
	case op == txnExpire && p.link.Broadcasting():
		p.listener.leases.Expires(session)
	case op == txnConnect:
		var h proto.Handshake
		if h.DecodeRequest(skipToBody(txn)) == nil {
			p.sessions.Granted(m.Zxid, cmp.Or(session, m.Zxid), h.Timeout)
		}
	case proto.Op(op) == proto.OpMulti && m.Zxid > p.lastZxid && !p.multis.Has(m.Zxid):
		request := proto.Request{Op: proto.OpMulti}
		if request.Decode(skipToBody(txn)) == nil {
			isCheck := func(step proto.Request) bool { return step.Op == proto.OpCheck }
			p.multis.Proposed(m.Zxid, len(slices.DeleteFunc(request.Steps, isCheck)))
		}
	}
}

func skipToBody(txn *wire.Decoder) *wire.Decoder {
	txn.Take(16)
	txn.View()
	return txn
}

// sessionTap is a client's connection to a coordination server.
type sessionTap struct {
	*cluster
	client  *sim.Node
	server  *coordWatch
	greeted bool
	session int64
	syncs   []pendingSync
}

type pendingSync struct {
	xid       int32
	sent      time.Duration
	committed int64
}

func (c *cluster) tapSession(client, server *sim.Node) (toServer, toClient sim.Tap) {
	s := &sessionTap{cluster: c, client: client, server: c.coordWatches.Get(server)}
	toServer.Read = frames(s.serverReads)
	if !c.Coord.LocalSync {
		toServer.Sent = frames(s.fromClient)
	}
	return toServer, sim.Tap{Sent: frames(s.fromServer)}
}

func (s *sessionTap) fromClient(frame []byte) {
	d := wire.NewDecoder(frame)
	xid, op := d.Int32(), proto.Op(d.Int32())
	if s.greeted && op == proto.OpSync {
		s.syncs = append(s.syncs, pendingSync{xid: xid, sent: s.trial.World.Now(), committed: s.lastZxid})
	}
}

func (s *sessionTap) serverReads(frame []byte) {
	if s.session != 0 && len(frame) <= cmp.Or(s.Coord.MaxRequest, coord.DefaultMaxRequest) {
		s.server.leases.Requested(s.session)
	}
}

func (s *sessionTap) fromServer(frame []byte) {
	d := wire.NewDecoder(frame)
	switch {
	case !s.greeted:
		s.greeted = true
		var h proto.Handshake
		if h.DecodeResponse(d) == nil {
			s.session = h.Session
		}
	case len(s.syncs) > 0:
		header, oldest := proto.DecodeReplyHeader(d), s.syncs[0]
		if header.Xid != oldest.xid {
			return
		}
		s.syncs = s.syncs[1:]
		if header.Code == proto.OK {
			s.sessions.Synced(s.server.node.Name(), s.client.Name(), oldest.sent, oldest.committed, header.Zxid)
		}
	}
}
