// Package protocol is Pulsar's binary protocol. After its length, a frame is
// [command size][command] and, for a message,
// [0x0e01][CRC-32C of the rest][metadata size][metadata][payload].
package protocol

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/squall/squall/model/wire"
)

const (
	// Version is the protocol version that has acks with receipts and consumer epochs.
	Version = 19
	// MaxMessage is Pulsar's default limit on a payload.
	MaxMessage = 5 << 20
	// MetadataRoom is how far metadata may take a message past the limit. Real clients hang up at 10 KiB past it.
	MetadataRoom = 8 << 10
	// MaxBatch is more messages than fit in one batch.
	MaxBatch = 1 << 20
	// MaxFrame leaves room for the command.
	MaxFrame = MaxMessage + 1<<20

	urlScheme     = "pulsar://"
	checksumMagic = "\x0e\x01"
)

// ErrChecksum means that a message was damaged on its way.
var ErrChecksum = errors.New("the message's checksum does not match")

// Error is a broker's refusal.
type Error struct {
	Code Code
	Text string
}

func (e *Error) Error() string { return fmt.Sprintf("%v: %s", e.Code, e.Text) }

// Errorf makes a refusal.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{code, fmt.Sprintf(format, args...)}
}

// URL is how lookups name the broker at an address.
func URL(addr string) string { return urlScheme + addr }

// Addr undoes URL.
func Addr(url string) string { return strings.TrimPrefix(url, urlScheme) }

// Write sends a command of the given kind, followed by a sealed message if there is one.
func Write(s *wire.Stream, kind Command_Kind, command *Command, sealed []byte) {
	command.Kind = (*int32)(&kind)
	e := s.Begin()
	appendSized(e, command)
	e.Raw(sealed)
	s.Send()
}

func appendSized(e *wire.Encoder, m proto.Message) {
	e.Int32(0)
	start := len(e.Buf)
	var err error
	// The reader checks the required fields, so a pass over them here would only repeat that.
	e.Buf, err = proto.MarshalOptions{AllowPartial: true}.MarshalAppend(e.Buf, m)
	if err != nil {
		panic(err) // proto2 has no other message that cannot be encoded
	}
	binary.BigEndian.PutUint32(e.Buf[start-4:], uint32(len(e.Buf)-start))
}

// unmarshal gives errors that read the same in every build. The library's have a space that
// is non-breaking in some, and a refusal that quotes one would change a run's digest.
func unmarshal(b []byte, m proto.Message) error {
	if err := proto.Unmarshal(b, m); err != nil {
		return errors.New(strings.ReplaceAll(err.Error(), "\u00a0", " "))
	}
	return nil
}

// Read splits a frame into its command and its sealed message, which points into the frame.
func Read(frame []byte) (kind Command_Kind, command *Command, sealed []byte, err error) {
	d := wire.NewDecoder(frame)
	command = &Command{}
	err = errors.Join(unmarshal(d.View(), command), d.Err())
	return Command_Kind(command.GetKind()), command, d.Rest(), err
}

// UnknownRequest gives the request id of a command that is not in our .proto. All of Pulsar's have it first.
func UnknownRequest(command *Command) (request uint64, found bool) {
	unknown := command.ProtoReflect().GetUnknown()
	_, _, tagSize := protowire.ConsumeTag(unknown)
	body, _ := protowire.ConsumeBytes(unknown[max(tagSize, 0):])
	number, kind, tagSize := protowire.ConsumeTag(body)
	request, size := protowire.ConsumeVarint(body[max(tagSize, 0):])
	return request, number == 1 && kind == protowire.VarintType && size > 0
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(b []byte) uint32 { return crc32.Checksum(b, castagnoli) }

// Seal encodes a message as it is sent, stored and delivered.
func Seal(metadata *Metadata, payload []byte) []byte {
	e := &wire.Encoder{Buf: append(make([]byte, 0, 64+len(payload)), checksumMagic...)}
	e.Int32(0)
	start := len(e.Buf)
	appendSized(e, metadata)
	e.Raw(payload)
	binary.BigEndian.PutUint32(e.Buf[start-crc32.Size:], checksum(e.Buf[start:]))
	return e.Buf
}

// Peek decodes the metadata of a message that Unseal has accepted.
func Peek(sealed []byte) *Metadata {
	if hasChecksum(sealed) {
		sealed = sealed[len(checksumMagic)+crc32.Size:]
	}
	metadata, _, _ := decodeMessage(wire.NewDecoder(sealed))
	return metadata
}

func hasChecksum(sealed []byte) bool { return bytes.HasPrefix(sealed, []byte(checksumMagic)) }

// Unseal verifies a message's checksum, which is optional, and decodes it. The payload points into sealed.
func Unseal(sealed []byte) (metadata *Metadata, payload []byte, err error) {
	d := wire.NewDecoder(sealed)
	if hasChecksum(sealed) {
		d.Take(len(checksumMagic))
		sum := uint32(d.Int32())
		if sum != checksum(d.Rest()) {
			return nil, nil, ErrChecksum
		}
	}
	return decodeMessage(d)
}

func decodeMessage(d *wire.Decoder) (metadata *Metadata, payload []byte, err error) {
	metadata = &Metadata{}
	err = errors.Join(unmarshal(d.View(), metadata), d.Err())
	return metadata, d.Rest(), err
}
