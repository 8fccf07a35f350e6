package native

import (
	"fmt"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/squall/squall/checker"
	"github.com/squall/squall/internal/overlay"
	"github.com/squall/squall/sim/env"
	"github.com/squall/squall/sim/internal/filesystem"
	"github.com/squall/squall/sim/internal/variables"
)

// A process that is never idle still lets time pass: so many turns take one slice of it.
const (
	turnsPerSlice = 10_000
	slice         = time.Millisecond
	// mostBusySlices in a row are a livelock.
	mostBusySlices = 500
)

// process is one incarnation of a node. The overlaid standard library calls its exported methods.
type process struct {
	run       *run
	machine   *machine
	node      *Node
	env       env.Env
	gate      *gate
	host      *host
	scheduler overlay.Scheduler
	driver    env.Task
	// idle is set while the driver waits for something to happen.
	idle     bool
	isClient bool

	// began is the world's time at the start. initialized is closed once the inits have run.
	began       time.Duration
	initialized chan struct{}
	// exiting is set once the process is to end, for the reason exitCause, which is nil after a stop in good order.
	exiting   bool
	exitCause error
	// stopsOnPurpose is set once the process has printed a line that [World.FailStop] names.
	stopsOnPurpose bool
	readiness

	image       variables.Image
	dir         *filesystem.Inode
	environment environment
	signals     signals
	zone        *time.Location
	transport   any
	addresses   addresses
	preempted
}

// startProcess runs the inits and then main, in a goroutine of a new process.
func (r *run) startProcess(e env.Env, m *machine, main func(*process)) *process {
	m.starts++
	p := &process{
		run: r, machine: m, env: e, gate: &r.gate, began: r.World.Now(), initialized: make(chan struct{}),
		dir: m.enterWorkingDir(), environment: newEnvironment(&r.gate, m), signals: signals{gate: &r.gate},
	}
	p.node = &Node{p}
	p.host = newHost(p, p.dir)
	seed := e.Rand().Uint64()
	p.addresses = newAddresses(seed)
	p.scheduler = r.gate.kernel.NewProcess(p.host, seed, r.variables != nil).(overlay.Scheduler)
	e.OnStop(func() { p.signal(syscall.SIGTERM) })
	e.Go(func(t env.Task) {
		p.driver, m.process = t, p
		r.processes = append(r.processes, p)
		// A crash unwinds this task.
		defer p.end()
		p.scheduler.Go(func() {
			p.initialize()
			close(p.initialized)
			main(p)
		})
		p.drive(t)
	})
	return p
}

func (p *process) hasInitialized() bool {
	select {
	case <-p.initialized:
		return true
	default:
		return false
	}
}

func (p *process) end() {
	r := p.run
	r.processes = slices.DeleteFunc(r.processes, func(other *process) bool { return other == p })
	p.machine.ended(p)
	p.machine.process = nil
	// The goroutines may be queued on package-level variables.
	p.enter()
	p.scheduler.Kill()
	p.leave()
	if p.scheduler.Abandoned() {
		r.abandoned = true
	} else {
		p.host.end()
	}
}

func (p *process) wakeDriver() {
	if p.idle {
		p.driver.Wake()
	}
}

// drive gives the goroutines their turns whenever the world has something for them.
func (p *process) drive(t env.Task) {
	r := p.run
	for busySlices := 0; ; {
		p.idle = false
		if !p.exiting {
			p.takeTurns(t.Now())
		}
		p.review(busySlices)
		r.wakeAll()
		if p.scheduler.Runnable() {
			busySlices++
			env.Sleep(t, slice)
			continue
		}
		busySlices, p.idle = 0, true
		if next := p.scheduler.NextTimer(); next != 0 {
			t.ParkUntil(min(time.Duration(next), t.Now()+longestWait))
		} else {
			t.Park()
		}
	}
}

// longestWait keeps a timer that is set for ever from overflowing the world's clock.
const longestWait = 10_000 * time.Hour

func (p *process) takeTurns(now time.Duration) {
	p.scheduler.SetClock(int64(now), p.env.Wall().UnixNano())
	// Often only a timer that has been stopped was due, which is not worth a switch of variables.
	if !p.scheduler.Runnable() {
		return
	}
	p.yieldsLeft, p.pointsBefore = mostYields, p.points
	p.enter()
	p.run.World.Fold(p.scheduler.Run(turnsPerSlice))
	p.leave()
}

