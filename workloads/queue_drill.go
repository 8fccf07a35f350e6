package workloads

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/squall/squall/model/broker/protocol"
	"github.com/squall/squall/model/wire"
	"github.com/squall/squall/sim/env"
)

// drill speaks to a topic's owner command by command, over one connection.
//
// A fault disturbs it: the connection breaks, an answer is late, or the broker gives the topic up. The broker says
// that before it gives any answer that depends on it. From then on the drill's calls do nothing and judge nothing.
type drill struct {
	*topicExplorer
	dice
	task     env.Task
	patience time.Duration
	topic    string
	// repeated is set if it is run again after the faults.
	repeated bool

	stream    *wire.Stream
	inbox     []received
	arrived   env.Cond
	disturbed bool
	hungUp    bool
	// deaf makes it answer no ping.
	deaf bool
	// missed is what it ran out of patience for, if nothing else had disturbed it.
	missed string

	// Requests, producers and consumers share one series of ids. asked has the text of each request.
	lastID uint64
	asked  map[uint64]string
	// told is the text of the last command.
	told string
	// doomed has the requests that may be refused as not ready, and the producers and consumers that may be dismissed.
	doomed map[uint64]bool
	// stored lists the entries that have receipts. Each has its index as its payload.
	stored []*protocol.MessageID
}

type received struct {
	*protocol.Command
	payload string
}

func newDrill(x *topicExplorer, t env.Task, d dice, patience time.Duration) *drill {
	return &drill{
		topicExplorer: x, dice: d, task: t, patience: patience, asked: map[uint64]string{}, doomed: map[uint64]bool{},
	}
}

func (d *drill) newID() *uint64 {
	d.lastID++
	return new(d.lastID)
}

// connect is the first step of every drill.
func (d *drill) connect() {
	addr, err := d.lookups.LookUp(d.task, d.topic)
	if err != nil {
		d.disturbed = true
		return
	}
	d.stream = wire.Dial(d.env, addr, protocol.MaxFrame, d)
	version := pick[int32](d.dice, protocol.Version-1, protocol.Version, protocol.Version+2)
	text := d.tell(&protocol.Command{Connect: &protocol.Connect{ClientVersion: new("drill"), ProtocolVersion: &version}})
	greeting := d.next(func(c received) bool { return c.Connected != nil }).GetConnected()
	d.expect(text, fmt.Sprint("version ", greeting.GetProtocolVersion(), ", up to ", greeting.GetMaxMessageSize()),
		fmt.Sprint("version ", min(version, protocol.Version), ", up to ", protocol.MaxMessage))
}

func (d *drill) hangUp() {
	if d.stream != nil {
		d.stream.Close()
	}
}

func (d *drill) Closed(error) {
	d.hungUp, d.disturbed = true, true
	d.arrived.Broadcast()
}

func (d *drill) Frame(frame []byte) error {
	_, c, sealed, err := protocol.Read(frame)
	if err != nil {
		return err
	}
	if c.Ping != nil {
		if !d.deaf {
			protocol.Write(d.stream, protocol.Command_PONG, &protocol.Command{Pong: &protocol.Empty{}}, nil)
		}
		return nil
	}
	dismissed := c.CloseProducer != nil || c.CloseConsumer != nil
	code, _ := refusalIn(c)
	unexpected := dismissed && !d.doomed[numberIn(c, "id")] ||
		code == protocol.Code_SERVICE_NOT_READY && !d.doomed[numberIn(c, "request")]
	d.disturbed = d.disturbed || unexpected
	_, payload, _ := protocol.Unseal(sealed)
	d.inbox = append(d.inbox, received{c, string(payload)})
	d.arrived.Broadcast()
	return nil
}

// bodyOf gives a command's kind, and the one message that it has.
func bodyOf(c *protocol.Command) (kind protocol.Command_Kind, body protoreflect.Message) {
	body = (&protocol.Empty{}).ProtoReflect()
	c.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		if field.Message() != nil {
			kind, body = protocol.Command_Kind(field.Number()), value.Message()
		}
		return true
	})
	return kind, body
}

func fieldIn(c *protocol.Command, name protoreflect.Name) (value protoreflect.Value, set bool) {
	_, body := bodyOf(c)
	field := body.Descriptor().Fields().ByName(name)
	if field == nil || !body.Has(field) {
		return value, false
	}
	return body.Get(field), true
}

func numberIn(c *protocol.Command, name protoreflect.Name) uint64 {
	if value, set := fieldIn(c, name); set {
		return value.Uint()
	}
	return 0
}

func refusalIn(c *protocol.Command) (code protocol.Code, refused bool) {
	if value, set := fieldIn(c, "code"); set {
		return protocol.Code(value.Enum()), true
	}
	return 0, false
}

// tell sends a command, and returns its text.
func (d *drill) tell(c *protocol.Command, sealed ...byte) (text string) {
	kind, body := bodyOf(c)
	if !d.disturbed {
		protocol.Write(d.stream, kind, c, sealed)
	}
	d.told = strings.ToLower(kind.String()) + " " + describeFields(body)
	return d.told
}

