package broker_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/squall/squall/model/broker"
	"github.com/squall/squall/model/broker/client"
	"github.com/squall/squall/model/broker/protocol"
	"github.com/squall/squall/model/broker/topiclog"
	"github.com/squall/squall/model/coord/proto"
	"github.com/squall/squall/model/stack/stacktest"
	"github.com/squall/squall/sim"
	"github.com/squall/squall/sim/env"
)

const (
	exclusive = protocol.Subscribe_EXCLUSIVE
	shared    = protocol.Subscribe_SHARED
	keyShared = protocol.Subscribe_KEY_SHARED
)

func TestSharedIsRoundRobin(t *testing.T) {
	play(t, stacktest.Small(), func(s scene) {
		a, b, c := s.consumer("t", shared), s.consumer("t", shared), s.consumer("t", shared)
		s.publish(s.producer("t"), strings.Fields("0 1 2 3 4 5 6")...)
		assert.Equal(t, []string{"0", "3", "6"}, s.received(a))
		assert.Equal(t, []string{"1", "4"}, s.received(b))
		assert.Equal(t, []string{"2", "5"}, s.received(c))
	})
}

func TestKeysAreSpreadEvenlyAndMoveOnlyWithTheirConsumer(t *testing.T) {
	const keys = 400
	play(t, stacktest.Small(), func(s scene) {
		p := s.producer("t")
		owners := func(consumers ...*client.Consumer) map[string]*client.Consumer {
			for i := range keys {
				require.NoError(t, s.send(p, client.Outgoing{Key: fmt.Sprint(i), Payload: fmt.Append(nil, i)}))
			}
			found := map[string]*client.Consumer{}
			for _, k := range consumers {
				payloads, ids := s.drain(k)
				assert.InEpsilon(t, keys/len(consumers), len(ids), 0.35)
				for _, key := range payloads {
					found[key] = k
				}
				s.ack(k, ids...)
			}
			return found
		}
		a, b, c := s.consumer("t", keyShared), s.consumer("t", keyShared), s.consumer("t", keyShared)
		first := owners(a, b, c)
		d := s.consumer("t", keyShared)
		joined := owners(a, b, c, d)
		b.Close()
		left := owners(a, c, d)
		require.Len(t, left, keys)
		for key, owner := range joined {
			assert.True(t, owner == d || owner == first[key], "key %s moved between old consumers", key)
			assert.True(t, owner == b || owner == left[key], "key %s left a consumer that stayed", key)
		}
	})
}

func owners(s scene) (names []string) {
	for _, node := range s.BrokerNodes {
		if node.HasRole(broker.RoleOwner) {
			names = append(names, node.Name())
		}
	}
	return names
}

func TestALookupAtABusyBrokerIsRedirectedToAnIdleOne(t *testing.T) {
	config := stacktest.Small()
	config.Brokers, config.Broker.Bundles = 2, 128
	play(t, config, func(s scene) {
		s.publish(s.producer("first"), "m")
		s.Sleep(3 * time.Second)
		require.Len(t, owners(s), 1)
		redirects := s.probe("broker/redirected")
		s.client = client.New(s.Env, client.Config{Brokers: []string{owners(s)[0] + ":6650"}, Timeout: patience})
		s.publish(s.producer("second"), "m")
		assert.Equal(t, redirects+1, s.probe("broker/redirected"))
		assert.Len(t, owners(s), 2)
	})
}

func TestLoadSplitsABundleAndMovesOneToABrokerThatJoins(t *testing.T) {
	config := withPolicy(broker.Policy{Dedup: true})
	config.Brokers, config.Broker.Bundles, config.Broker.SplitLoad = 2, 1, 200
	play(t, config, func(s scene) {
		s.Do(s.BrokerNodes[1].Kill)
		s.Sleep(2 * s.SessionTimeout)
		var producers []*client.Producer
		var consumers []*client.Consumer
		for i := range 8 {
			topic := fmt.Sprint("topic", i*i)
			producers = append(producers, s.producer(topic))
			consumers = append(consumers, s.consumer(topic, exclusive))
		}
		var sent []string
		work := func() {
			for range 40 {
				sent = append(sent, fmt.Sprint(len(sent)))
				for _, p := range producers {
					s.publish(p, sent[len(sent)-1])
				}
				s.Sleep(100 * time.Millisecond)
			}
		}
		work()
		assert.Positive(t, s.probe("broker/split-bundle"))
		assert.Zero(t, s.probe("broker/moved-bundle"))
		s.Do(s.BrokerNodes[1].Restart)
		work()
		assert.Positive(t, s.probe("broker/moved-bundle"))
		assert.Len(t, owners(s), 2)
		for _, k := range consumers {
			assert.Equal(t, sent, s.received(k))
		}
		s.Sleep(time.Minute)
		moves := s.probe("broker/moved-bundle")
		s.Sleep(time.Minute)
		assert.Equal(t, moves, s.probe("broker/moved-bundle"), "bundles keep moving under a steady load")
	})
}

