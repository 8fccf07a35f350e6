// Package gotest runs a scenario as the subtests of a Go test.
package gotest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/squall/squall/checker"
	"github.com/squall/squall/internal/atomicfile"
	"github.com/squall/squall/internal/campaign"
	"github.com/squall/squall/internal/overlay"
	"github.com/squall/squall/internal/report"
	"github.com/squall/squall/internal/runner"
	"github.com/squall/squall/internal/shrink"
	"github.com/squall/squall/internal/trace"
	"github.com/squall/squall/sim"
)

// Suite is one test of one scenario.
type Suite struct {
	campaign.Config
	// Traces is the folder in which each test keeps a folder of its failures.
	Traces string

	choices
	scenario *runner.Scenario
	command  string
	folder   *campaign.Folder // nil unless there is an Out
	saved    map[string]bool  // the checks whose failure has a trace
	// cutShort is set once a run could not be made, or could not be stopped.
	cutShort bool
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Run makes the subtests.
func (s *Suite) Run(t *testing.T) {
	t.Helper()
	var err error
	s.choices, err = readEnvironment(&s.Config)
	must(t, err)
	must(t, s.Validate())
	s.scenario, s.saved, s.Traces = s.Scenarios[0], map[string]bool{}, filepath.Join(s.Traces, FileName(t.Name()))
	if s.command = Command(t, "go"); overlay.Runtime != nil {
		s.command = Command(t, "squall")
	}
	if s.trace != "" {
		s.replay(t, s.trace)
		return
	}
	if s.Out != "" {
		must(t, s.openFolder(t))
	}
	if !s.seedsNamed {
		s.replaySaved(t)
	}
	s.runSeeds(t)
	if s.folder != nil {
		must(t, s.folder.Finish(!s.cutShort))
	}
}

// openFolder gives each test and shard its own, so that all can be given the same Out.
func (s *Suite) openFolder(t *testing.T) (err error) {
	s.Name = t.Name()
	if info, known := debug.ReadBuildInfo(); known {
		s.Name = strings.TrimSuffix(info.Path, ".test") + "." + s.Name
	}
	s.Out = filepath.Join(s.Out, FileName(s.Name))
	if s.Shard.Count > 1 {
		s.Out += fmt.Sprint("-shard", s.Shard.Index)
	}
	s.Repeat = func(f *campaign.Failure) string { return s.runCommand(f.Seed) }
	s.folder, err = campaign.Create(s.Config)
	return err
}

func (s *Suite) runSeeds(t *testing.T) {
	start := time.Now()
	for seed := range s.Seeds.In(s.Shard) {
		passed := t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { s.runSeed(t, seed) })
		if s.cutShort || s.FailFast && !passed || s.Duration > 0 && time.Since(start) >= s.Duration {
			return
		}
	}
}

func (s *Suite) replaySaved(t *testing.T) {
	files, err := os.ReadDir(s.Traces)
	if !errors.Is(err, fs.ErrNotExist) {
		must(t, err)
	}
	for _, file := range files {
		if filepath.Ext(file.Name()) == ".json" && !strings.HasPrefix(file.Name(), ".") {
			s.replay(t, filepath.Join(s.Traces, file.Name()))
		}
	}
}

// replay runs a trace's plan on the code as the test has it, which decides whether a bug is on.
func (s *Suite) replay(t *testing.T, path string) {
	t.Run("trace="+filepath.Base(path), func(t *testing.T) {
		saved, err := trace.Read(path)
		must(t, err)
		if saved.Plan.Scenario != s.scenario.Name {
			t.Skipf("%s is a trace of the scenario %s", path, saved.Plan.Scenario)
		}
		if s.Bug == "" && path == s.trace {
			s.Bug = saved.Bug
		}
		if result := s.execute(t, saved.Seed, saved.Plan); result.Violation != nil {
			s.saved[result.Violation.Check] = true
			t.Errorf("%s\nrepeat it with\n    %s", describe(result), s.traceCommand(path))
			if s.folder != nil {
				s.folder.Summary.Doubt(fmt.Sprintf("the saved trace %s still fails %s", path, result.Violation.Check))
			}
		}
	})
}

func (s *Suite) execute(t *testing.T, seed uint64, plan *runner.Plan) *runner.Result {
	options := runner.Options{Bug: s.Bug}
	logged := options
	if s.log {
		logged.Log = func(line sim.LogLine) { fmt.Fprintln(t.Output(), line) }
	}
	result, err := s.scenario.Execute(plan, logged)
	if err == nil && campaign.NeedsVerifying(plan.Seed, result) {
		err = runner.Verify(s.scenario.Execute, plan, options, result)
	}
	s.cutShort = s.cutShort || err != nil || result.Abandoned()
	must(t, err)
	t.Logf("%s, digest %v", result.Verdict, result.Digest)
	if result.Starved() {
		t.Logf("only %d of %d operations succeeded, so this run proves little", result.Ops.OK, result.Ops.Total())
	}
	if s.report != "" {
		page, err := report.Trace(trace.New(seed, plan, s.Bug, result), s.scenario.Execute, s.runCommand(seed), nil)
		must(t, err)
		must(t, atomicfile.Write(s.report, page))
	}
	return result
}

func (s *Suite) runSeed(t *testing.T, seed uint64) {
	plan, err := s.scenario.Draw(seed, s.Pins)
	s.cutShort = s.cutShort || err != nil
	must(t, err)
	result := s.execute(t, seed, plan)
	if s.folder != nil {
		must(t, s.folder.Record(seed, plan, result))
	}
	if result.Violation == nil {
		return
	}
	t.Errorf("%s\nrepeat it with\n    %s", describe(result), s.runCommand(seed))
	// An unknown verdict may not repeat, so it would make a poor regression test.
	if result.Verdict == checker.Invalid && !s.saved[result.Violation.Check] {
		s.saved[result.Violation.Check] = true
		s.save(t, seed, plan, result)
	}
}

func (s *Suite) save(t *testing.T, seed uint64, plan *runner.Plan, result *runner.Result) {
	if !s.NoShrink {
		small := shrink.Shrink(t.Context(), s.scenario.Execute, plan, runner.Options{Bug: s.Bug}, result, shrink.DefaultBudget)
		plan, result = small.Plan, small.Result
		t.Logf("shrunk to %d operations and %d faults:\n%s", len(plan.Ops), len(plan.Faults), tell(result))
		if s.folder != nil {
			must(t, s.folder.Shrunk(seed, plan, result))
		}
	}
	path := filepath.Join(s.Traces, fmt.Sprintf("%s-%d.json", FileName(s.scenario.Name), seed))
	must(t, trace.New(seed, plan, s.Bug, result).Write(path))
	t.Logf("saved as a trace, which later runs of this test replay first:\n    %s", s.traceCommand(path))
}

func describe(r *runner.Result) string {
	v := r.Violation
	return strings.Join(append([]string{fmt.Sprintf("%s: %s: %s", r.Verdict, v.Check, v.Message)}, v.Witness...), "\n    ")
}

// tell is describe after the faults, of which a shrunk plan has few.
func tell(r *runner.Result) (text string) {
	for _, fired := range r.Fired {
		text += fmt.Sprintf("%.4fs %v\n", time.Duration(fired.At).Seconds(), fired)
	}
	return text + describe(r)
}

func (s *Suite) runCommand(seed uint64) string {
	if s.trace != "" {
		return s.traceCommand(s.trace)
	}
	return fmt.Sprint("SQUALL_SEED=", seed, " ", s.command)
}

func (s *Suite) traceCommand(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	return "SQUALL_TRACE=" + campaign.ShellCommand(path) + " " + s.command
}
