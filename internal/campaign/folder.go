package campaign

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/squall/squall/checker"
	"github.com/squall/squall/internal/atomicfile"
	"github.com/squall/squall/internal/runner"
	"github.com/squall/squall/internal/trace"
	"github.com/squall/squall/results"
)

// Format is the version of the folder that this build writes, and the newest that it reads.
const Format = 1

// ErrOutput wraps a failure to save what a campaign found.
var ErrOutput = errors.New("cannot save the results")

const (
	defaultParent = "results/runs"
	summaryName   = "summary.json"
	junitName     = "junit.xml"
	markdownName  = "summary.md"
	// checkpointEvery is how stale the totals of a killed campaign may be. Its failures never are.
	checkpointEvery = 5 * time.Second
)

// folder totals runs, and keeps on disk what `merge` and `report` read.
type folder struct {
	summary *results.Summary
	config  *Config
	// dir is empty until there is a trace to keep, if the user named no folder.
	dir     string
	saved   time.Time
	running *running
	rows    rowWriter
}

// createFolder starts a campaign in config.Out, unless that holds one already. Record each run, and then finish.
func createFolder(config *Config) (*folder, error) {
	outlines := runner.Outlines(config.Scenarios)
	part := results.Part{
		Name: config.Name, Seeds: config.Seeds, Pins: config.Pins, Bug: config.Bug,
		Require: config.Require, Build: trace.Build(),
	}
	if config.Shard.Count > 1 {
		part.Shard = config.Shard
	}
	for _, outline := range outlines {
		part.Scenarios = append(part.Scenarios, outline.Name)
	}
	f := &folder{summary: NewSummary(outlines...), config: config, dir: config.Out}
	f.summary.Started = time.Now().UTC().Truncate(time.Second)
	f.summary.Parts = []results.Part{part}
	f.summary.Profile = profileOf(config.Pins, outlines)
	for _, problem := range config.Problems {
		f.summary.Doubt(problem)
	}
	if f.dir == "" {
		return f, nil
	}
	err := claim(f.dir)
	if err == nil {
		err = f.rows.start(f.dir)
	}
	if err == nil {
		err = f.checkpoint()
	}
	if err == nil {
		f.running, err = openRunning(f.dir)
	}
	return f, err
}

// claim makes a folder this campaign's. Of two processes that try at once, one wins.
func claim(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	summary, err := os.OpenFile(filepath.Join(dir, summaryName), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already holds a campaign: remove it, or choose another folder", dir)
	}
	if err != nil {
		return err
	}
	return summary.Close()
}

func traceName(scenario string, seed uint64) string {
	return fmt.Sprintf("%s-%d.json", filepath.Base(scenario), seed)
}

// record counts a run. A failure is on disk, with its trace, before it returns.
func (f *folder) record(run runner.Run) error {
	f.summary.Add(run.Result)
	mayBeSaved := f.dir != "" || !f.config.NoDefaultOut
	if mayBeSaved && f.rows.hasRoom(run.Plan.Scenario) {
		f.rows.add(newRow(f.config.Name, run))
	}
	failed := run.Result.Verdict != checker.Valid
	if f.dir == "" && !f.config.NoDefaultOut && (failed || f.config.Keep) {
		if err := f.makeDefault(); err != nil {
			return saving(err)
		}
	}
	if failed {
		return saving(f.recordFailure(trace.New(run.Plan.Seed, run.Plan, run.Bug, run.Result), run.Result))
	}
	var err error
	if f.config.Keep {
		err = f.write(trace.New(run.Plan.Seed, run.Plan, run.Bug, run.Result))
	}
	if err == nil && time.Since(f.saved) > checkpointEvery {
		err = f.checkpoint()
	}
	return saving(err)
}

// recordFailure relies on the seeds rising: once a kind's list is full, no later failure gets into it.
func (f *folder) recordFailure(t *trace.Trace, result *results.Result) error {
	dropped := f.summary.AddFailure(f.failure(t, result))
	if dropped != nil && time.Since(f.saved) <= checkpointEvery {
		return nil
	}
	if dropped == nil {
		if err := f.write(t); err != nil {
			return err
		}
	}
	return f.checkpoint()
}

func (f *folder) path(t *trace.Trace) string {
	return filepath.Join(f.dir, traceName(t.Plan.Scenario, t.Seed))
}

func (f *folder) write(t *trace.Trace) error {
	if f.dir == "" {
		return nil
	}
	t.Test = f.config.Test
	return t.Write(f.path(t))
}

func (f *folder) failure(t *trace.Trace, result *results.Result) results.Failure {
	failure := NewFailure(t.Seed, t.Plan, result, f.path(t))
	failure.Rate = t.Rate
	if f.config.Repeat != nil {
		failure.Repeat = f.config.Repeat(t.Seed)
	}
	return failure
}

// replace puts a shrunk trace in the place of its failure's, which as the first of its kind is listed.
func (f *folder) replace(small *trace.Trace, result *results.Result) error {
	if err := f.write(small); err != nil {
		return saving(err)
	}
	for i, listed := range f.summary.Failures {
		if listed.Trace == f.path(small) {
			f.summary.Failures[i] = f.failure(small, result)
			f.summary.Failures[i].Shrunk = true
			f.summary.Failures[i].Circumstances = result.Circumstances()
		}
	}
	return saving(f.checkpoint())
}

// finish saves the totals. A campaign that is not complete is never a pass.
func (f *folder) finish(complete bool) error {
	part := &f.summary.Parts[0]
	part.Finished = complete
	part.Unfired = unfired(f.summary, part.NamedFaults())
	if f.summary.Runs == 0 && len(f.summary.Refused) > 0 {
		f.summary.Doubt("every draw was refused")
	}
	if !complete {
		f.summary.Doubt(unfinished(part))
	} else if part.Shard.Count == 0 {
		requireProbes(f.summary, part.Require)
		requireFaults(f.summary, part)
		requireFigures(f.summary, part.Limits)
	}
	return saving(errors.Join(f.checkpoint(), f.running.remove()))
}

func unfinished(part *results.Part) string { return part.String() + " did not finish" }

func (f *folder) makeDefault() error {
	if err := os.MkdirAll(defaultParent, 0o777); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(defaultParent, time.Now().UTC().Format("20060102-150405-"))
	f.dir = dir
	return err
}

// checkpoint saves the summary as it should be read if the process dies now.
func (f *folder) checkpoint() error {
	f.saved = time.Now()
	if f.dir == "" {
		return nil
	}
	f.summary.Folder = f.dir
	s := *f.summary
	if !s.Parts[0].Finished {
		s.Problems = slices.Clone(s.Problems)
		s.Doubt(unfinished(&s.Parts[0]))
	}
	return errors.Join(save(&s, f.dir), f.rows.flush(f.dir))
}

func save(s *results.Summary, dir string) error {
	content, err := json.MarshalIndent(s, "", " ")
	if err != nil {
		return err
	}
	return errors.Join(
		atomicfile.Write(filepath.Join(dir, summaryName), append(content, '\n')),
		atomicfile.Write(filepath.Join(dir, junitName), junit(s)),
		atomicfile.Write(filepath.Join(dir, markdownName), markdown(s)))
}

func saving(err error) error {
	if err != nil {
		return fmt.Errorf("%w: %w", ErrOutput, err)
	}
	return nil
}
