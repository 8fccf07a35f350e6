// Package rpc is a request and its reply over sim/env, for a system that has no protocol
// of its own yet. Each call has its own connection, and its messages are lines of JSON.
package rpc

import (
	"bytes"
	"encoding/json"
	"time"

	"github.com/squall/squall/sim/env"
)

// Serve answers each request to addr in a task of its own. If it cannot listen, the process exits.
func Serve[Request, Reply any](e env.Env, addr string, handle func(env.Task, Request) Reply) {
	err := e.Listen(addr, func(conn env.Conn) env.Receiver {
		in := &Transcript{}
		e.Go(func(t env.Task) {
			defer conn.Close()
			var request Request
			in.Changed.Wait(t, in.settled)
			if in.decode(&request) == nil {
				send(conn, handle(t, request))
			}
		})
		return in
	})
	if err != nil {
		e.Exit(err)
	}
}

// Call sends a request, and waits for the reply. After an error the request may have been handled, or may yet be.
func Call[Reply, Request any](
	e env.Env, t env.Task, addr string, request Request, timeout time.Duration,
) (reply Reply, err error) {
	in := &Transcript{}
	conn := e.Dial(addr, in)
	defer conn.Close()
	send(conn, request)
	if !in.Changed.WaitFor(t, timeout, in.settled) {
		return reply, env.ErrTimedOut
	}
	err = in.decode(&reply)
	return reply, err
}

func send[T any](conn env.Conn, value T) {
	line, err := json.Marshal(value)
	if err != nil {
		panic(err) // the type is wrong for every call
	}
	conn.Write(append(line, '\n'))
}

// hasLine reports whether a whole message has come.
func (r *Transcript) hasLine() bool { return bytes.HasSuffix(r.Text, []byte("\n")) }

// settled reports whether one has come, or never will.
func (r *Transcript) settled() bool { return r.hasLine() || r.Ended != nil }

func (r *Transcript) decode(into any) error {
	if !r.hasLine() {
		return r.Ended
	}
	return json.Unmarshal(r.Text, into)
}
