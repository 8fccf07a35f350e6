package zab

import (
	"slices"

	"github.com/squall/squall/model/bugs"
	"github.com/squall/squall/sim/env"
)

// join takes a follower through discovery and synchronisation.
func (f *follower) join(t env.Task) error {
	if err := f.promise(t); err != nil {
		return err
	}
	history, err := f.receiveHistory(t)
	if err != nil {
		return err
	}
	var putOff []transaction
	if f.peer.config.Bug.Is(bugs.AckBeforeDiffSynced) {
		putOff, history = history, nil
	}
	if err := f.saveHistory(t, history); err != nil {
		return err
	}
	f.store.assertDurable("acknowledges a new leader")
	send(f.stream, message{kind: msgAckNewLeader})
	f.stage = synced
	f.acknowledge()

	proposals, upToDate, err := f.receiveProposalsUntil(t, msgUpToDate)
	if err != nil {
		return err
	}
	if err := f.store.extend(append(putOff, proposals...)...); err != nil {
		return err
	}
	if err := f.commit(upToDate.zxid); err != nil {
		return err
	}
	f.stage = broadcasting
	for f.inbox.Len() > 0 {
		if err := f.handle(f.inbox.Pop()); err != nil {
			return err
		}
	}
	return nil
}

// saveHistory syncs the leader's history, and only then makes the leader's epoch the current one.
// An election takes a peer's current epoch as proof that it has that epoch's initial history.
func (f *follower) saveHistory(t env.Task, history []transaction) error {
	s := f.store
	if err := s.requireSnapshot(t); err != nil {
		return err
	}
	if s.config.Bug.Is(bugs.EpochBeforeHistory) {
		if err := s.saveEpochs(t, s.acceptedEpoch, s.acceptedEpoch); err != nil {
			return err
		}
	}
	err := s.extend(history...)
	s.log.Flush(t)
	if err != nil {
		return err
	}
	if err := s.saveEpochs(t, s.acceptedEpoch, s.acceptedEpoch); err != nil {
		return err
	}
	return s.clearDamageMark(t)
}

// expect waits for the next message, which must be of one of the kinds.
func (f *follower) expect(t env.Task, kinds ...messageKind) (message, error) {
	if !f.awaitNews(t) {
		return message{}, retryError("the leader did not answer")
	}
	if f.ended != nil {
		return message{}, f.ended
	}
	m := f.inbox.Pop()
	if !slices.Contains(kinds, m.kind) {
		return m, f.store.protocolError("message %d at stage %d of joining", m.kind, f.stage)
	}
	if m.kind != msgPropose && f.peer.env.Unusual("zab/join-timed-out-early") {
		return m, retryError("the leader did not answer")
	}
	return m, nil
}

// awaitNews waits for a message or the end of the connection, for as long as bytes keep coming.
// A limit on the whole transfer would start a large history again for ever.
func (f *follower) awaitNews(t env.Task) bool {
	hasNews := func() bool { return f.ended != nil || f.inbox.Len() > 0 }
	for silentTicks := 0; silentTicks < initLimit; {
		read := f.stream.BytesRead()
		came := f.changed.WaitFor(t, f.peer.config.Tick, hasNews)
		silentTicks++
		if f.stream.BytesRead() > read {
			silentTicks = 0
			f.reportProgress()
		}
		if came {
			return true
		}
	}
	return false
}

// reportProgress keeps the leader from giving up on a follower whose history is still arriving.
func (f *follower) reportProgress() {
	p := f.peer
	if f.stage == announced && silentFor(p.env, f.reported, p.ticks(syncLimit)/2) {
		f.reported = p.env.Now()
		send(f.stream, message{kind: msgPong, data: p.machine.Gossip()})
	}
}

// reportsApplied is true only under a planted bug: the follower reports its last applied zxid, not its last logged.
func (f *follower) reportsApplied() bool {
	return f.peer.hasServed && f.peer.config.Bug.Is(bugs.LogTailHidden)
}

// promise is discovery: the follower accepts the leader's epoch, and reports its own history.
func (f *follower) promise(t env.Task) error {
	s := f.store
	send(f.stream, message{kind: msgFollowerInfo, from: s.config.ID, epoch: s.acceptedEpoch})
	m, err := f.expect(t, msgNewEpoch)
	if err != nil {
		return err
	}
	f.stage = announced
	ack := message{kind: msgAckEpochAgain, epoch: s.currentEpoch, zxid: s.last()}
	switch {
	case m.epoch < s.acceptedEpoch:
		return retryError("the leader's epoch is older than one already promised")
	case m.epoch > s.acceptedEpoch && s.damaged:
		return retryError("a damaged server can promise nothing")
	case m.epoch > s.acceptedEpoch:
		ack.kind = msgAckEpoch
		if err := s.saveEpochs(t, m.epoch, s.currentEpoch); err != nil {
			return err
		}
	}
	if f.reportsApplied() {
		ack.zxid = s.committed()
	}
	send(f.stream, ack)
	f.reported = s.env.Now()
	return nil
}

// receiveHistory cuts or replaces what the follower has, as the leader says, and returns what is to follow it.
func (f *follower) receiveHistory(t env.Task) ([]transaction, error) {
	s, bug := f.store, f.peer.config.Bug
	start, err := f.expect(t, msgDiff, msgTrunc, msgSnap)
	if err != nil {
		return nil, err
	}
	switch start.kind {
	case msgTrunc:
		err = s.truncate(t, start.zxid)
	case msgSnap:
		err = s.install(t, start.zxid, start.data)
	}
	if err != nil {
		return nil, err
	}
	history, newLeader, err := f.receiveProposalsUntil(t, msgNewLeader)
	if err != nil {
		return nil, err
	}
	switch {
	case start.kind == msgSnap && bug.Is(bugs.DiffOnUnsavedSnap):
		s.takeSnapshot(t)
	case bug.Is(bugs.ProposalLostInSync):
		history = slices.DeleteFunc(history, func(txn transaction) bool { return txn.zxid > newLeader.zxid })
	case f.reportsApplied():
		history = s.hideTail(history)
	}
	return history, nil
}

// receiveProposalsUntil returns the proposals up to a message of the given kind, and that message.
func (f *follower) receiveProposalsUntil(t env.Task, last messageKind) ([]transaction, message, error) {
	var proposals []transaction
	for {
		m, err := f.expect(t, msgPropose, last)
		if err != nil || m.kind == last {
			return proposals, m, err
		}
		proposals = append(proposals, transaction{zxid: m.zxid, data: m.data})
	}
}
