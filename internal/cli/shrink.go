package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/squall/squall/checker"
	"github.com/squall/squall/internal/campaign"
	"github.com/squall/squall/internal/runner"
	"github.com/squall/squall/internal/shrink"
	"github.com/squall/squall/internal/trace"
)

type shrinkFlags struct {
	out    string
	budget int
	json   bool
}

func (a *App) shrinkCommand() *cobra.Command {
	var f shrinkFlags
	cmd := &cobra.Command{
		Use:     "shrink TRACE",
		Short:   "Make a failing trace small",
		Example: "  squall shrink full-17.json --out small.json",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if f.budget < 1 {
				return errors.New("--budget must be at least 1")
			}
			t, err := a.open(args[0])
			if err != nil {
				return err
			}
			if f.out == "" {
				f.out = strings.TrimSuffix(t.path, filepath.Ext(t.path)) + ".shrunk.json"
			}
			return a.shrink(cmd, t, &f)
		},
	}
	cmd.Flags().StringVar(&f.out, "out", "", "`file` for the small trace (default: NAME.shrunk.json beside it)")
	cmd.Flags().IntVar(&f.budget, "budget", shrink.DefaultBudget, "the most `runs` to spend")
	cmd.Flags().BoolVar(&f.json, "json", false, "print the summary as JSON")
	return cmd
}

func (a *App) shrink(cmd *cobra.Command, t *opened, f *shrinkFlags) error {
	options, summary := runner.Options{Bug: t.Bug}, t.newSummary()
	result, err := t.run(t.Plan, runner.Options{Bug: t.Bug, Story: true}, summary)
	if err != nil {
		return err
	}
	report := fmt.Sprintf("%s: the trace's plan shows no violation, so there is nothing to shrink\n", result.Verdict)
	if result.Verdict == checker.Invalid {
		before := t.Plan.Size()
		small := shrink.Shrink(cmd.Context(), t.limits.Guard(t.scenario.Execute), t.Plan, options, result, f.budget)
		t.Trace, t.path = trace.New(t.Seed, small.Plan, t.Bug, small.Result), f.out
		if err := t.Write(f.out); err != nil {
			return HarnessFault(err)
		}
		summary = t.newSummary()
		if result, err = t.run(t.Plan, runner.Options{Bug: t.Bug, Story: true}, summary); err != nil {
			return err
		}
		report = fmt.Sprintf("\nShrunk from %s and %s in %s.\n  %s\n",
			counted(before.Ops, "operation"), counted(before.Faults, "fault"), counted(small.Runs, "run"), campaign.ShellCommand(a.Program, "replay", f.out))
	}
	if f.json {
		err = printJSON(a.Stdout, summary)
	} else {
		tellStory(a.Stdout, t, t.Bug, result)
		fmt.Fprint(a.Stdout, report)
	}
	return errors.Join(err, Exit(summary.Verdict))
}