// review acts on what the goroutines have just done.
func (p *process) review(busySlices int) {
	r, name := p.run, p.env.Name()
	p.noteCalls()
	switch {
	case p.scheduler.Abandoned():
		r.fail(checker.Unknown, describeGoroutines(p),
			"A goroutine on %s ran for %v of real time (%s) without blocking: "+
				"it loops, or waits for something outside the world.", name, settingStall.Get(r.Settings), settingStall.Name)
	case busySlices == mostBusySlices:
		r.fail(checker.Invalid, describeGoroutines(p),
			"There is a livelock on %s: its goroutines took %d turns without all blocking.",
			name, mostBusySlices*turnsPerSlice)
	case p.exiting && p.isClient:
		r.fail(checker.Invalid, append(p.machine.quoteOutput(), describeGoroutines(p)...),
			"The client %s exited with %s, and only a server may exit.", name, describeExit(p.exitCause))
	case p.exiting:
		p.env.Exit(p.exitCause)
	}
	for i := 0; i < len(r.world.invariants) && r.World.Err() == nil; i++ {
		r.enterTest()
		if err := r.world.invariants[i](); err != nil {
			r.Broke(p.machine.node, err.Error())
		}
	}
}

// await runs fn in a goroutine of the process, and blocks the task until it ends.
func (p *process) await(t env.Task, fn func(*Node)) {
	env.Await(t, func(done func(struct{})) {
		p.scheduler.Go(func() {
			defer p.gate.do(func() { done(struct{}{}) })
			<-p.initialized
			fn(p.node)
		})
		p.wakeDriver()
	})
}

// exitStatus is the cause of an exit with a status other than zero.
type exitStatus int

// panicStatus is that of a Go program that has panicked.
const panicStatus exitStatus = 2

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

func exitError(status int) error {
	if status == 0 {
		return nil
	}
	return exitStatus(status)
}

func describeExit(cause error) string {
	status, isStatus := cause.(exitStatus) //nolint:errorlint // it is never wrapped
	if cause == nil || isStatus {
		return fmt.Sprint("status ", int(status))
	}
	return cause.Error()
}

// quit ends the process. Its goroutines run on until they block or make a system call,
// so that none is stopped with a lock that nodes share and that it was about to release.
func (p *process) quit(cause error) {
	if !p.exiting {
		p.exiting, p.exitCause = true, cause
		p.host.stop()
		p.wakeDriver()
	}
}

// Exit stands in for os.Exit.
func (p *process) Exit(status int) {
	p.gate.do(func() { p.quit(exitError(status)) })
	select {}
}

// Crash is called in place of the end of the real process, for a panic that nothing recovered.
func (p *process) Crash(value any) {
	calls := make([]uintptr, stackDepth)
	calls = calls[:runtime.Callers(2, calls)]
	text := fmt.Sprint(value)
	if _, isOurs := value.(interface{ NoFaultOfTheProgram() }); isOurs {
		p.giveUp(text)
	}
	p.gate.do(func() {
		switch {
		case p.exiting:
		case p.stopsOnPurpose || p.machine.isFailStop("panic: "+text):
			p.print("panic: " + text)
			p.quit(panicStatus)
		default:
			witness := append(describeCalls(calls), p.machine.quoteOutput()...)
			p.run.fail(checker.Invalid, witness, "There was a panic on %s: %s.", p.env.Name(), text)
		}
	})
	select {}
}

// Print takes what is written to os.Stdout and os.Stderr.
func (p *process) Print(text string) { p.gate.do(func() { p.print(text) }) }

// Hostname stands in for os.Hostname.
func (p *process) Hostname() string { return p.env.Name() }

// OwnTransport is the process's own copy of an http.DefaultTransport that it shares, or else nil.
func (p *process) OwnTransport(clone func() any) any {
	p.gate.Lock()
	defer p.gate.Unlock()
	if p.transport == nil && p.run.variables == nil {
		p.transport = clone()
	}
	return p.transport
}
