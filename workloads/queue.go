package workloads

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/squall/squall"
	"github.com/squall/squall/checker"
	queuespec "github.com/squall/squall/checker/queue"
	"github.com/squall/squall/checker/simulated"
	"github.com/squall/squall/model/broker"
	"github.com/squall/squall/model/broker/client"
	"github.com/squall/squall/model/broker/protocol"
	"github.com/squall/squall/model/broker/topiclog"
	"github.com/squall/squall/model/queues"
	"github.com/squall/squall/sim"
	"github.com/squall/squall/sim/env"
)

const (
	producerPrefix = "producer"
	consumerPrefix = "consumer"
	// verifierName is the client that reads everything back.
	verifierName                          = "verifier"
	firstSubscription, secondSubscription = "first", "second"
	// partitionedTopic is the one topic that topic.partitions applies to.
	partitionedTopic = "t1"
)

var subscriptionTypes = map[queuespec.SubscriptionType]protocol.Subscribe_Type{
	queuespec.Exclusive: protocol.Subscribe_EXCLUSIVE, queuespec.Failover: protocol.Subscribe_FAILOVER,
	queuespec.Shared: protocol.Subscribe_SHARED, queuespec.KeyShared: protocol.Subscribe_KEY_SHARED,
}

func queueWorkload() workload {
	producing := []squall.Mix{
		{Kind: "publish", Weight: 24, Essential: true},
		{Kind: "publish-delayed", Weight: 2},
	}
	consuming := []squall.Mix{
		{Kind: "consume", Weight: 80, Essential: true},
		{Kind: "hold", Weight: 12},
		{Kind: "ack-held", Weight: 10},
		{Kind: "ack-up-to", Weight: 8},
		{Kind: "nack", Weight: 4},
		{Kind: "redeliver", Weight: 3},
		{Kind: "resubscribe", Weight: 2},
		{Kind: "seek", Weight: 1},
		{Kind: "read", Weight: 1},
		{Kind: "visit", Weight: 1},
	}
	return workload{
		needs: brokerLayer,
		settings: []squall.AnySetting{
			queueTopics, queueProducers, queueConsumers, firstType, secondType, queueBatch, queueKeys, queuePrefetch,
			queueSurge, messageBytes, backlogBytes, queueUnruly, queueExplorer,
		},
		checks: []string{
			checkNoLostAcked, checkCursorRecovery, checkDelivery, checkDelay, checkDedup, checkRetention,
			checkOwnership,
		},
		plan: func(p *squall.Planner, prefix string) {
			if queueKeys.Get(p.Settings) == 0 && firstType.Get(p.Settings) == queuespec.KeyShared {
				queueKeys.Adjust(p, 4)
			}
			if upstream(p.Settings) {
				topicDedup.Adjust(p, false)
			}
			producing := withUnruly(p, queueUnruly, producing, unrulyProducing()...)
			consuming := withUnruly(p, queueUnruly, consuming, unrulyConsuming()...)
			addClients(p, prefix+producerPrefix, queueProducers.Get(p.Settings), 1, producing)
			addClients(p, prefix+consumerPrefix, queueConsumers.Get(p.Settings), 1, consuming)
			p.AddClient(prefix+verifierName, 1)
			if drawn(p, queueExplorer) {
				p.AddClient(prefix+topicExplorerName, 1, topicExplorerMix()...)
			}
		},
		load:     queueLoad,
		measures: queueMeasures,
		start:    startQueue,
	}
}

// queueRun is what the queue's clients share in one run. In its history a topic's name starts with its
// cluster's prefix.
type queueRun struct {
	trial    *squall.Trial
	recorder *checker.Recorder
	history  queuespec.History
	clusters []*cluster
	prefetch int
	// blocks is set if a backlog blocks producers. Then nothing may be left unacknowledged for long.
	blocks bool

	// receipted has each topic's publishes in the order of their receipts.
	receipted     map[string][]*queuespec.Publish
	subscriptions map[queuespec.Subscription]*progress
	// renamed gives, for a subscription that is made again and again, the history's name for the present one.
	renamed    map[queuespec.Subscription]queuespec.Subscription
	producing  int // producers that have not finished
	consumers  []*consumerClient
	subscribed int // consumers that have set up
	verifiers  []*verifier
}

