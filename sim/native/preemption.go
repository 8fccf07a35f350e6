package native

import (
	"math/rand/v2"
	"runtime"
	"time"

	"github.com/squall/squall/sim/env"
)

// Code takes no simulated time, so left alone a goroutine would run from one wait to the next with nothing in between.
// Each run therefore picks some of the program's places: locks, atomic operations and writes. At those a goroutine
// may yield to another, and at fewer it may stall for a while, in which messages, timers and crashes can come.
const (
	// The kth place that a run meets stalls with the odds stallPicks/(2*stallPicks+k), so that a small program has
	// each place tried often, and a large one is not stalled everywhere. Four times as many places yield.
	stallPicks     = 3
	yieldsPerStall = 4
	// After a stall its place rests on that node, for up to so many times the longest stall, so that work goes on.
	restFactor   = 8
	shortestRest = 200 * time.Millisecond
	// mostYields bounds those of one instant, which would otherwise count as a livelock.
	mostYields = 1000
	// spinPoints without a wait are taken for a loop that waits for another goroutine.
	spinPoints = 4096
	// longSpin is so many points at one instant that the loop may be waiting for a goroutine that is stalled.
	longSpin = 8 * spinPoints
)

// preemption is a run's choice of places.
type preemption struct {
	// longest is zero if nothing is preempted.
	longest time.Duration
	rand    *rand.Rand
	seed    uint64
	// serial tells this run's marks on the places from those of earlier runs, and met counts them.
	serial, met int
}

// preempted is a process's part.
type preempted struct {
	yieldsLeft, points int
	// pointsBefore is what points was when the present instant began.
	pointsBefore int
	restsUntil   map[*place]time.Duration
	// stallsEnd is when the last of its stalled goroutines goes on, by its own clock.
	stallsEnd time.Time
}

// runsSoFar is guarded by oneWorld.
var runsSoFar int

func (r *run) startPreemption() {
	// Shared variables outlive a run, so that the places met would depend on the runs before.
	if r.variables == nil {
		return
	}
	runsSoFar++
	stream := r.World.Rand("native/preemption")
	r.preemption = preemption{longest: settingPreemption.Get(r.Settings), rand: stream, seed: stream.Uint64(), serial: runsSoFar}
}

func (pre *preemption) pick(at *place) {
	odds := stallPicks / float64(2*stallPicks+pre.met)
	draw := rand.New(rand.NewPCG(pre.seed, at.identity)).Float64()
	at.serial, at.stalls, at.yields = pre.serial, draw < odds, draw < odds*yieldsPerStall
	pre.met++
}

// point is called by the overlay before a lock or an atomic operation. It is hot, and mostly stays outside the gate.
//
//go:norace
func (p *process) point(callers []uintptr) {
	if p.run.preemption.longest == 0 {
		return
	}
	at := places.find(p.gate, callers, false)
	if at == nil {
		return
	}
	p.points++
	if p.points%spinPoints == 0 && p.yieldsLeft > 0 {
		p.yieldsLeft--
		runtime.Gosched()
	}
	// A crash in the stall would leave the lock held for ever, and it may be one that nodes share.
	mayStall := !p.scheduler.HoldsLock()
	if mayStall && p.points-p.pointsBefore > longSpin && time.Until(p.stallsEnd) > 0 {
		// Spinning takes no time, so the stall would never end.
		time.Sleep(time.Until(p.stallsEnd))
	}
	p.preempt(at, mayStall)
}

// afterWrite is called when a system call has written something.
//
//go:norace
func (p *process) afterWrite() {
	if p.run.preemption.longest == 0 {
		return
	}
	if at := places.find(p.gate, p.scheduler.Callers(), true); at != nil {
		p.preempt(at, true)
	}
}

//go:norace
func (p *process) preempt(at *place, mayStall bool) {
	pre := &p.run.preemption
	// Only places that are met under faults count, or those of the start-up would take most of the picks.
	if at.serial != pre.serial && p.run.faulting() && p.hasInitialized() {
		p.gate.do(func() { pre.pick(at) })
	}
	if at.serial != pre.serial || !at.yields {
		return
	}
	if at.stalls && mayStall {
		if span := p.drawStall(at); span > 0 {
			if span > time.Until(p.stallsEnd) {
				p.stallsEnd = time.Now().Add(span)
			}
			time.Sleep(span)
			return
		}
	}
	if p.yieldsLeft > 0 && p.scheduler.MayYield() {
		p.yieldsLeft--
		p.gate.do(func() { p.tell(at, "lets another goroutine run first") })
	}
}

//go:norace
func (r *run) faulting() bool { return r.Faulting() }

// drawStall returns zero if the goroutine is to go on.
func (p *process) drawStall(at *place) time.Duration {
	p.gate.Lock()
	defer p.gate.Unlock()
	pre, now := &p.run.preemption, p.run.World.Now()
	if now < p.restsUntil[at] || !p.run.Faulting() || !p.hasInitialized() || pre.rand.IntN(2) == 0 {
		return 0
	}
	span := env.Between(pre.rand, 1, pre.longest)
	if p.restsUntil == nil {
		p.restsUntil = map[*place]time.Duration{}
	}
	p.restsUntil[at] = now + span + env.Between(pre.rand, 0, max(restFactor*pre.longest, shortestRest))
	p.env.Logf("a goroutine stalls for %v at %s", span.Round(time.Microsecond), at.line)
	p.tell(at, "stalls")
	return span
}

// tell puts a preemption in the story, the first time that it happens at its place.
func (p *process) tell(at *place, what string) {
	if text := "a goroutine " + what + " at " + at.line; !p.run.told[text] {
		p.run.told[text] = true
		p.run.Note(p.machine.node, text)
	}
}
