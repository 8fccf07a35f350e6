package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/spf13/cobra"

	"github.com/squall/squall/checker/history"
	"github.com/squall/squall/internal/campaign"
	"github.com/squall/squall/internal/report"
	"github.com/squall/squall/internal/runner"
	"github.com/squall/squall/internal/trace"
)

// opened is a trace with the scenario that runs it.
type opened struct {
	*trace.Trace
	path     string
	scenario *runner.Scenario
	limits   runner.Limits
}

func (a *App) open(path string) (*opened, error) {
	t, err := trace.Read(path)
	if err != nil {
		return nil, err
	}
	scenario, err := runner.Find(a.Scenarios, t.Plan.Scenario)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &opened{Trace: t, path: path, scenario: scenario}, nil
}

func (o *opened) newSummary() *campaign.Summary {
	summary := campaign.NewSummary(o.scenario)
	summary.Profile = cmp.Or(o.Plan.Settings[campaign.ProfileSetting], summary.Profile)
	return summary
}

// run makes one run of a plan from the trace, and counts it.
func (o *opened) run(plan *runner.Plan, options runner.Options, summary *campaign.Summary) (*runner.Result, error) {
	result, err := o.limits.Guard(o.scenario.Execute)(plan, options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", o.path, err)
	}
	if summary.Add(result); result.Violation != nil {
		summary.AddFailure(campaign.NewFailure(o.Seed, plan, result, o.path))
	}
	return result, nil
}

type replayFlags struct {
	inspect               inspectFlags
	limits                limitFlags
	noBug, json, pinpoint bool
	vary                  int
	history               string
}

func (a *App) replayCommand() *cobra.Command {
	var f replayFlags
	cmd := &cobra.Command{
		Use:   "replay TRACE",
		Short: "Run a trace's plan again",
		Example: `  squall replay full-17.json
  squall replay full-17.json --node broker1,consumer2 --from 3.1s --to 3.2s
  squall replay full-17.json --pinpoint
  squall replay full-17.json --stop 5120
  squall replay full-17.json --history full-17.edn
  git bisect run sh -c 'make build || exit 125; bin/squall replay full-17.json --vary 50'`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if f.vary < 0 {
				return errors.New("--vary must not be negative")
			}
			if err := f.limits.check(); err != nil {
				return err
			}
			t, err := a.open(args[0])
			if err != nil {
				return err
			}
			t.limits = f.limits.Limits
			return a.replay(cmd, t, &f)
		},
	}
	cmd.Flags().BoolVar(&f.noBug, "no-bug", false, "leave the trace's planted bug off")
	cmd.Flags().IntVar(&f.vary, "vary", 0, "also run the plan under `N` other schedules, and fail if any does")
	cmd.Flags().StringVar(&f.history, "history", "", "write the history to `FILE`, which ends in .edn or .jsonl")
	cmd.Flags().BoolVar(&f.json, "json", false, "print the summary as JSON")
	cmd.Flags().BoolVar(&f.pinpoint, "pinpoint", false, "find the events that decide the failure, by giving the run other futures")
	f.inspect.register(cmd)
	f.limits.register(cmd)
	cmd.MarkFlagsMutuallyExclusive("pinpoint", "stop")
	return cmd
}

func (a *App) replay(cmd *cobra.Command, t *opened, f *replayFlags) error {
	story := a.Stdout
	if f.json {
		story = a.Stderr
	}
	options := runner.Options{Bug: t.Bug}
	if f.noBug {
		options.Bug = ""
	}
	if _, err := history.FormatOf(f.history); err != nil && f.history != "" {
		return fmt.Errorf("--history: %w", err)
	}
	watched := options
	watched.History, watched.Story = f.history != "", !f.json
	if err := f.inspect.apply(story, t.Plan, &watched); err != nil {
		return err
	}
	if watched.Log != nil && !cmd.Flags().Changed("run-timeout") {
		t.limits.Time = math.MaxInt64 // a pager may hold the log up for as long as it likes
	}
	summary := t.newSummary()
	result, err := t.run(t.Plan, watched, summary)
	switch {
	case errors.Is(err, runner.ErrStopped):
		return nil
	case err != nil:
		return err
	case f.inspect.stop != "" && !f.inspect.debug && !result.Abandoned():
		return fmt.Errorf("--stop %s: the run ends before that, with event %d at %v", f.inspect.stop, result.Events, result.SimTime)
	}
	if note := report.Changed(t.Trace, result); note != "" && options.Bug == t.Bug {
		fmt.Fprintf(story, "%s\n\n", note)
	}
	if !f.json {
		tellStory(story, t, options.Bug, result)
	}
	if f.pinpoint {
		if err := a.pinpoint(cmd.Context(), story, t, options, result); err != nil {
			return err
		}
	} else if !f.json && result.Violation != nil && !result.Abandoned() && watched.Log == nil && f.vary == 0 && !f.noBug {
		a.suggest(story, t, result)
	}
	if f.history != "" && !result.Abandoned() {
		if err := writeHistory(story, f.history, result.History); err != nil {
			return err
		}
	}
	for n := 1; n <= f.vary && !summary.Interrupted && !result.Abandoned(); n++ {
		if result, err = t.run(t.Plan.Varied(n), options, summary); err != nil {
			return err
		}
		if summary.Interrupted = cmd.Context().Err() != nil; summary.Interrupted {
			summary.Doubt("interrupted")
		}
	}
	if f.json {
		err = printJSON(a.Stdout, summary)
	} else if f.vary > 0 {
		printVaried(story, summary)
	}
	return errors.Join(err, Exit(summary.Verdict))
}

func printVaried(w io.Writer, s *campaign.Summary) {
	fmt.Fprintf(w, "\n%s: under its own schedule and %d others, %d failed and %d are unknown\n", s.Verdict, s.Runs-1, s.Failed, s.Unknown)
	for _, kind := range s.Kinds {
		fmt.Fprintf(w, "  %s: %s in %s\n", kind.Verdict, kind.Check, counted(kind.Runs, "run"))
	}
}
