package workloads

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/squall/squall"
	"github.com/squall/squall/model/broker"
	"github.com/squall/squall/model/broker/topiclog"
	"github.com/squall/squall/model/ledger"
)

// layer is how much of the stack a cluster has.
type layer int

const (
	coordLayer layer = iota
	ledgerLayer
	brokerLayer
)

const (
	ms      = time.Millisecond
	second  = time.Second
	million = 1_000_000
	gib     = 1 << 30
)

// clusterSettings lists the settings of a cluster's servers. Plans draw limits
// far below a real cluster's, so that rare paths run all the time.
func clusterSettings(top layer) []squall.AnySetting {
	byLayer := [][]squall.AnySetting{
		coordLayer: {
			profile, clusterRacks, bottleneck, windDown,
			coordServers, coordTick, sessionTimeout, snapshotEvery, coordRetain, segmentBytes,
		},
		ledgerLayer: {ledgerQuorum, spanRacks, ledgerBookies, ledgerTimeout, auditGrace, checkpointEvery},
		brokerLayer: {
			brokerCount, brokerTimeout, ledgerEntries, cursorEntries, cacheEntries, dedupEvery,
			consumerUnacked, subscriptionUnacked, brokerBuffer, brokerBundles, splitLoad,
			idleAfter, sweepEvery, nameLag, ledgerAge, cursorBytes, cacheBytes, readBatch, lookupCrowd,
			topicPartitions, topicDedup, topicTTL, retentionTime, retentionBytes, quotaBytes, quotaPolicy,
		},
	}
	return slices.Concat(byLayer[:top+1]...)
}

const shortestTick, longestTick = 20 * ms, 10 * second

// The words of the settings profile and topic.quota-policy.
const (
	ownProfile, upstreamProfile = "squall", "upstream"
	dropOldest, blockProducers  = "drop", "block"
)

var (
	profile = squall.Setting[string]{
		Name:        "profile",
		Description: "Whose promises the systems keep: ours, or those of ZooKeeper, BookKeeper and Pulsar by default.",
		Range:       squall.OneOf(ownProfile, upstreamProfile), Default: ownProfile,
	}
	clusterRacks = squall.Setting[int]{
		Name:        "cluster.racks",
		Description: "Racks, or datacentres.",
		Range:       squall.Between(1, 9), Default: 3, Weights: map[int]int{1: 1, 3: 3},
	}
	coordServers = squall.Setting[int]{
		Name: "coord.servers", Description: "Coordination servers.",
		Range: squall.Between(1, 9), Default: 3, Weights: map[int]int{3: 3, 5: 1},
	}
	coordTick = squall.Setting[time.Duration]{
		Name:        "coord.tick",
		Description: "The unit of the coordination service's time-outs. A leader is given up after 5.",
		Range:       squall.Between(shortestTick, longestTick), Default: 150 * ms,
		Weights: map[time.Duration]int{100 * ms: 1, 150 * ms: 1, 250 * ms: 1},
	}
	sessionTimeout = squall.Setting[time.Duration]{
		Name: "coord.session-timeout", Description: "Silence after which a session expires. It is 2 to 20 ticks.",
		Range: squall.Between(100*ms, 200*second), Default: 1500 * ms,
		Weights: map[time.Duration]int{second: 1, 1500 * ms: 1, 2 * second: 1},
	}
	snapshotEvery = squall.Setting[int]{
		Name: "coord.snapshot-every", Description: "Transactions between snapshots.",
		Range: squall.Between(1, million), Default: 200,
		Weights: map[int]int{5: 1, 25: 2, 80: 1, 200: 2, 1000: 1},
	}
	coordRetain = squall.Setting[int]{
		Name:        "coord.retain",
		Description: "Committed transactions kept for a DIFF. A follower further behind gets a snapshot.",
		Range:       squall.Between(0, million), Default: 500, Weights: map[int]int{2: 1, 20: 1, 500: 2},
	}
	segmentBytes = squall.Setting[int]{
		Name: "wal.segment-bytes", Description: "Size at which a log or a journal starts a new file.",
		Range: squall.Between(1, gib), Default: 64 << 10,
		Weights: map[int]int{600: 1, 4 << 10: 1, 64 << 10: 1},
	}
)

