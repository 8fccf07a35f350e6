package wal

import (
	"encoding/binary"

	"github.com/squall/squall/model/wire"
)

// A record is [length][checksum][payload]. The checksum starts from the record's
// index, so that a sound record in the wrong place does not pass. No payload is empty:
// its checksum would be the bare seed, which zeros and a byte of noise can match.
const recordHeaderSize = 8

func recordChecksum(index int64, payload []byte) uint32 {
	// The seed is never zero, and stored logs depend on its form.
	return Checksum(uint32(index)<<1|1, payload)
}

func appendRecord(buf []byte, index int64, payload []byte) []byte {
	buf = binary.BigEndian.AppendUint32(buf, uint32(len(payload)))
	buf = binary.BigEndian.AppendUint32(buf, recordChecksum(index, payload))
	return append(buf, payload...)
}

// scan calls visit for each sound record of a segment, from index first and
// short of index limit. It returns the index and the offset where it stopped.
func scan(segment []byte, first, limit int64, visit func(index int64, payload []byte)) (next int64, offset int) {
	d := wire.NewDecoder(segment)
	for next = first; next < limit; next++ {
		size, sum := d.Int32(), uint32(d.Int32())
		payload := d.Take(int(size))
		if d.Err() != nil || size == 0 || sum != recordChecksum(next, payload) {
			break
		}
		visit(next, payload)
		offset += recordHeaderSize + len(payload)
	}
	return next, offset
}
