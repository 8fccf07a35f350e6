package sim

import (
	"cmp"
	"slices"
	"time"
)

// event is something that can be scheduled, once at a time. Timers, tasks and
// pipes each embed one and reuse it, so scheduling allocates nothing.
type event struct {
	run     func()
	node    *Node    // whose hold delays it; nil for the world's own
	process *process // whose death cancels it; nil if it outlives processes
	ticket  uint64   // that of its one valid queue entry; zero if not scheduled
}

func (e *event) cancel()         { e.ticket = 0 }
func (e *event) scheduled() bool { return e.ticket != 0 }

type queued struct {
	at     time.Duration
	ticket uint64
	event  *event
}

func (q queued) valid() bool {
	return q.ticket == q.event.ticket && (q.event.process == nil || q.event.process.alive)
}

func (q queued) before(other queued) bool {
	return q.at < other.at || q.at == other.at && q.ticket < other.ticket
}

// eventQueue gives out events by time, then in the order of their scheduling. Most that wait are time-outs, and
// most that run are messages and fsyncs. Those are due soon, and have a small heap to themselves.
type eventQueue struct {
	soon, later eventHeap
	tickets     uint64
	// reached is the time of the entry that was given out last.
	reached time.Duration
}

const soonWithin = 16 * time.Millisecond

// schedule replaces any earlier scheduling of e.
func (q *eventQueue) schedule(e *event, at time.Duration) {
	q.tickets++
	e.ticket = q.tickets
	heap := &q.later
	if at-q.reached < soonWithin {
		heap = &q.soon
	}
	heap.push(queued{at, e.ticket, e})
}

// popDue removes the first valid entry, if it is due by the deadline.
func (q *eventQueue) popDue(deadline time.Duration) (queued, bool) {
	for {
		heap := &q.later
		if q.soon.startsBefore(heap) {
			heap = &q.soon
		}
		if len(heap.entries) == 0 || heap.entries[0].at > deadline {
			return queued{}, false
		}
		first := heap.entries[0]
		heap.dropFirst()
		if first.valid() {
			q.reached = first.at
			return first, true
		}
	}
}

// eventHeap is a binary heap. Cancelled entries stay until they surface,
// or until the heap has doubled. container/heap would allocate on each push.
type eventHeap struct {
	entries []queued
	// kept is how many entries the last purge left.
	kept int
}

func (h *eventHeap) startsBefore(other *eventHeap) bool {
	return len(h.entries) > 0 && (len(other.entries) == 0 || h.entries[0].before(other.entries[0]))
}

// fewestToPurge spares ordinary runs the purges.
const fewestToPurge = 4096

// purge drops the cancelled entries. A stopped timer would hold all that its function refers to until it was due.
func (h *eventHeap) purge() {
	h.entries = slices.DeleteFunc(h.entries, func(entry queued) bool { return !entry.valid() })
	// A sorted slice is a heap.
	slices.SortFunc(h.entries, func(a, b queued) int {
		return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.ticket, b.ticket))
	})
	h.kept = len(h.entries)
}

func (h *eventHeap) push(entry queued) {
	if len(h.entries) >= fewestToPurge+2*h.kept {
		h.purge()
	}
	h.entries = append(h.entries, entry)
	entries := h.entries
	i := len(entries) - 1
	for ; i > 0 && entry.before(entries[(i-1)/2]); i = (i - 1) / 2 {
		entries[i] = entries[(i-1)/2]
	}
	entries[i] = entry
}

func (h *eventHeap) dropFirst() {
	entries := h.entries
	n := len(entries) - 1
	last := entries[n]
	i := 0
	for child := 1; child < n; child = 2*i + 1 {
		if child+1 < n && entries[child+1].before(entries[child]) {
			child++
		}
		if !entries[child].before(last) {
			break
		}
		entries[i] = entries[child]
		i = child
	}
	entries[i] = last
	entries[n] = queued{}
	h.entries = entries[:n]
}
