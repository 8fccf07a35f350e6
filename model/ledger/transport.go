package ledger

import (
	"errors"
	"slices"
	"time"

	"github.com/squall/squall/model/ledger/bookie"
	"github.com/squall/squall/model/wire"
	"github.com/squall/squall/sim/env"
)

// bookieConn is a connection to one address. A request that times out ends it.
type bookieConn struct {
	client *Client
	addr   string
	stream *wire.Stream
	timer  env.Timer
	timing bool

	response bookie.Response // reused, since callers may not keep it

	calls   wire.Queue[bookieCall] // by id; answered ones stay until they reach the front
	firstID int64
	// unsent counts the calls at the back that wait for the window, and inFlight the others that have no answer.
	unsent, inFlight int
	answers          int
	window           *window
}

type bookieCall struct {
	to          bookie.Cookie
	asked, sent time.Duration
	earlier     int                    // the connection's answers when it was sent
	request     *bookie.Request        // nil unless it waits for the window
	done        func(*bookie.Response) // nil once answered
}

// ask sends a request, whose Data must not change afterwards. done may use the response only until it returns.
func (c *Client) ask(to bookie.Cookie, r bookie.Request, done func(*bookie.Response)) {
	if c.env.Unusual("ledger/request-not-sent") {
		c.env.After(0, func() { done(&bookie.Response{Status: bookie.Unreachable}) })
		return
	}
	conn := c.conns[to.Addr]
	if conn == nil {
		if c.windows[to.Addr] == nil {
			c.windows[to.Addr] = &window{}
		}
		conn = &bookieConn{client: c, addr: to.Addr, timing: true, window: c.windows[to.Addr]}
		conn.stream = wire.Dial(c.env, to.Addr, bookie.MaxFrame, conn)
		conn.timer = c.env.After(c.config.Timeout, conn.checkDeadline)
		c.conns[to.Addr] = conn
	} else if !conn.timing {
		conn.timing = true
		conn.timer.Reset(c.config.Timeout)
	}
	r.ID, r.Instance = conn.firstID+int64(conn.calls.Len()), to.Instance
	now := c.env.Now()
	call := bookieCall{to: to, asked: now, sent: now, earlier: conn.answers, done: done}
	if conn.unsent == 0 && conn.window.admits(conn.inFlight) {
		conn.transmit(&r)
	} else {
		call.request = new(r)
		conn.unsent++
	}
	conn.calls.Push(call)
}

func (b *bookieConn) transmit(r *bookie.Request) {
	b.inFlight++
	r.Encode(b.stream.Begin())
	b.stream.Send()
}

func (b *bookieConn) fillWindow() {
	for ; b.unsent > 0 && b.window.admits(b.inFlight); b.unsent-- {
		call := &b.calls.Items()[b.calls.Len()-b.unsent]
		b.transmit(call.request)
		call.sent, call.earlier, call.request = b.client.env.Now(), b.answers, nil
	}
}

func (b *bookieConn) checkDeadline() {
	b.timing = b.calls.Len() > 0
	if !b.timing {
		return
	}
	oldest, timeout := b.calls.Front(), b.client.config.Timeout
	left := min(oldest.sent+timeout, oldest.asked+queueTimeouts*timeout) - b.client.env.Now()
	if left > 0 && !b.client.env.Unusual("ledger/early-timeout") {
		b.timer.Reset(left)
		return
	}
	if b.window.timedOut(b.inFlight + b.answers - oldest.earlier) {
		b.client.env.Probe("ledger/bookie-overloaded")
	}
	b.stream.Abort(errors.New("timed out"))
}

func (b *bookieConn) Frame(frame []byte) error {
	response, err := bookie.DecodeResponse(frame)
	i := response.ID - b.firstID
	if err != nil || i < 0 || i >= int64(b.calls.Len()-b.unsent) || b.calls.Items()[i].done == nil {
		return wire.ErrMalformed
	}
	call := b.calls.Items()[i]
	b.calls.Items()[i].done = nil
	for b.calls.Len() > 0 && b.calls.Front().done == nil {
		b.calls.Pop()
		b.firstID++
	}
	b.inFlight--
	b.answers++
	b.window.answered(b.client.env.Now()-call.sent, b.client.config.Timeout)
	b.fillWindow()
	b.response = response
	b.finish(call, &b.response)
	return nil
}

func (b *bookieConn) Closed(cause error) {
	b.client.env.Logf("lost bookie %s: %v", b.addr, cause)
	b.timer.Stop()
	delete(b.client.conns, b.addr)
	for _, call := range b.calls.Drain() {
		if call.done != nil {
			b.finish(call, &bookie.Response{Status: bookie.Unreachable})
		}
	}
}

func (b *bookieConn) finish(call bookieCall, response *bookie.Response) {
	switch response.Status {
	case bookie.Unreachable, bookie.WrongInstance, bookie.Full:
		b.client.failedAt[call.to] = b.client.env.Now()
	default:
		delete(b.client.failedAt, call.to)
	}
	call.done(response)
}

// suspicionTimeouts is how many time-outs a failure is held against a bookie.
const suspicionTimeouts = 10

func (c *Client) suspect(b bookie.Cookie) bool {
	return c.failedWithin(b, suspicionTimeouts*c.config.Timeout)
}

func (c *Client) failedWithin(b bookie.Cookie, d time.Duration) bool {
	at, failed := c.failedAt[b]
	return failed && c.env.Now()-at < d
}

// unseal returns a copy of the payload, if the response has a sound one.
func unseal(ledger, entry int64, r *bookie.Response) ([]byte, bool) {
	payload, sound := bookie.Unseal(ledger, entry, r.Data)
	return slices.Clone(payload), sound && r.Status == bookie.OK
}
