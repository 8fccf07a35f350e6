package broker

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/squall/squall/model/broker/protocol"
	"github.com/squall/squall/model/wire"
	"github.com/squall/squall/sim/env"
)

const (
	// unrequested is the request id of a command that the broker sends of its own accord.
	unrequested = ^uint64(0)
	// maxLivenessWait is how long Pulsar waits for a pong from a connection whose producer's name another asks for.
	maxLivenessWait = 5 * time.Second
)

var errSilent = errors.New("the client fell silent")

// conn is one client's connection, which any number of producers and consumers share.
type conn struct {
	broker  *broker
	number  uint64
	peer    string
	stream  *wire.Stream
	greeted bool
	closed  bool
	pressure

	lastHeard time.Duration
	heard     env.Cond // also when it is closed
	keepAlive env.Timer

	// Both have an entry from the request on, so that a close can cancel a request under way.
	producers map[uint64]*producer
	consumers map[uint64]*consumer
}

func (b *broker) accept(raw env.Conn) env.Receiver {
	b.accepted++
	c := &conn{
		broker: b, number: b.accepted, peer: raw.Peer(), lastHeard: b.env.Now(),
		producers: map[uint64]*producer{}, consumers: map[uint64]*consumer{},
	}
	b.conns[c.number] = c
	c.stream = wire.Accept(raw, protocol.MaxFrame, c)
	c.socket, _ = raw.(env.Buffered)
	c.keepAlive = b.env.After(b.config.KeepAlive, c.checkAlive)
	return throttled{c.stream, c}
}

func (c *conn) checkAlive() {
	period := c.broker.config.KeepAlive
	c.keepAlive.Reset(period)
	if c.throttled() {
		// Its answers wait unread, so its silence counts only from when the broker reads again.
		c.lastHeard = c.broker.env.Now()
		c.ping()
	}
	silence := c.broker.env.Now() - c.lastHeard
	if silence >= 2*period {
		c.stream.Abort(errSilent)
	} else if silence >= period {
		c.ping()
	}
}

func (c *conn) ping() { c.send(protocol.Command_PING, &protocol.Command{Ping: &protocol.Empty{}}) }

// closeIfDead pings the client, and hangs up if nothing comes from it soon.
func (c *conn) closeIfDead(t env.Task) {
	asked := t.Now()
	c.ping()
	wait := min(maxLivenessWait, c.broker.config.KeepAlive/2)
	settled := c.heard.WaitFor(t, wait, func() bool { return c.lastHeard > asked || c.closed })
	// Silence proves nothing while the broker itself is not reading.
	if !settled && !c.throttled() {
		c.stream.Abort(errSilent)
	}
}

func (c *conn) Closed(error) {
	c.closed = true
	delete(c.broker.conns, c.number)
	c.heard.Broadcast()
	c.keepAlive.Stop()
	for _, id := range slices.Sorted(maps.Keys(c.producers)) {
		c.producers[id].detach()
	}
	for _, id := range slices.Sorted(maps.Keys(c.consumers)) {
		c.consumers[id].detach()
	}
}

func (c *conn) Frame(frame []byte) error {
	c.lastHeard = c.broker.env.Now()
	c.heard.Broadcast()
	kind, command, sealed, err := protocol.Read(frame)
	if err != nil {
		return err
	}
	if c.greeted == (kind == protocol.Command_CONNECT) {
		return fmt.Errorf("%v: CONNECT must come first, and once", kind)
	}
	if c.handleTraffic(command, sealed) || c.handleRequest(command) {
		return nil
	}
	request, found := protocol.UnknownRequest(command)
	if !found {
		return fmt.Errorf("unsupported command %v", kind)
	}
	c.answer(request, notAllowed("this broker does not support command %v", kind))
	return nil
}