var (
	ledgerQuorum = squall.Setting[ledger.Quorum]{
		Name:        "ledger.quorum",
		Description: "Each entry goes to W of a ledger's E bookies, and is confirmed once A have it.",
		Range:       quorums(), Default: quorumOf(3, 3, 2),
		Weights: map[ledger.Quorum]int{
			quorumOf(3, 3, 2): 2, quorumOf(3, 3, 3): 1, quorumOf(3, 2, 2): 1,
			quorumOf(2, 2, 2): 1, quorumOf(5, 3, 2): 1,
		},
	}
	spanRacks = squall.Setting[bool]{
		Name: "ledger.span-racks",
		Description: "Whether an entry is confirmed only once it is in two racks, where there are several. " +
			"Unless pinned, it is off under the upstream profile.",
		Range: squall.OnOff(), Default: true,
	}
	ledgerBookies = squall.Setting[int]{
		Name:        "ledger.bookies",
		Description: "Bookies. Unless pinned, there is at least one more than an ensemble needs.",
		Range:       squall.Between(1, 100), Default: 4, Weights: map[int]int{3: 1, 4: 1, 5: 1},
	}
	ledgerTimeout = squall.Setting[time.Duration]{
		Name: "ledger.timeout", Description: "How long a bookie may take over a request.",
		Range: squall.Between(10*ms, time.Minute), Default: 500 * ms,
		Weights: map[time.Duration]int{250 * ms: 1, 500 * ms: 1, second: 1},
	}
	auditGrace = squall.Setting[time.Duration]{
		Name:        "ledger.audit-grace",
		Description: "How long a bookie may be away before its entries are copied to others.",
		Range:       squall.Between(100*ms, time.Hour), Default: 2 * second,
		Weights: map[time.Duration]int{second: 1, 2 * second: 1, 4 * second: 1},
	}
	checkpointEvery = squall.Setting[int]{
		Name: "ledger.checkpoint-every", Description: "Journal records between a bookie's checkpoints.",
		Range: squall.Between(1, million), Default: 200, Weights: map[int]int{8: 1, 40: 1, 200: 1},
	}
)

var (
	brokerCount = squall.Setting[int]{
		Name: "broker.count", Description: "Brokers.",
		Range: squall.Between(1, 100), Default: 2, Weights: map[int]int{2: 2, 3: 1},
	}
	brokerTimeout = squall.Setting[time.Duration]{
		Name: "broker.timeout", Description: "Silence after which a broker and its client give each other up.",
		Range: squall.Between(100*ms, 10*time.Minute), Default: 2 * second,
		Weights: map[time.Duration]int{second: 1, 2 * second: 1, 3 * second: 1},
	}
	ledgerEntries = squall.Setting[int]{
		Name: "broker.ledger-entries", Description: "Entries after which a topic starts a new ledger.",
		Range: squall.Between(1, million), Default: 50,
		Weights: map[int]int{3: 1, 12: 1, 50: 1, 1000: 1},
	}
	ledgerAge = squall.Setting[time.Duration]{
		Name: "broker.ledger-age", Description: "Time after its first entry at which a topic's ledger ends; 0s is never.",
		Range: squall.Between(0, 1000*time.Hour), Default: 0,
		Weights: map[time.Duration]int{0: 4, 100 * ms: 1, second: 1},
	}
	cursorBytes = squall.Setting[int]{
		Name: "broker.cursor-bytes", Description: "Bytes of acks at which a cursor's snapshot takes several entries.",
		Range: squall.Between(64, topiclog.DefaultCursorBytes), Default: topiclog.DefaultCursorBytes,
		Weights: map[int]int{100: 1, topiclog.DefaultCursorBytes: 4},
	}
	cacheBytes = squall.Setting[int]{
		Name: "broker.cache-bytes", Description: "Bytes of entries that all of a broker's topics keep in memory.",
		Range: squall.Between(1, gib), Default: topiclog.DefaultCacheBytes,
		Weights: map[int]int{2000: 1, topiclog.DefaultCacheBytes: 4},
	}
	readBatch = squall.Setting[int]{
		Name: "broker.read-batch", Description: "Most entries that a broker reads from the bookies at a time.",
		Range: squall.Between(1, 1000), Default: 16, Weights: map[int]int{3: 1, 16: 4, 100: 1},
	}
	lookupCrowd = squall.Setting[int]{
		Name: "broker.lookup-crowd", Description: "Waiting lookups beyond which they share their answers.",
		Range: squall.Between(1, broker.DefaultCrowd), Default: broker.DefaultCrowd,
		Weights: map[int]int{1: 1, broker.DefaultCrowd: 3},
	}
	cursorEntries = squall.Setting[int]{
		Name: "broker.cursor-entries", Description: "Saves after which a cursor starts a new ledger.",
		Range: squall.Between(1, million), Default: 50, Weights: map[int]int{3: 1, 50: 1, 1000: 1},
	}
	cacheEntries = squall.Setting[int]{
		Name: "broker.cache-entries", Description: "Latest entries that a topic keeps in memory.",
		Range: squall.Between(0, million), Default: 100, Weights: map[int]int{0: 1, 4: 1, 100: 1},
	}
	dedupEvery = squall.Setting[int]{
		Name: "broker.dedup-every", Description: "Entries between saves of the producers' sequence numbers.",
		Range: squall.Between(1, million), Default: 100, Weights: map[int]int{4: 1, 20: 1, 100: 1},
	}
	consumerUnacked = squall.Setting[int]{
		Name:        "broker.consumer-unacked",
		Description: "Unacknowledged messages at which a shared consumer gets no more.",
		Range:       squall.Between(1, million), Default: 50_000, Weights: map[int]int{4: 1, 12: 1, 50_000: 1},
	}
	subscriptionUnacked = squall.Setting[int]{
		Name: "broker.subscription-unacked", Description: "The same for a whole shared subscription.",
		Range: squall.Between(1, million), Default: 200_000, Weights: map[int]int{20: 1, 200_000: 2},
	}
	brokerBundles = squall.Setting[int]{
		Name: "broker.bundles", Description: "Bundles of a new cluster.",
		Range: squall.Between(1, 128), Default: 4, Weights: map[int]int{1: 1, 2: 1, 4: 1},
	}
	brokerBuffer = squall.Setting[int]{
		Name: "broker.buffer-bytes",
		Description: "Bytes that may wait for a client's socket before delivery stops. " +
			"The broker stops reading from a client whose unanswered requests take 16 times as much.",
		Range: squall.Between(1, 1<<24), Default: broker.DefaultBufferBytes,
		Weights: map[int]int{256: 1, 2048: 1, broker.DefaultBufferBytes: 4},
	}
	splitLoad = squall.Setting[int]{
		Name:        "broker.split-load",
		Description: "Entries a second, with 30 for each topic, past which a bundle is split.",
		Range:       squall.Between(1, million), Default: 30_000, Weights: map[int]int{80: 1, 30_000: 1},
	}
	idleAfter = squall.Setting[time.Duration]{
		Name:        "broker.idle-after",
		Description: "How long a topic stays loaded without producers and consumers; 0s is for ever.",
		Range:       squall.Between(0, 1000*time.Hour), Default: 15 * time.Minute,
		Weights: map[time.Duration]int{0: 1, 20 * ms: 1, 15 * time.Minute: 2},
	}
	sweepEvery = squall.Setting[time.Duration]{
		Name: "broker.sweep-every", Description: "How often a broker looks for orphaned ledgers.",
		Range: squall.Between(100*ms, 1000*time.Hour), Default: 10 * time.Minute,
		Weights: map[time.Duration]int{6 * second: 1, 10 * time.Minute: 3},
	}
	nameLag = squall.Setting[time.Duration]{
		Name: "broker.name-lag",
		Description: "Clients find brokers through one round-robin name, which learns this late of each that " +
			"stops or starts. With 0s they have a list of all brokers instead.",
		Range: squall.Between(0, 10*time.Minute), Default: 0,
		Weights: map[time.Duration]int{0: 2, 3 * second: 1},
	}
)

