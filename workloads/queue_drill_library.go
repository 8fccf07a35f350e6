package workloads

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/squall/squall/model/broker/client"
	"github.com/squall/squall/model/broker/protocol"
	"github.com/squall/squall/sim/env"
)

// These drills hold the client library to its own promises.

// outcomeOfSend is how a message ended, and when.
type outcomeOfSend struct {
	id    client.MessageID
	err   error
	ended bool
	took  time.Duration
}

func (d *drill) sendThrough(producer *client.Producer, m client.Outgoing) *outcomeOfSend {
	sent, began := &outcomeOfSend{}, d.env.Now()
	producer.Send(m, func(id client.MessageID, err error) {
		*sent = outcomeOfSend{id: id, err: err, ended: true, took: d.env.Now() - began}
		d.arrived.Broadcast()
	})
	return sent
}

func (d *drill) awaitOutcome(sent *outcomeOfSend) {
	d.await("the outcome of a message", func() bool { return sent.ended })
}

// batching sends messages at one moment, which a batch must take up to its size, a change of key or a delay.
func (d *drill) batching() {
	library := d.cluster.brokerClient(d.env)
	defer library.Close()
	config := client.ProducerConfig{Topic: d.topic, Name: "batching", BatchSize: 1 + d.IntN(3), BatchDelay: ms}
	messages := make([]client.Outgoing, 1+d.IntN(7))
	for i := range messages {
		messages[i] = client.Outgoing{Payload: []byte(strconv.Itoa(i)), Key: pick(d.dice, "", "k", "k", "k")}
		if d.oneIn(6) {
			messages[i].DeliverAt = time.UnixMilli(1)
		}
	}
	places := batchPlaces(messages, config.BatchSize)
	// A batch that is full must not wait, and nor must one that is flushed.
	full, flushes := places[len(places)-1].BatchSize == int32(config.BatchSize), d.oneIn(3)
	if full || flushes {
		config.BatchDelay = time.Hour
	}
	producer := library.NewProducer(config)
	var outcomes []*outcomeOfSend
	for _, m := range messages {
		outcomes = append(outcomes, d.sendThrough(producer, m))
	}
	if flushes {
		producer.Flush()
	}
	for i, sent := range outcomes {
		d.awaitOutcome(sent)
		got := client.MessageID{Index: sent.id.Index, BatchSize: sent.id.BatchSize}
		d.expect(fmt.Sprint("the sending of message ", i), fmt.Sprint(got, sent.err), fmt.Sprint(places[i], nil))
	}
	d.expectRead(library, messages, places)
}

// batchPlaces gives the place of each message in its batch.
func batchPlaces(messages []client.Outgoing, batchSize int) []client.MessageID {
	places := make([]client.MessageID, len(messages))
	batched := func(i int) bool { return batchSize > 1 && messages[i].DeliverAt.IsZero() }
	for first := 0; first < len(messages); {
		end := first
		for end < min(first+batchSize, len(messages)) && batched(end) && messages[end].Key == messages[first].Key {
			end++
		}
		for i := first; i < end; i++ {
			places[i] = client.MessageID{Index: int32(i - first), BatchSize: int32(end - first)}
		}
		first = max(end, first+1)
	}
	return places
}

// expectRead has a reader, which goes on where it was if it loses its broker, get each message once.
func (d *drill) expectRead(library *client.Client, messages []client.Outgoing, places []client.MessageID) {
	if d.disturbed {
		return
	}
	reader := library.NewConsumer(client.ConsumerConfig{
		Topic: d.topic, Subscription: "reader", ReadFrom: &client.MessageID{Ledger: -1, Entry: -1},
		Prefetch: 1 + d.IntN(4), OnMessage: d.arrived.Broadcast,
	})
	for i, want := range messages {
		var m client.Message
		d.await("a message for a reader", func() (got bool) {
			m, got = reader.TryReceive()
			return got
		})
		d.expect("a wait for a message", fmt.Sprint(string(m.Payload), m.Key, m.ID.Index, m.ID.BatchSize),
			fmt.Sprint(string(want.Payload), want.Key, places[i].Index, places[i].BatchSize))
	}
}

// sendTimeout has a producer that is never admitted. Each message must fail as not sent, and not early.
func (d *drill) sendTimeout() {
	library := d.cluster.brokerClient(d.env)
	defer library.Close()
	const timeout = 2 * poll
	producer := library.NewProducer(client.ProducerConfig{Topic: d.sibling(lockedTopic), Name: "p", SendTimeout: timeout})
	env.Sleep(d.task, ms)
	first := d.sendThrough(producer, client.Outgoing{})
	env.Sleep(d.task, pick(d.dice, 0, timeout/2, 2*timeout))
	second := d.sendThrough(producer, client.Outgoing{})
	tooLarge := d.sendThrough(producer, client.Outgoing{Payload: oversizeEntry[:protocol.MaxMessage+1]})
	d.awaitOutcome(tooLarge)
	d.expect("a message that is too large", describeRefusal(tooLarge.err), notAllowed)
	d.repeatUntil("the producer's refusal", func() bool { return describeRefusal(producer.Refusal()) == notAllowed })
	if d.oneIn(2) {
		producer.Close()
	}
	for _, sent := range []*outcomeOfSend{first, second} {
		d.awaitOutcome(sent)
		d.expect("a message that cannot be sent", fmt.Sprint(sent.err, ", early: ", sent.took < timeout-ms),
			fmt.Sprint(client.ErrNotSent, ", early: ", false))
	}
}

