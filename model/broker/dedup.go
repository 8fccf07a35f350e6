package broker

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/squall/squall/model/broker/protocol"
	"github.com/squall/squall/model/broker/topiclog"
	"github.com/squall/squall/model/bugs"
	"github.com/squall/squall/model/wire"
	"github.com/squall/squall/sim/env"
)

const dedupCursor = internalPrefix + "dedup"

// DefaultForgetAfter is [Policy.ForgetAfter] if that is not set. A replicator is never forgotten.
const DefaultForgetAfter = 6 * time.Hour

// dedup remembers each producer's highest sequence number, its mark. The stored marks are saved as the properties of
// a cursor, and loading replays the entries after that cursor.
type dedup struct {
	cursor *topiclog.Cursor // nil while no producer is deduplicated
	// submitted includes the entries that are on their way to the bookies.
	// Invariant: it is lost with the topic, so that the resend of an entry that was never stored is accepted.
	submitted marks
	// stored has only confirmed entries.
	stored marks
}

// marks has a mark for each producer's name. The zero value is empty.
type marks map[string]mark

type mark struct {
	sequence int64
	at       int64 // when it arrived
}

func (m *marks) raise(producer string, to mark) {
	if *m == nil {
		*m = marks{}
	}
	if !m.covers(producer, to.sequence) {
		(*m)[producer] = to
	}
}

func (m *marks) covers(producer string, sequence int64) bool {
	highest, known := (*m)[producer]
	return known && sequence <= highest.sequence
}

// numbering is what an entry is deduplicated by: a producer, and the lowest and highest sequence numbers in it.
type numbering struct {
	producer    string // empty if the entry is not deduplicated
	first, last int64
}

func (tp *topic) numberingOf(m *protocol.Metadata) numbering {
	// The chunks of a message share its number, so only the last one counts.
	completesMessage := m.GetChunk() >= m.GetChunks()-1
	switch {
	case m.ReplicatedFrom != nil:
		offset := m.SourceOffset()
		return numbering{replicatorPrefix + m.GetReplicatedFrom(), offset, offset}
	case tp.policy.Dedup && completesMessage:
		first := int64(m.GetSequence())
		return numbering{m.GetProducerName(), first, max(first, int64(m.GetHighestSequence()))}
	default:
		return numbering{}
	}
}

// submit notes an entry, unless it is a duplicate. As in Pulsar, a batch is one if its first message is.
func (d *dedup) submit(n numbering) (duplicate bool) {
	if n.producer == "" {
		return false
	}
	if d.submitted.covers(n.producer, n.first) || d.stored.covers(n.producer, n.first) {
		return true
	}
	d.submitted.raise(n.producer, mark{sequence: n.last})
	return false
}

// onlySubmitted reports whether a producer's message has been taken in, and is not confirmed.
func (d *dedup) onlySubmitted(producer string, sequence int64) bool {
	return d.submitted.covers(producer, sequence) && !d.stored.covers(producer, sequence)
}

// store notes a confirmed entry.
func (d *dedup) store(n numbering, entry topiclog.Entry) {
	if n.producer != "" {
		d.stored.raise(n.producer, mark{n.last, entry.Arrived})
	}
}

// startDedup makes sure that the marks from now on will be recovered.
func (tp *topic) startDedup(t env.Task) (err error) {
	if tp.dedup.cursor == nil {
		tp.dedup.cursor, err = tp.log.OpenCursor(t, dedupCursor, topiclog.Latest, true)
	}
	return err
}

func (tp *topic) loadDedup(t env.Task) error {
	d := &tp.dedup
	d.cursor = tp.log.Cursor(dedupCursor)
	if d.cursor == nil {
		if tp.policy.Dedup {
			return tp.startDedup(t)
		}
		return nil
	}
	saved := wire.NewDecoder(d.cursor.Properties)
	for len(saved.Rest()) > 0 {
		producer := saved.Text()
		d.stored.raise(producer, mark{sequence: saved.Int64(), at: saved.Int64()})
	}
	for offset, end := d.cursor.Floor(), tp.log.End(); offset < end; {
		entries, err := tp.log.Read(t, offset, tp.broker.config.ReadBatch)
		if err != nil {
			return err
		}
		tp.broker.env.Probe("broker/replayed-for-dedup")
		for _, entry := range entries {
			d.store(tp.numberingOf(protocol.Peek(entry.Data)), entry)
		}
		offset += int64(len(entries))
	}
	for producer, m := range tp.broker.failedMarks[tp.name] {
		d.submitted.raise(producer, m)
	}
	return saved.Err()
}

// abandonDedup is a planted bug, which keeps the marks of entries that may never be stored.
func (tp *topic) abandonDedup() {
	if tp.broker.bug.Is(bugs.DedupDropsRetry) {
		tp.broker.failedMarks[tp.name] = tp.dedup.submitted
	}
}

func (tp *topic) saveDedupIfDue() {
	cursor := tp.dedup.cursor
	if cursor != nil && tp.serving() && tp.log.End()-cursor.Floor() >= tp.broker.config.DedupEvery {
		tp.saveDedup()
	}
}

func (tp *topic) saveDedup() {
	d := &tp.dedup
	if d.cursor == nil || d.cursor.Floor() == tp.log.End() {
		return
	}
	forgetAfter := cmp.Or(tp.policy.ForgetAfter, DefaultForgetAfter)
	var e wire.Encoder
	for _, producer := range slices.Sorted(maps.Keys(d.stored)) {
		m := d.stored[producer]
		idle := tp.log.Last().Arrived-m.at > forgetAfter.Milliseconds()
		// Without its mark, the resend of an entry that is on its way would be stored too.
		sending := d.submitted.covers(producer, m.sequence+1)
		if idle && !sending && !strings.HasPrefix(producer, replicatorPrefix) {
			delete(d.stored, producer)
			delete(d.submitted, producer)
			continue
		}
		e.Text(producer)
		e.Int64(m.sequence)
		e.Int64(m.at)
	}
	d.cursor.Properties = e.Buf
	d.cursor.AddBefore(tp.log.End())
	d.cursor.Save(func() {})
}
