package zab

import (
	"math"
	"slices"

	"github.com/squall/squall/model/bugs"
	"github.com/squall/squall/model/wire"
	"github.com/squall/squall/sim/env"
)

// stage is how far a leader has come, or how far it has brought one follower.
type stage int

const (
	connected    stage = iota // the follower has told its accepted epoch
	announced                 // the new epoch is chosen, or sent
	promised                  // the follower has accepted it
	syncing                   // the history is on its way, and new proposals follow it
	synced                    // the follower has the history on disk, so its acks count
	broadcasting              // clients are served
)

// leader is one attempt to lead, in one epoch.
type leader struct {
	peer     *Peer
	store    *store
	stage    stage
	elected  candidate // its history when it won
	epoch    int32
	lastZxid Zxid
	learners []*learner // by server id; nil where none is connected
	acks     []Zxid
	ended    error
	changed  env.Cond

	syncs     wire.Queue[pendingSync]
	syncCount int64
}

func (p *Peer) lead(t env.Task) error {
	l := &leader{
		peer:     p,
		store:    p.store,
		elected:  p.store.candidate(),
		learners: make([]*learner, len(p.config.Peers)),
	}
	p.leader = l
	p.env.SetRole(string(Leading), true)
	err := l.establish(t)
	if err == nil {
		err = l.serve(t)
	}
	l.each(connected, (*learner).drop)
	p.leader = nil
	p.env.SetRole(string(Leading), false)
	return err
}

func (l *leader) establish(t env.Task) error {
	s := l.store
	if err := l.awaitQuorum(t, func(*learner) bool { return true }); err != nil {
		return err
	}
	l.epoch = s.acceptedEpoch + 1
	l.each(connected, func(f *learner) { l.epoch = max(l.epoch, f.acceptedEpoch+1) })
	if err := s.saveEpochs(t, l.epoch, s.currentEpoch); err != nil {
		return err
	}
	l.advance(announced)

	// An epoch promised twice may have gone to two leaders, so only a first promise counts.
	if err := l.awaitQuorum(t, func(f *learner) bool { return f.firstPromise }); err != nil {
		return err
	}
	if err := s.saveEpochs(t, l.epoch, l.epoch); err != nil {
		return err
	}
	l.advance(syncing)

	if err := l.awaitQuorum(t, func(f *learner) bool { return f.stage >= synced }); err != nil {
		return err
	}
	// The leader counted itself in that quorum, and its proposals must sort after the history.
	s.assertDurable("leads")
	env.Assert(s.env, s.last().epoch() < l.epoch, "leads epoch %d with a log that reaches %v", l.epoch, s.last())
	s.commit(s.last())
	l.lastZxid = Zxid(l.epoch) << 32
	l.advance(broadcasting)
	l.peer.env.Probe("zab/new-leader")
	l.peer.setRole(Leading)
	return nil
}

func (l *leader) advance(to stage) {
	l.stage = to
	l.each(connected, (*learner).advance)
}

// each visits the followers that have reached a stage.
func (l *leader) each(from stage, visit func(*learner)) {
	for _, f := range l.learners {
		if f != nil && f.stage >= from {
			visit(f)
		}
	}
}

func (l *leader) hasQuorum(counts func(*learner) bool) bool {
	n := 1
	l.each(connected, func(f *learner) {
		if counts(f) {
			n++
		}
	})
	return n >= l.peer.quorum()
}

func (l *leader) awaitQuorum(t env.Task, counts func(*learner) bool) error {
	settled := func() bool { return l.ended != nil || l.hasQuorum(counts) }
	for !l.changed.WaitFor(t, l.peer.ticks(initLimit), settled) {
		if !slices.ContainsFunc(l.learners, (*learner).isCatchingUp) {
			return retryError("no quorum joined in time")
		}
	}
	return l.ended
}

func (l *leader) end(why retryError) {
	l.ended = why
	l.changed.Broadcast()
}

// serve sends heartbeats for as long as a quorum answers them.
func (l *leader) serve(t env.Task) error {
	deposed := func() bool {
		return l.ended != nil || !l.hasQuorum(func(f *learner) bool { return f.stage >= synced })
	}
	for !l.changed.WaitFor(t, l.peer.config.Tick/2, deposed) {
		l.each(connected, (*learner).heartbeat)
	}
	if l.ended == nil {
		return retryError("lost the quorum")
	}
	return l.ended
}

func (l *leader) admit(stream *wire.Stream, info message) *learner {
	if old := l.learners[info.from]; old != nil {
		old.drop()
	}
	f := &learner{leader: l, stream: stream, id: info.from, acceptedEpoch: info.epoch, lastHeard: l.peer.env.Now()}
	l.learners[f.id] = f
	f.advance()
	l.changed.Broadcast()
	return f
}

func (l *leader) propose(data []byte) {
	if uint32(l.lastZxid) == math.MaxUint32 {
		l.end("the epoch has run out of zxids")
	}
	if l.ended != nil {
		return
	}
	if l.stage != broadcasting {
		env.Assert(l.peer.env, false, "proposes in epoch %d before a quorum has its history", l.epoch)
	}
	l.lastZxid++
	l.store.append(transaction{zxid: l.lastZxid, data: data})
	l.each(syncing, func(f *learner) { send(f.stream, message{kind: msgPropose, zxid: l.lastZxid, data: data}) })
}

// commit applies what a quorum has on disk, and answers the syncs among it.
func (l *leader) commit() {
	if l.stage == broadcasting {
		decided := max(l.onQuorum(), l.store.committed())
		l.answerSyncs(decided)
		l.commitUpTo(decided)
	}
}

// onQuorum is the last zxid that a quorum has on disk. The leader need not be in that quorum.
func (l *leader) onQuorum() Zxid {
	l.acks = append(l.acks[:0], l.store.durable())
	l.each(synced, func(f *learner) { l.acks = append(l.acks, f.acked) })
	needed := l.peer.quorum()
	if l.peer.config.Bug.Is(bugs.CommitWithoutQuorum) {
		needed = 1
	}
	if len(l.acks) < needed {
		return 0
	}
	slices.Sort(l.acks)
	return l.acks[len(l.acks)-needed]
}

func (l *leader) commitUpTo(decided Zxid) {
	if decided <= l.store.committed() {
		return
	}
	if decided > l.store.last() {
		env.Assert(l.peer.env, false, "a quorum acknowledged %v, but the log ends at %v", decided, l.store.last())
	}
	l.each(broadcasting, func(f *learner) { send(f.stream, message{kind: msgCommit, zxid: decided}) })
	l.store.commit(decided)
}
