package zab

import "testing"

func TestALeadersSyncWaitsForAQuorumToConfirmIt(t *testing.T) {
	s := newScript(t, 5)
	followers := s.establish()
	s.peer.Sync(7)
	s.peer.Sync(8)
	followers[0].expect("confirm 1", "confirm 2")
	followers[0].say(msgConfirmed, 2)
	s.expectApplied("")
	followers[1].say(msgConfirmed, 1)
	s.expectApplied("sync-7")
	followers[1].say(msgConfirmed, 2)
	s.expectApplied("sync-7 sync-8")
}

func TestAFollowersRequestConfirmsOnlyItsOwnSync(t *testing.T) {
	s := newScript(t, 3)
	f := s.establish()[0]
	f.say(msgSync, 7)
	f.expect("synced 7")

	// The second request may have left before the leader's own sync began.
	s.peer.Sync(8)
	f.say(msgSync, 9)
	f.expect("confirm 2")
	s.expectApplied("")
	f.say(msgConfirmed, 2)
	f.expect("synced 9")
	s.expectApplied("sync-8")
}

func TestASyncKeepsItsPlaceAmongTheTransactions(t *testing.T) {
	s := newScript(t, 3)
	f := s.establish()[0]
	f.send(message{kind: msgForward, data: []byte("before")})
	f.say(msgSync, 7)
	f.send(message{kind: msgForward, data: []byte("after")})
	f.expect("propose 1.1", "propose 1.2")
	f.say(msgAck, zxid(1, 2))
	f.expect("commit 1.1", "synced 7", "commit 1.2")
}

func TestOnlyTheAckOfALaterProposalConfirmsASync(t *testing.T) {
	s := newScript(t, 3)
	f := s.establish()[0]
	s.peer.Submit([]byte("before"))
	s.peer.Sync(7)
	s.peer.Submit([]byte("after"))
	f.say(msgAck, zxid(1, 1))
	s.expectApplied("1.1")
	f.say(msgAck, zxid(1, 2))
	s.expectApplied("1.1 sync-7 1.2")
}

func TestAFollowerThatJoinsLaterIsAskedToConfirmASync(t *testing.T) {
	s := newScript(t, 3)
	s.establish()
	s.peer.Sync(7)
	late := s.connect(2, 0)
	late.promise(0, 0)
	late.expect("diff", "new-leader")
	late.say(msgAckNewLeader, 0)
	late.expect("up-to-date", "confirm 1")
	late.say(msgConfirmed, 1)
	s.expectApplied("sync-7")
}

func TestAFollowerPassesSyncsOnAndConfirmsItsLeader(t *testing.T) {
	s := newScript(t, 3)
	leader := s.broadcastEpoch(1)
	s.peer.Sync(7)
	leader.say(msgConfirm, 3)
	leader.expect("sync 7", "confirmed 3")
	s.expectApplied("")
	leader.say(msgSynced, 7)
	s.expectApplied("sync-7")
}

func TestASyncWhoseFollowerHasGoneDoesNotHoldUpOthers(t *testing.T) {
	s := newScript(t, 3)
	gone := s.establish()[0]
	other := s.connect(2, 0)
	other.promise(0, 0)
	other.expect("diff", "new-leader")
	other.say(msgAckNewLeader, 0)
	s.peer.Submit([]byte("write"))
	other.expect("propose 1.1", "up-to-date")
	gone.say(msgSync, 7)
	gone.hangUp()
	other.say(msgSync, 8)
	other.say(msgAck, zxid(1, 1))
	other.expect("commit 1.1", "synced 8")
}
