package queue

import (
	"fmt"
	"slices"
	"time"

	"github.com/squall/squall/checker"
)

// Admission is a broker's admitting of requests for a range of hashes, both ends included, under one session.
type Admission struct {
	Broker      string
	First, Last uint32
	Session     int64
	Since       time.Duration
}

// Stamp places the admission in a witness.
func (a Admission) Stamp() checker.Span { return checker.Moment(a.Broker, a.Since) }

func (a Admission) String() string {
	return fmt.Sprintf("%s %.4fs admits requests for %08x to %08x, in session %#x",
		a.Broker, a.Since.Seconds(), a.First, a.Last, a.Session)
}

// Owners checks, as brokers run, that among those with a live session at most one
// admits requests for any hash, and holds its lock. One whose session has ended may, since it cannot
// know at once; fencing deals with that. The zero value is ready.
type Owners struct {
	current []Admission
	ended   map[int64]bool
	// locks has the session that holds each range's lock, by the range's start.
	locks    map[uint32]int64
	examined int
	found    *checker.Finding
}

// Result is the verdict so far.
func (o *Owners) Result() checker.Result { return o.found.Result(o.examined) }

// Admit records that a broker starts to admit requests for a range, or changes its end.
func (o *Owners) Admit(a Admission) {
	o.examined++
	o.Stop(a)
	if o.ended[a.Session] {
		return
	}
	for _, other := range o.current {
		overlaps := other.First <= a.Last && a.First <= other.Last
		if o.found == nil && other.Broker != a.Broker && overlaps {
			o.found = checker.Violation("%s and %s both admit requests for the hash %08x, and both sessions are live.",
				other.Broker, a.Broker, max(a.First, other.First)).ShownBy(other, a)
		}
	}
	if o.found == nil && o.locks[a.First] != a.Session {
		o.found = checker.Violation("%s admits requests for the hash %08x, but its session does not hold that lock.",
			a.Broker, a.First).ShownBy(a)
	}
	o.current = append(o.current, a)
}

// Locked records the commit of a session's taking the lock of the range that starts at first.
func (o *Owners) Locked(first uint32, session int64) {
	if o.locks == nil {
		o.locks = map[uint32]int64{}
	}
	o.locks[first] = session
}

// Unlocked checks that nobody relies on a lock whose removal a server commits. If the
// end of a session has removed it, [Owners.SessionEnded] must come first.
func (o *Owners) Unlocked(server string, first uint32, at time.Duration) {
	o.examined++
	delete(o.locks, first)
	for _, a := range o.current {
		if o.found == nil && a.First == first {
			o.found = checker.Violation("The lock of the hash %08x is removed while %s admits requests in a live session.",
				first, a.Broker).ShownBy(a).AddMoment(server, at, "commits the removal")
		}
	}
}

// Stop records that a broker no longer admits requests for the range that starts at a.First.
func (o *Owners) Stop(a Admission) {
	o.current = slices.DeleteFunc(o.current, func(other Admission) bool {
		return other.Session == a.Session && other.First == a.First
	})
}

// BrokerStopped records the end of a broker's process.
func (o *Owners) BrokerStopped(broker string) {
	o.current = slices.DeleteFunc(o.current, func(other Admission) bool { return other.Broker == broker })
}

// SessionEnded records the commit of a session's end.
func (o *Owners) SessionEnded(session int64) {
	if o.ended == nil {
		o.ended = map[int64]bool{}
	}
	o.ended[session] = true
	o.current = slices.DeleteFunc(o.current, func(other Admission) bool { return other.Session == session })
}

// Admissions lists those in force in live sessions. The list is valid until the next call of any method.
func (o *Owners) Admissions() []Admission { return o.current }
