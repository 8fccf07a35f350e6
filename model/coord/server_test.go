package coord_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/squall/squall/model/coord/client"
	"github.com/squall/squall/model/coord/proto"
	"github.com/squall/squall/model/coord/zab"
	"github.com/squall/squall/model/stack/stacktest"
	"github.com/squall/squall/sim"
)

// Each test shows one guarantee of the ZooKeeper paper, on three servers.

type script struct {
	*stacktest.Scene
	leader    *sim.Node
	followers []*sim.Node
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
				s.followers = append(s.followers, node)
			}
		}
		require.NotNil(t, s.leader)
		s.must(s.connect(s.leader), proto.Create("/x", []byte("old"), proto.Persistent))
		run(s)
	})
}

// connect opens a session that uses only the given servers.
func (s *script) connect(servers ...*sim.Node) *client.Client {
	config := client.Config{Timeout: s.SessionTimeout}
	for _, node := range servers {
		config.Servers = append(config.Servers, node.Name()+":2181")
	}
	c := client.Connect(s.Env, config)
	require.True(s, c.WaitConnected(s.Task))
	return c
}

func (s *script) must(c *client.Client, r proto.Request) proto.Response {
	s.Helper()
	response := c.Call(s.Task, r)
	require.NoError(s, response.Code.Err())
	return response
}

func set(value string) proto.Request { return proto.SetData("/x", []byte(value), proto.AnyVersion) }

func (s *script) get(c *client.Client) string {
	s.Helper()
	return string(s.must(c, proto.GetData("/x")).Data)
}

// lag holds back what the leader sends to a follower, for less than its time-out.
func (s *script) lag(follower *sim.Node) {
	s.Do(func() { s.World.Cut(s.leader, follower) })
	s.World.After(2*s.Coord.Tick, func() { s.World.Mend(s.leader, follower) })
}

func TestASessionsRequestsRunInTheOrderSent(t *testing.T) {
	play(t, func(s *script) {
		c := s.connect(s.followers[0])
		var seen []string
		for _, value := range []string{"a", "b", "c"} {
			c.Send(set(value), func(proto.Response) {})
			c.Send(proto.GetData("/x"), func(r proto.Response) { seen = append(seen, string(r.Data)) })
		}
		s.must(c, proto.Sync())
		assert.Equal(t, []string{"a", "b", "c"}, seen)
	})
}

func TestAReadMayBeStaleUnlessItFollowsASync(t *testing.T) {
	play(t, func(s *script) {
		writer, reader := s.connect(s.leader), s.connect(s.followers[0])
		s.lag(s.followers[0])
		s.must(writer, set("new"))
		assert.Equal(t, "old", s.get(reader))
		s.must(reader, proto.Sync())
		assert.Equal(t, "new", s.get(reader))
	})
}

func TestASyncTakesNoZxidAndKeepsItsPlaceAmongASessionsWrites(t *testing.T) {
	play(t, func(s *script) {
		for _, server := range []*sim.Node{s.leader, s.followers[0]} {
			c := s.connect(server)
			var replies []proto.Response
			for _, r := range []proto.Request{set("first"), proto.Sync(), proto.GetData("/x")} {
				c.Send(r, func(reply proto.Response) { replies = append(replies, reply) })
			}
			last := c.Call(s.Task, set("second"))
			require.Len(t, replies, 3)
			assert.Equal(t, "/", replies[1].Path)
			assert.Equal(t, "first", string(replies[2].Data))
			assert.Equal(t, replies[0].Zxid+1, last.Zxid)
		}
	})
}

func TestALeaderThatIsCutOffConfirmsNoSyncAndNoWrite(t *testing.T) {
	for _, request := range []proto.Request{proto.Sync(), set("new")} {
		play(t, func(s *script) {
			c := s.connect(s.leader)
			for _, follower := range s.followers {
				s.Do(func() { s.World.Cut(s.leader, follower) })
			}
			assert.Equal(t, proto.ConnectionLoss, c.Call(s.Task, request).Code)
		})
	}
}

func TestAClientThatMovesNeverSeesAnOlderState(t *testing.T) {
	play(t, func(s *script) {
		c := s.connect(s.followers...)
		s.must(c, set("first"))
		for _, lagging := range s.followers {
			s.lag(lagging)
			s.must(c, set(lagging.Name()))
			c.Reconnect()
			require.True(t, c.WaitConnected(s.Task))
			assert.Equal(t, lagging.Name(), s.get(c))
			s.Sleep(time.Second)
		}
		assert.Positive(t, s.World.Probes()["coord/client-ahead"])
	})
}

func TestAWatchFiresOnceAndBeforeItsChangeCanBeRead(t *testing.T) {
	play(t, func(s *script) {
		c := s.connect(s.followers[0])
		var order []string
		c.CallWatch(s.Task, proto.GetData("/x"), func(proto.Event) { order = append(order, "event") })
		for _, value := range []string{"a", "b"} {
			c.Send(set(value), func(proto.Response) {})
			order = append(order, s.get(c))
		}
		assert.Equal(t, []string{"event", "a", "b"}, order)
	})
}

func TestAnEphemeralNodeLastsAsLongAsItsSessionIsHeardFrom(t *testing.T) {
	play(t, func(s *script) {
		owner, observer := s.connect(s.followers[0]), s.connect(s.leader)
		s.must(owner, proto.Create("/e", nil, proto.Ephemeral))
		s.Sleep(3 * s.SessionTimeout) // only the follower hears its pings
		s.must(observer, proto.Exists("/e"))

		owner.Abandon()
		s.Sleep(s.SessionTimeout / 2)
		s.must(observer, proto.Exists("/e"))
		s.Sleep(s.SessionTimeout)
		assert.Equal(t, proto.NoNode, observer.Call(s.Task, proto.Exists("/e")).Code)
	})
}

func TestACreateThatIsOrderedBehindItsSessionsEndMakesNothing(t *testing.T) {
	play(t, func(s *script) {
		c := s.connect(s.followers[0])
		c.Send(proto.Request{Op: proto.OpCloseSession}, func(proto.Response) {})
		c.Call(s.Task, proto.Create("/e", nil, proto.Ephemeral))
		assert.Equal(t, proto.NoNode, s.connect(s.leader).Call(s.Task, proto.Exists("/e")).Code)
	})
}

func TestWritesAndSessionsOutliveTheLeader(t *testing.T) {
	play(t, func(s *script) {
		c := s.connect(s.followers...)
		s.must(c, proto.Create("/e", nil, proto.Ephemeral))
		s.must(c, set("new"))
		s.Do(s.leader.PowerOff)
		s.Sleep(3 * s.SessionTimeout)
		assert.Equal(t, "new", s.get(c))
		assert.Equal(t, c.Session(), s.must(c, proto.Exists("/e")).Stat.EphemeralOwner)
	})
}

// The link needs 50 ticks for the history.
func TestAFollowerCatchesUpOverASlowLink(t *testing.T) {
	for _, neededForQuorum := range []bool{false, true} {
		play(t, func(s *script) {
			late := s.followers[0]
			s.Do(late.Kill)
			s.must(s.connect(s.leader), proto.Create("/large", make([]byte, 100_000), proto.Persistent))
			if neededForQuorum {
				s.Do(s.followers[1].Kill)
			}
			s.Sleep(time.Second)
			s.Do(func() {
				late.ThrottleLink(100 * time.Millisecond)
				late.Restart()
			})
			s.Sleep(20 * time.Second)
			assert.True(t, late.HasRole(zab.RoleServing), "needed for the quorum: %t", neededForQuorum)
		})
	}
}