// ask sends a request under a new id, which it returns.
func (d *drill) ask(c *protocol.Command) (request uint64) {
	request = *d.newID()
	_, body := bodyOf(c)
	body.Set(body.Descriptor().Fields().ByName("request"), protoreflect.ValueOfUint64(request))
	d.asked[request] = d.tell(c)
	return request
}

// await disturbs the drill if a thing does not come in time. It asks ready no more once that has said yes.
func (d *drill) await(what string, ready func() bool) {
	if !d.arrived.WaitFor(d.task, d.patience, func() bool { return d.disturbed || ready() }) {
		d.disturbed, d.missed = true, what
	}
}

// peek waits for a command that matches, and leaves it in the inbox.
func (d *drill) peek(matches func(received) bool) {
	d.await("what should follow "+d.told, func() bool { return slices.ContainsFunc(d.inbox, matches) })
}

// next takes the first command that matches. Its Command is nil once the drill is disturbed.
func (d *drill) next(matches func(received) bool) received {
	d.peek(matches)
	if d.disturbed {
		return received{}
	}
	i := slices.IndexFunc(d.inbox, matches)
	found := d.inbox[i]
	d.inbox = slices.Delete(d.inbox, i, i+1)
	return found
}

func answerTo(request uint64) func(received) bool {
	return func(c received) bool { return numberIn(c.Command, "request") == request }
}

func (d *drill) answer(request uint64) received { return d.next(answerTo(request)) }

func (d *drill) expect(request, got, want string) {
	if !d.disturbed {
		d.cluster.expect(d.env, d.topic, request, got, want)
	}
}

func (d *drill) expectAnswer(request uint64, want string) {
	d.expect(d.asked[request], d.summary(d.answer(request)), want)
}

func (d *drill) call(c *protocol.Command, want string) { d.expectAnswer(d.ask(c), want) }

// The summaries of answers.
const success, queued, duplicate, accepted = "success", "queued", "duplicate", "stored"

func refusal(code protocol.Code) string { return refused + ": " + code.String() }

// admission is the summary of a producer's success. Zero stands for no epoch.
func admission(lastSequence int64, exclusiveEpoch uint64, schemaVersion []byte) string {
	return fmt.Sprintf("admitted after sequence %d, epoch %d, schema %v", lastSequence, exclusiveEpoch, schemaVersion)
}

func delivery(consumer uint64, entry int, redeliveries uint32, unacked []int64) string {
	return fmt.Sprintf("consumer %d gets entry %d, redelivery %d, unacked %v", consumer, entry, redeliveries, unacked)
}

// lastIDs is the summary of a last entry, the last place in its batch, and the last acknowledged entry. Each may be -1.
func lastIDs(entry int, index int32, markDelete int) string {
	return fmt.Sprintf("last entry %d, index %d, acknowledged up to %d", entry, index, markDelete)
}

// summary has what matters of an answer, with each entry as its index in stored.
func (d *drill) summary(c received) string {
	if c.Command == nil {
		return ""
	}
	code, isRefusal := refusalIn(c.Command)
	switch {
	case isRefusal:
		return refusal(code)
	case c.ProducerSuccess != nil && !c.ProducerSuccess.GetReady():
		return queued
	case c.ProducerSuccess != nil:
		s := c.ProducerSuccess
		return admission(s.GetLastSequence(), s.GetExclusiveEpoch(), s.SchemaVersion)
	case c.SendReceipt != nil && int64(c.SendReceipt.Id.GetLedger()) < 0:
		return duplicate
	case c.SendReceipt != nil:
		return accepted
	case c.Delivery != nil && c.payload != fmt.Sprint(d.indexOf(c.Delivery.Id)):
		return fmt.Sprintf("the payload %q as entry %d", c.payload, d.indexOf(c.Delivery.Id))
	case c.Delivery != nil:
		m := c.Delivery
		return delivery(m.GetConsumer(), d.indexOf(m.Id), m.GetRedeliveries(), m.Unacked)
	case c.LastIdResponse != nil:
		r := c.LastIdResponse
		return lastIDs(d.indexOf(r.Last), r.Last.GetIndex(), d.indexOf(r.MarkDelete))
	case c.TopicsResponse != nil:
		return fmt.Sprint(c.TopicsResponse.Topics)
	case c.AddSchemaResponse != nil:
		return versionName(c.AddSchemaResponse.Version)
	case c.GetSchemaResponse != nil:
		return versionName(c.GetSchemaResponse.Version) + ": " + schemaName(c.GetSchemaResponse.Schema)
	default:
		return success
	}
}

// indexOf gives -1 for the place before a topic's first entry, and -2 for an id that no receipt gave.
func (d *drill) indexOf(id *protocol.MessageID) int {
	i := slices.IndexFunc(d.stored, func(other *protocol.MessageID) bool {
		return other.GetLedger() == id.GetLedger() && other.GetEntry() == id.GetEntry()
	})
	if i < 0 && int64(id.GetEntry()) != -1 {
		return -2
	}
	return i
}
