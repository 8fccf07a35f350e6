package findings

import (
	"slices"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/raft"
)

// A leader is cut off with an entry that nobody else has. Its successor's first write is slow,
// and then the network heals.
func TestCommitIndex(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		old, others := start(t)
		old.wire.DisconnectAll()
		for _, n := range others {
			n.wire.Disconnect(old.address)
			n.locked(func() {
				n.beforeStore = func([]*raft.Log) {
					if n.State() == raft.Leader {
						time.Sleep(time.Second)
						connect(old, others...)
					}
				}
			})
		}
		old.Apply([]byte("never committed"), 0)
		time.Sleep(time.Minute)
		if !slices.Equal(old.commands(), others[0].commands()) {
			t.Errorf("the old leader has applied %q, and the others %q", old.commands(), others[0].commands())
		}
	})
}

// A follower's replies are lost for a while, in which it compacts the entries that the leader keeps sending.
func TestCompactedEntries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		leader, followers := start(t)
		follower := followers[0]
		leader.locked(func() { leader.unheard = follower.address })
		leader.write(t, 10)
		must(t, follower.Snapshot().Error())
		leader.locked(func() { leader.unheard = "" })
		leader.write(t, 10)
		time.Sleep(time.Minute)
		if applied := follower.commands(); len(applied) != 20 {
			t.Errorf("after a minute, the follower has %d of 20 commands", len(applied))
		}
	})
}

// A request to install a snapshot times out, and arrives after the follower has caught up.
func TestStaleSnapshot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		leader, followers := start(t)
		follower := followers[0]
		leader.wire.Disconnect(follower.address)
		leader.write(t, 10)
		must(t, leader.Snapshot().Error())
		leader.locked(func() { leader.snapshotDelay = time.Minute })
		connect(leader, follower)
		time.Sleep(20 * time.Second)
		leader.write(t, 10)
		must(t, follower.Snapshot().Error())
		time.Sleep(time.Minute)
		// With one more write, the follower would panic.
		if applied := follower.commands(); len(applied) != 20 {
			t.Errorf("the follower has gone back to %d of 20 commands", len(applied))
		}
	})
}

// A leader is cut off with an entry that nobody else has. The one write that would replace it fails.
func TestFailedAppend(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		old, others := start(t)
		disconnect(old, others...)
		old.Apply([]byte("never committed"), 0)
		time.Sleep(time.Minute)
		leader := others[slices.IndexFunc(others, (*node).leads)]
		leader.write(t, 10)
		old.locked(func() { old.storeError = syscall.ENOSPC })
		connect(old, others...)
		time.Sleep(10 * time.Minute)
		if applied := old.commands(); len(applied) != 10 {
			t.Errorf("after ten minutes, the old leader has %d of 10 commands", len(applied))
		}
	})
}

// One server misses the adding of a fourth voter, and another misses the last entry. Then the leader is gone.
func TestUnknownCandidate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		leader, followers := start(t)
		unaware, behind, added := followers[0], followers[1], newNode(t, "d")
		connect(added, leader, unaware, behind)
		disconnect(leader, unaware)
		must(t, leader.AddVoter("d", added.address, 0, 0).Error())
		disconnect(leader, behind)
		leader.Apply([]byte("command"), 0)
		time.Sleep(100 * time.Millisecond)
		must(t, leader.Shutdown().Error())
		time.Sleep(10 * time.Minute)
		if !slices.ContainsFunc([]*node{unaware, behind, added}, (*node).leads) {
			t.Error("after ten minutes, three voters of four have elected nobody")
		}
	})
}

// One voter of four is gone. The leader demotes itself, and is cut off for a while before anyone else has that entry.
func TestDemotedLeader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		leader, followers := start(t)
		gone := newNode(t, "d")
		connect(gone, leader)
		must(t, leader.AddVoter("d", gone.address, 0, 0).Error())
		leader.write(t, 1)
		must(t, gone.Shutdown().Error())
		disconnect(leader, followers...)
		leader.DemoteVoter(raft.ServerID(leader.address), 0, 0)
		time.Sleep(time.Minute)
		connect(leader, followers...)
		time.Sleep(10 * time.Minute)
		if !slices.ContainsFunc(append(followers, leader), (*node).leads) {
			t.Error("after ten minutes, three servers of four have elected nobody")
		}
	})
}

// An idle leader gets a heartbeat of its successor, which the test makes up, and then a command.
func TestHeartbeatTerm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		old, others := start(t)
		disconnect(old, others...)
		successor, term := []byte(others[0].address), old.CurrentTerm()+1
		old.locked(func() {
			old.beforeStore = func(entries []*raft.Log) {
				if entries[0].Term == term {
					t.Errorf("the old leader has made an entry in its successor's term, %d", term)
				}
			}
		})
		header := raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: successor, Addr: successor}
		heartbeat := &raft.AppendEntriesRequest{RPCHeader: header, Term: term}
		old.onHeartbeat(raft.RPC{Command: heartbeat, RespChan: make(chan raft.RPCResponse, 1)})
		old.Apply([]byte("command"), 0)
		time.Sleep(time.Second)
	})
}
