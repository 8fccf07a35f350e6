package workloads

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/squall/squall/model/broker"
	"github.com/squall/squall/model/broker/protocol"
)

var notAllowed = refusal(protocol.Code_NOT_ALLOWED)

// badRequests makes a few that must be refused, and leave the connection working, and then one that must end it.
func (d *drill) badRequests() {
	d.connect()
	for range 4 {
		pick(d.dice, d.badTopic, d.badProducer, d.badConsumer, d.badMessage, d.unknownConsumer, d.unknownCommand)()
	}
	d.badFrame()
}

func (d *drill) badTopic() {
	malformed := pick(d.dice, "a/b", "a//c", "other://a/b/c", strings.Repeat("t", protocol.MaxName+1))
	topic, want := &malformed, refusal(protocol.Code_INVALID_TOPIC_NAME)
	d.call(pick(d.dice,
		&protocol.Command{Lookup: &protocol.TopicQuery{Topic: topic}},
		&protocol.Command{Partitions: &protocol.TopicQuery{Topic: topic}},
	), want)
	if d.oneIn(2) {
		topic, want = new(d.sibling(lockedTopic)), notAllowed
	}
	schema := &protocol.Schema{Name: new(""), Definition: []byte{}, Type: new(int32(0))}
	d.expectAnswer(pick(d.dice,
		func() uint64 { return d.askProducer(&protocol.Producer{Topic: topic}) },
		func() uint64 { return d.askConsumer(&protocol.Subscribe{Topic: topic}) },
		func() uint64 { return d.ask(&protocol.Command{GetSchema: &protocol.GetSchema{Topic: topic}}) },
		func() uint64 {
			return d.ask(&protocol.Command{AddSchema: &protocol.AddSchema{Topic: topic, Schema: schema}})
		},
	)(), want)
}

func (d *drill) badProducer() {
	d.expectAnswer(d.askProducer(pick(d.dice,
		&protocol.Producer{Name: new(strings.Repeat("p", protocol.MaxName+1))},
		&protocol.Producer{InitialSubscription: new("pulsar.dedup")},
	)), notAllowed)
	first := d.openProducer(&protocol.Producer{Name: new("twin")})
	d.expectAnswer(d.askProducer(&protocol.Producer{Name: new("twin")}), refusal(protocol.Code_PRODUCER_BUSY))
	d.call(closeProducer(first), success)
}

func (d *drill) badConsumer() {
	keyShared := protocol.Subscribe_KEY_SHARED.Enum()
	d.expectAnswer(d.askConsumer(pick(d.dice,
		&protocol.Subscribe{Subscription: new(pick(d.dice, "", "pulsar.dedup", strings.Repeat("s", protocol.MaxName+1)))},
		&protocol.Subscribe{Type: keyShared, KeySharing: &protocol.KeySharing{Sticky: new(true)}},
	)), notAllowed)
	first := d.openConsumer(&protocol.Subscribe{Type: keyShared}, 0)
	d.expectAnswer(d.askConsumer(&protocol.Subscribe{Durable: new(false)}), notAllowed)
	otherType := protocol.Subscribe_Type(d.IntN(int(*keyShared)))
	d.expectAnswer(d.askConsumer(&protocol.Subscribe{Type: &otherType}), refusal(protocol.Code_CONSUMER_BUSY))
	d.call(&protocol.Command{Seek: &protocol.Seek{Consumer: first}}, notAllowed)
	d.call(closeConsumer(first), success)
}

func (d *drill) badMessage() {
	m := d.completed(pick(d.dice,
		&protocol.Metadata{BatchSize: new(pick[int32](d.dice, 0, protocol.MaxBatch+1))},
		&protocol.Metadata{ReplicatedFrom: new("elsewhere")},
	))
	sealed, want := protocol.Seal(m, []byte("payload")), notAllowed
	if d.oneIn(3) {
		sealed[len(sealed)-1]++
		want = refusal(protocol.Code_CHECKSUM_ERROR)
	} else if d.oneIn(3) {
		sealed = []byte("no metadata")
	}
	d.expectRefusedMessage(m, sealed, want)
}

func (d *drill) expectRefusedMessage(m *protocol.Metadata, sealed []byte, want string) {
	producer := d.openProducer(&protocol.Producer{})
	text := d.send(producer, m, sealed)
	// The answer to a close follows the producer's receipts. Up to there, a large message may just be slow.
	closing := d.ask(closeProducer(producer))
	d.peek(answerTo(closing))
	if len(sealed) > protocol.MaxMessage {
		d.missed = ""
	}
	answer := d.next(isReceipt)
	got := fmt.Sprint(d.summary(answer), " ", answer.GetSendError().GetSequence())
	d.expect(text, got, fmt.Sprint(want, " ", m.GetSequence()))
	d.expectAnswer(closing, success)
}

// oversize sends a message just past the limit, or past that of a frame. It does so once in a run, since that is dear.
func (d *drill) oversize() {
	s := d.cluster.trial.Settings
	again := d.sentBulk && !d.repeated
	if again || s.MessageCost(gib) > 0 || brokerBuffer.Get(s) < broker.DefaultBufferBytes || !d.oneIn(3) {
		return
	}
	d.sentBulk = true
	d.connect()
	m := d.completed(&protocol.Metadata{})
	size := pick(d.dice, protocol.MaxMessage+1, protocol.MaxFrame)
	d.expectRefusedMessage(m, protocol.Seal(m, oversizeEntry[:size]), notAllowed)
}

func (d *drill) unknownConsumer() {
	id := d.newID()
	d.call(pick(d.dice,
		lastID(id), unsubscribe(id), &protocol.Command{Seek: &protocol.Seek{Consumer: id}},
		&protocol.Command{Ack: &protocol.Ack{Consumer: id, Cumulative: new(false)}},
	), refusal(protocol.Code_CONSUMER_NOT_FOUND))
	d.call(pick(d.dice, closeConsumer, closeProducer)(id), success)
}

// consumerStats is a request of Pulsar's that the broker does not support.
const consumerStats = 25

func (d *drill) sendUnsupported(body []byte) {
	command := &protocol.Command{}
	field := protowire.AppendTag(nil, consumerStats, protowire.BytesType)
	command.ProtoReflect().SetUnknown(protowire.AppendBytes(field, body))
	protocol.Write(d.stream, consumerStats, command, nil)
}

func (d *drill) unknownCommand() {
	if d.disturbed {
		return
	}
	request := *d.newID()
	d.sendUnsupported(protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), request))
	d.asked[request] = "a request for a consumer's statistics"
	d.expectAnswer(request, notAllowed)
}

// badFrame shows that the connection works, and then breaks the protocol. The ping after that must go unanswered.
func (d *drill) badFrame() {
	ping := func() (answered bool) {
		d.tell(&protocol.Command{Ping: &protocol.Empty{}})
		return d.next(func(c received) bool { return c.Pong != nil }).Command != nil
	}
	if !ping() {
		return
	}
	switch d.IntN(3) {
	case 0:
		d.tell(&protocol.Command{Connect: &protocol.Connect{ClientVersion: new("again")}})
	case 1:
		d.sendUnsupported(nil)
	default:
		d.stream.Begin().Raw([]byte("no command"))
		d.stream.Send()
	}
	answered := ping()
	d.disturbed = d.disturbed && !d.hungUp
	d.expect("a ping after a frame that breaks the protocol", fmt.Sprint("answered: ", answered), "answered: false")
}
