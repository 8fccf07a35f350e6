// Package sim runs processes written against sim/env in a simulated world: one
// thread, one event heap, and nodes with a network, disks and clocks that all
// follow from a seed. Worlds share nothing, so they can run side by side.
//
// Add nodes with [World.AddNode], give each a program with [Node.Boot], break
// things with the paired verbs (Cut and Mend, Kill or PowerOff and Restart,
// Hold and Release), and advance with [World.Step] or [World.RunUntil].
package sim

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/squall/squall/sim/env"
)

// Config describes a world. Profiles left zero take their defaults.
type Config struct {
	Seed    uint64
	Network NetworkProfile
	Disk    DiskProfile
	CPU     CPUProfile
	// Unusual, unless it is empty, names the only unusual paths that may be taken, each with its odds in a thousand.
	// Otherwise the seed chooses them.
	Unusual map[string]int
	// Log receives the event log. Leave it nil and no log is built.
	Log func(LogLine)
	// LogActions adds to the log each send, and each change to a disk, as the process makes it.
	LogActions bool
	// BeforeEvent, if set, is called as each event is about to run. An error stops the world, and becomes its Err.
	BeforeEvent func(*World) error
}

// maxEventsPerInstant tells a livelock from a burst of work.
const maxEventsPerInstant = 1_000_000

// ErrLivelock is the failure of a world whose events no longer let time pass.
var ErrLivelock = errors.New("livelock: a million events ran without time passing")

// PanicError is the failure of a world in which a process panicked.
type PanicError struct {
	Node  string
	Value string
	Stack string
}

func (p *PanicError) Error() string { return fmt.Sprintf("panic on %s: %s", p.Node, p.Value) }

// World is one simulation. It is not safe for concurrent use.
type World struct {
	config Config
	now    time.Duration
	queue  eventQueue
	digest digest
	err    error

	events       uint64
	instantStart uint64 // events when time last advanced
	running      *Node
	exited       []*Node // processes to stop once the current event ends

	backOffEnds time.Duration

	idle    []*coroutine
	buffers buffers

	nodes  []*Node
	byName map[string]*Node
	// sharedNames has the host names that are not one node's.
	sharedNames map[string]*sharedName

	// streams is kept only for Reseed.
	streams []namedStream

	unusualAllowed bool
	unusual        map[string]*unusualPoint

	probes    map[string]int
	observers []func(*Node, env.Observation)
	watchers  []func(*Node, Signal)
	closers   []func()
	probed    []func(*Node, string)
	decoders  map[string]func() Decoder
	tappers   map[string]Tapper
	causes    *causes // nil unless actions are logged
}

// New makes an empty world. Close it when done.
func New(config Config) *World {
	if config.Network == (NetworkProfile{}) {
		config.Network = DefaultNetwork()
	}
	config.Network.SendBuffer = cmp.Or(config.Network.SendBuffer, defaultSendBuffer)
	config.Network.ReceiveBuffer = cmp.Or(config.Network.ReceiveBuffer, defaultReceiveBuffer)
	if config.Disk == (DiskProfile{}) {
		config.Disk = DefaultDisk()
	}
	w := &World{config: config, byName: map[string]*Node{}, probes: map[string]int{}, unusual: map[string]*unusualPoint{}}
	if w.logsActions() {
		w.causes = &causes{}
		w.WrapLog(w.causes.stamp)
	}
	return w
}

// Close stops every process, which frees the goroutines behind their tasks.
func (w *World) Close() {
	for _, n := range w.nodes {
		if n.process != nil {
			n.process.stop()
		}
	}
	for _, c := range w.idle {
		c.stop()
	}
	for _, fn := range w.closers {
		fn()
	}
	w.closers = nil
}

// OnClose calls fn once Close has stopped every process.
func (w *World) OnClose(fn func()) { w.closers = append(w.closers, fn) }

// Fail stops the world with the given Err, unless it has one.
func (w *World) Fail(err error) {
	if w.err == nil {
		w.err = err
		w.Logf("world", "stops: %v", err)
	}
}

// Fold adds to the digest a choice that was made outside the world, such as which goroutine ran.
func (w *World) Fold(choice uint64) { w.digest.add(choice) }

// Now is the true time since the world began.
func (w *World) Now() time.Duration { return w.now }

// Events counts the events run so far.
func (w *World) Events() uint64 { return w.events }

// Digest sums up every event so far, with the bytes sent and written.
func (w *World) Digest() uint64 { return uint64(w.digest) }

// Probes counts the visits to each probe.
func (w *World) Probes() map[string]int { return w.probes }

// Err is the [*PanicError] or [ErrLivelock] that stopped the world, or nil.
func (w *World) Err() error { return w.err }

// After calls fn from outside any node, when d has passed.
func (w *World) After(d time.Duration, fn func()) {
	w.queue.schedule(&event{run: fn}, w.now+max(d, 0))
}

// Step runs the next event. It reports false if there is none or the world has failed.
func (w *World) Step() bool { return w.step(1<<63 - 1) }

// RunFor runs the events of the next d.
func (w *World) RunFor(d time.Duration) { w.RunUntil(d, func() bool { return false }) }

// RunUntil runs events until done is true, for at most limit, and reports done.
func (w *World) RunUntil(limit time.Duration, done func() bool) bool {
	deadline := w.now + limit
	for !done() {
		if !w.step(deadline) {
			if w.err == nil {
				w.now = deadline
			}
			return false
		}
	}
	return true
}

func (w *World) step(deadline time.Duration) bool {
	for w.err == nil {
		next, ok := w.queue.popDue(deadline)
		if !ok {
			break
		}
		n := next.event.node
		if n != nil && n.cpu.inUse(next.at) {
			next, ok = n.cpu.admit(next, &w.queue)
			if !ok {
				continue
			}
		}
		if n != nil && n.holds > 0 {
			n.held = append(n.held, next)
			continue
		}
		w.run(next)
		return true
	}
	return false
}

func (w *World) run(next queued) {
	defer w.catchPanic()
	if next.at > w.now {
		w.now, w.instantStart = next.at, w.events
	} else if w.events-w.instantStart > maxEventsPerInstant {
		w.err = ErrLivelock
		return
	}
	ev := next.event
	ev.ticket = 0
	w.events++
	if w.causes != nil {
		w.causes.begin(next.ticket, w.queue.tickets)
	}
	if w.config.BeforeEvent != nil {
		w.err = w.config.BeforeEvent(w)
		if w.err != nil {
			return
		}
	}
	w.running = ev.node
	w.digest.add(uint64(w.now))
	if ev.node != nil {
		w.digest.add(uint64(ev.node.index))
	}
	ev.run()
	w.running = nil
	for _, n := range w.exited {
		n.Kill()
		w.signal(n, Exited)
	}
	w.exited = w.exited[:0]
	if w.causes != nil {
		w.causes.end(w.queue.tickets)
	}
}

func (w *World) catchPanic() {
	if value := recover(); value != nil {
		w.recordPanic(w.running, value)
	}
}

func (w *World) recordPanic(n *Node, value any) {
	if w.err != nil {
		return
	}
	failure := &PanicError{Node: "the world", Value: fmt.Sprint(value), Stack: string(debug.Stack())}
	if n != nil {
		failure.Node = n.name
	}
	w.err = failure
	w.Logf(failure.Node, "panic: %s", failure.Value)
}

// OnObservation calls fn with every observation that a process makes.
func (w *World) OnObservation(fn func(*Node, env.Observation)) { w.observers = append(w.observers, fn) }
