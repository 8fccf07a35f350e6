// Package suspects ranks the functions of a system by how likely each is to hold the defect behind a failure.
//
// Over a whole run, failing and passing runs run nearly the same code. So it goes by events: it weighs each event
// of a failing run by how directly the witness depends on it and by how unlike passing runs its code is, and
// then blames the functions that ran in the heaviest.
package suspects

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"

	"github.com/squall/squall/checker"
	"github.com/squall/squall/internal/causes"
	"github.com/squall/squall/internal/coverprofile"
	"github.com/squall/squall/internal/program"
	"github.com/squall/squall/internal/runner"
	"github.com/squall/squall/internal/story"
)

// mostFollowed is how many failing runs are followed event by event.
const mostFollowed = 4

var errNoFailure = errors.New("no run fails in the program that is built with coverage counters")

// Block is a stretch of statements that run together.
type Block struct {
	// File is a path on this machine.
	File                string
	FirstLine, LastLine int
	FirstColumn         int
	Statements          int
}

// Runs has, for each of some runs, how often it ran each block.
type Runs []map[story.Counter]uint32

// Followed is a failing run, event by event.
type Followed struct {
	*story.Coverage
	Causes *causes.Causes
}

// Evidence is what the ranking goes by.
type Evidence struct {
	// Blocks are those of the functions that the first failing run entered. Other counters are ignored.
	Blocks map[story.Counter]Block
	// Failing and Passing are runs of the plan and of its neighbours. Ordinary are passing runs of other seeds.
	Failing, Passing, Ordinary Runs
	// OrdinaryEvents and FailingEvents add up the events of those runs.
	OrdinaryEvents, FailingEvents uint64
	Followed                      []Followed
	// IsOwnRun is set if the first that was followed is the trace's own run, so that its events can be looked up.
	IsOwnRun bool
	// Violation is the check, the message and the witness, as text.
	Violation string
}

// Cover chooses the packages to rank: those of the program's module or, if that has only tests, those that they test.
func Cover(source *program.Source) ([]string, error) {
	cover := source.System()
	if cover == nil {
		cover = source.Imported()
	}
	if cover == nil {
		return nil, errors.New("all the code is in _test.go files, for which Go keeps no coverage: move it out of them")
	}
	return cover, nil
}

// Gather makes the runs, in a program that was built with counters.
func Gather(ctx context.Context, counted *program.Built, workers int, failed runner.Run) (*Evidence, error) {
	pool := runner.NewPool(counted.Counting(), workers)
	defer func() { _ = pool.Close() }() // a test that fails in other ways has still counted
	g := &gatherer{Evidence: &Evidence{}, pool: pool}
	request := runner.Request{Plan: failed.Plan, Bug: failed.Bug, Limits: failed.Limits, Count: &runner.Counting{}}
	g.compare(ctx, request, failed.Result.Events)
	if err := cmp.Or(ctx.Err(), g.err); err != nil {
		return nil, err
	}
	if g.failures == nil {
		return nil, errors.Join(errNoFailure, g.dropped)
	}
	for _, failure := range g.failures[:min(len(g.failures), mostFollowed)] {
		if err := g.follow(failure.Request); err != nil {
			return nil, err
		}
	}
	first := g.failures[0]
	violation := first.Result.Violation
	g.Violation = fmt.Sprint(violation.Check, " ", violation.Message, violation.Witness)
	g.IsOwnRun = first.Result.Digest == failed.Result.Digest
	return g.Evidence, g.findBlocks(ctx, counted, first.Request)
}

func (g *gatherer) follow(request runner.Request) (err error) {
	request.History, request.Count = true, &runner.Counting{ByEvent: true}
	run := runner.Run{Request: request}
	run.Result, err = g.pool.Run(request, nil)
	if err != nil {
		return err
	}
	if run.Result.Verdict != checker.Invalid {
		return errors.New("a run that failed did not fail again: the system is not deterministic")
	}
	found, err := causes.Find(g.pool, run, runner.LogFilter{}, causes.DefaultLines)
	g.Followed = append(g.Followed, Followed{run.Result.Story.Coverage, found})
	return err
}

// findBlocks learns which lines each counter stands for.
func (e *Evidence) findBlocks(ctx context.Context, counted *program.Built, request runner.Request) error {
	request.Count = &runner.Counting{Label: true}
	run, profile := counted.Profile(ctx, request)
	if run.Err != nil {
		return run.Err
	}
	blocks, err := coverprofile.Parse(profile)
	e.Blocks = map[story.Counter]Block{}
	for _, b := range blocks {
		dir := counted.Dir(path.Dir(b.File))
		if dir == "" || runner.IsHarness(path.Dir(b.File)) || b.Count < runner.LabelScale {
			continue
		}
		e.Blocks[story.Counter(b.Count/runner.LabelScale)] = Block{
			File:      filepath.Join(dir, path.Base(b.File)),
			FirstLine: b.Start.Line, LastLine: b.End.Line, FirstColumn: b.Start.Column, Statements: b.Statements,
		}
	}
	return err
}
