package workloads

import (
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/squall/squall/model/broker"
	"github.com/squall/squall/model/broker/protocol"
	"github.com/squall/squall/model/broker/topiclog"
	"github.com/squall/squall/sim/env"
)

// The other checks hold a policy to removing no more than it may. These drills see that it does act.

// The last parts of the names of the explorer's topics that have policies of their own.
const (
	lockedTopic, blockingTopic, droppingTopic = "locked", "blocking", "dropping"
	expiringTopic, unretainedTopic            = "expiring", "unretained"
	forgettingTopic, laxTopic                 = "forgetting", "lax"
)

// exploredQuota is less than an entry of a drill that fills it.
const exploredQuota = 50

// exploredMemory is how long the forgetting topic remembers a producer.
const exploredMemory = 200 * ms

// laxTick is how early the lax topic lets a delayed message out. No clock fault comes near it.
const laxTick = 30 * 24 * time.Hour

// withExplored keeps the explorer's topics out of reach of the policies in the settings.
func (c *cluster) withExplored(others func(string) broker.Policy) func(string) broker.Policy {
	c.exploredPartitions = map[string]int{}
	return func(topic string) broker.Policy {
		if !isExplored(topic) {
			return others(topic)
		}
		policy := broker.Policy{Dedup: true, Retention: topiclog.Retention{Time: -second}} // for ever
		policy.Partitions = c.exploredPartitions[topic]
		switch path.Base(topic) {
		case lockedTopic:
			policy.OnlyFrom = []string{"nobody"}
		case blockingTopic:
			policy.QuotaBytes = exploredQuota
		case droppingTopic:
			policy.QuotaBytes, policy.QuotaDrops = exploredQuota, true
		case expiringTopic:
			policy.TTL = 100 * ms
		case forgettingTopic:
			policy.ForgetAfter = exploredMemory
		case laxTopic:
			policy.Lax = broker.Laxity{SaveEvery: 2 * poll, DelayTick: laxTick, WholeBatches: true}
		case unretainedTopic:
			policy = broker.Policy{}
		}
		return policy
	}
}

func (d *drill) sibling(name string) string { return path.Join(path.Dir(d.topic), name) }

// repeatUntil does not judge how soon a thing comes true. If it never does, the drill never gets through.
func (d *drill) repeatUntil(what string, done func() bool) {
	for began := d.task.Now(); !d.disturbed && !done(); pause(d.task, began) {
		d.require(d.task.Now()-began <= d.patience, what)
	}
}

// overfill leaves the subscription with a backlog of two large entries.
func (d *drill) overfill() (producer *uint64) {
	producer = d.openProducer(&protocol.Producer{InitialSubscription: new("s")})
	for range 2 {
		d.publish(producer, &protocol.Metadata{Key: new(strings.Repeat("k", exploredQuota))})
	}
	return producer
}

// blockingQuota must keep producers out for as long as the backlog lasts, even if the topic idles and loads again.
func (d *drill) blockingQuota() {
	d.topic = d.sibling(blockingTopic)
	d.connect()
	producer := d.overfill()
	d.doomed[*producer] = true
	d.next(func(c received) bool { return c.CloseProducer != nil })
	env.Sleep(d.task, 2*poll)
	d.expectAnswer(d.askProducer(&protocol.Producer{}), refusal(protocol.Code_QUOTA_EXCEEDED))
	d.ackAll(d.openConsumer(&protocol.Subscribe{}, 0))
	d.repeatUntil("the end of the block", func() bool {
		return d.answer(d.askProducer(&protocol.Producer{})).GetProducerSuccess() != nil
	})
}

// removal waits for a TTL to remove a whole backlog, or for a quota to remove all but its last entry.
func (d *drill) removal() {
	name, removedUpTo := droppingTopic, 0
	if d.oneIn(2) {
		name, removedUpTo = expiringTopic, 1
	}
	d.topic = d.sibling(name)
	d.connect()
	d.overfill()
	consumer := d.openConsumer(&protocol.Subscribe{}, 0)
	d.repeatUntil("the removal of the backlog", func() bool {
		return d.summary(d.answer(d.ask(lastID(consumer)))) == lastIDs(1, -1, removedUpTo)
	})
}

// rollOver fills a ledger or lets it age, if either is soon done. That ledger must then end, and be deleted.
func (d *drill) rollOver() {
	const fewEntries = 12
	log := &d.cluster.Broker.Log
	ages := log.LedgerAge > 0 && log.LedgerAge <= second
	if !ages && log.LedgerEntries > fewEntries {
		return
	}
	d.topic = d.sibling(unretainedTopic)
	d.connect()
	producer := d.openProducer(&protocol.Producer{})
	d.publish(producer, &protocol.Metadata{})
	for !ages && int64(len(d.stored)) < log.LedgerEntries {
		d.publish(producer, &protocol.Metadata{})
	}
	d.repeatUntil("the deletion of the first ledger", func() bool {
		env.Sleep(d.task, 2*poll) // for the trim, which a reader holds back
		reader := d.openConsumer(&protocol.Subscribe{Durable: new(false), FromEarliest: new(true)}, 0)
		beforeOldest := d.answer(d.ask(lastID(reader))).GetLastIdResponse().GetMarkDelete()
		d.call(closeConsumer(reader), success)
		return beforeOldest.GetLedger() > d.stored[0].GetLedger()
	})
}

// forgetting has one producer fall silent, and another send enough for their numbers to be saved, if that is soon done.
// The topic must then have forgotten the first, and not the second.
func (d *drill) forgetting() {
	const fewEntries = 4
	if d.cluster.Broker.DedupEvery > fewEntries {
		return
	}
	d.topic = d.sibling(forgettingTopic)
	d.connect()
	lastStored := func(name string) int64 {
		p := &protocol.Producer{Name: &name}
		answer := d.answer(d.askProducer(p)).GetProducerSuccess()
		d.call(closeProducer(p.Producer), success)
		return answer.GetLastSequence()
	}
	publish := func(name string, entries int) (last int64) {
		producer := d.openProducer(&protocol.Producer{Name: &name})
		for range entries {
			m := &protocol.Metadata{ProducerName: &name}
			d.publish(producer, m)
			last = int64(m.GetSequence())
		}
		d.call(closeProducer(producer), success)
		return last
	}
	d.openProducer(&protocol.Producer{}) // which is told if the topic unloads
	publish("silent", 1)
	env.Sleep(d.task, exploredMemory+poll)
	last := publish("busy", fewEntries)
	d.expect("the return of the latest producer", fmt.Sprint(lastStored("busy")), fmt.Sprint(last))
	d.require(lastStored("silent") == -1, "a silent producer to be forgotten") // which a clock that jumps may put off
}

// delays has a message that is due within a tick, which only a lax topic lets out, and one that is not.
func (d *drill) delays() {
	lax := d.oneIn(2)
	if lax {
		d.topic = d.sibling(laxTopic)
	}
	d.connect()
	producer := d.openProducer(&protocol.Producer{})
	kind := pick(d.dice, protocol.Subscribe_SHARED, protocol.Subscribe_KEY_SHARED)
	consumer := d.openConsumer(&protocol.Subscribe{Type: &kind}, 1)
	for _, delay := range []time.Duration{2 * laxTick, laxTick / 2, -laxTick} {
		d.publish(producer, &protocol.Metadata{DeliverAt: new(d.env.Wall().Add(delay).UnixMilli())})
	}
	first := 2
	if lax {
		first = 1
	}
	d.expectDelivery(delivery(*consumer, first, 0, nil))
}
