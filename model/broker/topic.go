package broker

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/squall/squall/model/broker/protocol"
	"github.com/squall/squall/model/broker/topiclog"
	"github.com/squall/squall/model/bugs"
	"github.com/squall/squall/model/wire"
	"github.com/squall/squall/sim/env"
)

// internalPrefix starts the names of the cursors that are no client's subscription.
const internalPrefix = "pulsar."

var errNotOwner = errors.New("this broker does not own the topic; look it up again")

// topic is a topic in memory, from its load to its unload. The next load makes a new one.
type topic struct {
	broker *broker
	bundle *bundle
	name   string
	policy Policy
	log    *topiclog.Log // nil until it is read
	// ready is set once it is loaded, with its cursors and its producers' sequence numbers.
	ready bool
	// err is why it is closing or unloaded. Invariant: once it is set, nothing more is appended or delivered.
	err      error
	unloaded bool
	changed  env.Cond

	// producers are by name. Invariant: a name has one producer at a time, so that its messages keep their order.
	producers map[string]*producer
	exclusive exclusiveAccess
	// debts has one for each publish that is not answered. Invariant: they are answered in this order.
	debts         wire.Queue[debt]
	subscriptions []*subscription
	replicators   []*replicator
	dedup         dedup
	overQuota     bool

	// requests counts those that are on their way to becoming producers or consumers.
	requests  int
	loadTime  time.Duration
	idleTimer env.Timer // nil until it first has no clients
}

func (tp *topic) serving() bool { return tp.ready && tp.err == nil }

// authorize gives a topic's short name, if this client may use the topic.
func (c *conn) authorize(topic string) (string, *protocol.Error) {
	name, refusal := protocol.ShortName(topic)
	if refusal != nil {
		return "", refusal
	}
	hosts := c.broker.config.policyOf(name).OnlyFrom
	if hosts != nil && !slices.Contains(hosts, c.peer) {
		return "", notAllowed("the topic %s is reserved for %s", name, strings.Join(hosts, ", "))
	}
	return name, nil
}

// serveTopic is the broker's serveTopic, for a client that may use the topic.
func (c *conn) serveTopic(t env.Task, fullName string) (*topic, *protocol.Error) {
	name, refusal := c.authorize(fullName)
	if refusal != nil {
		return nil, refusal
	}
	return c.broker.serveTopic(t, name)
}

// serveTopic returns a topic that this broker owns, and loads it if need be.
func (b *broker) serveTopic(t env.Task, name string) (*topic, *protocol.Error) {
	u := b.serving(protocol.TopicHash(name))
	if u == nil {
		return nil, notReady(errNotOwner)
	}
	tp := u.topics[name]
	if tp != nil && errors.Is(tp.err, errIdle) {
		tp.awaitUnload(t) // rather than refuse a client that happens to come just now
		return b.serveTopic(t, name)
	}
	if tp == nil {
		tp = &topic{broker: b, bundle: u, name: name, policy: b.config.policyOf(name), producers: map[string]*producer{}}
		u.topics[name] = tp
		b.loaded++
		b.env.SetRole(RoleOwner, true)
		if err := tp.load(t); err != nil {
			tp.unload(err)
		}
	}
	tp.changed.Wait(t, func() bool {
		opensEarly := tp.log != nil && b.bug.Is(bugs.OpenBeforeDedupReplay)
		return tp.ready || tp.err != nil || opensEarly
	})
	return tp, notReady(tp.err)
}

func (tp *topic) load(t env.Task) error {
	b, began := tp.broker, t.Now()
	owner := topiclog.Owner{
		Retention: tp.policy.Retention, WholeBatches: tp.policy.Lax.WholeBatches,
		OnFail: tp.unload, OnTrim: tp.observeTrim,
	}
	log, err := b.storage.Load(t, topicPath(tp.name), owner)
	if err != nil {
		return err
	}
	if tp.err != nil {
		log.Abandon(tp.err)
		return tp.err
	}
	tp.log = log
	tp.changed.Broadcast()
	for _, cursor := range log.Cursors() {
		if !strings.HasPrefix(cursor.Name(), internalPrefix) {
			tp.addSubscription(cursor)
		}
	}
	if name := tp.policy.Subscription; name != "" {
		if err := tp.ensureSubscription(t, name); err != nil {
			return err
		}
	}
	if err := errors.Join(tp.loadDedup(t), tp.startReplicators(t)); err != nil {
		return err
	}
	if tp.policy.QuotaBytes > 0 && !tp.policy.QuotaDrops {
		// Otherwise the producer that waits for this load would get past the quota.
		if err := tp.applyPolicy(t); err != nil {
			return err
		}
	}
	if tp.err != nil {
		return tp.err // it was unloaded meanwhile
	}
	b.env.Logf("loaded %s, offsets %d to %d", tp.name, log.Start(), log.End())
	b.env.Observe(Serving{Topic: tp.name, Epoch: log.Epoch()})
	tp.ready, tp.loadTime = true, t.Now()-began
	tp.changed.Broadcast()
	log.Trim()
	if tp.policy.TTL > 0 || tp.policy.QuotaBytes > 0 || tp.policy.Retention.Time > 0 {
		b.env.Go(tp.upkeep)
	}
	return nil
}

// close finishes what the topic has begun, and then unloads it.
func (tp *topic) close(t env.Task, cause error) {
	if tp.err != nil {
		tp.awaitUnload(t)
		return
	}
	tp.err = cause
	if tp.ready {
		tp.saveDedup()
		tp.log.Close(t)
	}
	tp.unload(cause)
}

func (tp *topic) awaitUnload(t env.Task) { tp.changed.Wait(t, func() bool { return tp.unloaded }) }

// unload drops the topic at once, and sends its clients away to look it up again.
func (tp *topic) unload(cause error) {
	if tp.unloaded {
		return
	}
	b := tp.broker
	b.env.Logf("unloads %s: %v", tp.name, cause)
	b.env.Observe(Serving{Topic: tp.name, Stopped: true})
	tp.err, tp.unloaded = cause, true
	delete(tp.bundle.topics, tp.name)
	b.loaded--
	b.env.SetRole(RoleOwner, b.loaded > 0)
	if tp.idleTimer != nil {
		tp.idleTimer.Stop()
	}
	if tp.log != nil {
		tp.log.Abandon(cause)
	}
	for _, d := range tp.debts.Drain() {
		d.settle()
	}
	tp.abandonDedup()
	tp.dismissClients()
	for _, r := range tp.replicators {
		r.client.Close()
	}
	tp.exclusive.changed.Broadcast()
	tp.changed.Broadcast()
}

func (tp *topic) dismissProducers() {
	for _, name := range slices.Sorted(maps.Keys(tp.producers)) {
		tp.producers[name].dismiss()
	}
}

func (tp *topic) dismissClients() {
	tp.dismissProducers()
	for _, s := range slices.Clone(tp.subscriptions) {
		s.dismissAll()
	}
}

func (tp *topic) messageID(offset int64) *protocol.MessageID {
	p := tp.log.Position(offset)
	return &protocol.MessageID{Ledger: new(uint64(p.Ledger)), Entry: new(uint64(p.Entry))}
}

func position(id *protocol.MessageID) topiclog.Position {
	return topiclog.Position{Ledger: int64(id.GetLedger()), Entry: int64(id.GetEntry())}
}
