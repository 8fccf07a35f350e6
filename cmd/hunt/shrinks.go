package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/squall/squall/internal/trace"
	"github.com/squall/squall/model/bugs"
)

// A shrink is a success within these bounds.
const (
	fewOps    = 20
	fewFaults = 4
	soon      = 30 * time.Second
)

// shrunk is what became of one failure.
type shrunk struct {
	large, small, second *trace.Trace
	cpu                  time.Duration
}

func (s *shrunk) succeeded() bool {
	size := s.small.Plan.Size()
	return size.Ops <= fewOps && size.Faults <= fewFaults && s.cpu <= soon
}

func shrinkFile(from, to string) (*trace.Trace, time.Duration, error) {
	done, err := command(*program, "shrink", from, "--out", to)
	if err != nil {
		return nil, 0, err
	}
	small, err := trace.Read(to)
	return small, done.cpu, err
}

// shrinkFirst shrinks the bug's first failure from the first seed on.
func shrinkFirst(bug bugs.Entry) (*shrunk, error) {
	folder, err := os.MkdirTemp("", "hunt")
	if err != nil {
		return nil, err
	}
	defer discard(folder)
	found, err := campaign(*program, bug.Scenario, folder, *first, mostSeeds, "--fail-fast", "--bug", string(bug.Bug))
	if err != nil {
		return nil, err
	}
	if found.Failed == 0 {
		return nil, errors.New("no run was invalid")
	}
	if err := blame(*program, bug.Scenario, filepath.Join(folder, "clean"), found.Failures[0].Seed); err != nil {
		return nil, err
	}
	s := &shrunk{}
	large, small := found.Failures[0].Trace, filepath.Join(folder, "small.json")
	s.large, err = trace.Read(large)
	if err == nil {
		s.small, s.cpu, err = shrinkFile(large, small)
	}
	if err == nil && *again {
		s.second, _, err = shrinkFile(small, small)
	}
	return s, err
}

func describe(t *trace.Trace) string {
	if t == nil {
		return ""
	}
	size := t.Plan.Size()
	text := fmt.Sprintf("%d, %d", size.Ops, size.Faults)
	if t.Rate.Known() {
		text += fmt.Sprintf(" (%.0f%%)", 100*t.Rate.Share())
	}
	return text
}

// measureShrinks prints each row as it is known, with the share of other schedules under which the plan fails.
func measureShrinks(chosen []bugs.Entry) error {
	fmt.Println("| Bug | Seed | Check | Operations, faults | Shrunk | CPU s | Shrunk again |")
	fmt.Println("|---|--:|---|--:|--:|--:|--:|")
	var successes atomic.Int32
	err := forEach(chosen, func(bug bugs.Entry) error {
		s, err := shrinkFirst(bug)
		if err != nil {
			return err
		}
		fmt.Printf("| `%s` | %d | `%s` | %s | %s | %.1f | %s |\n", bug.Bug, s.large.Seed, s.large.Violation.Check,
			describe(s.large), describe(s.small), s.cpu.Seconds(), describe(s.second))
		if s.succeeded() {
			successes.Add(1)
		}
		return nil
	})
	fmt.Printf("\n%d of %d shrank to at most %d operations and %d faults within %v of CPU time.\n",
		successes.Load(), len(chosen), fewOps, fewFaults, soon)
	return err
}
