// Mutants measures the built-in scenarios on bugs that nobody chose: it makes seeded one-line
// mutations of the systems, runs a short campaign on each, and lists those that no run noticed.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/squall/squall/internal/mutate"
	"github.com/squall/squall/internal/parallel"
	"github.com/squall/squall/internal/runner"
	"github.com/squall/squall/workloads"
)

var (
	seed    = flag.Uint64("seed", 1, "draws the sample")
	count   = flag.Int("sample", 120, "how many `mutants` to try")
	seeds   = flag.Uint64("seeds", 120, "how many seeds of each scenario a campaign chooses its runs from")
	events  = flag.Uint64("events", 3_000_000, "how many events a campaign may take")
	workers = flag.Int("workers", runtime.GOMAXPROCS(0), "mutants at a time")
	verbose = flag.Bool("v", false, "also list the mutants that were caught")
)

func main() {
	if runner.WorkerRole() != "" {
		runner.Serve(runner.Pointers(workloads.Scenarios()), nil)
		return
	}
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: mutants [flags] [FILE[:LINE]...]")
		flag.PrintDefaults()
	}
	flag.Parse()
	if err := measure(flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "mutants:", err)
		os.Exit(1)
	}
}

func goCommand(verb string, args ...string) (*exec.Cmd, error) {
	return exec.Command("go", append([]string{verb}, args...)...), nil
}

// servesTheHarness reports whether a mutant is in code that only describes or audits a system, or plants a bug in it.
func servesTheHarness(m *mutate.Mutant) bool {
	folder, file := filepath.Base(filepath.Dir(m.Path)), filepath.Base(m.Path)
	reports := file == "describe.go" || file == "observe.go" || strings.HasPrefix(file, "audit.") ||
		strings.HasPrefix(file, "audit_")
	return reports || folder == "bugs" || folder == "stacktest" || strings.Contains(m.Original, ".Is(bugs.")
}

func measure(places []string) error {
	all, err := mutate.Find(goCommand, "./model/...")
	if err != nil {
		return err
	}
	all = slices.DeleteFunc(mutate.At(all, places), servesTheHarness)
	sample := mutate.Sample(all, *seed, *count)
	if len(sample) == 0 {
		return errors.New("there is nothing to mutate there")
	}
	program, err := mutate.Build(goCommand, sample, "build", "./cmd/mutants")
	if err != nil {
		return err
	}
	defer program.Close()
	campaigns, err := planCampaigns(program)
	if err != nil {
		return err
	}
	score := mutate.Score{Output: os.Stdout, Verbose: *verbose}
	attempt := func(m *mutate.Mutant) outcome {
		fate, detail, err := try(program, m, campaigns[m.Number])
		return outcome{fate, detail, err}
	}
	for m, o := range parallel.Map(*workers, sample, attempt) {
		if o.err != nil {
			return o.err
		}
		score.Add(m, o.fate, o.detail)
	}
	score.Print(len(all))
	return nil
}

// outcome is what came of one mutant's campaign.
type outcome struct {
	fate   mutate.Fate
	detail string
	err    error
}
