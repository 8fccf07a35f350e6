package main

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/squall/squall/checker"
	"github.com/squall/squall/model/bugs"
)

const (
	firstBatch = 8
	// longestBatch makes starting the program a small part of the time, and still lets two builds take turns.
	longestBatch = 2 * time.Second
)

// tally is what one build has made of one bug so far.
type tally struct {
	rate
	program string
	runs    int
	batch   int
	checks  map[string]bool
}

func newTally(program string) *tally {
	return &tally{program: program, batch: firstBatch, checks: map[string]bool{}}
}

func (t *tally) done() bool { return t.hits >= *mostHits || t.cpu >= *mostCPU }

// runBatch runs the next seeds.
func (t *tally) runBatch(bug bugs.Entry) error {
	folder, err := os.MkdirTemp("", "hunt")
	if err != nil {
		return err
	}
	defer discard(folder)
	from := *first + uint64(t.runs)
	found, err := campaign(t.program, bug.Scenario, filepath.Join(folder, "bug"), from, t.batch, "--bug", string(bug.Bug))
	if err != nil {
		return err
	}
	t.runs += found.Runs
	t.hits += found.Failed
	t.cpu += found.cpu
	if found.cpu < longestBatch/2 {
		t.batch *= 2
	}
	for _, failure := range found.Failures {
		if failure.Verdict != string(checker.Invalid) || t.checks[failure.Check] {
			continue
		}
		t.checks[failure.Check] = true
		if err := blame(t.program, bug.Scenario, filepath.Join(folder, failure.Check), failure.Seed); err != nil {
			return err
		}
	}
	return nil
}

// takeTurns gives the next batch to the build that has had the least time, so that a busy machine slows all alike.
func takeTurns(bug bugs.Entry, tallies ...*tally) error {
	for {
		open := slices.DeleteFunc(slices.Clone(tallies), (*tally).done)
		if len(open) == 0 {
			return nil
		}
		next := slices.MinFunc(open, func(a, b *tally) int { return cmp.Compare(a.cpu, b.cpu) })
		if err := next.runBatch(bug); err != nil {
			return err
		}
	}
}

// measureHits prints a table of each bug's failures per CPU second, each row as soon as it is known.
func measureHits(chosen []bugs.Entry) error {
	header := "| Bug | Source | Scenario | Caught by | Hits in seeds | Hits per CPU s (95%) |"
	if *baseline == "" {
		fmt.Println(header + "\n|---|---|---|---|--:|--:|")
		return forEach(chosen, measureAlone)
	}
	fmt.Println(header + " Baseline | Times sooner |\n|---|---|---|---|--:|--:|--:|--:|")
	pairs := make([]pair, len(chosen))
	err := forEach(chosen, func(bug bugs.Entry) (err error) {
		pairs[slices.Index(chosen, bug)], err = measureSideBySide(bug)
		return err
	})
	if err == nil {
		fmt.Printf("\nTimes sooner, as a geometric mean: %v\n", sooner(pairs...))
	}
	return err
}

func measureAlone(bug bugs.Entry) error {
	ours := newTally(*program)
	if err := takeTurns(bug, ours); err != nil {
		return err
	}
	fmt.Println(ours.row(bug))
	return ours.escape()
}

func measureSideBySide(bug bugs.Entry) (pair, error) {
	ours, theirs := newTally(*program), newTally(*baseline)
	if err := takeTurns(bug, ours, theirs); err != nil {
		return pair{}, err
	}
	both := pair{ours.rate, theirs.rate}
	fmt.Printf("%s %s, from %d | %v |\n", ours.row(bug), round(theirs.perSecond().value), theirs.hits, sooner(both))
	return both, ours.escape()
}

func (t *tally) escape() error {
	if t.hits == 0 {
		return fmt.Errorf("it escaped %d seeds", t.runs)
	}
	return nil
}

func (t *tally) row(bug bugs.Entry) string {
	checks := "`" + strings.Join(slices.Sorted(maps.Keys(t.checks)), "`, `") + "`"
	return fmt.Sprintf("| `%s` | %s | %s | %s | %d in %d | %v |",
		bug.Bug, bug.Source, bug.Scenario, checks, t.hits, t.runs, t.perSecond())
}
