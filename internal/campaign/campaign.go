// Package campaign runs many seeds, totals them, and keeps and shrinks the traces of those that fail.
// It serves `squall run`, go test and squall.Run alike.
package campaign

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/squall/squall/checker"
	"github.com/squall/squall/internal/runner"
	"github.com/squall/squall/internal/shrink"
	"github.com/squall/squall/internal/trace"
	"github.com/squall/squall/results"
)

// Observer hears of a campaign's progress, on the goroutine that called [Run]. Any of its functions may be nil.
type Observer struct {
	// Ran gets each run, in the order of the seeds, once it is counted and saved.
	// first marks the violations that stand for their kind, and will be shrunk.
	Ran func(run runner.Run, first bool, total *results.Summary)
	// Shrinking gets the smallest plan so far of a failure, again and again.
	Shrinking func(failure runner.Run, best shrink.Shrunk)
	// Shrunk gets the end result.
	Shrunk func(small *trace.Trace, result *results.Result)
}

type campaign struct {
	Config
	observer Observer
	folder   *folder
	// firsts has the first violation of each kind.
	firsts []runner.Run
	err    error
}

// Run makes the campaign's runs. If ctx ends it returns the summary so far. It also does so
// with an error, which is about the input unless it wraps [ErrOutput] or [runner.ErrExecutor].
func Run(ctx context.Context, config Config, executor runner.Executor, observer Observer) (*results.Summary, error) {
	c := &campaign{Config: config, observer: observer}
	err := c.Validate()
	if err == nil {
		c.folder, err = createFolder(&c.Config)
	}
	if err != nil {
		return NewSummary(runner.Outlines(config.Scenarios)...), err
	}
	summary := c.folder.summary
	runner.Each(ctx, executor, c.source(c.folder.running.begin), c.record)
	summary.Interrupted = ctx.Err() != nil
	// The totals are saved before the shrinking, which takes long enough to be killed in.
	complete := !summary.Interrupted && c.err == nil
	c.err = errors.Join(c.err, c.folder.finish(complete))
	for _, failure := range c.firsts {
		if !c.NoShrink && c.err == nil && ctx.Err() == nil {
			c.err = c.shrink(ctx, executor, failure)
		}
	}
	return summary, c.err
}

// record reports whether the campaign goes on.
func (c *campaign) record(run runner.Run) bool {
	c.folder.running.end()
	if refusal := c.refusal(run.Err); refusal != nil {
		c.folder.summary.AddRefused(refusal.Reason, 1)
		return true
	}
	c.err = run.Err
	if c.err != nil {
		if run.Plan != nil {
			c.err = fmt.Errorf("seed %d: %w", run.Plan.Seed, run.Err)
		}
		return false
	}
	c.err = c.folder.record(run)
	first := c.isFirstOfItsKind(run)
	if first {
		c.firsts = append(c.firsts, run)
	}
	if c.observer.Ran != nil {
		c.observer.Ran(run, first, c.folder.summary)
	}
	return c.err == nil && (!c.FailFast || run.Result.Verdict == checker.Valid)
}

func (c *campaign) isFirstOfItsKind(run runner.Run) bool {
	if run.Result.Verdict != checker.Invalid {
		return false
	}
	check := run.Result.Violation.Check
	return !slices.Contains(c.Shrunk, check) && !slices.ContainsFunc(c.firsts, func(first runner.Run) bool {
		return first.Plan.Scenario == run.Plan.Scenario && first.Result.Fails(check)
	})
}

// shrink replaces a failure's trace by a small one.
func (c *campaign) shrink(ctx context.Context, executor runner.Executor, failure runner.Run) error {
	scenario, err := runner.Find(c.Scenarios, failure.Plan.Scenario)
	if err != nil {
		return err
	}
	options := shrink.Options{Budget: shrink.DefaultBudget, Settings: scenario.Outline().Settings}
	if c.observer.Shrinking != nil {
		options.Progress = func(best shrink.Shrunk) { c.observer.Shrinking(failure, best) }
	}
	small := shrink.Shrink(ctx, executor, failure, options)
	saved := small.Trace(failure.Plan.Seed)
	err = c.folder.replace(saved, small.Result)
	if c.observer.Shrunk != nil {
		c.observer.Shrunk(saved, small.Result)
	}
	return err
}