func startQueue(t *squall.Trial, clusters []*cluster) error {
	policy, limits := clusters[0].Broker.Policy(partitionedTopic), &clusters[0].Broker
	run := &queueRun{
		trial: t, recorder: t.History, clusters: clusters, blocks: policy.QuotaBytes > 0 && !policy.QuotaDrops,
		receipted: map[string][]*queuespec.Publish{}, subscriptions: map[queuespec.Subscription]*progress{},
		renamed: map[queuespec.Subscription]queuespec.Subscription{}, prefetch: queuePrefetch.Get(t.Settings),
	}
	h := &run.history
	h.Rules = queuespec.Rules{
		Dedup: policy.Dedup, ConsumerUnacked: limits.ConsumerUnacked, SubscriptionUnacked: limits.SubscriptionUnacked,
		TTL: policy.TTL, RetainFor: policy.Retention.Time, RetainBytes: policy.Retention.Bytes,
		EarlyReceipts: limits.SaveEvery > 0, EarlyBy: limits.DelayTick,
	}
	if policy.QuotaDrops {
		h.Rules.DropOverBytes = policy.QuotaBytes
	}
	for _, c := range clusters {
		c.queue = h
		if err := run.startClients(c); err != nil {
			return err
		}
	}
	t.World.OnObservation(run.observe)
	t.Surge = run.surge
	t.Check(checkCursorRecovery, h.CursorRecovery)
	t.Check(checkNoLostAcked, h.NoLostAcked)
	t.Check(checkDedup, func() checker.Result {
		afterAck, stored := h.Duplicates()
		t.Count("duplicates-after-ack", afterAck)
		t.Count("duplicates-stored", stored)
		return h.Dedup()
	})
	t.Check(checkDelivery, h.Delivery)
	t.Check(checkDelay, h.Delay)
	t.Check(checkRetention, h.Retention)
	if len(clusters) > 1 {
		t.Check(checkReplication, h.Replication)
	}
	export(t, func(exported *simulated.History) { exported.Queue = *h })
	return nil
}

func (run *queueRun) startClients(c *cluster) error {
	t := run.trial
	if !slices.Contains(clientsNamed(t, c.prefix), c.prefix+verifierName) {
		return fmt.Errorf("the plan needs the client %s", c.prefix+verifierName)
	}
	t.Client(c.prefix+verifierName, func(e env.Env) squall.Client { return run.newVerifier(run.newClient(e, c)) })
	for i, name := range clientsNamed(t, c.prefix+producerPrefix) {
		run.producing++
		t.Client(name, func(e env.Env) squall.Client {
			p := &producerClient{queueClient: run.newClient(e, c), fills: i == 0}
			return p.client()
		})
	}
	for _, name := range clientsNamed(t, c.prefix+consumerPrefix) {
		t.Client(name, func(e env.Env) squall.Client { return newConsumerClient(run.newClient(e, c)).client() })
	}
	for _, name := range clientsNamed(t, c.prefix+topicExplorerName) {
		t.Client(name, func(e env.Env) squall.Client { return newTopicExplorer(e, c) })
	}
	return nil
}

// queueClient is what producers, consumers and the verifier have in common.
type queueClient struct {
	*queueRun
	env     env.Env
	cluster *cluster
	// brokers runs in life.
	brokers  *client.Client
	life     *incarnation
	restarts restarts
	// partitions has each topic's, and all lists them together.
	partitions [][]string
	all        []string
	taps       int // opened so far
}

func (run *queueRun) newClient(e env.Env, c *cluster) *queueClient {
	life := &incarnation{Env: e}
	return &queueClient{queueRun: run, env: e, cluster: c, life: life, brokers: c.brokerClient(life)}
}

func (c *cluster) brokerClient(e env.Env) *client.Client {
	return client.New(e, client.Config{Brokers: c.lookupAddrs(), Timeout: 2 * c.Broker.KeepAlive, Bug: c.Bug})
}

// A client asks about many topics at once, with so many for each task.
const topicsPerTask, mostTasks = 16, 64

