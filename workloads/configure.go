package workloads

import (
	"github.com/squall/squall"
	"github.com/squall/squall/model/broker"
	"github.com/squall/squall/model/broker/topiclog"
	"github.com/squall/squall/model/coord/zab"
	"github.com/squall/squall/model/ledger"
	"github.com/squall/squall/model/ledger/bookie"
	"github.com/squall/squall/model/stack"
)

// configure gives all of a cluster but its addresses.
func configure(s squall.Settings, top layer) *stack.Cluster {
	c := &stack.Cluster{SessionTimeout: sessionTimeout.Get(s)}
	c.Coord.LocalSync = upstream(s)
	c.Coord.Config = zab.Config{
		Tick:          coordTick.Get(s),
		SnapshotEvery: snapshotEvery.Get(s),
		Retain:        coordRetain.Get(s),
		SegmentBytes:  int64(segmentBytes.Get(s)),
	}
	if top >= ledgerLayer {
		c.AuditGrace = auditGrace.Get(s)
		c.Ledger = ledger.Config{Quorum: placedQuorum(s), Timeout: ledgerTimeout.Get(s)}
		c.Bookie = bookie.Config{
			CheckpointEvery: int64(checkpointEvery.Get(s)),
			SegmentBytes:    int64(segmentBytes.Get(s)),
			CollectEvery:    c.AuditGrace,
		}
	}
	if top >= brokerLayer {
		c.Broker = configureBroker(s)
	}
	return c
}

// placedQuorum is the quorum with its rule about racks.
func placedQuorum(s squall.Settings) ledger.Quorum {
	quorum := ledgerQuorum.Get(s)
	quorum.SpanRacks = spanRacks.Get(s) && clusterRacks.Get(s) > 1 && quorum.Ack > 1
	return quorum
}

// upkeepEvery is how often a broker applies each topic's policy and weighs its load.
const upkeepEvery = 500 * ms

func configureBroker(s squall.Settings) broker.Config {
	config := broker.Config{
		KeepAlive:           brokerTimeout.Get(s) / 2,
		UpkeepEvery:         upkeepEvery,
		AuditEvery:          upkeepEvery,
		IdleAfter:           idleAfter.Get(s),
		SweepEvery:          sweepEvery.Get(s),
		ReadBatch:           int64(readBatch.Get(s)),
		Crowd:               lookupCrowd.Get(s),
		DedupEvery:          int64(dedupEvery.Get(s)),
		ConsumerUnacked:     consumerUnacked.Get(s),
		SubscriptionUnacked: subscriptionUnacked.Get(s),
		BufferBytes:         brokerBuffer.Get(s),
		Bundles:             brokerBundles.Get(s),
		MaxBundles:          128,
		SplitLoad:           splitLoad.Get(s),
		Log: topiclog.Config{
			LedgerEntries: int64(ledgerEntries.Get(s)),
			CursorEntries: int64(cursorEntries.Get(s)),
			CacheEntries:  cacheEntries.Get(s),
			LedgerAge:     ledgerAge.Get(s),
			CacheBytes:    cacheBytes.Get(s),
			CursorBytes:   cursorBytes.Get(s),
		},
	}
	if upstream(s) {
		config.SaveEvery = second
		config.DelayTick = second
		config.Log.WholeBatches = true
	}
	return config
}

func upstream(s squall.Settings) bool { return profile.Get(s) == upstreamProfile }

func topicPolicy(s squall.Settings, remotes []broker.Remote) func(topic string) broker.Policy {
	whole := broker.Policy{
		Dedup:      topicDedup.Get(s),
		TTL:        topicTTL.Get(s),
		Retention:  topiclog.Retention{Time: retentionTime.Get(s), Bytes: int64(retentionBytes.Get(s))},
		QuotaBytes: int64(quotaBytes.Get(s)),
		QuotaDrops: quotaPolicy.Get(s) == dropOldest,
		Replicate:  remotes,
	}
	partitioned := whole
	partitioned.Partitions = topicPartitions.Get(s)
	return func(topic string) broker.Policy {
		if topic == partitionedTopic {
			return partitioned
		}
		return whole
	}
}
