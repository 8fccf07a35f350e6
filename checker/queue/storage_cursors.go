package queue

import (
	"slices"
	"sort"
)

// SavedAcks is one record of a stored cursor: the offsets before Floor, and some beyond it.
type SavedAcks struct {
	// Increment is set if it adds to the records before it. Otherwise it replaces them.
	Increment bool
	Floor     int64
	// Ranges and Batches are sorted.
	Ranges  []SavedRange
	Batches []SavedBatch
}

// SavedRange is the offsets from First up to, but not including, End.
type SavedRange struct{ First, End int64 }

// SavedBatch is a batch that is acknowledged in part. Unacked has a bit for each message that is left.
type SavedBatch struct {
	Offset  int64
	Unacked []int64
}

// savedAcks is the records of a cursor's ledger, by entry. Those before first are no longer needed.
type savedAcks struct {
	records []SavedAcks
	first   int64
	// durable counts the entries that are known to be.
	durable int64
}

// savedCursor is a snapshot and the increments after it.
type savedCursor []SavedAcks

type storedCursor struct {
	topic *storedTopic
	name  string
	// exists is set while it has a node. That names a ledger, or holds the state inline.
	exists bool
	ledger int64
	inline savedCursor
	// resets counts its seeks and deletions, which both may undo an ack.
	resets int
	target seekTarget
}

func (c *storedCursor) String() string { return c.topic.name + "/" + c.name }

func (t *storedTopic) cursor(name string) *storedCursor {
	if t.cursors[name] == nil {
		t.cursors[name] = &storedCursor{topic: t, name: name}
	}
	return t.cursors[name]
}

// AwaitsSave reports whether an entry that a writer sends is the next record of a cursor.
func (s *Storage) AwaitsSave(id, entry int64) bool {
	made := s.made[id]
	return made != nil && made.cursor != nil && entry == made.saves.first+int64(len(made.saves.records))
}

// Saving records the entry that [Storage.AwaitsSave] has asked for.
func (s *Storage) Saving(id int64, acks SavedAcks) {
	saves := &s.made[id].saves
	saves.records = append(saves.records, acks)
}

// CursorInline records that a cursor's node holds its state.
func (s *Storage) CursorInline(topic, name string, acks SavedAcks) {
	c := s.topic(topic).cursor(name)
	c.exists, c.ledger, c.inline = true, 0, savedCursor{acks}
}

// CursorInLedger checks the ledger that a cursor's node names, as a server commits that.
func (s *Storage) CursorInLedger(server, topic, name string, id int64) {
	s.examined++
	c := s.topic(topic).cursor(name)
	c.exists, c.ledger, c.inline = true, id, nil
	if s.requireOwn(server, c.topic, c, id) != nil && !s.ledgers.Durable(id, 0) {
		s.fail(server, "commits that the cursor %v is in ledger %d, which has no confirmed entry", c, id)
	}
}

// CursorDeleted records that a cursor's node is gone.
func (s *Storage) CursorDeleted(topic, name string) {
	c := s.topic(topic).cursor(name)
	c.exists, c.target = false, seekTarget{}
	c.resets++
}

// saved gives what the topic's next owner is sure to find of a cursor.
func (s *Storage) saved(c *storedCursor) savedCursor {
	made := s.made[c.ledger]
	if made == nil {
		return c.inline
	}
	saves := &made.saves
	for saves.durable < saves.first+int64(len(saves.records)) && s.ledgers.Durable(c.ledger, saves.durable) {
		if place := saves.durable - saves.first; !saves.records[place].Increment {
			saves.records, saves.first = saves.records[place:], saves.durable
		}
		saves.durable++
	}
	return saves.records[:saves.durable-saves.first]
}

// covers reports whether an entry is acknowledged, but for some messages of a batch.
func (state savedCursor) covers(offset int64, unacked []int64) bool {
	var left []int64 // the messages that are owed, and that no record so far has
	for i := range slices.Backward(state) {
		r := &state[i]
		next := sort.Search(len(r.Ranges), func(i int) bool { return r.Ranges[i].End > offset })
		if offset < r.Floor || next < len(r.Ranges) && r.Ranges[next].First <= offset {
			return true
		}
		next = sort.Search(len(r.Batches), func(i int) bool { return r.Batches[i].Offset >= offset })
		if next == len(r.Batches) || r.Batches[next].Offset != offset {
			continue
		}
		left = stillOwed(left, r.Batches[next].Unacked, unacked)
		if !slices.ContainsFunc(left, func(word int64) bool { return word != 0 }) {
			return true
		}
	}
	return false
}

// stillOwed narrows left to what a record has not saved. If left is nil, it starts as all that is not in unacked.
func stillOwed(left, unsaved, unacked []int64) []int64 {
	if left == nil {
		left = slices.Clone(unsaved)
		for i := range min(len(left), len(unacked)) {
			left[i] &^= unacked[i]
		}
	}
	left = left[:min(len(left), len(unsaved))]
	for i := range left {
		left[i] &= unsaved[i]
	}
	return left
}

// floorUpTo finds the first offset that is not acknowledged, but looks no further than limit.
func (state savedCursor) floorUpTo(limit int64) (floor int64) {
	for i := range state {
		floor = max(floor, state[i].Floor)
	}
	for floor < limit && state.covers(floor, nil) {
		floor++
	}
	return floor
}

// AckedEntry is an entry that an ack names, with the messages that it leaves out of a batch.
type AckedEntry struct {
	Ledger, Entry int64
	Unacked       []int64
}

// PendingAck is an ack that waits for its receipt.
type PendingAck struct {
	cursor     *storedCursor
	resets     int
	entries    []AckedEntry
	cumulative bool
}

// Acking records an ack as a consumer sends it. A broker ignores the ids that it has not given out.
func (s *Storage) Acking(topic, cursor string, entries []AckedEntry, cumulative bool) PendingAck {
	c := s.topic(topic).cursor(cursor)
	isUnknown := func(e AckedEntry) bool {
		made := s.made[e.Ledger]
		return made == nil || e.Entry < 0 || e.Entry >= made.receipted
	}
	return PendingAck{cursor: c, resets: c.resets, entries: slices.DeleteFunc(entries, isUnknown), cumulative: cumulative}
}

// AckReceipted checks a broker's receipt for an ack, as it is sent.
func (s *Storage) AckReceipted(broker string, ack PendingAck) {
	c := ack.cursor
	if !c.exists || c.resets != ack.resets {
		return
	}
	state := s.saved(c)
	for _, e := range ack.entries {
		place, listed := c.topic.find(e.Ledger)
		if !listed {
			continue
		}
		s.examined++
		offset := c.topic.chain[place].First + e.Entry
		if !state.covers(offset, e.Unacked) || ack.cumulative && state.floorUpTo(offset) < offset {
			s.fail(broker, "gives a receipt for the ack of entry %d of ledger %d, which the cursor %v has not saved",
				e.Entry, e.Ledger, c)
		}
	}
}
