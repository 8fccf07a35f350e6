package cli

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/squall/squall/internal/campaign"
	"github.com/squall/squall/internal/runner"
)

// defaultSeeds is how many seeds run when none are named.
const defaultSeeds = 100

type runFlags struct {
	campaign.Config
	pins               pinFlags
	seed               uint64
	limits             limitFlags
	seeds, shard, plan string
	json               bool
}

func (a *App) runCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run [SCENARIO...]",
		Short: "Run scenarios under seeded faults, and check them",
		Long:  "Run scenarios under seeded faults, and check them. With none named, all run.",
		Example: `  squall run
  squall run full --seeds 1..2000
  squall run coord --seed 17 --set coord.servers=5 --faults partition,crash
  squall run --plan incident.yaml --seeds 1..50 --profile upstream
  squall run --duration 10m --shard 0/4 --out nightly-0`,
		ValidArgsFunction: cobra.FixedCompletions(a.scenarioNames(), cobra.ShellCompDirectiveNoFileComp),
		RunE: func(cmd *cobra.Command, names []string) error {
			if err := f.resolve(a, cmd, names); err != nil {
				return err
			}
			return a.runCampaign(cmd, &f)
		},
	}
	flags := cmd.Flags()
	flags.Uint64Var(&f.seed, "seed", 0, "run one seed")
	flags.StringVar(&f.seeds, "seeds", "", fmt.Sprintf("run the seeds `A..B`, both included (default 1..%d, or without end under --duration)", defaultSeeds))
	flags.DurationVar(&f.Duration, "duration", 0, "start no more seeds after this long")
	flags.IntVar(&f.Workers, "workers", runtime.GOMAXPROCS(0), "runs at a time")
	flags.StringVar(&f.shard, "shard", "", "run only part `I/N` of the seeds, counting from 0")
	flags.StringVar(&f.Bug, "bug", "", "switch on a planted bug")
	flags.BoolVar(&f.FailFast, "fail-fast", false, "stop at the first run that is not valid")
	flags.BoolVar(&f.NoShrink, "no-shrink", false, "do not shrink the first failure of each kind")
	flags.BoolVar(&f.Verify, "verify", false, "run every seed twice, and compare")
	flags.BoolVar(&f.Keep, "keep", false, "save the traces of valid runs too")
	flags.StringVar(&f.Out, "out", "", "`folder` for the summary and the traces (default: a new one in results/runs)")
	flags.BoolVar(&f.json, "json", false, "print the summary as JSON")
	flags.StringVar(&f.plan, "plan", "", "keep the steps and settings in a YAML `file`, and vary the rest")
	flags.StringSliceVar(&f.Require, "require-probe", nil, "do not pass unless some run reaches the probe `NAME`; repeat for more")
	f.pins.register(cmd)
	f.limits.register(cmd)
	var bugs []string
	for _, bug := range a.rows("bugs") {
		bugs = append(bugs, bug.Name)
	}
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("bug", cobra.FixedCompletions(bugs, cobra.ShellCompDirectiveNoFileComp)))
	cmd.MarkFlagsMutuallyExclusive("seed", "seeds")
	return cmd
}

func (a *App) scenarioNames() []string {
	names := make([]string, len(a.Scenarios))
	for i, s := range a.Scenarios {
		names[i] = s.Name
	}
	return names
}

const maxWorkers = 4096

// resolve completes the campaign's Config from the flags' texts.
func (f *runFlags) resolve(a *App, cmd *cobra.Command, names []string) (err error) {
	given := cmd.Flags().Changed
	var plan *script
	if given("plan") {
		if plan, err = readFile(f.plan, parseScript); err != nil {
			return err
		}
		if f.Require = append(f.Require, plan.Reach...); len(names) == 0 && plan.Scenario != "" {
			names = []string{plan.Scenario}
		}
	}
	if len(names) == 0 {
		names = a.scenarioNames()
	}
	for _, name := range names {
		scenario, err := runner.Find(a.Scenarios, name)
		if err != nil {
			return err
		}
		if !slices.Contains(f.Scenarios, scenario) {
			f.Scenarios = append(f.Scenarios, scenario)
		}
	}
	if err := f.limits.check(); err != nil {
		return err
	}
	f.Limits = f.limits.Limits
	switch {
	case f.Workers < 1 || f.Workers > maxWorkers:
		return fmt.Errorf("--workers must be from 1 to %d", maxWorkers)
	case given("duration") && f.Duration <= 0:
		return errors.New("--duration must be more than zero")
	case given("seed"):
		f.Seeds = campaign.Seeds{First: f.seed, Last: f.seed}
	case given("seeds"):
		f.Seeds, err = campaign.ParseSeeds(f.seeds)
	case given("duration"):
		f.Seeds = campaign.Seeds{First: 1, Last: math.MaxUint64}
	default:
		f.Seeds = campaign.Seeds{First: 1, Last: defaultSeeds}
	}
	if err == nil && given("shard") {
		f.Shard, err = campaign.ParseShard(f.shard)
	}
	if err == nil {
		f.Pins, err = f.pins.resolve(cmd, f.Scenarios, plan)
	}
	return err
}

func (a *App) runCampaign(cmd *cobra.Command, f *runFlags) error {
	start := time.Now()
	bar := newProgressBar(a.Stderr, &f.Config)
	f.OnRun, f.OnShrink = bar.update, bar.shrinking
	summary, err := campaign.Run(cmd.Context(), f.Config)
	bar.clear()
	if err != nil && summary.Runs == 0 {
		return blame(err)
	}
	return a.conclude(summary, f.json, time.Since(start), blame(err))
}

// conclude prints a summary, and gives the exit status of its verdict unless there is an error.
func (a *App) conclude(summary *campaign.Summary, asJSON bool, took time.Duration, err error) error {
	if asJSON {
		err = errors.Join(err, printJSON(a.Stdout, summary))
	} else {
		a.printSummary(summary, took)
	}
	if err != nil {
		return err
	}
	return Exit(summary.Verdict)
}
