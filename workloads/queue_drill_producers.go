package workloads

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"

	"github.com/squall/squall/model/broker/protocol"
)

// askProducer asks for a producer on the drill's topic, unless the request names one.
func (d *drill) askProducer(p *protocol.Producer) (request uint64) {
	p.Topic = cmp.Or(p.Topic, &d.topic)
	if p.Producer == nil {
		p.Producer = d.newID()
	}
	return d.ask(&protocol.Command{Producer: p})
}

// openProducer opens one whose name has stored nothing. Without a name, the broker gives it one.
func (d *drill) openProducer(p *protocol.Producer) (id *uint64) {
	d.expectAnswer(d.askProducer(p), admission(-1, 0, nil))
	return p.Producer
}

func closeProducer(id *uint64) *protocol.Command {
	return &protocol.Command{CloseProducer: &protocol.Release{Id: id}}
}

// completed fills in what every message must have. Each gets a new sequence number, unless it has one.
func (d *drill) completed(m *protocol.Metadata) *protocol.Metadata {
	m.ProducerName = cmp.Or(m.ProducerName, new("drill"))
	m.Sequence = cmp.Or(m.Sequence, d.newID())
	m.PublishTime = cmp.Or(m.PublishTime, new(uint64(1)))
	return m
}

func (d *drill) send(producer *uint64, m *protocol.Metadata, sealed []byte) (text string) {
	send := &protocol.Send{Producer: producer, Sequence: m.Sequence, HighestSequence: m.HighestSequence}
	return d.tell(&protocol.Command{Send: send}, sealed...)
}

func isReceipt(c received) bool { return c.SendReceipt != nil || c.SendError != nil }

// publish stores the topic's next entry.
func (d *drill) publish(producer *uint64, m *protocol.Metadata) {
	const checksumSize = 6 // with its magic number
	sealed := protocol.Seal(d.completed(m), []byte(strconv.Itoa(len(d.stored))))
	if d.oneIn(4) {
		sealed = sealed[checksumSize:] // it is optional
	}
	text := d.send(producer, m, sealed)
	receipt := d.next(isReceipt)
	d.expect(text, d.summary(receipt), accepted)
	d.stored = append(d.stored, cmp.Or(receipt.GetSendReceipt().GetId(), &protocol.MessageID{}))
}

const numberedProducer = "numbered"

// numbering sends new and old sequence numbers, alone, in batches and in chunks. It then closes the producer and opens
// it again without waiting, and must be told where the numbers have got to.
func (d *drill) numbering() {
	d.connect()
	// Receipts need not come if the topic unloads, which only a producer that is still open is told.
	lookout := d.openProducer(&protocol.Producer{})
	next := &d.lasting.nextSequence
	first, second := &protocol.Producer{Name: new(numberedProducer)}, &protocol.Producer{Name: new(numberedProducer)}
	d.expectAnswer(d.askProducer(first), admission(int64(*next)-1, 0, nil))
	if d.disturbed {
		return
	}
	var texts, wants []string
	for range 1 + d.IntN(6) {
		sequence := uint64(max(int(*next)+pick(d.dice, -3, -1, 0, 0, 0, 2), 0))
		m := d.completed(&protocol.Metadata{ProducerName: first.Name, Sequence: &sequence})
		if d.oneIn(2) {
			m.BatchSize, m.HighestSequence = new(int32(4)), new(sequence+3)
		} else if d.oneIn(2) {
			m.Chunks, m.Chunk = new(int32(2)), new(d.Int32N(2))
		}
		want, counts := accepted, m.Chunk == nil || m.GetChunk() == 1
		if counts && sequence < *next {
			want = duplicate
		} else if counts {
			*next = max(sequence, m.GetHighestSequence()) + 1
		}
		texts = append(texts, d.send(first.Producer, m, protocol.Seal(m, nil)))
		wants = append(wants, fmt.Sprint(want, " ", sequence, " ", m.GetHighestSequence()))
	}
	closing := d.ask(closeProducer(first.Producer))
	reopening := d.askProducer(second)
	for i, text := range texts {
		c := d.next(func(c received) bool { return isReceipt(c) || answerTo(closing)(c) })
		if c.Command != nil && !isReceipt(c) {
			// A topic that has begun to unload drops the sends, and says so only later. A late receipt is wrong.
			d.peek(isReceipt)
		}
		r := c.GetSendReceipt()
		d.expect(text, fmt.Sprint(d.summary(c), " ", r.GetSequence(), " ", r.GetHighestSequence()), wants[i])
	}
	d.expectAnswer(closing, success)
	d.expectAnswer(reopening, admission(int64(*next)-1, 0, nil))
	d.call(closeProducer(second.Producer), success)
	d.call(closeProducer(lookout), success)
}

// contest is the producers of a topic. With exclusive set, attached has only one.
type contest struct {
	*drill
	attached  []*protocol.Producer
	exclusive bool
	waiting   []*protocol.Producer
}

// accessModes has producers of all four modes come and go.
func (d *drill) accessModes() {
	d.connect()
	c := &contest{drill: d}
	for i := 3 + d.IntN(12); i > 0 && !d.disturbed; i-- {
		if present := slices.Concat(c.attached, c.waiting); len(present) > 0 && d.oneIn(3) {
			c.leave(pick(d.dice, present...))
		} else {
			c.join(protocol.Producer_Access(d.IntN(4)))
		}
	}
	for len(c.attached) > 0 && !d.disturbed {
		c.leave(c.attached[0])
	}
}

