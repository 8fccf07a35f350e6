// Package broker serves topics to producers and consumers over Pulsar's protocol.
//
// Topic names hash into bundles, and a broker owns a bundle for as long as the
// session that made its ephemeral node lasts. That only steers clients: the data
// is kept safe by topiclog, even while two brokers both believe that they are the owner.
package broker

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/squall/squall/model/broker/protocol"
	"github.com/squall/squall/model/broker/topiclog"
	"github.com/squall/squall/model/bugs"
	"github.com/squall/squall/model/coord/client"
	"github.com/squall/squall/model/coord/metastore"
	"github.com/squall/squall/model/ledger"
	"github.com/squall/squall/sim/env"
)

// RoleOwner is held by a broker that has a topic loaded.
const RoleOwner = "owner"

// Config describes one broker.
type Config struct {
	Addr string
	// Proxied tells clients to keep using the address that they connected to, since they cannot reach Addr.
	// It works only with a single broker.
	Proxied bool
	// Cluster names the cluster to those that it replicates to.
	Cluster string
	// KeepAlive is how often it pings a quiet client. It hangs up after twice that in silence.
	KeepAlive time.Duration
	// UpkeepEvery is how often it balances load, and applies TTLs, retention and quotas.
	UpkeepEvery time.Duration
	// IdleAfter, if set, is how long a topic stays loaded without producers and consumers.
	IdleAfter time.Duration
	// SweepEvery, if set, is how often it looks through a thousand or two of the ledgers for orphans.
	SweepEvery time.Duration
	// AuditEvery, if set, is how often it checks its own state, and reports [env.Lingering] work. That is for tests.
	AuditEvery time.Duration
	// ReadBatch is the most entries that a subscription reads from the bookies at a time.
	ReadBatch int64
	// Crowd is how many lookups may each ask the coordination service for themselves. Thousands would take longer than
	// their clients wait, and the retries would keep it so. Beyond this they share answers, which may be stale.
	Crowd int
	// MaxMessage, if set, is a limit on a payload's bytes below the protocol's.
	MaxMessage int
	// StableKeys gives Key_Shared consumers the same keys whenever they join in the same order, as Pulsar does.
	// Otherwise each subscription draws its own hash, which lets simulations try more assignments.
	StableKeys bool
	// DedupEvery is the number of entries between saves of the producers' sequence numbers.
	DedupEvery int64
	// ConsumerUnacked and SubscriptionUnacked are the unacknowledged messages at which
	// shared delivery stops. It resumes at half.
	ConsumerUnacked, SubscriptionUnacked int
	// BufferBytes is how much may wait for a client's socket before delivery stops. It resumes at half.
	// The limits on unanswered requests are multiples of it.
	BufferBytes int

	// SaveEvery, if set, answers acks at once and saves them at most this often, as Pulsar does.
	SaveEvery time.Duration
	// DelayTick lets a delayed message out this much early, as Pulsar does.
	DelayTick time.Duration

	// Bundles is how many a new cluster has. One is split, up to MaxBundles, when its load passes SplitLoad.
	Bundles, MaxBundles, SplitLoad int
	// Policy gives a topic's policy by its short name, without any partition suffix. Nil means the zero Policy.
	Policy func(topic string) Policy
	Log    topiclog.Config
}

// DefaultConfig has Pulsar's limits.
func DefaultConfig() Config {
	return Config{
		KeepAlive: 30 * time.Second, UpkeepEvery: time.Second, ReadBatch: 100, DedupEvery: 1000, StableKeys: true,
		ConsumerUnacked: 50_000, SubscriptionUnacked: 200_000, Bundles: 4, MaxBundles: 128, SplitLoad: 30_000,
		// A topic idles only after its ledger has aged, and so has freed its space.
		IdleAfter: 15 * time.Minute, SweepEvery: time.Minute,
		Log: topiclog.Config{
			LedgerEntries: 50_000, CursorEntries: 50_000, LedgerAge: 10 * time.Minute, CacheEntries: 1000,
		},
	}
}

