package env

import "errors"

// Network offers ordered byte streams, as TCP does. An address is "host:port".
type Network interface {
	// Listen calls accept for each connection made to addr. A nil Receiver refuses it.
	Listen(addr string, accept func(Conn) Receiver) error
	// Dial returns at once. Writes wait for the connection, and a failure to
	// connect goes to r.Closed.
	Dial(addr string, r Receiver) Conn
}

// Conn is one end of a connection.
type Conn interface {
	// Write sends a copy of b. The peer receives some prefix of all that was
	// written, cut into reads at any points.
	Write(b []byte)
	// Close ends the connection after what was written. The Receiver hears nothing more.
	Close()
	// Peer is the other end's host name.
	Peer() string
}

// Receiver takes what arrives on a connection.
type Receiver interface {
	// Received may use b only until it returns.
	Received(b []byte)
	// Closed is the last call. err is io.EOF if the peer closed in good order.
	// A peer that lost power says nothing, so protocols need their own time-outs.
	Closed(err error)
}

// Errors of the network.
var (
	ErrRefused      = errors.New("connection refused")
	ErrReset        = errors.New("connection reset by peer")
	ErrTimedOut     = errors.New("connection timed out")
	ErrUnknownHost  = errors.New("unknown host")
	ErrAddressInUse = errors.New("address already in use")
)