// discover asks for the partitions of every topic.
func (k *queueClient) discover(t env.Task) {
	found := make([][]string, queueTopics.Get(k.trial.Settings))
	next, missing := 0, len(found)
	ask := func(t env.Task) {
		for next < len(found) {
			i := next
			next++
			awaitTrue(t, func() bool {
				var err error
				found[i], err = k.brokers.Partitions(t, fmt.Sprint("t", i+1))
				return err == nil
			})
			k.requirePartitions(fmt.Sprint("t", i+1), len(found[i]))
			missing--
			k.trial.Advanced()
		}
	}
	for range min(len(found)/topicsPerTask, mostTasks) {
		k.env.Go(ask)
	}
	ask(t)
	awaitTrue(t, func() bool { return missing == 0 })
	k.partitions, k.all = found, slices.Concat(found...)
}

// requirePartitions holds a broker's answer to the topic's policy. The clients would all agree on a wrong one.
func (k *queueClient) requirePartitions(topic string, told int) {
	want := max(k.cluster.Broker.Policy(topic).Partitions, 1)
	env.Assert(k.env, told == want, "is told that %s has %d partitions, and not %d", topic, told, want)
}

func queueOutcome(err error) checker.Outcome {
	if errors.Is(err, client.ErrNotSent) || errors.As(err, new(*protocol.Error)) {
		return checker.Fail
	}
	return outcome(err)
}

func messageID(id client.MessageID) queuespec.MessageID {
	return queuespec.MessageID{Ledger: id.Ledger, Entry: id.Entry, Index: id.Index}
}

func entryID(p topiclog.Position) queuespec.MessageID {
	return queuespec.MessageID{Ledger: p.Ledger, Entry: p.Entry}
}

func (run *queueRun) observe(node *sim.Node, fact env.Observation) {
	h := &run.history
	prefix := node.Name()[:strings.IndexByte(node.Name(), '-')+1] // its cluster's, which is empty if there is no dash
	subscription := func(topic, name string) queuespec.Subscription {
		actual := queuespec.Subscription{Topic: prefix + topic, Name: name}
		return cmp.Or(run.renamed[actual], actual)
	}
	switch f := fact.(type) {
	case broker.Stored:
		h.Arrivals = append(h.Arrivals, &queuespec.Arrival{
			Span: run.recorder.Moment(node.Name()), Topic: prefix + f.Topic,
			ID: entryID(f.ID), Time: f.Time, Bytes: f.Bytes,
		})
	case broker.Trimming:
		if strings.HasPrefix(f.Topic, queues.TopicPrefix) || isExplored(f.Topic) {
			return // these topics have a retention of their own
		}
		h.Trims = append(h.Trims, &queuespec.Trim{
			Span: run.recorder.Moment(node.Name()), Topic: prefix + f.Topic,
			Before: entryID(f.Before), Time: f.Time, Bytes: f.Bytes,
		})
	case broker.Released:
		if isExplored(f.Topic) {
			return
		}
		h.Releases = append(h.Releases, &queuespec.Release{
			Span: run.recorder.Moment(node.Name()), Subscription: subscription(f.Topic, f.Subscription),
			ID: entryID(f.ID), Time: f.Time,
		})
	case broker.Moved:
		if isExplored(f.Topic) {
			return
		}
		move := &queuespec.Move{
			Span: run.recorder.Moment(node.Name()), Subscription: subscription(f.Topic, f.Subscription),
			To: entryID(f.To), Start: entryID(f.Start),
			Cause: string(f.Cause), Consumer: f.Consumer, Time: f.Time, Bytes: f.Bytes,
		}
		h.Moves = append(h.Moves, move)
		if p := run.subscriptions[move.Subscription]; p != nil {
			p.moved(move)
		}
	}
}

func (run *queueRun) surge(r *rand.Rand) (end func()) {
	if len(run.consumers) == 0 {
		return nil
	}
	count, hosts := queueSurge.Get(run.trial.Settings), run.consumers
	if count == 0 {
		return hosts[r.IntN(len(hosts))].surge(4 + r.IntN(12))
	}
	var ends []func()
	for i, host := range hosts {
		share := (count + i) / len(hosts)
		ends = append(ends, host.surge(share))
	}
	return func() {
		for _, end := range ends {
			end()
		}
	}
}
