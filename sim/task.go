package sim

import (
	"iter"
	"time"

	"github.com/squall/squall/sim/env"
)

// task is a coroutine that an event resumes.
type task struct {
	event
	index int // in process.tasks; -1 once finished
	woken bool
	// crashed is set once its process has ended.
	crashed bool
	body    func(env.Task)
	*coroutine
}

// coroutine runs one task after another. Starting one, and growing its stack, costs more than most tasks do.
type coroutine struct {
	current *task
	resume  func() (struct{}, bool)
	stop    func()
	yield   func(struct{}) bool
}

// mostIdle bounds the coroutines that a burst of tasks leaves behind.
const mostIdle = 64

func (w *World) takeCoroutine() *coroutine {
	if n := len(w.idle); n > 0 {
		c := w.idle[n-1]
		w.idle = w.idle[:n-1]
		return c
	}
	c := &coroutine{}
	c.resume, c.stop = iter.Pull(func(yield func(struct{}) bool) {
		c.yield = yield
		for {
			c.current.runBody()
			if len(w.idle) >= mostIdle {
				return
			}
			c.current = nil
			w.idle = append(w.idle, c)
			if !yield(struct{}{}) {
				return
			}
		}
	})
	return c
}

// unwinding is the panic that takes a crashed process's task down its stack.
type unwinding struct{}

func (p *process) Go(run func(env.Task)) {
	if !p.alive {
		return
	}
	t := &task{index: len(p.tasks), body: run, coroutine: p.node.world.takeCoroutine()}
	t.current = t
	t.event = p.newEvent(func() {
		t.woken = false
		t.resume()
	})
	p.tasks = append(p.tasks, t)
	t.Wake()
}

func (t *task) runBody() {
	defer t.finish()
	if !t.crashed {
		t.body(t)
	}
}

// finish catches a panic on the task's own stack, where its trace still is.
func (t *task) finish() {
	if value := recover(); value != nil && value != (unwinding{}) {
		t.node.world.recordPanic(t.node, value)
	}
	t.unlist()
}

func (t *task) unwind() {
	t.unlist()
	t.crashed = true
	t.resume()
}

func (t *task) unlist() {
	if t.index < 0 {
		return
	}
	tasks := t.process.tasks
	last := tasks[len(tasks)-1]
	tasks[t.index], last.index = last, t.index
	t.process.tasks, t.index = tasks[:len(tasks)-1], -1
	t.cancel()
}

func (t *task) Now() time.Duration { return t.process.Now() }

func (t *task) Park() {
	if !t.crashed {
		t.yield(struct{}{})
	}
	if t.crashed {
		panic(unwinding{})
	}
}

func (t *task) ParkUntil(deadline time.Duration) {
	if !t.woken {
		t.process.schedule(&t.event, deadline-t.Now())
	}
	t.Park()
}

func (t *task) Wake() {
	if !t.woken && t.index >= 0 {
		t.woken = true
		t.process.schedule(&t.event, 0)
	}
}
