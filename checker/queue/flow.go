package queue

import "slices"

// Flow is the specification of a subscription with one consumer: after each step, it says exactly which entries
// the broker must send. Entries are numbered from zero.
type Flow struct {
	// Shared is set for the types Shared and Key_Shared. Only they have Limits, take back single entries, and count that.
	Shared bool
	// Limits are those on unacknowledged messages. Delivery stops at one, and resumes at half of it.
	Limits []int
	// WholeBatches is set if a batch that is acknowledged in part comes again whole.
	WholeBatches bool

	entries []flowEntry
	permits int
	// reached has the Limits that have stopped delivery.
	reached []int
}

type flowEntry struct {
	size, acked int
	// held counts the messages with which the consumer is charged.
	held         int
	redeliveries int
}

// Sending is an entry that is due.
type Sending struct {
	Entry, Redeliveries int
	// Size counts its messages, of which the first Skipped are acknowledged.
	Size, Skipped int
}

// Publish adds an entry of so many messages.
func (f *Flow) Publish(size int) { f.entries = append(f.entries, flowEntry{size: size}) }

// Grant adds permits. None is ever lost while the consumer stays.
func (f *Flow) Grant(permits int) { f.permits += permits }

// Permits counts those that are left. A batch may take it below zero.
func (f *Flow) Permits() int { return f.permits }

// Held lists the entries that the consumer has, and has not acknowledged.
func (f *Flow) Held() (held []int) {
	for i, e := range f.entries {
		if e.held > 0 {
			held = append(held, i)
		}
	}
	return held
}

// Size counts the messages of an entry.
func (f *Flow) Size(entry int) int { return f.entries[entry].size }

// Ack acknowledges so many of an entry's first messages.
func (f *Flow) Ack(entry, messages int) {
	e := &f.entries[entry]
	e.acked = max(e.acked, messages)
	e.held = min(e.held, e.size-e.acked)
	f.applyLimits()
}

// Redeliver takes back the entries named. With none named, or if the subscription keeps order, it takes all.
func (f *Flow) Redeliver(entries ...int) {
	for _, i := range f.Held() {
		if f.Shared && len(entries) > 0 && !slices.Contains(entries, i) {
			continue
		}
		f.entries[i].held = 0
		if f.Shared {
			f.entries[i].redeliveries++
		}
	}
	f.applyLimits()
}

// Resubscribe replaces the consumer by one that has no permits.
func (f *Flow) Resubscribe() {
	for i := range f.entries {
		f.entries[i].held, f.entries[i].redeliveries = 0, 0
	}
	f.permits, f.reached = 0, nil
}

// TakeDue lists, in order, what must be sent since the last call. A batch needs only one permit, and is charged in full.
func (f *Flow) TakeDue() (due []Sending) {
	for i := range f.entries {
		e := &f.entries[i]
		if f.permits <= 0 || len(f.reached) > 0 {
			break
		}
		if e.held > 0 || e.acked == e.size {
			continue
		}
		sending := Sending{Entry: i, Redeliveries: e.redeliveries, Size: e.size, Skipped: e.acked}
		if f.WholeBatches {
			sending.Skipped = 0
		}
		e.held = e.size - sending.Skipped
		f.permits -= e.held
		f.applyLimits()
		due = append(due, sending)
	}
	return due
}

func (f *Flow) applyLimits() {
	unacked := 0
	for _, e := range f.entries {
		unacked += e.held
	}
	f.reached = slices.DeleteFunc(f.reached, func(limit int) bool { return unacked <= limit/2 })
	for _, limit := range f.Limits {
		if f.Shared && unacked >= limit && !slices.Contains(f.reached, limit) {
			f.reached = append(f.reached, limit)
		}
	}
}