// handleTraffic takes the commands that never block, and reports whether this is one.
func (c *conn) handleTraffic(command *protocol.Command, sealed []byte) bool {
	switch {
	case command.Send != nil:
		c.publish(command.Send, sealed, int64(len(sealed)))
	case command.Ack != nil:
		c.acknowledge(command.Ack)
	case command.Flow != nil:
		c.withConsumer(command.Flow.GetConsumer(), func(k *consumer) { k.grant(int64(command.Flow.GetPermits())) })
	case command.Redeliver != nil:
		c.withConsumer(command.Redeliver.GetConsumer(), func(k *consumer) { k.redeliver(command.Redeliver) })
	case command.Connect != nil:
		c.greet(command.Connect)
	case command.Ping != nil:
		c.send(protocol.Command_PONG, &protocol.Command{Pong: &protocol.Empty{}})
	case command.Pong != nil:
	default:
		return false
	}
	return true
}

// handleRequest takes the other commands that the broker supports, and reports whether this is one.
func (c *conn) handleRequest(command *protocol.Command) bool {
	switch {
	case command.Partitions != nil:
		c.serve(func(t env.Task) { c.countPartitions(t, command.Partitions) })
	case command.Lookup != nil:
		c.serve(func(t env.Task) { c.lookUp(t, command.Lookup) })
	case command.Topics != nil:
		c.serve(func(t env.Task) { c.listTopics(t, command.Topics) })
	case command.AddSchema != nil:
		c.serve(func(t env.Task) { c.addSchema(t, command.AddSchema) })
	case command.GetSchema != nil:
		c.serve(func(t env.Task) { c.getSchema(t, command.GetSchema) })
	case command.Producer != nil:
		c.openProducer(command.Producer)
	case command.Subscribe != nil:
		c.openConsumer(command.Subscribe)
	case command.CloseProducer != nil:
		c.closeProducer(command.CloseProducer)
	case command.CloseConsumer != nil:
		c.closeConsumer(command.CloseConsumer)
	case command.Seek != nil:
		r := command.Seek
		c.serveConsumer(r.GetConsumer(), r.GetRequest(), func(t env.Task, k *consumer) { k.seek(t, r) })
	case command.Unsubscribe != nil:
		r := command.Unsubscribe
		c.serveConsumer(r.GetId(), r.GetRequest(), func(t env.Task, k *consumer) { k.unsubscribe(t, r) })
	case command.LastId != nil:
		r := command.LastId
		c.serveConsumer(r.GetId(), r.GetRequest(), func(t env.Task, k *consumer) { k.tellLastID(t, r) })
	default:
		return false
	}
	return true
}

// Skip implements wire.Skipper: a message far over the limit is refused without being kept.
func (c *conn) Skip(head []byte, size uint32) error {
	_, command, sealed, err := protocol.Read(head)
	if err != nil || command.Send == nil || !c.greeted {
		return wire.OversizeError{Size: size, Limit: protocol.MaxFrame}
	}
	commandSize := len(head) - len(sealed)
	c.publish(command.Send, nil, int64(size)-int64(commandSize))
	return nil
}

func (c *conn) send(kind protocol.Command_Kind, command *protocol.Command) {
	protocol.Write(c.stream, kind, command, nil)
}

// answer ends a request with success or with the refusal.
func (c *conn) answer(request uint64, refusal *protocol.Error) {
	if refusal == nil {
		c.send(protocol.Command_SUCCESS, &protocol.Command{Success: &protocol.Success{Request: &request}})
		return
	}
	failure := &protocol.Failure{Request: &request, Code: &refusal.Code, Text: &refusal.Text}
	c.send(protocol.Command_ERROR, &protocol.Command{Failure: failure})
}

func (c *conn) greet(hello *protocol.Connect) {
	c.greeted = true
	c.send(protocol.Command_CONNECTED, &protocol.Command{Connected: &protocol.Connected{
		ServerVersion:   new("Squall"),
		ProtocolVersion: new(min(hello.GetProtocolVersion(), protocol.Version)),
		MaxMessageSize:  new(int32(c.broker.config.MaxMessage)),
	}})
}
