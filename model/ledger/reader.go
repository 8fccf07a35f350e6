package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/squall/squall/model/bugs"
	"github.com/squall/squall/model/ledger/bookie"
	"github.com/squall/squall/sim/env"
)

// readWindow is how many entries a read asks for at a time.
const readWindow = 64

// Reader reads the entries that were confirmed when it was opened.
type Reader struct {
	client *Client
	meta   metadata
	last   int64
}

// Len counts the entries that it can read.
func (r *Reader) Len() int64 { return r.last + 1 }

// Closed reports whether the ledger ends at Len for good.
func (r *Reader) Closed() bool { return r.meta.state == closed }

// Open reads a ledger without disturbing its writer. On an open ledger it lags
// by at least one entry, because bookies learn the last-add-confirmed from later entries.
func (c *Client) Open(t env.Task, id int64) (*Reader, error) {
	m, err := c.load(t, id)
	if err != nil {
		return nil, err
	}
	if m.state == closed {
		return &Reader{c, m, m.lastEntry}, nil
	}
	last, err := c.readConfirmed(t, &m, false)
	if err != nil {
		return nil, err
	}
	return &Reader{c, m, last}, nil
}

// readConfirmed asks the last ensemble for the last-add-confirmed. It waits until
// the bookies that have not answered are too few to form an ack quorum.
func (c *Client) readConfirmed(t env.Task, m *metadata, fence bool) (int64, error) {
	last, q := m.lastFragment(), m.quorum
	confirmed := last.first - 1
	silent := only(q.Ensemble) - 1 // every slot
	if c.config.Bug.Is(bugs.RecoveryStartsEarly) {
		confirmed = bookie.NoEntry
	}
	covered := func() bool {
		for entry := range int64(q.Ensemble) {
			if q.confirms(last.ensemble, q.writeSet(entry)&silent) {
				return false
			}
		}
		return true
	}
	request := bookie.Request{Op: bookie.ReadConfirmed, Ledger: m.id, Fence: fence}
	settled := c.poll(t, last.ensemble, silent, request, func(slot int, r *bookie.Response) bool {
		if r.Status == bookie.OK {
			confirmed = max(confirmed, r.Confirmed)
			silent &^= only(slot)
		}
		return covered()
	})
	if !settled {
		return 0, fmt.Errorf("ledger %d: last-add-confirmed: %w", m.id, ErrNoQuorum)
	}
	return confirmed, nil
}

// poll sends one request to several slots and passes on the answers until settles
// returns true. It reports false if they all came and none did.
func (c *Client) poll(
	t env.Task, ensemble []bookie.Cookie, slots slotSet, request bookie.Request,
	settles func(slot int, r *bookie.Response) bool,
) bool {
	return env.Await(t, func(done func(bool)) {
		waiting := slots
		for slot := range slots.all {
			c.ask(ensemble[slot], request, func(r *bookie.Response) {
				if waiting == 0 {
					return
				}
				settled := settles(slot, r)
				waiting &^= only(slot)
				if settled || waiting == 0 {
					waiting = 0
					done(settled)
				}
			})
		}
	})
}

// Read returns the payloads of count entries, starting at first.
func (r *Reader) Read(t env.Task, first, count int64) ([][]byte, error) {
	if first < 0 || count < 0 || first+count > r.Len() {
		return nil, fmt.Errorf("ledger %d has %d entries, not %d from %d", r.meta.id, r.Len(), count, first)
	}
	payloads := make([][]byte, count)
	advanced := false // since the last miss
	for done := int64(0); done < count; {
		window := payloads[done:min(done+readWindow, count)]
		got, missed := r.readWindow(t, first+done, window)
		advanced = advanced || got > 0
		if missed == nil {
			done += int64(len(window))
			continue
		}
		// The read may have overloaded a bookie itself, and would do so at the same place if it began again.
		if advanced && errors.Is(missed, ErrNoQuorum) && r.overloadedAny(first+done, window) {
			advanced = false
			continue
		}
		// The entries may have moved since the metadata was read.
		m, err := r.client.load(t, r.meta.id)
		if err != nil {
			return nil, err
		}
		if m.version <= r.meta.version {
			return nil, fmt.Errorf("ledger %d: entries from %d: %w", m.id, first+done, missed)
		}
		m.state = r.meta.state
		r.meta = m
	}
	return payloads, nil
}

// readWindow asks for the entries that are still nil, of which there must be some, and counts those that come.
func (r *Reader) readWindow(t env.Task, first int64, into [][]byte) (got int, missed error) {
	env.Await(t, func(done func(struct{})) {
		waiting := 0
		for i := range into {
			if into[i] != nil {
				continue
			}
			waiting++
			entry := first + int64(i)
			r.readFrom(r.replicas(entry), entry, ErrLost, func(payload []byte, err error) {
				into[i] = payload
				if err == nil {
					got++
				}
				missed = cmp.Or(missed, err)
				waiting--
				if waiting == 0 {
					done(struct{}{})
				}
			})
		}
	})
	return got, missed
}

// overloadedAny reports whether a bookie that may hold one of the missing entries is overloaded.
func (r *Reader) overloadedAny(first int64, window [][]byte) bool {
	for i, payload := range window {
		if payload == nil && slices.ContainsFunc(r.replicas(first+int64(i)), r.client.overloaded) {
			return true
		}
	}
	return false
}

// replicas lists the bookies that may hold an entry, those that failed lately last.
func (r *Reader) replicas(entry int64) []bookie.Cookie {
	ensemble := r.meta.ensembleOf(entry)
	var suspect []bookie.Cookie
	sound := make([]bookie.Cookie, 0, r.meta.quorum.Write)
	for i := range int64(r.meta.quorum.Write) {
		b := ensemble[(entry+i)%int64(len(ensemble))]
		if r.client.suspect(b) {
			suspect = append(suspect, b)
		} else {
			sound = append(sound, b)
		}
	}
	return append(sound, suspect...)
}

// readFrom tries the replicas in turn. missed is the error to give if they all answer, and none has the entry.
func (r *Reader) readFrom(replicas []bookie.Cookie, entry int64, missed error, done func(payload []byte, err error)) {
	request := bookie.Request{Op: bookie.Read, Ledger: r.meta.id, Entry: entry}
	r.client.ask(replicas[0], request, func(response *bookie.Response) {
		payload, found := unseal(r.meta.id, entry, response)
		cause := missed
		if response.Status == bookie.Unreachable {
			cause = ErrNoQuorum
		}
		switch {
		case found:
			done(payload, nil)
		case len(replicas) == 1:
			done(nil, cause)
		default:
			r.readFrom(replicas[1:], entry, cause, done)
		}
	})
}