func describeRefusal(err error) string {
	if refused, is := errors.AsType[*protocol.Error](err); is {
		return refusal(refused.Code)
	}
	return fmt.Sprint("error: ", err)
}

// closing closes a producer and a consumer, or their client, at any stage of attaching. Their places must come free.
func (d *drill) closing() {
	d.connect()
	d.openProducer(&protocol.Producer{}) // which loads the topic
	if d.disturbed {
		return
	}
	library := d.cluster.brokerClient(d.env)
	defer library.Close()
	const name = "closing"
	producer := library.NewProducer(client.ProducerConfig{Topic: d.topic, Name: name})
	attempts, subscribing := 0, env.Cond{}
	consumer := library.NewConsumer(client.ConsumerConfig{
		Topic: d.topic, Subscription: "s", Prefetch: 1, OnSubscribe: func() func(error) {
			attempts++
			subscribing.Broadcast()
			return func(error) {}
		},
	})
	switch d.IntN(3) {
	case 0:
		env.Sleep(d.task, time.Microsecond)
	case 1:
		subscribing.WaitFor(d.task, d.patience, func() bool { return attempts > 0 })
	default:
		producer.WaitAttached(d.task, d.patience)
		consumer.WaitAttached(d.task, d.patience)
	}
	if d.oneIn(3) {
		library.Close()
	} else {
		producer.Close()
		consumer.Close()
	}
	before := attempts
	d.useDetached(consumer)
	env.Sleep(d.task, poll)
	d.repeatUntil("the name of a closed producer", func() bool {
		return d.answer(d.askProducer(&protocol.Producer{Name: new(name)})).GetProducerSuccess() != nil
	})
	d.repeatUntil("the subscription of a closed consumer", func() bool {
		return d.answer(d.askConsumer(&protocol.Subscribe{})).GetSuccess() != nil
	})
	const state = "%d more attempts, producer attached: %t, consumer attached: %t"
	got := fmt.Sprintf(state, attempts-before, producer.Attached(), consumer.Attached())
	d.expect("a close", got, fmt.Sprintf(state, 0, false, false))
}

// useDetached makes each request of a consumer that has no broker. None may be sent.
func (d *drill) useDetached(consumer *client.Consumer) {
	var id client.MessageID
	consumer.Ack([]client.MessageID{id}, nil)
	consumer.Redeliver()
	for _, request := range []func(done func(error)){
		func(done func(error)) { consumer.AckUpTo(id, done) },
		func(done func(error)) { consumer.Seek(id, done) },
		consumer.Unsubscribe,
	} {
		d.expect("a request of a closed consumer", fmt.Sprint(env.Await(d.task, request)), client.ErrNotSent.Error())
	}
}

// partitioning changes a topic's policy, as an operator would. Its partitions may only ever become more.
func (d *drill) partitioning() {
	used := d.oneIn(3)
	if used {
		d.connect()
		d.openProducer(&protocol.Producer{})
	}
	var names []string
	most := 0
	for i := 0; i < 3 && !d.disturbed; i++ {
		wanted := d.IntN(4)
		d.cluster.exploredPartitions[d.topic] = wanted
		if !used {
			most = max(most, wanted)
		}
		var err error
		names, err = d.lookups.Partitions(d.task, d.topic)
		d.disturbed = err != nil
		request := fmt.Sprint("a count of partitions, with a policy of ", wanted)
		d.expect(request, fmt.Sprint(names), d.partitionNames(most))
	}
	if d.disturbed {
		return
	}
	inner, err := d.lookups.Partitions(d.task, names[0])
	d.disturbed = err != nil
	d.expect("a count of a partition's partitions", fmt.Sprint(inner), fmt.Sprint(names[:1]))
	d.expectRouting(names)
}

func (d *drill) partitionNames(count int) string {
	names := []string{d.topic}
	for i := range count {
		names = append(names[:i], fmt.Sprint(d.topic, "-partition-", i))
	}
	return fmt.Sprint(names)
}

// expectRouting has a router give each partition its turn. Its client is closed, so it loads none of them.
func (d *drill) expectRouting(partitions []string) {
	library := d.cluster.brokerClient(d.env)
	library.Close()
	router, chosen := library.NewRouter(partitions, client.ProducerConfig{}), map[string]bool{}
	for range partitions {
		chosen[router.Route("").Topic()] = true
	}
	d.expect("a round of messages without keys", fmt.Sprint(len(chosen)), fmt.Sprint(len(partitions)))
}
