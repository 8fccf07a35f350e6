package workloads

import (
	"fmt"

	"github.com/squall/squall/model/ledger/bookie"
	"github.com/squall/squall/model/wire"
	"github.com/squall/squall/sim/env"
	"github.com/squall/squall/sim/rpc"
)

// sendGarbage sends a server a malformed frame and then a sound one, as a broken client might. The server must hang up
// at the first, and so answer neither. Nobody waits for that.
func (c *cluster) sendGarbage(e env.Env, addr, what string, malformed, sound []byte) {
	heard := &rpc.Transcript{}
	conn := e.Dial(addr, heard)
	conn.Write(append(malformed, sound...))
	e.After(4*poll*c.slowness, func() {
		conn.Close()
		c.expect(e, addr, what+", and then a request", fmt.Sprintf("%q", heard.Text), `""`)
	})
}

func (c *cluster) garbleToBookie(e env.Env, d dice) {
	// No cookie has the instance zero, so the sound request would be refused.
	request := func(op bookie.Op) []byte { return frameOf((&bookie.Request{Op: op}).Encode) }
	short := frameOf(func(e *wire.Encoder) { e.Int64(0); e.Byte(byte(bookie.Read)) })
	malformed := pick(d, short, request(0), request(bookie.ReadConfirmed+1))
	addr := pick(d, c.bookies...).Name() + bookiePort
	c.sendGarbage(e, addr, fmt.Sprintf("the frame %x", malformed), malformed, request(bookie.Read))
}

func (c *cluster) garbleToPod(e env.Env, addr string) {
	text := func(json string) []byte { return frameOf(func(e *wire.Encoder) { e.Raw([]byte(json)) }) }
	c.sendGarbage(e, addr, "half of a JSON object", text(`{"Op":`), text(`{}`))
}
