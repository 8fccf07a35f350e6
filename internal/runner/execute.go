package runner

import (
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/squall/squall/checker"
	"github.com/squall/squall/checker/history"
	"github.com/squall/squall/nemesis"
	"github.com/squall/squall/sim"
	"github.com/squall/squall/sim/env"
)

// Options are what a run takes besides its plan.
type Options struct {
	// Bug switches on one of the scenario's planted bugs.
	Bug string
	// Log receives the event log. It changes nothing in the run.
	Log func(sim.LogLine)
	// LogActions is as in [sim.Config].
	LogActions bool
	// History asks for the result's History.
	History bool
	// Story asks for the result's Story.
	Story bool
	// BeforeEvent is as in [sim.Config]. If it returns ErrStopped, so does the run.
	BeforeEvent func(*sim.World) error
}

// ErrStopped is how BeforeEvent ends a run.
var ErrStopped = errors.New("stopped on request")

// Executor runs a plan. An error means that the plan cannot run. It may be called from several goroutines at once.
type Executor func(*Plan, Options) (*Result, error)

// Violation says why a run is not valid.
type Violation struct {
	Check   string   `json:"check"`
	Message string   `json:"message"`
	Witness []string `json:"witness,omitempty"`
	// Lost lists all that was confirmed and never came, where the witness shows a few.
	Lost []string `json:"lost,omitempty"`
}

// Result is what became of a run.
type Result struct {
	Verdict checker.Verdict
	// Violation is nil only for a valid run.
	Violation *Violation
	Digest    Digest
	Ops       checker.Counts
	Events    uint64
	SimTime   time.Duration
	Fired     []nemesis.Fired
	// Checks counts what each check examined, and Probes the visits to each rare path.
	Checks, Probes map[string]int
	// Counts has the scenario's own figures.
	Counts map[string]int
	// History is what the scenario exports, if the options asked for it.
	History []*history.Op
	Story   *Story
	// Timings has the samples that the scenario took, by name.
	Timings map[string][]time.Duration
	// Healed is when the progress phase ended, and the read-back began.
	Healed time.Duration
}

// Fails reports whether the run is invalid by the given check.
func (r *Result) Fails(check string) bool {
	return r.Verdict == checker.Invalid && r.Violation.Check == check
}

// Starved reports whether so few operations succeeded that a pass says little.
func (r *Result) Starved() bool { return r.Ops.OK*10 < r.Ops.Total() }

// Add takes in one check's result. The worst so far, or the first of those, is the run's.
func (r *Result) Add(check string, found checker.Result) {
	if r.Verdict.Worse(found.Verdict) != r.Verdict {
		r.Verdict, r.Violation = found.Verdict, &Violation{Check: check, Message: found.Message, Witness: found.Witness}
	}
}

// Execute is the scenario's Executor, in this process.
func (s *Scenario) Execute(plan *Plan, options Options) (*Result, error) {
	if !s.HasBug(options.Bug) {
		return nil, fmt.Errorf("unknown bug %q: `list bugs` shows them all", options.Bug)
	}
	settings, err := Resolve(s.AllSettings(), plan.Settings)
	if err = errors.Join(err, plan.Validate()); err != nil {
		return nil, err
	}
	t := newTrial(plan, settings, options)
	defer t.World.Close()
	result := &Result{Verdict: checker.Valid, Checks: map[string]int{}, Probes: t.World.Probes(), Counts: t.counts}
	var stuck []string
	if options.Story {
		defer t.follow()()
	}
	result.guarded("the scenario", func() {
		if err = s.Start(t); err == nil {
			t.nemesis = nemesis.New(t.World, plan.Nodes)
			err = t.assignOps()
		}
		if err == nil {
			stuck = t.play()
		}
	})
	if errors.Is(t.World.Err(), ErrStopped) {
		err = ErrStopped
	}
	if err != nil {
		return nil, err
	}
	result.Story, result.Healed = t.story, t.healed
	result.Ops, result.Events, result.SimTime, result.Fired = t.History.Counts(), t.World.Events(), t.World.Now(), t.Fired()
	result.Digest = Digest(t.World.Digest())
	if result.Verdict == checker.Valid {
		t.judge(result, stuck)
		for _, fn := range t.afterRun {
			result.guarded("the scenario's figures", func() { fn(result) })
		}
	}
	if options.History {
		result.History, err = t.export()
	}
	return result, err
}