func (c *contest) join(access protocol.Producer_Access) {
	p, epoch := &protocol.Producer{Access: &access}, c.lasting.exclusiveEpoch
	if access == protocol.Producer_EXCLUSIVE && epoch > 0 {
		p.ExclusiveEpoch = pick(c.dice, nil, new(epoch), new(epoch-1))
	}
	if access == protocol.Producer_EXCLUSIVE_WITH_FENCING {
		for _, other := range c.attached {
			c.doomed[*other.Producer] = true
		}
	}
	request := c.askProducer(p)
	inUse, stale := len(c.attached) > 0, p.ExclusiveEpoch != nil && *p.ExclusiveEpoch < epoch
	switch {
	case access == protocol.Producer_SHARED && (c.exclusive || len(c.waiting) > 0):
		c.expectAnswer(request, refusal(protocol.Code_PRODUCER_BUSY))
	case access == protocol.Producer_SHARED:
		c.expectAnswer(request, admission(-1, 0, nil))
		c.attached = append(c.attached, p)
	case access == protocol.Producer_EXCLUSIVE && (inUse || stale):
		c.expectAnswer(request, refusal(protocol.Code_PRODUCER_FENCED))
	case access == protocol.Producer_WAIT_FOR_EXCLUSIVE && inUse:
		c.expectAnswer(request, queued)
		c.waiting = append(c.waiting, p)
	default:
		c.expectFenced()
		c.expectAlone(p)
	}
}

// expectFenced follows a request that takes the topic from any who have it, or wait for it.
func (c *contest) expectFenced() {
	for _, p := range c.attached {
		c.next(func(r received) bool { return r.GetCloseProducer().GetId() == *p.Producer })
	}
	for _, p := range c.waiting {
		c.expectAnswer(*p.Request, refusal(protocol.Code_PRODUCER_FENCED))
	}
	c.waiting = nil
}

func (c *contest) expectAlone(p *protocol.Producer) {
	if p.ExclusiveEpoch == nil && !c.disturbed {
		c.lasting.exclusiveEpoch++
	}
	c.expectAnswer(*p.Request, admission(-1, c.lasting.exclusiveEpoch, nil))
	c.attached, c.exclusive = []*protocol.Producer{p}, true
}

func (c *contest) leave(p *protocol.Producer) {
	isIt := func(other *protocol.Producer) bool { return other == p }
	c.doomed[*p.Request] = true
	c.call(closeProducer(p.Producer), success)
	if slices.Contains(c.waiting, p) {
		c.expectAnswer(*p.Request, refusal(protocol.Code_SERVICE_NOT_READY))
	}
	c.attached, c.waiting = slices.DeleteFunc(c.attached, isIt), slices.DeleteFunc(c.waiting, isIt)
	if len(c.attached) > 0 {
		return
	}
	c.exclusive = false
	if len(c.waiting) > 0 {
		c.expectAlone(c.waiting[0])
		c.waiting = c.waiting[1:]
	}
}

func schemaName(s *protocol.Schema) string {
	return fmt.Sprintf("%s of type %d", s.GetDefinition(), s.GetType())
}

func schemaVersion(version int) []byte { return binary.BigEndian.AppendUint64(nil, uint64(version)) }

func versionName(version []byte) string { return fmt.Sprintf("version %x", version) }

// schemas registers schemas, by request and with a producer, and reads them by version.
func (d *drill) schemas() {
	d.connect()
	for i := 0; i < 4 && !d.disturbed; i++ {
		if d.oneIn(2) {
			d.addSchema()
		} else {
			d.getSchema()
		}
	}
}

func (d *drill) addSchema() {
	schema := &protocol.Schema{Name: new(""), Definition: pick(d.dice, []byte("a"), []byte("b")), Type: new(d.Int32N(2))}
	if !slices.Contains(d.lasting.schemas, schemaName(schema)) {
		d.lasting.schemas = append(d.lasting.schemas, schemaName(schema))
	}
	version := schemaVersion(slices.Index(d.lasting.schemas, schemaName(schema)))
	if d.oneIn(2) {
		partition := protocol.PartitionName(d.topic, 1) // which shares its parent's schemas
		d.call(&protocol.Command{AddSchema: &protocol.AddSchema{Topic: &partition, Schema: schema}}, versionName(version))
		return
	}
	p := &protocol.Producer{Schema: schema}
	d.expectAnswer(d.askProducer(p), admission(-1, 0, version))
	d.call(closeProducer(p.Producer), success)
}

func (d *drill) getSchema() {
	known := d.lasting.schemas
	version := d.IntN(len(known) + 1)
	request := &protocol.GetSchema{Topic: &d.topic, Version: schemaVersion(version)}
	if d.oneIn(3) {
		request.Version, version = nil, len(known)-1
	} else if d.oneIn(6) {
		request.Version, version = []byte{0}, -1
	}
	want := refusal(protocol.Code_TOPIC_NOT_FOUND)
	if version >= 0 && version < len(known) {
		want = versionName(schemaVersion(version)) + ": " + known[version]
	}
	d.call(&protocol.Command{GetSchema: request}, want)
}