func TestABlockingQuotaHoldsProducersUntilTheBacklogIsAcknowledged(t *testing.T) {
	play(t, withPolicy(broker.Policy{QuotaBytes: 1000}), func(s scene) {
		k, p := s.consumer("t", exclusive), s.producer("t")
		s.publish(p, slices.Repeat([]string{strings.Repeat("x", 600)}, 3)...)
		_, ids := s.drain(k)
		s.Sleep(2 * s.Broker.UpkeepEvery)
		assert.ErrorIs(t, s.send(p, client.Outgoing{Payload: []byte("refused")}), client.ErrNotSent)

		// The next owner must not let a producer in before it has looked at the backlog.
		s.Do(s.BrokerNodes[0].Terminate)
		s.Sleep(time.Second)
		s.Do(s.BrokerNodes[0].Restart)
		assert.ErrorIs(t, s.send(p, client.Outgoing{Payload: []byte("refused")}), client.ErrNotSent)

		assert.Len(t, s.received(k), 3)
		s.ack(k, ids...)
		s.publish(p, "admitted")
		assert.Equal(t, []string{"admitted"}, s.received(k))
	})
}

func TestRetentionFreesTheBookiesSpaceOnceItsTimeIsUp(t *testing.T) {
	const count, size = 200, 10_000
	config := withPolicy(broker.Policy{Retention: topiclog.Retention{Time: time.Minute}})
	config.Broker.Log.LedgerEntries, config.Bookie.CheckpointEvery, config.Bookie.SegmentBytes = 20, 30, 50_000
	play(t, config, func(s scene) {
		k := s.consumer("t", exclusive)
		s.publish(s.producer("t"), slices.Repeat([]string{strings.Repeat("x", size)}, count)...)
		_, ids := s.drain(k)
		s.ack(k, ids...)
		s.Sleep(50 * time.Second)
		assert.Greater(t, s.StoredBytes(0), int64(count*size))
		s.Sleep(20 * time.Second)
		assert.Less(t, s.StoredBytes(0), int64(count*size/10))
	})
}

func TestATopicThatFallsIdleStillFreesItsLastLedger(t *testing.T) {
	const count, size = 100, 10_000
	config := stacktest.Small()
	config.Bookie.CheckpointEvery, config.Bookie.SegmentBytes = 30, 50_000
	play(t, config, func(s scene) {
		k := s.consumer("t", exclusive)
		s.publish(s.producer("t"), slices.Repeat([]string{strings.Repeat("x", size)}, count)...)
		_, ids := s.drain(k)
		s.ack(k, ids...)
		s.Sleep(s.Broker.Log.LedgerAge + 10*time.Second)
		assert.Less(t, s.StoredBytes(0), int64(count*size/5))
	})
}

// ackAllButOne leaves a hole in the cursor, does something to the broker, and expects only the hole to come back.
func ackAllButOne(s scene, beforeAck, afterAck func()) {
	k := s.consumer("t", shared)
	s.publish(s.producer("t"), "0", "1", "2", "3")
	_, ids := s.drain(k)
	s.ack(k, ids[0])
	s.Do(beforeAck)
	s.ack(k, ids[2:]...)
	s.Do(afterAck)
	s.Sleep(time.Second)
	s.Do(s.BrokerNodes[0].Restart)
	require.True(s, k.WaitAttached(s.Task, patience))
	assert.Equal(s, []string{"1"}, s.received(k))
}

func TestACursorIsRecoveredFromItsLedgerAfterACrash(t *testing.T) {
	play(t, stacktest.Small(), func(s scene) {
		ackAllButOne(s, func() {}, s.BrokerNodes[0].Kill)
		assert.Equal(t, 1, s.probe("broker/cursor-from-ledger"))
	})
}

func TestACleanCloseMovesTheCursorOutOfItsLedger(t *testing.T) {
	play(t, stacktest.Small(), func(s scene) {
		ackAllButOne(s, func() {}, s.BrokerNodes[0].Terminate)
		assert.Equal(t, 1, s.probe("broker/cursor-saved-on-close"))
		assert.Zero(t, s.probe("broker/cursor-from-ledger"))
	})
}

func TestACursorIsSavedWithoutBookies(t *testing.T) {
	play(t, stacktest.Small(), func(s scene) {
		each := func(act func(*sim.Node)) {
			for _, node := range s.BookieNodes {
				act(node)
			}
		}
		ackAllButOne(s, func() { each((*sim.Node).Kill) }, func() {
			s.BrokerNodes[0].Kill()
			each((*sim.Node).Restart)
		})
		assert.Equal(t, 1, s.probe("broker/cursor-saved-without-bookies"))
		assert.Zero(t, s.probe("broker/cursor-from-ledger"))
	})
}

