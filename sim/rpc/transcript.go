package rpc

import "github.com/squall/squall/sim/env"

// Transcript is an [env.Receiver] that keeps all that comes on a connection, for a task to wait on.
type Transcript struct {
	Text []byte
	// Ended is why the connection has ended, or nil. Unless it is io.EOF, Text may be cut short.
	Ended error
	// Changed is broadcast when either does.
	Changed env.Cond
}

// Received implements [env.Receiver].
func (r *Transcript) Received(b []byte) {
	r.Text = append(r.Text, b...)
	r.Changed.Broadcast()
}

// Closed implements [env.Receiver].
func (r *Transcript) Closed(cause error) {
	r.Ended = cause
	r.Changed.Broadcast()
}
