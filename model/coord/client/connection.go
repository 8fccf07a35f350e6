package client

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/squall/squall/model/coord/proto"
	"github.com/squall/squall/model/wire"
	"github.com/squall/squall/sim/env"
)

// maxReply is generous, since no limit on requests bounds a list of children.
const maxReply = 64 << 20

var (
	errSilent     = errors.New("the server fell silent")
	errOutOfOrder = errors.New("a reply came out of order")
)

// frames keeps the stream's callbacks out of Client's public methods.
type frames struct{ *Client }

func (c *Client) onTimer() {
	if c.stream == nil {
		c.dial()
		return
	}
	timeout, now := c.handshake.Timeout, c.env.Now()
	giveUp := c.lastHeard + timeout*2/3
	if c.state == Connecting || now >= giveUp {
		c.stream.Abort(errSilent)
		return
	}
	// A busy sender still pings, or a slow write would look like a dead server.
	nextPing := min(c.lastSent, c.lastHeard) + timeout/3
	if now >= nextPing {
		c.write(proto.XidPing, &proto.Request{Op: proto.OpPing})
		c.timer.Reset(min(giveUp-now, timeout/3))
		return
	}
	c.timer.Reset(nextPing - now)
}

func (c *Client) dial() {
	servers := c.config.Servers
	c.stream = wire.Dial(c.env, servers[c.nextServer], maxReply, frames{c})
	c.nextServer = (c.nextServer + 1) % len(servers)
	c.handshake.EncodeRequest(c.stream.Begin())
	c.stream.Send()
	c.timer.Reset(c.handshake.Timeout / time.Duration(min(len(servers), 3)))
}

func (c frames) Closed(cause error) {
	c.env.Logf("session %#x lost its server: %v", c.Session(), cause)
	env.Assert(c.env, !errors.Is(cause, wire.ErrMalformed), "cannot decode what a server has sent")
	// Once every server has failed, the ensemble needs time rather than more attempts.
	var pause time.Duration
	c.failures++
	if c.failures >= len(c.config.Servers) {
		pause = env.Between(c.env.Rand(), 0, c.handshake.Timeout/10)
	}
	c.timer.Reset(pause)
	c.hangUp(Connecting, proto.NotSent)
}

// Reconnect drops the connection, so that the session moves to the next server.
func (c *Client) Reconnect() {
	if c.state == Connected {
		c.stream.Abort(errors.New("asked to reconnect"))
	}
}

func (c *Client) hangUp(state State, unsentCode proto.Code) {
	if c.stream != nil {
		c.stream.Close()
		c.stream = nil
	}
	inFlight, unsent := c.inFlight.Drain(), c.unsent.Drain()
	c.setState(state)
	for i := range inFlight {
		inFlight[i].fail(proto.ConnectionLoss)
	}
	for i := range unsent {
		unsent[i].fail(unsentCode)
	}
}

func (c *Client) transmit(k call) {
	c.nextXid = c.nextXid%math.MaxInt32 + 1
	k.xid = c.nextXid
	c.inFlight.Push(k)
	c.write(k.xid, &k.request)
}

func (c *Client) write(xid int32, r *proto.Request) {
	e := c.stream.Begin()
	e.Int32(xid)
	e.Int32(int32(r.Op))
	r.Encode(e)
	c.stream.Send()
	c.lastSent = c.env.Now()
}

func (c frames) Frame(frame []byte) error {
	c.lastHeard = c.env.Now()
	d := wire.NewDecoder(frame)
	if c.state == Connecting {
		return c.finishHandshake(d)
	}
	header := proto.DecodeReplyHeader(d)
	switch header.Xid {
	case proto.XidPing, proto.XidAuth, proto.XidSetWatches:
		return errors.Join(d.Err(), header.Code.Err())
	case proto.XidEvent:
		event := proto.DecodeEvent(d)
		if d.Err() == nil {
			c.dispatch(event)
		}
		return d.Err()
	default:
		return c.complete(header, d)
	}
}

func (c *Client) finishHandshake(d *wire.Decoder) error {
	answer := proto.Handshake{LastZxid: c.handshake.LastZxid}
	if err := answer.DecodeResponse(d); err != nil {
		return err
	}
	if answer.Timeout <= 0 {
		c.env.Logf("session %#x has expired", c.Session())
		c.Abandon()
		return nil
	}
	c.handshake = answer
	c.failures = 0
	c.lastSent = c.env.Now()
	c.timer.Reset(answer.Timeout / 3)
	for _, credentials := range c.config.Credentials {
		login := proto.Request{Op: proto.OpAuth, Scheme: proto.SchemeDigest, Data: []byte(credentials)}
		c.write(proto.XidAuth, &login)
	}
	c.restoreWatches()
	for _, k := range c.unsent.Drain() {
		c.transmit(k)
	}
	c.setState(Connected)
	return nil
}

func (c *Client) complete(header proto.ReplyHeader, d *wire.Decoder) error {
	calls := c.inFlight.Items()
	i := slices.IndexFunc(calls, func(k call) bool { return k.xid == header.Xid })
	if i < 0 {
		return fmt.Errorf("reply to request %d, which is not in flight", header.Xid)
	}
	k := calls[i]
	response, err := proto.DecodeResponse(d, header, k.request.Op)
	if err != nil {
		return err
	}
	// A reply out of order is still handed over, so that a history shows it.
	copy(calls[1:i+1], calls[:i])
	c.inFlight.Pop()

	c.handshake.LastZxid = max(c.handshake.LastZxid, header.Zxid)
	c.updateWatchers(&k, response.Code)
	response.Path = c.withoutChroot(response.Path)
	if response.Op == proto.OpGetEphemerals {
		for j, path := range response.Children {
			response.Children[j] = c.withoutChroot(path)
		}
	}
	for j := range response.Steps {
		response.Steps[j].Path = c.withoutChroot(response.Steps[j].Path)
	}
	if k.request.Op == proto.OpCloseSession && response.Code == proto.OK {
		defer c.Abandon()
	}
	k.done(response)
	if i > 0 {
		return errOutOfOrder
	}
	return nil
}
