package runner

import (
	"cmp"
	"fmt"
	"runtime"
	"sync/atomic"

	"github.com/squall/squall/checker"
	"github.com/squall/squall/results"
	"github.com/squall/squall/sim"
	"github.com/squall/squall/sim/plans"
)

const (
	// Runs keep little and allocate much. Memory that is never touched spaces the collections out.
	ballastPerWorker = 32 << 20
	// mostLeaks is how many endless runs a process carries along, each of which takes a share of the cores.
	mostLeaks = 8
)

// Local is the executor that makes its runs in this process. Go cannot end a goroutine from outside, so a run
// that is stuck in one event is left running, and one that overflows its stack ends the process.
type Local struct {
	scenarios []Scenario
	outlines  []plans.Outline
	workers   int
	ballast   []byte
	leaks     atomic.Int32
	// collector is nil unless the process is a worker whose runs have one thread.
	collector *collector
}

// NewLocal makes an executor with so many workers, or with one for each core if that is zero.
func NewLocal(scenarios []Scenario, workers int) *Local {
	l := &Local{scenarios: scenarios, outlines: Outlines(scenarios), workers: cmp.Or(workers, runtime.GOMAXPROCS(0))}
	for _, outline := range l.outlines {
		if outline.Exclusive {
			l.workers = 1
		}
	}
	l.ballast = make([]byte, min(l.workers, runtime.GOMAXPROCS(0))*ballastPerWorker)
	return l
}

// Workers implements [Executor].
func (l *Local) Workers() int { return l.workers }

// Run implements [Executor].
func (l *Local) Run(request Request, log func(sim.LogLine)) (*results.Result, error) {
	result, err := l.runOnce(request, log)
	if err != nil || result.Unfinished() {
		return result, err
	}
	failed := result.Verdict != checker.Valid
	if request.Verify == VerifyAlways || request.Verify == VerifyFailure && failed {
		err = l.verify(request, result)
	}
	return result, err
}

func (l *Local) runOnce(request Request, log func(sim.LogLine)) (*results.Result, error) {
	if l.leaks.Load() >= mostLeaks {
		return nil, fmt.Errorf("%w: runs that cannot be stopped have used up this process", ErrExecutor)
	}
	scenario, exclusive, err := l.find(request.Plan.Scenario)
	if err != nil {
		return nil, err
	}
	if request.Redraw != 0 {
		request.Plan, err = scenario.Draw(request.Redraw, plans.Pins{Settings: request.Plan.Settings})
		if err != nil {
			return nil, err
		}
	}
	g := newGuard(request.Limits.orDefaults(l.workers), !exclusive)
	result, err := g.watch(func() (*results.Result, error) {
		if !exclusive || request.Log == nil {
			return request.Count.execute(scenario, request.Plan, l.runOptions(request, g, log))
		}
		held := &heldLog{log: log}
		defer held.flush()
		return request.Count.execute(scenario, request.Plan, held.flushBeforeEvents(l.runOptions(request, g, held.add)))
	})
	switch {
	case !g.leaked:
	case exclusive || result.Violation.Check == results.CheckMemory:
		l.leaks.Store(mostLeaks) // it holds what every later run needs
	default:
		l.leaks.Add(1)
	}
	return result, err
}

func (l *Local) find(name string) (scenario Scenario, exclusive bool, err error) {
	for i, outline := range l.outlines {
		if outline.Name == name {
			return l.scenarios[i], outline.Exclusive, nil
		}
	}
	scenario, err = Find(l.scenarios, name)
	return scenario, false, err
}

// runOptions turns a request's data into the hooks of one run.
func (l *Local) runOptions(request Request, g *guard, log func(sim.LogLine)) plans.RunOptions {
	options := plans.RunOptions{
		Bug: request.Bug, History: request.History, Story: request.Story, BeforeChecks: g.beforeChecks,
	}
	if request.Log != nil {
		options.LogActions = request.Log.Source || request.Log.Actions
		options.Log = request.Log.apply(request.Plan, func(line sim.LogLine) {
			if !g.gaveUp.Load() {
				log(line)
			}
		})
	}
	options.BeforeEvent = func(w *sim.World) error {
		if request.Branch != nil && w.Events() == request.Branch.Event+1 {
			w.Reseed(request.Branch.Seed)
		}
		if request.Stop.reached(w) {
			return stateOf(w)
		}
		if request.Break.reached(w) {
			request.Break = nil
			runtime.Breakpoint() // The event runs next. Set your breakpoints, and continue.
		}
		l.collector.beforeEvent(w.Events())
		return g.beforeEvent(w.Events())
	}
	return options
}
