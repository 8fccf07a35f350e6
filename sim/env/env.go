// Package env is everything that a system under test may see of its machine:
// clocks, timers, tasks, network, disk and randomness. Code that uses nothing
// else repeats exactly from a seed.
//
// A process is single-threaded. Its callbacks and tasks run one at a time, and
// no callback runs inside the call that registered it, so no locks are needed.
package env

import (
	"fmt"
	"math/rand/v2"
	"time"
)

// Env is one process on one node. After that process crashes, its Env does
// nothing, even when the node has restarted.
type Env interface {
	Clock
	Network

	// Name is the node's host name.
	Name() string
	// Rack is the rack, or datacentre, that the node sits in.
	Rack() string
	// Disk is the node's file system, which outlives the process.
	Disk() Disk

	// Go starts a task: a function that may block.
	Go(run func(Task))
	// Exit stops the process, once the caller returns or blocks, because it
	// cannot continue safely. Calls made in between do nothing.
	// The cause is nil after a stop in good order.
	Exit(cause error)
	// OnStop sets what the process does when it is asked to stop: it should finish
	// its work and call Exit. Without it, such a request kills the process.
	OnStop(stop func())

	// Rand is the node's own random stream.
	Rand() *rand.Rand
	// Secret fills b with bytes that are fit for a password.
	Secret(b []byte)
	// Unusual asks whether to take a legal path that is rare in production, such as an
	// early time-out. Only the simulator ever says yes, and it counts that as a probe.
	Unusual(name string) bool

	Reporter
}

// Clock tells the node's own time, which may drift from that of other nodes.
type Clock interface {
	// Now is monotonic, from an arbitrary origin.
	Now() time.Duration
	// Wall is the time of day, which may jump either way.
	Wall() time.Time
	// After calls fn once, when d has passed.
	After(d time.Duration, fn func()) Timer
}

// Timer is a call made by After.
type Timer interface {
	// Stop cancels the call if it has not been made.
	Stop()
	// Reset cancels the call and schedules it anew, d from now.
	Reset(d time.Duration)
}

// Reporter lets a system tell the harness about itself. Nothing flows back, so
// reporting cannot change what the system does.
type Reporter interface {
	// Logf adds a line to the event log, if one is being kept.
	Logf(format string, args ...any)
	// Probe counts a visit to a rare path.
	Probe(name string)
	// SetRole says that the process took or gave up a role, such as "leader".
	// Faults aim at roles and trigger on their changes.
	SetRole(role string, held bool)
	// Observed reports whether anyone listens to Observe, so that a costly
	// observation need not be built.
	Observed() bool
	// Observe hands a fact to the white-box checks.
	Observe(fact Observation)
}

// Observation is plain data that shares no memory with the system's state.
// The system may reuse it, so a listener copies what it keeps.
type Observation interface {
	// Kind names the observation in the event log.
	Kind() string
}

// Broken is the observation of an assertion that failed.
type Broken struct {
	Text string
}

// Kind implements Observation.
func (Broken) Kind() string { return "broken" }

// Lingering is observed when there is a change in what a server has had under way for a long time. Clients give up and
// ask again, or turn to another server, so they seldom notice work that never ends. Each text names one piece of work.
type Lingering struct {
	Work []string
}

// Kind implements Observation.
func (Lingering) Kind() string { return "lingering" }

// Assert reports an invariant that does not hold, which fails the run. The process goes on.
func Assert(r Reporter, holds bool, format string, args ...any) {
	if !holds {
		r.Logf("broken invariant: "+format, args...)
		r.Observe(Broken{fmt.Sprintf(format, args...)})
	}
}

// Every calls fn each period until the process ends.
func Every(c Clock, period time.Duration, fn func()) {
	var timer Timer
	timer = c.After(period, func() {
		timer.Reset(period)
		fn()
	})
}

// Between draws a duration from low to high, both included.
func Between(r *rand.Rand, low, high time.Duration) time.Duration {
	return low + time.Duration(r.Int64N(int64(high-low)+1))
}
