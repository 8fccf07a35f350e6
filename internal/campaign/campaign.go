// Package campaign runs many seeds on many cores, totals them, and keeps the traces of those that fail.
package campaign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/squall/squall/checker"
	"github.com/squall/squall/internal/runner"
	"github.com/squall/squall/internal/shrink"
)

// NeedsVerifying picks the runs that are always made twice: a sample, and all whose trace someone will replay.
func NeedsVerifying(seed uint64, result *runner.Result) bool {
	return seed%32 == 1 || result.Verdict != checker.Valid
}

// Config describes a campaign.
type Config struct {
	// Name tells apart campaigns that are otherwise alike, such as those of two tests.
	Name      string
	Scenarios []*runner.Scenario
	Seeds     Seeds
	Shard     Shard
	// Duration, if set, ends the campaign before its last seed.
	Duration time.Duration
	// Workers defaults to the number of cores.
	Workers int
	Pins    runner.Pins
	Bug     string
	Limits  runner.Limits
	// Require names probes that some run must reach. A shard leaves that to the merge.
	Require []string

	// FailFast stops at the first run that is not valid.
	FailFast bool
	NoShrink bool
	// Verify runs every seed twice and compares.
	Verify bool
	// Keep saves the traces of valid runs too.
	Keep bool
	// Out is the folder for the summary and the traces. If empty, one is made under results/runs when needed.
	Out string

	// Repeat, if set, gives the command that runs a failure again, where `replay` cannot.
	Repeat func(*Failure) string

	// OnRun and OnShrink, if set, report progress. Calls do not overlap.
	OnRun    func(*Summary)
	OnShrink func(*Failure)
}

type job struct {
	scenario *runner.Scenario
	seed     uint64
}

type campaign struct {
	Config
	stop context.CancelFunc

	lock   sync.Mutex
	folder *Folder
	err    error
	// abandoned is set once a run has passed a limit. It cannot be stopped, so nothing more is started.
	abandoned bool
}

// Run makes the campaign's runs. If ctx ends it returns the summary so far. It
// also does so with an error, which is about the input unless it wraps ErrOutput.
func Run(ctx context.Context, config Config) (*Summary, error) {
	c := &campaign{Config: config}
	err := c.Validate()
	if err == nil {
		c.folder, err = Create(config)
	}
	if err != nil {
		return NewSummary(config.Scenarios...), err
	}
	summary := c.folder.Summary
	c.runSeeds(ctx)
	summary.Interrupted = ctx.Err() != nil
	complete := !summary.Interrupted && c.err == nil && !c.abandoned
	// Saved before the shrinking, which takes long enough to be killed in.
	c.err = errors.Join(c.err, c.folder.Finish(complete))
	for _, kind := range summary.Kinds {
		if !c.NoShrink && kind.Verdict == checker.Invalid && c.err == nil && !c.abandoned && ctx.Err() == nil {
			c.err = c.shrink(ctx, summary.Of(kind)[0])
		}
	}
	return summary, c.err
}

// Validate refuses what is wrong for every seed, before any folder is made.
func (c *Config) Validate() error {
	if len(c.Scenarios) == 0 {
		return errors.New("there is no scenario to run")
	}
	var settings []runner.Setting
	for _, s := range c.Scenarios {
		if !s.HasBug(c.Bug) {
			return fmt.Errorf("unknown bug %q: `list bugs` shows them all", c.Bug)
		}
		if _, err := s.Draw(c.Seeds.First, c.Pins); err != nil {
			return err
		}
		settings = append(settings, s.AllSettings()...)
	}
	for _, kind := range c.Pins.Faults {
		if !slices.ContainsFunc(c.Scenarios, func(s *runner.Scenario) bool { return slices.Contains(s.Faults, kind) }) {
			return fmt.Errorf("unknown fault %q for these scenarios: `list faults` shows them all", kind)
		}
	}
	for _, probe := range c.Require {
		if !slices.ContainsFunc(c.Scenarios, func(s *runner.Scenario) bool { return slices.Contains(s.Probes, probe) }) {
			return fmt.Errorf("unknown probe %q for these scenarios: `list probes` shows them all", probe)
		}
	}
	switch {
	case c.Seeds.First > c.Seeds.Last:
		return fmt.Errorf("the range of seeds %d..%d is reversed", c.Seeds.First, c.Seeds.Last)
	case c.Shard.Index >= max(c.Shard.Count, 1):
		return fmt.Errorf("there is no shard %d of %d: they count from 0", c.Shard.Index, c.Shard.Count)
	case c.Shard.Count > 0 && c.Shard.Count-1 > c.Seeds.Last-c.Seeds.First:
		return fmt.Errorf("%d shards are more than there are seeds", c.Shard.Count)
	}
	return runner.CheckSettings(settings, c.Pins.Settings)
}

