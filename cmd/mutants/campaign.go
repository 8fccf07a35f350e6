package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/squall/squall"
	"github.com/squall/squall/checker"
	"github.com/squall/squall/internal/mutate"
	"github.com/squall/squall/internal/parallel"
	"github.com/squall/squall/internal/runner"
	"github.com/squall/squall/results"
	"github.com/squall/squall/sim/plans"
	"github.com/squall/squall/workloads"
)

// limits are far above what a sound run takes, and keep the cost of a mutant that spins or grows low.
var limits = runner.Limits{Time: time.Minute, Stall: 2 * time.Second, MemoryMiB: 1024}

// baseline is a run as it goes with no mutant on.
type baseline struct {
	plan   *plans.Plan
	digest results.Digest
	events uint64
	// due counts the events of its scenario's earlier runs in a campaign.
	due uint64
}

func newWorker(program *mutate.Program, environment []string) *runner.Pool {
	return runner.NewPool(runner.Program{
		Path: program.Path, Environment: environment, Role: "mutants", Output: io.Discard,
	}, 1)
}

// planCampaigns runs each seed with no mutant on, and lists for each mutant, by number, the runs to which it would
// make a difference. Any other run would go just as it did. The scenarios take turns, with equal shares of events.
func planCampaigns(program *mutate.Program) (map[int][]baseline, error) {
	campaigns := map[int][]baseline{}
	type surveyed struct {
		byMutant map[int][]baseline
		err      error
	}
	surveyOne := func(scenario squall.Scenario) surveyed {
		byMutant, err := survey(program, &scenario)
		return surveyed{byMutant, err}
	}
	for _, s := range parallel.Map(*workers, workloads.Scenarios(), surveyOne) {
		if s.err != nil {
			return nil, s.err
		}
		for number, runs := range s.byMutant {
			campaigns[number] = append(campaigns[number], runs...)
		}
	}
	for _, runs := range campaigns {
		slices.SortStableFunc(runs, func(a, b baseline) int { return cmp.Compare(a.due, b.due) })
	}
	return campaigns, nil
}

func survey(program *mutate.Program, scenario *squall.Scenario) (byMutant map[int][]baseline, err error) {
	hits, err := program.NewHits()
	if err != nil {
		return nil, err
	}
	worker := newWorker(program, hits.Environment())
	defer func() { err = errors.Join(err, worker.Close(), hits.Close()) }()
	byMutant = map[int][]baseline{}
	spent := map[int]uint64{}
	for seed := uint64(1); seed <= *seeds; seed++ {
		run, err := runSound(worker, scenario, seed)
		if err != nil {
			return nil, err
		}
		numbers, err := hits.Take()
		if err != nil {
			return nil, err
		}
		for _, number := range numbers {
			run.due = spent[number]
			spent[number] += run.events
			byMutant[number] = append(byMutant[number], run)
		}
	}
	return byMutant, nil
}

func runSound(worker runner.Executor, scenario *squall.Scenario, seed uint64) (baseline, error) {
	plan, err := scenario.Draw(seed, plans.Pins{})
	if err != nil {
		return baseline{}, err
	}
	result, err := worker.Run(runner.Request{Plan: plan, Limits: limits}, nil)
	if err != nil {
		return baseline{}, err
	}
	if v := result.Violation; v != nil {
		return baseline{}, fmt.Errorf("seed %d of %s is %s with no mutant on: %s",
			seed, scenario.Name, result.Verdict, v.Message)
	}
	return baseline{plan: plan, digest: result.Digest, events: result.Events}, nil
}

// try runs a mutant's campaign up to its first run that is not valid.
func try(program *mutate.Program, m *mutate.Mutant, campaign []baseline) (fate mutate.Fate, detail string, err error) {
	if len(campaign) == 0 {
		return mutate.Unreached, "", nil
	}
	worker := newWorker(program, m.Environment())
	defer func() { err = errors.Join(err, worker.Close()) }()
	var spent uint64
	runs, changed := 0, 0
	for ; runs < len(campaign) && spent < *events; runs++ {
		sound := campaign[runs]
		result, err := worker.Run(runner.Request{Plan: sound.plan, Limits: limits}, nil)
		if errors.Is(err, runner.ErrExecutor) {
			return mutate.Caught, "the program does not start", nil
		} else if err != nil {
			return "", "", err
		}
		if result.Verdict != checker.Valid {
			return mutate.Caught, fmt.Sprintf("%s in run %d: %s seed %d",
				result.Violation.Check, runs+1, sound.plan.Scenario, sound.plan.Seed), nil
		}
		if result.Digest != sound.digest {
			changed++
		}
		spent += result.Events
	}
	return mutate.Survived, fmt.Sprintf("%d runs, of which %d went differently", runs, changed), nil
}
