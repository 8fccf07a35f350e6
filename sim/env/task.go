package env

import "time"

// Task is the handle through which a function started by Env.Go blocks. Only
// that function may call the blocking methods. A crash unwinds the task from
// where it is blocked; its defers run, against an Env that does nothing.
type Task interface {
	// Now is the node's monotonic clock.
	Now() time.Duration
	// Park blocks until Wake. It may return early, so call it in a loop.
	Park()
	// ParkUntil is Park that also returns once Now reaches the deadline.
	ParkUntil(deadline time.Duration)
	// Wake lets a parked task continue, after the caller has returned or blocked.
	Wake()
}

// Sleep blocks for d.
func Sleep(t Task, d time.Duration) {
	for deadline := t.Now() + d; t.Now() < deadline; {
		t.ParkUntil(deadline)
	}
}

// Await turns a callback into a blocking call: it runs start, and returns the
// value that is passed to done.
func Await[T any](t Task, start func(done func(T))) T {
	var call struct { // one allocation for both
		result   T
		finished bool
	}
	start(func(value T) {
		call.result, call.finished = value, true
		t.Wake()
	})
	for !call.finished {
		t.Park()
	}
	return call.result
}

// Cond lets tasks wait for state that handlers or other tasks change. The zero value is ready.
type Cond struct {
	waiting []Task
}

// Broadcast makes every waiting task test its condition again.
func (c *Cond) Broadcast() {
	for _, t := range c.waiting {
		t.Wake()
	}
	c.waiting = c.waiting[:0]
}

// Wait blocks until ready is true.
func (c *Cond) Wait(t Task, ready func() bool) {
	for !ready() {
		c.enlist(t)
		t.Park()
	}
}

// WaitFor is Wait with a time limit. It reports whether ready became true.
func (c *Cond) WaitFor(t Task, limit time.Duration, ready func() bool) bool {
	for deadline := t.Now() + limit; !ready(); {
		if t.Now() >= deadline {
			return false
		}
		c.enlist(t)
		t.ParkUntil(deadline)
	}
	return true
}

func (c *Cond) enlist(t Task) {
	// A task that polls a quiet Cond must not grow the list.
	if n := len(c.waiting); n == 0 || c.waiting[n-1] != t {
		c.waiting = append(c.waiting, t)
	}
}

// Mutex keeps other tasks out of a flow that blocks. They get in in the order that they came. The zero value
// is unlocked.
type Mutex struct {
	queue []Task // the first holds it
}

// Lock blocks until the mutex is free, and takes it.
func (m *Mutex) Lock(t Task) {
	m.queue = append(m.queue, t)
	for m.queue[0] != t {
		t.Park()
	}
}

// Unlock frees the mutex.
func (m *Mutex) Unlock() {
	m.queue = m.queue[1:]
	if len(m.queue) > 0 {
		m.queue[0].Wake()
	}
}