func TestASharedSubscriptionRefusesACumulativeAck(t *testing.T) {
	play(t, stacktest.Small(), func(s scene) {
		k := s.consumer("t", shared)
		s.publish(s.producer("t"), "m")
		_, ids := s.drain(k)
		assert.ErrorContains(t, env.Await(s.Task, func(done func(error)) { k.AckUpTo(ids[0], done) }), "cumulative")
	})
}

func TestUpkeepDoesNotUndoASeekThatOvertakesIt(t *testing.T) {
	config := withPolicy(broker.Policy{TTL: time.Hour})
	config.Broker.Log.CacheEntries, config.Broker.UpkeepEvery = 0, 100*time.Millisecond
	play(t, config, func(s scene) {
		k := s.consumer("t", exclusive)
		s.publish(s.producer("t"), "0", "1")
		_, ids := s.drain(k)
		s.ack(k, ids[0])
		for _, node := range s.BookieNodes {
			s.Do(node.Hold) // which leaves upkeep waiting for a read
			s.World.After(400*time.Millisecond, node.Release)
		}
		s.Sleep(200 * time.Millisecond)
		require.NoError(t, env.Await(s.Task, func(done func(error)) { k.Seek(ids[0], done) }))
		assert.Equal(t, []string{"0", "1"}, s.received(k))
	})
}

// deposeOwner deletes the brokers' ephemeral nodes, as an expired session would, without telling the owner.
// It returns a client of the other broker.
func (s scene) deposeOwner() *client.Client {
	other := s.BrokerNodes[0]
	if other.HasRole(broker.RoleOwner) {
		other = s.BrokerNodes[1]
	}
	_, meta := s.Ledgers(s.Env)
	for _, dir := range broker.EphemeralDirs() {
		names, err := meta.Children(s.Task, dir)
		require.NoError(s, err)
		for _, name := range names {
			require.NoError(s, meta.Delete(s.Task, dir+"/"+name, proto.AnyVersion))
		}
	}
	return client.New(s.Env, client.Config{Brokers: []string{other.Name() + ":6650"}, Timeout: patience})
}

func TestADeposedOwnerRefusesASeekToItsSuccessorsMessage(t *testing.T) {
	config := stacktest.Small()
	config.Brokers = 2
	play(t, config, func(s scene) {
		stale := s.consumer("t", exclusive)
		s.client = s.deposeOwner()
		s.publish(s.producer("t"), "m")
		_, ids := s.drain(s.consumer("t", exclusive))
		require.Len(t, ids, 1)
		require.Len(t, owners(s), 2)

		err := env.Await(s.Task, func(done func(error)) { stale.Seek(ids[0], done) })
		assert.ErrorContains(t, err, topiclog.ErrSuperseded.Error())
		assert.Zero(t, s.probe("broker/sought"))
	})
}

func TestOneRollOverLetsEveryWaitingEntryThrough(t *testing.T) {
	const burst = 200
	config := stacktest.Small()
	config.Broker.Log.LedgerEntries = 2
	play(t, config, func(s scene) {
		p := s.producer("t")
		for range burst {
			p.Send(client.Outgoing{}, func(_ client.MessageID, err error) { assert.NoError(t, err) })
		}
		s.publish(p, "last")
		assert.Positive(t, s.probe("broker/rolled-over"))
		assert.Less(t, s.probe("broker/rolled-over"), 5)
	})
}

func TestATopicThatIsUnloadedDuringItsLoadIsNotServedAfterAll(t *testing.T) {
	interrupted := 0
	for delay := time.Duration(0); delay < 30*time.Millisecond; delay += 200 * time.Microsecond {
		play(t, withPolicy(broker.Policy{QuotaBytes: 1000}), func(s scene) {
			node := s.BrokerNodes[0]
			k, p := s.consumer("t", exclusive), s.producer("t")
			s.publish(p, slices.Repeat([]string{strings.Repeat("x", 600)}, 3)...)
			k.Close()
			p.Close()
			s.Do(node.Terminate)
			s.Sleep(time.Second)
			s.Do(node.Restart)
			s.Sleep(time.Second)

			var stopped []bool
			s.World.OnObservation(func(_ *sim.Node, fact env.Observation) {
				if serving, is := fact.(broker.Serving); is {
					stopped = append(stopped, serving.Stopped)
				}
			})
			s.producer("t")
			s.World.After(delay, node.Terminate)
			s.Sleep(time.Second)
			require.NotEqual(t, []bool{true, false}, stopped, "after %v", delay)
			if slices.Equal(stopped, []bool{true}) {
				interrupted++
			}
		})
	}
	require.Positive(t, interrupted)
}
