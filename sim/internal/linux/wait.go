//go:build linux && (amd64 || arm64)

package linux

import (
	"math"
	"slices"
	"sync"
	"time"

	"github.com/squall/squall/sim/env"
)

// never is the deadline of a wait that has none.
const never = time.Duration(math.MaxInt64)

// longestTimer keeps a distant deadline from overflowing the world's clock.
const longestTimer = 10_000 * time.Hour

// waitQueue has the goroutines that wait for one thing to change. The zero value is ready for use.
type waitQueue struct{ waiters []*waiter }

type waiter struct {
	host  Host
	done  func() bool
	woken sync.Cond
	// alarm is set for deadline, by the node's clock.
	alarm    env.Timer
	deadline time.Duration
}

func (q *waitQueue) queue() *waitQueue { return q }

// notify wakes the waiters whose wait is over. Call it after every change that one might be waiting for.
func (q *waitQueue) notify() {
	for _, w := range q.waiters {
		if w.done() {
			w.wake()
		}
	}
}

func (q *waitQueue) remove(w *waiter) {
	q.waiters = slices.DeleteFunc(q.waiters, func(other *waiter) bool { return other == w })
}

func (w *waiter) wake() {
	w.woken.Signal()
	w.host.Wake()
}

// after is the deadline that is so far away, by the node's monotonic clock.
func (p *Process) after(span time.Duration) time.Duration {
	if span > longestTimer {
		return never
	}
	return p.Env.Now() + span
}

// wait blocks the calling goroutine until done is true, or the deadline passes.
// done is tested whenever one of the queues is notified.
func (p *Process) wait(deadline time.Duration, done func() bool, queues ...*waitQueue) {
	if done() {
		return
	}
	w := p.takeWaiter()
	w.done = done
	for _, q := range queues {
		q.waiters = append(q.waiters, w)
	}
	if deadline != never {
		w.setAlarm(p.Env, deadline)
	}
	for !done() && p.Env.Now() < deadline {
		w.woken.Wait()
	}
	if deadline != never {
		w.alarm.Stop()
	}
	for _, q := range queues {
		q.remove(w)
	}
	w.done = nil
	p.spareWaiters = append(p.spareWaiters, w)
}

func (p *Process) takeWaiter() *waiter {
	last := len(p.spareWaiters) - 1
	if last < 0 {
		return &waiter{host: p.Host, woken: sync.Cond{L: p.Host}}
	}
	w := p.spareWaiters[last]
	p.spareWaiters = p.spareWaiters[:last]
	return w
}

func (w *waiter) setAlarm(e env.Env, deadline time.Duration) {
	w.deadline = deadline
	if w.alarm == nil {
		w.alarm = e.After(deadline-e.Now(), func() { w.ring(e) })
	} else {
		w.alarm.Reset(deadline - e.Now())
	}
}

// ring comes early if the node's clock has slowed down since the alarm was set.
func (w *waiter) ring(e env.Env) {
	if left := w.deadline - e.Now(); left > 0 {
		w.alarm.Reset(left)
	} else {
		w.wake()
	}
}

func (p *Process) sleep(deadline time.Duration) { p.wait(deadline, func() bool { return false }) }

func (p *Process) waitForEver() { p.sleep(never) }

// await starts something that takes time, and blocks until it calls done.
func (p *Process) await(start func(done func(error))) (result error) {
	var changed waitQueue
	finished := false
	start(func(err error) {
		result, finished = err, true
		changed.notify()
	})
	p.wait(never, func() bool { return finished }, &changed)
	return result
}
