package topiclog

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/squall/squall/model/broker/protocol"
	"github.com/squall/squall/model/wire"
)

// span is the offsets from first up to, but not including, end.
type span struct {
	first, end int64
}

// Acks is a set of acknowledged offsets: all before a floor, and ranges beyond it.
type Acks struct {
	floor int64
	// ranges rise, and have a gap before each.
	ranges []span
	// partial has, for a batch that is acknowledged in part, the places in it that are not.
	partial map[int64]protocol.Places
}

// Floor is the first offset that is not acknowledged: one past Pulsar's mark-delete position.
func (a *Acks) Floor() int64 { return a.floor }

// DescribeBeyond continues a sentence on the floor with what is acknowledged beyond it, if anything.
func (a *Acks) DescribeBeyond() (text string) {
	for _, s := range a.ranges {
		text += fmt.Sprintf(", %d to %d acknowledged", s.first, s.end-1)
	}
	for _, offset := range slices.Sorted(maps.Keys(a.partial)) {
		text += fmt.Sprintf(", %d acknowledged in part", offset)
	}
	return fmt.Sprintf("%.200s", text)
}

// rangeAfter finds the first range that ends after an offset.
func (a *Acks) rangeAfter(offset int64) int {
	i, _ := slices.BinarySearchFunc(a.ranges, offset+1, func(s span, end int64) int { return cmp.Compare(s.end, end) })
	return i
}

// NextUnacked is the first offset at or after from that is not acknowledged.
func (a *Acks) NextUnacked(from int64) int64 {
	from = max(from, a.floor)
	if i := a.rangeAfter(from); i < len(a.ranges) && a.ranges[i].first <= from {
		return a.ranges[i].end
	}
	return from
}

// Has reports whether an offset is acknowledged.
func (a *Acks) Has(offset int64) bool { return a.NextUnacked(offset) != offset }

// Add acknowledges one offset.
func (a *Acks) Add(offset int64) {
	delete(a.partial, offset)
	if offset <= a.floor {
		a.AddBefore(offset + 1)
		return
	}
	added := span{offset, offset + 1}
	first := a.rangeAfter(offset - 1)
	end := first
	for ; end < len(a.ranges) && a.ranges[end].first <= added.end; end++ {
		added = span{min(added.first, a.ranges[end].first), max(added.end, a.ranges[end].end)}
	}
	a.ranges = slices.Replace(a.ranges, first, end, added)
}

// AddBefore acknowledges every offset before end.
func (a *Acks) AddBefore(end int64) {
	a.floor = a.NextUnacked(end)
	a.ranges = a.ranges[a.rangeAfter(a.floor):]
	maps.DeleteFunc(a.partial, func(offset int64, _ protocol.Places) bool { return offset < a.floor })
}

// AddPart acknowledges a batch but for some places. With none, it is Add.
func (a *Acks) AddPart(offset int64, unacked protocol.Places) {
	if earlier := a.partial[offset]; earlier != nil {
		unacked = unacked.And(earlier)
	}
	if unacked.Count() == 0 || a.Has(offset) {
		a.Add(offset)
		return
	}
	if a.partial == nil {
		a.partial = map[int64]protocol.Places{}
	}
	a.partial[offset] = unacked
}

// Unacked gives the places that are left of a batch that is acknowledged in part, or else nil.
func (a *Acks) Unacked(offset int64) protocol.Places { return a.partial[offset] }

func (a *Acks) encode(e *wire.Encoder) {
	e.Int64(a.floor)
	e.Count(len(a.ranges))
	for _, s := range a.ranges {
		e.Int64(s.first)
		e.Int64(s.end)
	}
	e.Count(len(a.partial))
	for _, offset := range slices.Sorted(maps.Keys(a.partial)) {
		e.Int64(offset)
		e.Count(len(a.partial[offset]))
		for _, word := range a.partial[offset] {
			e.Int64(word)
		}
	}
}

func decodeAcks(d *wire.Decoder) Acks {
	a := Acks{floor: d.Int64(), ranges: wire.List(d, 16, func(d *wire.Decoder) span { return span{d.Int64(), d.Int64()} })}
	for range d.Count(12) {
		a.AddPart(d.Int64(), wire.List(d, 8, (*wire.Decoder).Int64))
	}
	return a
}
