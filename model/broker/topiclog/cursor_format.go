package topiclog

import (
	"cmp"

	"github.com/squall/squall/model/bugs"
	"github.com/squall/squall/model/wire"
)

// A cursor is stored in these forms:
//
//	node       [ledger id], or [noLedger][snapshot]
//	snapshot   [acks][properties]
//	increment  [incrementMark][the entry that holds its snapshot][acks to add]
//
// Acks start with their floor, which is never negative, so the mark tells the two kinds of entry apart.
const incrementMark int64 = -1

const incrementHeader = 16

func (c *Cursor) maxEntryBytes() int { return cmp.Or(c.log.CursorBytes, DefaultCursorBytes) }

func encodeNode(ledger int64, inlineSnapshot []byte) []byte {
	var e wire.Encoder
	e.Int64(ledger)
	e.Raw(inlineSnapshot)
	return e.Buf
}

// snapshot encodes the whole cursor. A large one takes several entries, which must be the first of a ledger.
func (c *Cursor) snapshot() [][]byte {
	acks := c.toStore(&c.Acks)
	if c.justReset && c.log.Bug.Is(bugs.ResetSkipsEntry) {
		acks.floor = min(acks.floor+1, c.log.end)
	}
	parts := acks.split(c.maxEntryBytes())
	var e wire.Encoder
	parts[0].encode(&e)
	e.Raw(c.Properties)
	entries := [][]byte{e.Buf}
	for _, part := range parts[1:] {
		entries = append(entries, encodeIncrement(0, part))
	}
	return entries
}

// increment encodes the acks that are not saved yet.
func (c *Cursor) increment() []byte {
	acks := c.toStore(&c.unsaved)
	return encodeIncrement(c.snapshotEntry, &acks)
}

// toStore gives a read-only view of the part of a set that is saved.
func (c *Cursor) toStore(acks *Acks) Acks {
	if c.log.owner.WholeBatches {
		return acks.withoutPartial()
	}
	return *acks
}

func encodeIncrement(snapshotEntry int64, acks *Acks) []byte {
	var e wire.Encoder
	e.Int64(incrementMark)
	e.Int64(snapshotEntry)
	acks.encode(&e)
	return e.Buf
}

// cutIncrement takes the header off an increment. It returns a snapshot unchanged.
func cutIncrement(entry []byte) (snapshotEntry int64, rest []byte, found bool) {
	d := wire.NewDecoder(entry)
	if d.Int64() != incrementMark {
		return 0, entry, false
	}
	snapshotEntry = d.Int64()
	return snapshotEntry, d.Rest(), true
}