const ballastPerWorker = 32 << 20

func (c *campaign) runSeeds(ctx context.Context) {
	ctx, c.stop = context.WithCancel(ctx)
	defer c.stop()
	jobs := make(chan job)
	var workers sync.WaitGroup
	defer workers.Wait()
	defer close(jobs)
	for worker := range cmp.Or(c.Workers, runtime.GOMAXPROCS(0)) {
		workers.Go(func() {
			// Runs keep little and allocate much. Memory that is never touched spaces the collections out.
			ballast := make([]byte, ballastPerWorker)
			defer runtime.KeepAlive(ballast)
			for j := range jobs {
				if ctx.Err() == nil {
					c.run(worker, j)
				}
			}
		})
	}
	start := time.Now()
	for seed := range c.Seeds.In(c.Shard) {
		for _, scenario := range c.Scenarios {
			if ctx.Err() != nil {
				return
			}
			jobs <- job{scenario, seed}
		}
		if c.Duration > 0 && time.Since(start) >= c.Duration {
			return
		}
	}
}

func (c *campaign) run(worker int, j job) {
	options, execute := runner.Options{Bug: c.Bug}, c.Limits.Guard(j.scenario.Execute)
	c.folder.running.note(worker, fmt.Sprint(j.seed, " ", j.scenario.Name))
	plan, err := j.scenario.Draw(j.seed, c.Pins)
	var result *runner.Result
	if err == nil {
		result, err = execute(plan, options)
	}
	if err == nil && (c.Verify || NeedsVerifying(j.seed, result)) {
		err = runner.Verify(execute, plan, options, result)
	}
	c.lock.Lock()
	defer c.lock.Unlock()
	if err == nil {
		c.abandoned = c.abandoned || result.Abandoned()
		err = c.folder.Record(j.seed, plan, result)
	} else {
		err = fmt.Errorf("seed %d: %w", j.seed, err)
	}
	c.folder.running.note(worker, "")
	if err != nil && c.err == nil {
		c.err = err
	}
	if err != nil || c.abandoned || c.FailFast && result.Verdict != checker.Valid {
		c.stop()
	}
	if c.OnRun != nil {
		c.OnRun(c.folder.Summary)
	}
}

// shrink replaces a failure's trace by a small one.
func (c *campaign) shrink(ctx context.Context, f Failure) error {
	if c.OnShrink != nil {
		c.OnShrink(&f)
	}
	scenario := c.Scenarios[slices.IndexFunc(c.Scenarios, func(s *runner.Scenario) bool { return s.Name == f.Scenario })]
	plan, err := scenario.Draw(f.Seed, c.Pins)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	execute := func(plan *runner.Plan, options runner.Options) (*runner.Result, error) {
		result, err := c.Limits.Guard(scenario.Execute)(plan, options)
		if err == nil && result.Abandoned() {
			c.lock.Lock()
			defer c.lock.Unlock()
			c.abandoned = true
			stop()
		}
		return result, err
	}
	options := runner.Options{Bug: c.Bug}
	result, err := execute(plan, options)
	if err != nil || !result.Fails(f.Check) {
		return err
	}
	small := shrink.Shrink(ctx, execute, plan, options, result, shrink.DefaultBudget)
	return c.folder.Shrunk(f.Seed, small.Plan, small.Result)
}
