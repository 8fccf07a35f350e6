package metastore_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/squall/squall/model/coord/client"
	"github.com/squall/squall/model/coord/metastore"
	"github.com/squall/squall/model/coord/proto"
	"github.com/squall/squall/model/coord/zab"
	"github.com/squall/squall/model/stack/stacktest"
	"github.com/squall/squall/sim"
	"github.com/squall/squall/sim/env"
)

// script has a store on a follower, and a rival on the leader. The node /x exists, with version 0.
type script struct {
	*stacktest.Scene
	leader, follower *sim.Node
	store, rival     *metastore.Store
}

func play(t *testing.T, run func(*script)) {
	config := stacktest.Small()
	config.Coords, config.Bookies, config.Brokers = 3, 0, 0
	stacktest.Play(t, config, func(scene *stacktest.Scene) {
		s := &script{Scene: scene}
		s.Sleep(time.Second)
		for _, node := range s.CoordNodes {
			if node.HasRole(string(zab.Leading)) {
				s.leader = node
			} else {
				s.follower = node
			}
		}
		s.store, s.rival = s.open(s.follower), s.open(s.leader)
		require.NoError(t, s.store.Create(s.Task, "/x", []byte("old")))
		run(s)
	})
}

func (s *script) open(server *sim.Node) *metastore.Store {
	return metastore.Open(s.Env, client.Config{Servers: []string{server.Name() + ":2181"}, Timeout: s.SessionTimeout})
}

// loseNextReply lets the store's next request arrive, and then breaks its connection.
func (s *script) loseNextReply() { s.breakSoon(s.follower, s.World.Node("client")) }

func (s *script) loseNextRequest() { s.breakSoon(s.World.Node("client"), s.follower) }

func (s *script) breakSoon(from, to *sim.Node) {
	s.Do(func() { s.World.Cut(from, to) })
	s.World.After(100*time.Millisecond, func() {
		s.World.Mend(from, to)
		s.World.Reset(from, to)
	})
}

func (s *script) expect(path, data string, version int32) {
	s.Helper()
	stored, storedVersion, err := s.store.Get(s.Task, path)
	require.NoError(s, err)
	assert.Equal(s, data, string(stored))
	assert.Equal(s, version, storedVersion)
}

func TestAWriteTakesEffectOnceWhicheverMessageIsLost(t *testing.T) {
	for _, lose := range []func(*script){(*script).loseNextRequest, (*script).loseNextReply} {
		play(t, func(s *script) {
			lose(s)
			assert.NoError(t, s.store.Create(s.Task, "/y", []byte("made")))
			s.expect("/y", "made", 0)

			lose(s)
			assert.NoError(t, s.store.Swap(s.Task, "/y", []byte("swapped"), 0))
			s.expect("/y", "swapped", 1)

			lose(s)
			assert.NoError(t, s.store.Delete(s.Task, "/y", 1))
			_, _, err := s.store.Get(s.Task, "/y")
			assert.ErrorIs(t, err, proto.NoNode)
		})
	}
}

func TestARetryDoesNotTakeARivalsWriteForItsOwn(t *testing.T) {
	play(t, func(s *script) {
		require.NoError(t, s.rival.Create(s.Task, "/y", []byte("theirs")))
		s.loseNextReply()
		assert.ErrorIs(t, s.store.Create(s.Task, "/y", []byte("ours")), proto.NodeExists)

		require.NoError(t, s.rival.Swap(s.Task, "/x", []byte("theirs"), 0))
		s.loseNextReply()
		assert.ErrorIs(t, s.store.Swap(s.Task, "/x", []byte("ours"), 0), proto.BadVersion)
	})
}

func TestAReadOnALaggingFollowerIsNotStale(t *testing.T) {
	for _, trustsSync := range []bool{false, true} {
		play(t, func(s *script) {
			if trustsSync {
				s.store.TrustSync()
			}
			writeWhileLagging := func(value string) {
				s.Do(func() { s.World.Cut(s.leader, s.follower) })
				s.World.After(s.Coord.Tick, func() { s.World.Mend(s.leader, s.follower) })
				require.NoError(t, s.rival.Swap(s.Task, "/x", []byte(value), proto.AnyVersion))
			}
			writeWhileLagging("new")
			s.expect("/x", "new", 1)
			writeWhileLagging("newer")
			assert.Equal(t, "newer", string(s.store.GetAll(s.Task, []string{"/x"})[0].Data))
		})
	}
}

func TestGetAllReadsEveryNodeAgainAfterALostConnection(t *testing.T) {
	play(t, func(s *script) {
		s.loseNextReply()
		nodes := s.store.GetAll(s.Task, []string{"/x", "/absent"})
		assert.Equal(t, "old", string(nodes[0].Data))
		assert.Equal(t, proto.NoNode, nodes[1].Code)
	})
}

func TestNextSkipsTheNumberOfALostReply(t *testing.T) {
	play(t, func(s *script) {
		next := func() int64 {
			number, err := s.store.Next(s.Task, "/counters/a")
			require.NoError(t, err)
			return number
		}
		assert.EqualValues(t, 1, next())
		s.loseNextReply()
		assert.EqualValues(t, 3, next())
	})
}

func TestAClaimHasOneHolderUntilItsSessionEnds(t *testing.T) {
	play(t, func(s *script) {
		claim := func(store *metastore.Store, name string) (holder string, own *client.Client) {
			data, own, err := store.Claim(s.Task, "/locks/a", []byte(name))
			require.NoError(t, err)
			return string(data), own
		}
		_, first := claim(s.store, "first")
		require.NotNil(t, first)
		require.NoError(t, metastore.Release(s.Task, s.rival.Session(), "/locks/a"), "which is not the rival's")
		holder, own := claim(s.rival, "second")
		assert.Equal(t, "first", holder)
		assert.Nil(t, own)

		first.Abandon()
		_, own = claim(s.store, "first")
		assert.Nil(t, own, "the store's next session does not inherit the claim")

		s.Sleep(2 * s.SessionTimeout)
		holder, own = claim(s.rival, "second")
		assert.Equal(t, "second", holder)
		assert.NotNil(t, own)
	})
}

func TestAStaleReadNeedsNoQuorumAndSeesTheStoresOwnWrites(t *testing.T) {
	play(t, func(s *script) {
		s.Do(func() { s.World.Cut(s.leader, s.follower) })
		require.NoError(t, s.rival.Swap(s.Task, "/x", []byte("new"), 0))
		data, _, err := s.store.Stale().Get(s.Task, "/x")
		require.NoError(t, err)
		assert.Equal(t, "old", string(data))

		s.Do(func() { s.World.Mend(s.leader, s.follower) })
		s.expect("/x", "new", 1)
	})
}

// The disk needs several session time-outs for the backlog.
func TestABacklogThatOutlastsItsConnectionStillDrains(t *testing.T) {
	config := stacktest.Small()
	config.Bookies, config.Brokers, config.World.Disk.Bandwidth = 0, 0, 5000
	stacktest.Play(t, config, func(scene *stacktest.Scene) {
		s := &script{Scene: scene}
		store, left := s.open(s.CoordNodes[0]), 500
		for range left {
			s.Env.Go(func(task env.Task) {
				_, _, err := store.Get(task, "/")
				assert.NoError(t, err)
				left--
			})
		}
		s.Sleep(2 * time.Minute)
		assert.Zero(t, left)
	})
}
