package zab

import (
	"fmt"
	"time"

	"github.com/squall/squall/model/bugs"
	"github.com/squall/squall/model/wire"
)

// learner is the leader's end of its connection with one follower.
type learner struct {
	leader *leader
	stream *wire.Stream
	id     int
	stage  stage

	acceptedEpoch int32
	firstPromise  bool // it had not promised this epoch before
	lastLogged    Zxid // as of its promise
	acked         Zxid
	confirmed     int64 // the last sync after whose arrival it was still following
	lastHeard     time.Duration
}

func (f *learner) drop() {
	f.stream.Close()
	f.leader.learners[f.id] = nil
	f.leader.changed.Broadcast()
}

// advance takes the follower's next step, if the leader has come that far.
func (f *learner) advance() {
	l := f.leader
	switch {
	case f.stage == connected && l.stage >= announced:
		if f.acceptedEpoch > l.epoch {
			// It can never join this epoch, so the ensemble needs a later one.
			l.end("a follower has promised a later epoch")
			return
		}
		f.stage = announced
		send(f.stream, message{kind: msgNewEpoch, epoch: l.epoch})
	case f.stage == promised && l.stage >= syncing:
		f.stage = syncing
		f.sendHistory()
	case f.stage == synced && l.stage == broadcasting:
		f.stage = broadcasting
		send(f.stream, message{kind: msgUpToDate, zxid: l.store.committed()})
		if l.syncs.Len() > 0 {
			f.askToConfirm()
		}
	}
}

// sendHistory makes the follower's log equal to the leader's, and ends with NEWLEADER.
func (f *learner) sendHistory() {
	s, e := f.leader.store, f.leader.peer.env
	shared := s.countUpTo(f.lastLogged)
	tooFarBehind := f.lastLogged < s.base
	lacksCommits := f.lastLogged < s.committed()
	diverged := s.zxidAfter(shared) != f.lastLogged
	if s.config.Bug.Is(bugs.DiffInsteadOfTrunc) {
		diverged = f.lastLogged > s.last()
	}
	switch {
	case tooFarBehind || lacksCommits && e.Unusual("zab/needless-snapshot"):
		e.Probe("zab/sent-snapshot")
		shared = s.applied
		send(f.stream, message{kind: msgSnap, zxid: s.committed(), data: s.machine.AppendSnapshot(nil)})
	case diverged:
		e.Probe("zab/truncated-log")
		send(f.stream, message{kind: msgTrunc, zxid: s.zxidAfter(shared)})
	default:
		e.Probe("zab/sent-diff")
		send(f.stream, message{kind: msgDiff})
	}
	for _, txn := range s.txns[shared:] {
		send(f.stream, message{kind: msgPropose, zxid: txn.zxid, data: txn.data})
	}
	decided := s.last()
	if f.leader.stage == broadcasting {
		decided = s.committed()
	}
	send(f.stream, message{kind: msgNewLeader, zxid: decided})
}

func (f *learner) receive(m message) error {
	l := f.leader
	f.lastHeard = l.peer.env.Now()
	switch {
	case m.kind == msgAck && f.stage >= synced:
		f.acked = m.zxid
		l.commit()
	case m.kind == msgForward && f.stage == broadcasting:
		l.propose(m.data)
	case m.kind == msgSync && f.stage == broadcasting:
		l.sync(f, int64(m.zxid))
	case m.kind == msgConfirmed && f.stage == broadcasting:
		f.confirmed = int64(m.zxid)
		l.commit()
	case m.kind == msgPong:
		l.peer.machine.Hear(m.data)
	case (m.kind == msgAckEpoch || m.kind == msgAckEpochAgain) && f.stage == announced:
		f.receivePromise(m)
	case m.kind == msgAckNewLeader && f.stage == syncing:
		f.stage = synced
		f.advance()
		l.changed.Broadcast()
	default:
		return fmt.Errorf("message %d at stage %d: %w", m.kind, f.stage, wire.ErrMalformed)
	}
	return nil
}

// receivePromise handles ACKEPOCH, which has the follower's current epoch and last zxid.
func (f *learner) receivePromise(m message) {
	l := f.leader
	theirs := candidate{epoch: m.epoch, zxid: m.zxid}
	isAhead := m.epoch < l.epoch && theirs.compareHistory(l.elected) > 0
	// Until a quorum has this leader's history, a follower that is ahead may hold a committed transaction.
	if isAhead && l.stage < broadcasting {
		l.peer.env.Probe("zab/follower-ahead")
		l.end("a follower has a later history")
		return
	}
	f.stage = promised
	f.firstPromise = m.kind == msgAckEpoch
	f.lastLogged = m.zxid
	f.advance()
	l.changed.Broadcast()
}

// isCatchingUp reports whether the follower, if there is one, has lately said that its history is arriving.
func (f *learner) isCatchingUp() bool {
	if f == nil || f.stage != syncing {
		return false
	}
	p := f.leader.peer
	return !silentFor(p.env, f.lastHeard, p.ticks(syncLimit))
}

func (f *learner) heartbeat() {
	p := f.leader.peer
	limit := p.ticks(initLimit)
	if f.stage == broadcasting {
		limit = p.ticks(syncLimit)
		send(f.stream, message{kind: msgPing})
	}
	if silentFor(p.env, f.lastHeard, limit) {
		f.drop()
	}
}
