package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/squall/squall/checker"
	"github.com/squall/squall/internal/runner"
	"github.com/squall/squall/sim"
)

// mostTurnLines is how much of the log is shown for each turn.
const mostTurnLines = 12

// pinpoint shows the events that decided a failure.
func (a *App) pinpoint(ctx context.Context, w io.Writer, t *opened, options runner.Options, failed *runner.Result) error {
	if failed.Verdict != checker.Invalid {
		fmt.Fprintln(w, "\nThere is no violation to pinpoint.")
		return nil
	}
	execute := t.limits.Guard(t.scenario.Execute)
	always, turns, err := runner.Pinpoint(ctx, execute, t.Plan, options, failed)
	if err != nil {
		return fmt.Errorf("--pinpoint: %w", err)
	}
	fmt.Fprintf(w, "\nFrom the start, %d of %d other schedules fail too.\n", always, runner.Futures)
	if turns == nil {
		fmt.Fprintln(w, "So no race decides it, and the plan's own steps are the cause: read the log at each.")
	}
	for _, turn := range turns {
		events := fmt.Sprintf("Event %d takes", turn.First)
		if turn.Last > turn.First {
			events = fmt.Sprintf("Events %d to %d take", turn.First, turn.Last)
		}
		fmt.Fprintf(w, "\n%s that from %d to %d:\n", events, turn.Before, turn.After)
		if err := a.showTurn(w, execute, t, options, turn); err != nil {
			return err
		}
	}
	return nil
}

func (a *App) showTurn(w io.Writer, execute runner.Executor, t *opened, options runner.Options, turn runner.Turn) error {
	var from, to time.Duration
	lines := 0
	options.BeforeEvent = func(world *sim.World) error {
		if world.Events() <= turn.First {
			from = world.Now()
		}
		if world.Events() <= turn.Last {
			to = world.Now()
		}
		return nil
	}
	options.LogActions, options.Log = true, func(line sim.LogLine) {
		if turn.First <= line.Event && line.Event <= turn.Last && lines < mostTurnLines {
			lines++
			printLine(w, line, true)
		}
	}
	if _, err := execute(t.Plan, options); err != nil {
		return err
	}
	// The event draws a delay, and the race that the delay decides comes just after.
	fmt.Fprintf(w, "  %s\n", ShellCommand(a.Program, "replay", t.path, "--source", "--from", seconds(from-5*time.Millisecond), "--to", seconds(to+10*time.Millisecond)))
	return nil
}
