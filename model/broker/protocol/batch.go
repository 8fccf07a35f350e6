package protocol

import (
	"errors"
	"math/bits"
	"slices"
	"strconv"

	"github.com/squall/squall/model/wire"
)

// MemberOverhead is the most that AppendMember adds besides the key and the payload.
const MemberOverhead = 16

// AppendMember adds a message to a batch's payload, which is [size][Member][payload] for each.
func AppendMember(batch []byte, key string, payload []byte) []byte {
	e := &wire.Encoder{Buf: batch}
	member := &Member{Size: new(int32(len(payload)))}
	if key != "" {
		member.Key = &key
	}
	appendSized(e, member)
	e.Raw(payload)
	return e.Buf
}

// NextMember reads one message of a batch. The payload points into the input.
func NextMember(d *wire.Decoder) (key string, payload []byte, err error) {
	member := &Member{}
	err = unmarshal(d.View(), member)
	payload = d.Take(int(member.GetSize()))
	return member.GetKey(), payload, errors.Join(err, d.Err())
}

// Places is a set of places in a batch, in the form of Java's BitSet.
type Places []int64

// PlacesFrom is the set from first up to, but not including, end.
func PlacesFrom(first, end int32) Places {
	p := make(Places, (end+63)/64)
	for i := first; i < end; i++ {
		p[i/64] |= 1 << (i % 64)
	}
	return p
}

// UnackedPlaces is the id's set of places, without any that no batch can have.
func (id *MessageID) UnackedPlaces() Places {
	words := id.GetUnacked()
	return words[:min(len(words), MaxBatch/64)]
}

// Has reports whether a place is in the set.
func (p Places) Has(i int32) bool { return int(i/64) < len(p) && p[i/64]&(1<<(i%64)) != 0 }

// Remove takes a place out.
func (p Places) Remove(i int32) { p[i/64] &^= 1 << (i % 64) }

// Count counts the places.
func (p Places) Count() (n int) {
	for _, word := range p {
		n += bits.OnesCount64(uint64(word))
	}
	return n
}

// And is a new set of the places that are in both.
func (p Places) And(other Places) Places {
	both := slices.Clone(p[:min(len(p), len(other))])
	for i := range both {
		both[i] &= other[i]
	}
	return both
}

// sourceProperty holds, on a replicated message, its offset in the cluster that it came from.
const sourceProperty = "__source_offset"

// MarkReplicated says where a copy of a message comes from.
func (m *Metadata) MarkReplicated(cluster string, offset int64) {
	m.ReplicatedFrom = &cluster
	m.Properties = append(m.Properties, &Property{Key: new(sourceProperty), Value: new(strconv.FormatInt(offset, 10))})
}

// SourceOffset is the offset that MarkReplicated noted.
func (m *Metadata) SourceOffset() (offset int64) {
	for _, p := range m.Properties {
		if p.GetKey() == sourceProperty {
			offset, _ = strconv.ParseInt(p.GetValue(), 10, 64)
		}
	}
	return offset
}
