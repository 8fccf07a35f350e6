// Package host runs processes written against sim/env on real sockets, files
// and time. Each process is one event loop, so it is as single-threaded here as
// it is in the simulator.
//
// The processes of a [Group] reach each other by name over in-memory pipes.
// Their protocols, which trust their peers, are thus closed to outsiders, and
// their addresses stay the same from run to run. [Process.Publish] opens one
// address to a real socket, and Dial reaches any IP address over TCP.
package host

import (
	"cmp"
	"context"
	cryptorand "crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"sync"
	"time"

	"github.com/squall/squall/sim/env"
)

// ErrStopped is the cause of a process that was ended by Stop.
var ErrStopped = errors.New("the process has stopped")

// Config describes a process.
type Config struct {
	Name, Rack string
	// Dir is the root of its Disk, and is made if need be. Only its owner may read what is put there.
	Dir string
	// Log takes its event log, at the debug level. Nil means slog's default.
	Log *slog.Logger
	// DNS lets it dial real hosts by name. A member of its group still comes first.
	DNS bool
}

// Group is a set of processes that can dial each other by name. The zero value is empty.
type Group struct {
	mutex   sync.Mutex
	members map[string]*Process
}

func (g *Group) member(name string) *Process {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	return g.members[name]
}

// Start runs main in a new process, which replaces any stopped one of that name.
// Like a simulated program, main sets up handlers and tasks and returns.
func (g *Group) Start(config Config, main func(env.Env)) (*Process, error) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if old := g.members[config.Name]; old != nil && old.alive() {
		return nil, fmt.Errorf("a process named %q is running already", config.Name)
	}
	if err := MakeDir(config.Dir); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(config.Dir)
	if err != nil {
		return nil, err
	}
	if config.Log == nil {
		config.Log = slog.Default()
	}
	p := &Process{
		config: config, group: g, started: time.Now(),
		inbox: make(chan func()), done: make(chan struct{}),
		tasks: map[*task]struct{}{}, listeners: map[string]func(env.Conn) env.Receiver{},
	}
	p.life, p.end = context.WithCancelCause(context.Background())
	p.disk = &disk{process: p, root: root, open: map[*file]struct{}{}}
	var seed [32]byte
	view{p}.Secret(seed[:])
	p.rand = rand.New(rand.NewChaCha8(seed))
	if g.members == nil {
		g.members = map[string]*Process{}
	}
	g.members[config.Name] = p
	go p.loop(main)
	return p, nil
}

// Process is a running program. Its methods may be called from any goroutine but its own.
type Process struct {
	config  Config
	group   *Group
	started time.Time

	life context.Context
	end  context.CancelCauseFunc
	// inbox is unbuffered, so that a busy loop slows those who feed it.
	inbox   chan func()
	helpers sync.WaitGroup // the goroutines that wait for sockets and fsyncs
	done    chan struct{}

	// Only the loop touches the rest.
	timers    timerHeap
	tickets   uint64
	tasks     map[*task]struct{}
	listeners map[string]func(env.Conn) env.Receiver // by port
	disk      *disk
	rand      *rand.Rand
	onStop    func()
}

// Do runs fn on the event loop and waits for it. It reports false if the process ended first.
func (p *Process) Do(fn func()) bool {
	ran := make(chan bool, 1)
	accepted := p.send(func() {
		alive := p.alive()
		if alive {
			fn()
		}
		ran <- alive
	})
	return accepted && <-ran
}

// Stop ends the process as a kill would, and waits until it has let go of its sockets and files.
func (p *Process) Stop() {
	p.end(ErrStopped)
	<-p.done
}

// Terminate asks the process to stop in good order, and stops it anyway after grace.
func (p *Process) Terminate(grace time.Duration) {
	listens := false
	p.Do(func() {
		listens = p.onStop != nil
		if listens {
			p.onStop()
		}
	})
	if listens {
		select {
		case <-p.done:
		case <-time.After(grace):
		}
	}
	p.Stop()
}

// Wait blocks until the process has ended, and returns what it passed to Exit, or ErrStopped.
func (p *Process) Wait() error {
	<-p.done
	return context.Cause(p.life)
}

func (p *Process) alive() bool { return p.life.Err() == nil }

func (p *Process) now() time.Duration { return time.Since(p.started) }

func (p *Process) send(event func()) bool {
	select {
	case p.inbox <- event:
		return true
	case <-p.life.Done():
		return false
	}
}

func (p *Process) loop(main func(env.Env)) {
	defer close(p.done)
	main(view{p})
	alarm := time.NewTimer(0)
	for p.alive() {
		alarm.Reset(p.runDueTimers())
		select {
		case event := <-p.inbox:
			event()
		case <-alarm.C:
		case <-p.life.Done():
		}
	}
	for t := range p.tasks {
		t.stop()
	}
	p.helpers.Wait()
	p.disk.close()
}

// view is the env.Env of a process, kept apart because only the loop may use it.
type view struct{ *Process }

func (v view) Name() string        { return v.config.Name }
func (v view) Rack() string        { return v.config.Rack }
func (v view) Disk() env.Disk      { return v.disk }
func (v view) Now() time.Duration  { return v.now() }
func (v view) Wall() time.Time     { return time.Now() }
func (v view) Rand() *rand.Rand    { return v.rand }
func (v view) Exit(cause error)    { v.end(cmp.Or(cause, ErrStopped)) }
func (v view) OnStop(stop func())  { v.onStop = stop }
func (v view) Unusual(string) bool { return false }

func (v view) Secret(b []byte) {
	_, _ = cryptorand.Read(b) // documented never to fail
}

func (v view) Logf(format string, args ...any) {
	if v.alive() && v.config.Log.Enabled(v.life, slog.LevelDebug) {
		v.config.Log.Debug(fmt.Sprintf(format, args...), "node", v.config.Name)
	}
}

func (v view) Probe(name string)              { v.Logf("probe %s", name) }
func (v view) SetRole(role string, held bool) { v.Logf("role %s: %t", role, held) }

// Observed is false, since no white-box check listens outside the simulator.
func (v view) Observed() bool { return false }

func (v view) Observe(fact env.Observation) {
	if broken, ok := fact.(env.Broken); ok && v.alive() {
		v.config.Log.Error("broken invariant: "+broken.Text, "node", v.config.Name)
	}
}
