package zab

// pendingSync has a place among the transactions, but is in no log.
//
// All that was committed before it began is at or before that place, unless a later leader has committed something.
// That takes a quorum that has left this leader. So the sync waits for a quorum to show that it had not, by a message
// sent after the sync began: the request itself, an answer to msgConfirm, or the ack of a later proposal.
type pendingSync struct {
	origin *learner // nil for the leader's own
	token  int64
	number int64
	after  Zxid
}

// Sync has the state machine's Synced called with the token, once it has every transaction that was committed before
// now, or that this peer has submitted. It comes before any that this peer submits later, and is lost as they may be.
func (p *Peer) Sync(token int64) {
	switch p.role {
	case Leading:
		p.leader.sync(nil, token)
	case Following:
		send(p.follower.stream, message{kind: msgSync, zxid: Zxid(token)})
	case Looking:
	}
}

func (l *leader) sync(origin *learner, token int64) {
	if l.ended != nil {
		return
	}
	l.syncCount++
	s := pendingSync{origin: origin, token: token, number: l.syncCount, after: l.store.last()}
	l.syncs.Push(s)
	if !l.isConfirmed(&s) {
		l.each(broadcasting, func(f *learner) {
			if f != origin {
				f.askToConfirm()
			}
		})
	}
	l.commit()
}

func (f *learner) askToConfirm() {
	send(f.stream, message{kind: msgConfirm, zxid: Zxid(f.leader.syncCount)})
}

func (l *leader) isConfirmed(s *pendingSync) bool {
	witnesses := 1
	for id, f := range l.learners {
		isOrigin := s.origin != nil && s.origin.id == id // which counts even if it has gone since
		if isOrigin || f != nil && f.confirmed >= s.number {
			witnesses++
		}
	}
	return witnesses >= l.peer.quorum()
}

// answerSyncs commits up to each sync that may be answered, given that a quorum has the log up to decided.
func (l *leader) answerSyncs(decided Zxid) {
	for l.syncs.Len() > 0 {
		next := l.syncs.Front()
		isDue := next.after < decided || next.after == decided && l.isConfirmed(next)
		if !isDue {
			return
		}
		s := l.syncs.Pop()
		l.commitUpTo(s.after)
		if s.origin == nil {
			l.peer.machine.Synced(s.token)
		} else {
			send(s.origin.stream, message{kind: msgSynced, zxid: Zxid(s.token)})
		}
	}
}