var (
	topicPartitions = squall.Setting[int]{
		Name: "topic.partitions", Description: "Partitions of the first topic. With 0 it is not partitioned.",
		Range: squall.Between(0, 1000), Default: 0, Weights: map[int]int{0: 2, 2: 1},
	}
	topicDedup = squall.Setting[bool]{
		Name: "topic.dedup", Description: "Whether topics deduplicate.",
		Range: squall.OnOff(), Default: true, Weights: map[bool]int{true: 2, false: 1},
	}
	topicTTL = squall.Setting[time.Duration]{
		Name: "topic.ttl", Description: "Age at which an unacknowledged message expires; 0s is never.",
		Range: squall.Between(0, 1000*time.Hour), Default: 0,
		Weights: map[time.Duration]int{0: 4, 3 * second: 1},
	}
	retentionTime = squall.Setting[time.Duration]{
		Name: "topic.retention-time", Description: "How long consumed messages are kept; -1s is for ever.",
		Range: squall.Between(-second, 1000*time.Hour), Default: 0,
		Weights: map[time.Duration]int{-second: 1, 0: 3, 2 * second: 1},
	}
	retentionBytes = squall.Setting[int]{
		Name: "topic.retention-bytes", Description: "How many bytes of consumed messages are kept.",
		Range: squall.Between(0, gib), Default: 0, Weights: map[int]int{0: 3, 4000: 1},
	}
	quotaBytes = squall.Setting[int]{
		Name: "topic.quota-bytes", Description: "The most backlog of a subscription; 0 is any.",
		Range: squall.Between(0, gib), Default: 0, Weights: map[int]int{0: 4, 6000: 1},
	}
	quotaPolicy = squall.Setting[string]{
		Name:        "topic.quota-policy",
		Description: "What a full backlog does: drop the oldest messages, or block producers.",
		Range:       squall.OneOf(dropOldest, blockProducers), Default: dropOldest,
		Weights: map[string]int{dropOldest: 1, blockProducers: 1},
	}
)

func quorumOf(ensemble, write, ack int) ledger.Quorum {
	return ledger.Quorum{Ensemble: ensemble, Write: write, Ack: ack}
}

func quorums() squall.Range[ledger.Quorum] {
	const widest = 32
	return squall.Range[ledger.Quorum]{
		Text: "E/W/A with 32 ≥ E ≥ W ≥ A ≥ 1",
		Parse: func(text string) (ledger.Quorum, bool) {
			quorum, err := ledger.ParseQuorum(text)
			return quorum, err == nil
		},
		Draw: func(r *rand.Rand) ledger.Quorum {
			ensemble := squall.Between(1, widest).Draw(r)
			write := 1 + r.IntN(ensemble)
			return quorumOf(ensemble, write, 1+r.IntN(write))
		},
	}
}
