// Hunt looks for the planted bugs from seeds alone. It measures how soon each is found or how
// small it shrinks, or saves a small trace of each.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/squall/squall/internal/parallel"
	"github.com/squall/squall/model/bugs"
)

// mostSeeds bounds the search for one failure.
const mostSeeds = 50_000

var (
	traces   = flag.String("traces", "", "save a shrunk trace of each bug in this `folder`, instead of measuring")
	shrinks  = flag.Bool("shrinks", false, "measure how small each bug's first failure shrinks, and not how soon it comes")
	again    = flag.Bool("again", false, "with -shrinks, shrink each result a second time")
	program  = flag.String("squall", "bin/squall", "the `program` to measure")
	baseline = flag.String("baseline", "", "another build of the `program`, to measure side by side")
	first    = flag.Uint64("from", 1, "the first `seed`")
	mostCPU  = flag.Duration("cpu", time.Minute, "the most CPU `time` for one bug in one build")
	mostHits = flag.Int("hits", 20, "the `number` of failures that is enough for one bug in one build")
	workers  = flag.Int("workers", runtime.GOMAXPROCS(0), "bugs at a time")
)

func main() {
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: hunt [flags] [BUG...]")
		flag.PrintDefaults()
	}
	flag.Parse()
	if err := hunt(flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "hunt:", err)
		os.Exit(1)
	}
}

func hunt(names []string) error {
	chosen := bugs.Catalogue()
	for _, name := range names {
		if !slices.ContainsFunc(chosen, func(e bugs.Entry) bool { return string(e.Bug) == name }) {
			return fmt.Errorf("unknown bug %q", name)
		}
	}
	chosen = slices.DeleteFunc(chosen,
		func(e bugs.Entry) bool { return len(names) > 0 && !slices.Contains(names, string(e.Bug)) })
	switch {
	case *traces != "":
		return forEach(chosen, saveTrace)
	case *shrinks:
		return measureShrinks(chosen)
	default:
		return measureHits(chosen)
	}
}

// forEach does some work for each bug, and goes on after an error.
func forEach(chosen []bugs.Entry, work func(bugs.Entry) error) error {
	var failures []error
	for bug, err := range parallel.Map(*workers, chosen, work) {
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", bug.Bug, err))
		}
	}
	return errors.Join(failures...)
}
