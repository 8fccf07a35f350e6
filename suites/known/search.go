package known

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/squall/squall/checker"
	"github.com/squall/squall/internal/campaign"
	"github.com/squall/squall/internal/runner"
	"github.com/squall/squall/internal/shrink"
	"github.com/squall/squall/internal/trace"
)

const (
	// seedsPerLap is how often the search reads its CPU time.
	seedsPerLap = 10
	// controlSchedules is how many schedules of a failing plan its control runs.
	controlSchedules = 10
)

// find runs seeds until all the bugs have shown or the time is up, and then shrinks what it found.
func (b *build) find(findings []*finding) {
	defer b.lap()
	missing := slices.Clone(findings)
	for seed := uint64(1); len(missing) > 0 && b.charged < *searchLimit; seed++ {
		run := b.runSeed(seed)
		if v := run.Result.Violation; v != nil {
			b.t.Logf("%v, seed %d: %s: %s: %s", b.trial, seed, run.Result.Verdict, v.Check, v.Message)
		}
		missing = slices.DeleteFunc(missing, func(f *finding) bool { return b.note(f, run) })
		if seed%seedsPerLap == 0 {
			b.charged += b.lap()
		}
	}
	for _, f := range missing {
		f.cpu = b.charged
	}
	for _, f := range findings {
		if f.first.Result == nil || f.cpu > *searchLimit {
			b.t.Errorf("%s was not found in %v of CPU time", f.Name, *searchLimit)
		}
		if f.first.Result != nil {
			b.shrink(f)
		}
	}
}

// note reports whether a run is the find of a bug.
func (b *build) note(f *finding, run *Run) bool {
	if !run.shows(f.Bug) {
		return false
	}
	b.charged += b.lap()
	f.cpu = b.charged
	f.first = runner.Run{Request: runner.Request{Plan: run.Plan}, Result: run.Result}
	b.t.Logf("that is %s, after %.1f CPU s", f.Name, f.cpu.Seconds())
	if again := b.runPlan(run.Plan); again.Result.Digest != run.Result.Digest {
		b.t.Errorf("seed %d does not repeat", run.Plan.Seed)
	}
	b.lap()
	return true
}

func (b *build) shrink(f *finding) {
	small := shrink.Shrunk{Run: f.first}
	if *shrinkBudget > 0 {
		executor := sorter{build: b, bug: f.Bug, check: f.first.Result.Violation.Check}
		options := shrink.Options{Budget: *shrinkBudget, Settings: b.scenario.Outline().Settings}
		small = shrink.Shrink(b.t.Context(), executor, f.first, options)
		b.t.Logf("%s shrunk to %s: %s", f.Name, shrink.Describe(small.Plan.Size(), small.Rate),
			small.Result.Violation.Message)
	}
	f.smallest = small.Run
	if *traces == "" {
		return
	}
	path, err := filepath.Abs(filepath.Join(*traces, trace.FileName(b.test.Name+"-"+f.Name)+".json"))
	must(b.t, err)
	saved := small.Trace(f.first.Plan.Seed)
	saved.Test = b.test
	must(b.t, saved.Write(path))
	dir, err := filepath.Abs(".")
	must(b.t, err)
	command := slices.Concat([]string{"squall", "test", "-C", dir, "-run", b.test.Pattern()}, b.flags)
	b.t.Logf("replay it with\n    SQUALL_TRACE=%s %s", campaign.ShellCommand(path), campaign.ShellCommand(command...))
}

// control runs at least as many seeds as it took to find each bug. The build may fail in other ways.
func (b *build) control(controls []*control) {
	defer b.lap()
	seeds := *controlSeeds
	for _, c := range controls {
		seeds = max(seeds, c.first.Plan.Seed)
	}
	tallies := make([]tally, len(controls))
	for seed := uint64(1); seed <= seeds; seed++ {
		run := b.runSeed(seed)
		for i, c := range controls {
			tallies[i].add(run, c.Bug)
		}
	}
	for i, c := range controls {
		c.result = tallies[i].describe("seeds")
		schedules := b.replay(c.finding)
		if schedules.runs > 0 {
			c.result += ", " + schedules.describe("schedules")
		}
	}
}

// replay runs a bug's smallest plan under the control's settings, unless the control draws other kinds of plan.
func (b *build) replay(f *finding) (schedules tally) {
	const mix = "run.mix"
	if !slices.Equal(f.Found.Faults, b.trial.Faults) || f.Found.Settings[mix] != b.trial.Settings[mix] {
		return schedules
	}
	plan := f.smallest.Plan.Clone()
	for name := range f.Found.Settings {
		delete(plan.Settings, name)
	}
	maps.Copy(plan.Settings, b.trial.Settings)
	schedules.add(b.runPlan(plan), f.Bug)
	for n := 1; n < controlSchedules; n++ {
		schedules.add(b.runPlan(plan.Varied(n)), f.Bug)
	}
	return schedules
}

// tally counts a control's runs: those that show the bug, and the others that are not valid.
type tally struct{ runs, showing, otherwise int }

func (c *tally) add(run *Run, bug Bug) {
	c.runs++
	switch {
	case run.shows(bug):
		c.showing++
		run.build.t.Errorf("%s also shows in its control, %v, at seed %d: %s",
			bug.Name, run.build.trial, run.Plan.Seed, run.Result.Violation.Message)
	case run.Result.Verdict != checker.Valid:
		c.otherwise++
	}
}

func (c tally) describe(unit string) string {
	text := fmt.Sprintf("%d of %d %s", c.showing, c.runs, unit)
	if c.otherwise > 0 {
		text += fmt.Sprintf(" (%d fail otherwise)", c.otherwise)
	}
	return text
}