// Policy is how a topic is kept. The zero value keeps each message until every subscription has acknowledged it.
type Policy struct {
	// Partitions applies when the topic is first used, and can later be raised.
	Partitions int
	Dedup      bool
	// ForgetAfter is how long deduplication remembers a producer that sends nothing. Zero means DefaultForgetAfter.
	ForgetAfter time.Duration
	Retention   topiclog.Retention
	// TTL acknowledges a message this long after it reached the broker.
	TTL time.Duration
	// QuotaBytes bounds each subscription's backlog.
	// Past it producers are blocked or, with QuotaDrops, the oldest messages are dropped.
	QuotaBytes int64
	QuotaDrops bool
	// Replicate lists the clusters that get a copy of each message published here.
	Replicate []Remote
	// Subscription, if set, exists from the start, so that nothing is lost before its first consumer comes.
	Subscription string
	// OnlyFrom, if set, lists the hosts that may produce and consume.
	OnlyFrom []string
	// Lax weakens this topic's promises further than the broker's Config does.
	Lax Laxity
}

// Laxity is where a topic promises only what Pulsar does. The fields are those of [Config] and [topiclog.Config].
type Laxity struct {
	SaveEvery, DelayTick time.Duration
	WholeBatches         bool
}

// LaxityOf gives what applies to a topic, by its short name.
func (c *Config) LaxityOf(topic string) Laxity { return c.policyOf(topic).Lax }

func (c *Config) policyOf(topic string) (policy Policy) {
	if c.Policy != nil {
		policy = c.Policy(protocol.Parent(topic))
	}
	own := policy.Lax
	policy.Lax = Laxity{
		SaveEvery:    max(own.SaveEvery, c.SaveEvery),
		DelayTick:    max(own.DelayTick, c.DelayTick),
		WholeBatches: own.WholeBatches || c.Log.WholeBatches,
	}
	return policy
}

// Remote is another cluster.
type Remote struct {
	Name    string
	Brokers []string
}

type broker struct {
	env     env.Env
	config  Config
	url     string
	bug     bugs.Bug
	meta    *metastore.Store
	storage *topiclog.Storage

	// Invariant: the bundles that admit requests do not overlap.
	bundles []*bundle
	watched *client.Client // the session whose end is awaited
	// claiming orders the making and the deleting of bundles' nodes; moving orders splits and releases.
	claiming, moving env.Mutex
	stopping         bool
	loaded           int // topics
	owed             int // the weight of the unanswered requests of all connections
	lookups          lookups
	conns            map[uint64]*conn // by number
	accepted         uint64
	// failedMarks stays empty, unless a planted bug keeps the marks of unloaded topics here.
	failedMarks map[string]marks
}

// Start runs a broker in the process.
func Start(e env.Env, config Config, meta *metastore.Store, ledgers *ledger.Client) {
	config.MaxMessage = cmp.Or(config.MaxMessage, protocol.MaxMessage)
	b := &broker{
		env: e, config: config, url: protocol.URL(config.Addr), bug: config.Log.Bug, meta: meta,
		conns: map[uint64]*conn{}, failedMarks: map[string]marks{},
		storage: &topiclog.Storage{Env: e, Meta: meta, Ledgers: ledgers, Config: config.Log},
	}
	if err := e.Listen(config.Addr, b.accept); err != nil {
		e.Exit(err)
	}
	e.Go(func(t env.Task) { e.Exit(b.balance(t)) })
	if config.SweepEvery > 0 {
		e.Go(func(t env.Task) { b.storage.Sweep(t, config.SweepEvery) })
	}
	if config.AuditEvery > 0 {
		e.Go(b.auditForever)
	}
	e.OnStop(func() { e.Go(b.stop) })
	env.Describe(e, b.describe)
}

// EphemeralDirs hold the nodes that last as long as a broker's session.
func EphemeralDirs() []string { return []string{ownersDir, availableDir} }

var errStopping = errors.New("the broker is stopping")

// stop closes every topic, and ends the session, so that others can take over at once.
func (b *broker) stop(t env.Task) {
	b.stopping = true
	b.moving.Lock(t)
	for _, owned := range slices.Clone(b.bundles) {
		b.release(t, owned, errStopping)
	}
	b.meta.Session().Close(t)
	b.env.Exit(nil)
}

func notAllowed(format string, args ...any) *protocol.Error {
	return protocol.Errorf(protocol.Code_NOT_ALLOWED, format, args...)
}

// notReady makes a refusal that clients retry, after a new lookup. It is nil for a nil cause.
func notReady(cause error) *protocol.Error {
	if cause == nil {
		return nil
	}
	return protocol.Errorf(protocol.Code_SERVICE_NOT_READY, "%v", cause)
}
