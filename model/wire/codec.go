// Package wire has the encoding that the systems use on the network and on
// disk: big-endian integers, length-prefixed bytes, and length-prefixed frames.
// It is ZooKeeper's own encoding, so that protocol needs no other.
package wire

import (
	"encoding/binary"
	"errors"
	"slices"
)

// ErrMalformed is the error of a Decoder that ran out of input or met an impossible length.
var ErrMalformed = errors.New("malformed message")

// Encoder appends values to Buf.
type Encoder struct {
	Buf []byte
}

// Byte appends one byte.
func (e *Encoder) Byte(v byte) { e.Buf = append(e.Buf, v) }

// Bool appends one byte.
func (e *Encoder) Bool(v bool) {
	if v {
		e.Byte(1)
	} else {
		e.Byte(0)
	}
}

// Int32 appends four bytes.
func (e *Encoder) Int32(v int32) { e.Buf = binary.BigEndian.AppendUint32(e.Buf, uint32(v)) }

// Int64 appends eight bytes.
func (e *Encoder) Int64(v int64) { e.Buf = binary.BigEndian.AppendUint64(e.Buf, uint64(v)) }

// Count appends the length of a list.
func (e *Encoder) Count(n int) { e.Int32(int32(n)) }

// Bytes appends a length and the bytes. Nil has the length -1, and so stays distinct from empty.
func (e *Encoder) Bytes(v []byte) {
	if v == nil {
		e.Int32(-1)
		return
	}
	e.Count(len(v))
	e.Raw(v)
}

// Raw appends bytes with no length.
func (e *Encoder) Raw(v []byte) { e.Buf = append(e.Buf, v...) }

// Text appends a length and the string.
func (e *Encoder) Text(v string) {
	e.Count(len(v))
	e.Buf = append(e.Buf, v...)
}

// Texts appends a list of strings.
func (e *Encoder) Texts(list []string) {
	e.Count(len(list))
	for _, v := range list {
		e.Text(v)
	}
}

// Decoder reads what an Encoder wrote. After the first failure it returns zero
// values, so a caller reads all its fields and then asks Err once.
type Decoder struct {
	rest   []byte
	failed bool
}

// NewDecoder reads from b.
func NewDecoder(b []byte) *Decoder { return &Decoder{rest: b} }

// Err is ErrMalformed after any failure.
func (d *Decoder) Err() error {
	if d.failed {
		return ErrMalformed
	}
	return nil
}

// Fail marks the input as malformed.
func (d *Decoder) Fail() { d.rest, d.failed = nil, true }

// Rest is the unread input.
func (d *Decoder) Rest() []byte { return d.rest }

// Take reads n bytes. The result points into the input.
func (d *Decoder) Take(n int) []byte {
	if n < 0 || n > len(d.rest) {
		d.Fail()
		return nil
	}
	taken := d.rest[:n:n]
	d.rest = d.rest[n:]
	return taken
}

// Byte reads one byte.
func (d *Decoder) Byte() byte {
	if b := d.Take(1); b != nil {
		return b[0]
	}
	return 0
}

// Bool reads one byte.
func (d *Decoder) Bool() bool { return d.Byte() != 0 }

// Int32 reads four bytes.
func (d *Decoder) Int32() int32 {
	if b := d.Take(4); b != nil {
		return int32(binary.BigEndian.Uint32(b))
	}
	return 0
}

// Int64 reads eight bytes.
func (d *Decoder) Int64() int64 {
	if b := d.Take(8); b != nil {
		return int64(binary.BigEndian.Uint64(b))
	}
	return 0
}

// Count reads the length of a list whose items take at least itemSize bytes. It
// refuses one that the input could not hold, so a caller may allocate by it.
func (d *Decoder) Count(itemSize int) int {
	n := int(d.Int32())
	if n < -1 || n > len(d.rest)/itemSize {
		d.Fail()
		return 0
	}
	return max(n, 0)
}

// View reads length-prefixed bytes. The result points into the input.
func (d *Decoder) View() []byte {
	n := int(d.Int32())
	if n == -1 {
		return nil
	}
	return d.Take(n)
}

// Bytes is View with a copy.
func (d *Decoder) Bytes() []byte { return slices.Clone(d.View()) }

// Text reads a string.
func (d *Decoder) Text() string { return string(d.View()) }

// Texts reads a list of strings. Inlined, the generic call would move its caller's Decoder to the heap.
//
//go:noinline
func (d *Decoder) Texts() []string { return List(d, 4, (*Decoder).Text) }

// List reads a count and that many items, each of at least itemSize bytes. An empty list is nil.
func List[T any](d *Decoder, itemSize int, item func(*Decoder) T) []T {
	n := d.Count(itemSize)
	if n == 0 {
		return nil
	}
	// Only this copy escapes through item, so a caller's Decoder can stay on its stack.
	list, inner := make([]T, n), *d
	for i := range list {
		list[i] = item(&inner)
	}
	*d = inner
	return list
}