func newTrial(plan *Plan, settings Settings, options Options) *Trial {
	network, disk := sim.DefaultNetwork(), sim.DefaultDisk()
	network.SameRack, network.CrossRack = settings.Duration(settingSameRack), settings.Duration(settingCrossRack)
	network.SpikePerMille = settings.Int(settingSpikes)
	disk.Sync, disk.SpikePerMille = settings.Duration(settingFsync), settings.Int(settingSlowSyncs)
	w := sim.New(sim.Config{Seed: plan.Seed, Network: network, Disk: disk, Log: options.Log, LogActions: options.LogActions, BeforeEvent: options.BeforeEvent})
	for _, node := range plan.Nodes {
		w.AddNode(node.Name, node.Rack)
	}
	t := &Trial{Settings: settings, World: w, History: checker.NewRecorder(w.Now), Bug: options.Bug, plan: plan, counts: map[string]int{}}
	w.OnObservation(func(node *sim.Node, fact env.Observation) {
		if broken, is := fact.(env.Broken); is {
			t.Broke(node, broken.Text)
		}
	})
	return t
}

// judge runs the checks on the history, also if the run was cut short: what broke first is often the cause.
func (t *Trial) judge(result *Result, stuck []string) {
	examined := 0
	for _, c := range t.checks {
		result.guarded("check "+c.name, func() {
			found := c.run()
			result.Checks[c.name] += found.Examined
			examined += found.Examined
			result.Add(c.name, found)
		})
	}
	if result.Checks[CheckInvariants]++; t.broken != nil {
		result.Add(CheckInvariants, *t.broken)
	}
	result.Checks[CheckProgress]++
	result.Add(CheckProgress, t.progress(stuck))
	if t.nemesis.Missed() != nil {
		result.Add(CheckScript, checker.Result{Verdict: checker.Unknown, Message: "A step of the plan never fired.", Witness: t.nemesis.Missed()})
	}
	if examined == 0 && len(t.checks) > 0 {
		result.Add(CheckHarness, checker.Result{Verdict: checker.Unknown, Message: "The checks had nothing to examine."})
	}
}

func (t *Trial) progress(stuck []string) checker.Result {
	err := t.World.Err()
	if panicked, is := errors.AsType[*sim.PanicError](err); is {
		return checker.Result{Verdict: checker.Invalid, Message: fmt.Sprintf("There was a %v.", err), Witness: frames(panicked.Stack)}
	}
	switch {
	case err != nil:
		return checker.Result{Verdict: checker.Invalid, Message: fmt.Sprintf("The run ended in a %v.", err)}
	case stuck != nil:
		message := fmt.Sprintf("After %v without new faults, %s.", t.progressLimit(), stuck[0])
		return checker.Result{Verdict: checker.Invalid, Message: message, Witness: stuck}
	default:
		return checker.Result{Verdict: checker.Valid}
	}
}

// guarded turns a panic outside the simulated processes into an unknown verdict.
func (r *Result) guarded(what string, run func()) {
	defer func() {
		if value := recover(); value != nil {
			message := fmt.Sprintf("A panic in %s: %v.", what, value)
			r.Add(CheckHarness, checker.Result{Verdict: checker.Unknown, Message: message, Witness: frames(string(debug.Stack()))})
		}
	}()
	run()
}

const mostFrames = 8

// frames lists the few calls that led to a panic, without the addresses that differ from run to run.
func frames(stack string) []string {
	lines := strings.Split(stack, "\n")
	lines = lines[slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "panic(") })+2:]
	var calls []string
	for ; len(lines) >= 2 && len(calls) < mostFrames; lines = lines[2:] {
		function := lines[0][strings.LastIndexByte(lines[0], '/')+1:]
		place, _, _ := strings.Cut(lines[1][strings.LastIndexByte(lines[1], '/')+1:], " ")
		calls = append(calls, function[:max(strings.LastIndexByte(function, '('), 0)]+" at "+place)
	}
	return calls
}
