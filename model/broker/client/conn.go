package client

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/squall/squall/model/broker/protocol"
	"github.com/squall/squall/model/wire"
	"github.com/squall/squall/sim/env"
)

// conn is a connection to one broker.
type conn struct {
	client    *Client
	addr      string
	stream    *wire.Stream
	timer     env.Timer
	lastHeard time.Duration
	// lastAnswer is when the broker last answered a request or a send.
	lastAnswer time.Duration
	greeted    bool
	// A proxy drops what it gets before it has reached the broker, so until then commands wait in held.
	proxied bool
	held    []func()

	requests  map[uint64]request
	producers map[uint64]*Producer
	consumers map[uint64]*Consumer
}

type request struct {
	sent time.Duration
	done answerFunc
}

// queueTimeouts is how many time-outs a request may wait while the broker answers others. A broker still
// serves what a client has given up on, so to hang up on a busy one and repeat it all would keep it busy for ever.
const queueTimeouts = 8

// answerFunc takes the answer to a request, or why there is none.
type answerFunc func(*protocol.Command, error)

func (c *Client) connect(addr string) *conn {
	if k := c.conns[addr]; k != nil {
		return k
	}
	k := &conn{
		client: c, addr: addr, proxied: c.proxies[addr] != "", lastHeard: c.env.Now(),
		requests: map[uint64]request{}, producers: map[uint64]*Producer{}, consumers: map[uint64]*Consumer{},
	}
	k.stream = wire.Dial(c.env, cmp.Or(c.proxies[addr], addr), protocol.MaxFrame, k)
	k.timer = c.env.After(c.config.Timeout/3, k.checkDeadlines)
	greeting := &protocol.Connect{ClientVersion: new("squall"), ProtocolVersion: new(int32(protocol.Version))}
	if k.proxied {
		greeting.ThroughTo = &addr
	}
	protocol.Write(k.stream, protocol.Command_CONNECT, &protocol.Command{Connect: greeting}, nil) // never held
	c.conns[addr] = k
	return k
}

// checkDeadlines hangs up on a broker that is silent or late, which also undoes whatever the late request did there.
func (k *conn) checkDeadlines() {
	now, timeout := k.client.env.Now(), k.client.config.Timeout
	k.timer.Reset(timeout / 3)
	late := now-k.lastHeard > timeout
	for _, r := range k.requests {
		late = late || now-max(r.sent, k.lastAnswer) > timeout || now-r.sent > queueTimeouts*timeout
	}
	if late {
		k.stream.Abort(errTimedOut)
	} else if now-k.lastHeard > timeout/3 {
		k.send(protocol.Command_PING, &protocol.Command{Ping: &protocol.Empty{}})
	}
}

func (k *conn) send(kind protocol.Command_Kind, command *protocol.Command) {
	if k.proxied && !k.greeted {
		k.held = append(k.held, func() { k.send(kind, command) })
		return
	}
	protocol.Write(k.stream, kind, command, nil)
}

func (k *conn) request(id uint64, kind protocol.Command_Kind, command *protocol.Command, done answerFunc) {
	k.requests[id] = request{k.client.env.Now(), done}
	k.send(kind, command)
}

func (c *Client) call(
	t env.Task, addr string, id uint64, kind protocol.Command_Kind, command *protocol.Command,
) (answer *protocol.Command, err error) {
	if c.closed {
		return nil, errClosed
	}
	err = env.Await(t, func(done func(error)) {
		c.connect(addr).request(id, kind, command, func(a *protocol.Command, err error) {
			answer = a
			done(err)
		})
	})
	return answer, err
}

func (k *conn) Frame(frame []byte) error {
	k.lastHeard = k.client.env.Now()
	_, command, sealed, err := protocol.Read(frame)
	switch {
	case err != nil:
		return err
	case command.Delivery != nil:
		if consumer := k.consumers[command.Delivery.GetConsumer()]; consumer != nil {
			return consumer.delivered(command.Delivery, sealed)
		}
	case command.SendReceipt != nil:
		k.lastAnswer = k.lastHeard
		if p := k.producers[command.SendReceipt.GetProducer()]; p != nil {
			p.settle(command.SendReceipt.GetSequence(), fromWire(command.SendReceipt.Id), nil)
		}
	case command.SendError != nil:
		e := command.SendError
		if p := k.producers[e.GetProducer()]; p != nil {
			p.settle(e.GetSequence(), MessageID{}, &protocol.Error{Code: e.GetCode(), Text: e.GetText()})
		}
	case command.CloseProducer != nil:
		if p := k.producers[command.CloseProducer.GetId()]; p != nil {
			p.detach()
		}
	case command.CloseConsumer != nil:
		if consumer := k.consumers[command.CloseConsumer.GetId()]; consumer != nil {
			consumer.detach(errDismissed)
		}
	case command.ActiveChange != nil:
		consumer := k.consumers[command.ActiveChange.GetConsumer()]
		if consumer != nil && !command.ActiveChange.GetActive() {
			consumer.startRound()
		}
	case command.Connected != nil:
		delete(k.client.lostAt, k.addr)
		k.greeted = true
		for _, send := range k.held {
			send()
		}
		k.held = nil
	case command.Failure != nil && !k.greeted:
		_, refusal := outcome(command) // of the connection itself, such as for want of credentials
		return refusal
	case command.Ping != nil:
		k.send(protocol.Command_PONG, &protocol.Command{Pong: &protocol.Empty{}})
	default:
		id, err := outcome(command)
		if _, waiting := k.requests[id]; waiting {
			k.lastAnswer = k.lastHeard
		}
		k.finish(id, command, err)
	}
	return nil
}

// outcome says which request a command answers, and with what error.
func outcome(c *protocol.Command) (request uint64, err error) {
	switch {
	case c.Failure != nil:
		return c.Failure.GetRequest(), &protocol.Error{Code: c.Failure.GetCode(), Text: c.Failure.GetText()}
	case c.AckResponse != nil:
		if r := c.AckResponse; r.Code != nil {
			err = &protocol.Error{Code: r.GetCode(), Text: r.GetText()}
		}
		return c.AckResponse.GetRequest(), err
	case c.LookupResponse != nil:
		if r := c.LookupResponse; r.GetOutcome() == protocol.LookupResponse_FAILED {
			err = &protocol.Error{Code: r.GetCode(), Text: r.GetText()}
		}
		return c.LookupResponse.GetRequest(), err
	case c.PartitionsResponse != nil:
		if r := c.PartitionsResponse; r.GetFailed() {
			err = &protocol.Error{Code: r.GetCode(), Text: r.GetText()}
		}
		return c.PartitionsResponse.GetRequest(), err
	case c.ProducerSuccess != nil:
		return c.ProducerSuccess.GetRequest(), nil
	default:
		return c.GetSuccess().GetRequest(), nil
	}
}

func (k *conn) finish(id uint64, answer *protocol.Command, err error) {
	if r, waiting := k.requests[id]; waiting {
		delete(k.requests, id)
		r.done(answer, err)
	}
}

func (k *conn) Closed(cause error) {
	k.client.env.Logf("lost broker %s: %v", k.addr, cause)
	k.timer.Stop()
	delete(k.client.conns, k.addr)
	k.client.lostAt[k.addr] = k.client.env.Now()
	for _, id := range slices.Sorted(maps.Keys(k.producers)) {
		k.producers[id].detach()
	}
	for _, id := range slices.Sorted(maps.Keys(k.consumers)) {
		k.consumers[id].detach(cause)
	}
	for _, id := range slices.Sorted(maps.Keys(k.requests)) {
		k.finish(id, nil, cause)
	}
}
