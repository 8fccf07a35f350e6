package wire

import (
	"encoding/binary"
	"fmt"

	"github.com/squall/squall/sim/env"
)

const headerSize = 4

// Handler takes the frames of a Stream.
type Handler interface {
	// Frame may use the bytes only until it returns. An error ends the stream.
	Frame(frame []byte) error
	// Closed is the last call, unless the stream's owner closed it.
	Closed(cause error)
}

// Skipper is a Handler that can refuse a frame over the limit, and go on to the next.
type Skipper interface {
	Handler
	// Skip gets the first skippedHead bytes of such a frame. An error ends the stream.
	Skip(head []byte, size uint32) error
}

// skippedHead must be under the limit of any Skipper's stream.
const skippedHead = 256

// OversizeError is the cause that ends a stream whose peer announced too long a frame.
type OversizeError struct {
	Size  uint32
	Limit int
}

func (e OversizeError) Error() string {
	return fmt.Sprintf("a frame of %d bytes exceeds the limit of %d", e.Size, e.Limit)
}

// Stream cuts a connection into frames that each start with a four-byte length.
type Stream struct {
	conn    env.Conn
	handler Handler
	limit   int
	partial []byte
	skip    int64 // bytes to come of a frame that was refused
	read    int64
	out     Encoder
	closed  bool

	// covered and gathered are nil unless the stream is part of a Batch. held has the frames that wait for its end.
	covered, gathered *Batch
	held              []byte
}

// Dial connects to addr. Frames longer than limit end the stream.
func Dial(n env.Network, addr string, limit int, h Handler) *Stream {
	s := &Stream{handler: h, limit: limit}
	s.conn = n.Dial(addr, s)
	return s
}

// Accept wraps an incoming connection. Return the Stream as its env.Receiver.
func Accept(conn env.Conn, limit int, h Handler) *Stream {
	return &Stream{conn: conn, handler: h, limit: limit}
}

// Begin starts a frame. Encode its content, then call Send.
func (s *Stream) Begin() *Encoder {
	if s.out.Buf == nil {
		s.out.Buf = make([]byte, 0, 128)
	}
	s.out.Buf = append(s.out.Buf[:0], 0, 0, 0, 0)
	return &s.out
}

// Send writes the frame that Begin started.
func (s *Stream) Send() {
	binary.BigEndian.PutUint32(s.out.Buf, uint32(len(s.out.Buf)-headerSize))
	switch {
	case s.closed:
	case s.gathered != nil && s.gathered.reading:
		s.gathered.hold(s, s.out.Buf)
	default:
		s.conn.Write(s.out.Buf)
	}
}

// BytesRead counts all that has arrived, with any part of a frame.
func (s *Stream) BytesRead() int64 { return s.read }

// Close ends the stream without a call to the handler.
func (s *Stream) Close() {
	if !s.closed {
		s.closed = true
		s.flush()
		s.conn.Close()
	}
}

// Abort ends the stream and tells the handler why, unless it has ended already.
func (s *Stream) Abort(cause error) {
	if !s.closed {
		s.Close()
		s.handler.Closed(cause)
	}
}

// Closed implements env.Receiver.
func (s *Stream) Closed(cause error) { s.Abort(cause) }

func (s *Stream) discard(b []byte) (rest []byte) {
	n := min(s.skip, int64(len(b)))
	s.skip -= n
	return b[n:]
}

// Received implements env.Receiver.
func (s *Stream) Received(b []byte) {
	s.read += int64(len(b))
	if s.covered == nil {
		s.cutFrames(b)
		return
	}
	s.covered.reading = true
	s.cutFrames(b)
	s.covered.end()
}

func (s *Stream) cutFrames(b []byte) {
	b = s.discard(b)
	buffered := len(s.partial) > 0
	if buffered {
		s.partial = append(s.partial, b...)
		b = s.partial
	}
	for !s.closed && len(b) >= headerSize {
		size := binary.BigEndian.Uint32(b)
		if uint64(size) > uint64(s.limit) {
			skipper, skips := s.handler.(Skipper)
			if !skips {
				s.Abort(OversizeError{size, s.limit})
				return
			}
			if len(b) < headerSize+skippedHead {
				break
			}
			if err := skipper.Skip(b[headerSize:][:skippedHead], size); err != nil {
				s.Abort(err)
			}
			s.skip = headerSize + int64(size)
			b = s.discard(b)
			continue
		}
		end := headerSize + int(size)
		if len(b) < end {
			break
		}
		if err := s.handler.Frame(b[headerSize:end:end]); err != nil {
			s.Abort(err)
		}
		b = b[end:]
	}
	if !buffered || len(b) < len(s.partial) {
		s.partial = append(s.partial[:0], b...)
	}
}
