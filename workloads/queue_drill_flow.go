package workloads

import (
	"slices"

	queuespec "github.com/squall/squall/checker/queue"
	"github.com/squall/squall/model/broker/protocol"
)

const (
	flowSteps = 24
	// largestFlowBatch lets a few entries reach a small limit on unacknowledged messages.
	largestFlowBatch = 6
)

// flowDrill has one consumer, whose deliveries are known exactly. Clients with a prefetch queue hide a permit that is
// lost, or a message that is late, since they soon grant more or subscribe again.
type flowDrill struct {
	*drill
	spec               queuespec.Flow
	kind               protocol.Subscribe_Type
	producer, consumer *uint64
}

// flow publishes, grants permits, acknowledges and asks for redeliveries, in any order.
func (d *drill) flow() {
	if d.oneIn(4) {
		d.topic = d.sibling(laxTopic)
	}
	d.connect()
	config := d.cluster.Broker
	f := &flowDrill{drill: d, kind: pick(d.dice,
		protocol.Subscribe_EXCLUSIVE, protocol.Subscribe_FAILOVER,
		protocol.Subscribe_SHARED, protocol.Subscribe_SHARED,
		protocol.Subscribe_KEY_SHARED, protocol.Subscribe_KEY_SHARED,
	)}
	f.spec = queuespec.Flow{
		Shared:       f.kind == protocol.Subscribe_SHARED || f.kind == protocol.Subscribe_KEY_SHARED,
		Limits:       []int{config.ConsumerUnacked, config.SubscriptionUnacked},
		WholeBatches: config.LaxityOf(d.topic).WholeBatches,
	}
	f.producer = d.openProducer(&protocol.Producer{})
	f.consumer = d.openConsumer(&protocol.Subscribe{Type: &f.kind}, 0)
	steps := slices.Concat(
		slices.Repeat([]func(){f.publishBatch, f.grant, f.grant}, 5),
		slices.Repeat([]func(){f.ack, f.redeliver}, 4),
		[]func(){f.resubscribe},
	)
	for i := 0; i < flowSteps && !d.disturbed; i++ {
		pick(d.dice, steps...)()
		f.expectDue()
	}
	f.usePermits()
}

// usePermits counts those that are left: all but one go on a batch, and then only one of two messages may come.
func (f *flowDrill) usePermits() {
	f.ackHeld()
	for _, size := range []int{f.spec.Permits() - 1, 1, 1} {
		if size > 0 {
			f.publishSized(size)
			f.expectDue()
			f.ackHeld()
		}
	}
}

// ackHeld goes on until nothing more is due.
func (f *flowDrill) ackHeld() {
	for held := f.spec.Held(); len(held) > 0 && !f.disturbed; held = f.spec.Held() {
		ack := &protocol.Ack{Consumer: f.consumer, Cumulative: new(false)}
		for _, entry := range held {
			ack.Ids = append(ack.Ids, f.stored[entry])
			f.spec.Ack(entry, f.spec.Size(entry))
		}
		f.tell(&protocol.Command{Ack: ack})
		f.expectDue()
	}
}

func (f *flowDrill) publishBatch() { f.publishSized(1 + f.IntN(largestFlowBatch)) }

func (f *flowDrill) publishSized(size int) {
	f.publish(f.producer, &protocol.Metadata{BatchSize: new(int32(size))})
	f.spec.Publish(size)
}

func (f *flowDrill) grant() {
	permits := 1 + f.Uint32N(largestFlowBatch)
	f.tell(&protocol.Command{Flow: &protocol.Flow{Consumer: f.consumer, Permits: &permits}})
	f.spec.Grant(int(permits))
}

// ack acknowledges a held entry or its first messages, and where that is allowed sometimes all before it.
func (f *flowDrill) ack() {
	held := f.spec.Held()
	if len(held) == 0 {
		return
	}
	entry := pick(f.dice, held...)
	size := f.spec.Size(entry)
	messages := pick(f.dice, size, 1+f.IntN(size))
	id := &protocol.MessageID{Ledger: f.stored[entry].Ledger, Entry: f.stored[entry].Entry}
	if messages < size {
		id.Unacked, id.BatchSize = protocol.PlacesFrom(int32(messages), int32(size)), new(int32(size))
	}
	cumulative := !f.spec.Shared && f.oneIn(2)
	ack := &protocol.Ack{Consumer: f.consumer, Cumulative: &cumulative, Ids: []*protocol.MessageID{id}}
	f.tell(&protocol.Command{Ack: ack})
	f.spec.Ack(entry, messages)
	for earlier := 0; cumulative && earlier < entry; earlier++ {
		f.spec.Ack(earlier, f.spec.Size(earlier))
	}
}

// redeliver names up to two entries, which the consumer may not hold.
func (f *flowDrill) redeliver() {
	request := &protocol.Redeliver{Consumer: f.consumer}
	var entries []int
	for range min(f.IntN(3), len(f.stored)) {
		entry := f.IntN(len(f.stored))
		entries = append(entries, entry)
		request.Ids = append(request.Ids, f.stored[entry])
	}
	f.tell(&protocol.Command{Redeliver: request})
	f.spec.Redeliver(entries...)
}

// resubscribe keeps the topic loaded by its producer, so that even acks that are not saved must hold.
func (f *flowDrill) resubscribe() {
	f.call(closeConsumer(f.consumer), success)
	f.consumer = f.openConsumer(&protocol.Subscribe{Type: &f.kind}, 0)
	f.spec.Resubscribe()
}

func (f *flowDrill) expectDue() {
	for _, due := range f.spec.TakeDue() {
		var unacked []int64
		if due.Skipped > 0 {
			unacked = protocol.PlacesFrom(int32(due.Skipped), int32(due.Size))
		}
		f.expectDelivery(delivery(*f.consumer, due.Entry, uint32(due.Redeliveries), unacked))
	}
	f.expectNoDelivery()
}

// expectNoDelivery goes by a ping, whose answer follows all that the broker has sent so far.
func (d *drill) expectNoDelivery() {
	d.tell(&protocol.Command{Ping: &protocol.Empty{}})
	first := d.next(func(c received) bool { return c.Pong != nil || isDelivery(c) })
	d.expect("a ping, with no message due", d.summary(first), success)
}
