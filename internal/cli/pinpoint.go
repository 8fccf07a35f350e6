package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/squall/squall/checker"
	"github.com/squall/squall/internal/campaign"
	"github.com/squall/squall/internal/runner"
	"github.com/squall/squall/sim"
)

const (
	// mostTurnLines is how much of the log is shown for each turn.
	mostTurnLines = 12
	// A turn draws a delay, and the race comes when that is over. turnTail outlasts a spike of the network or a disk.
	turnLead, turnTail = 5 * time.Millisecond, 40 * time.Millisecond
)

// pinpoint shows the events that decided a failure.
func (a *App) pinpoint(ctx context.Context, w io.Writer, t *opened, options runner.Options, failed *runner.Result) error {
	if failed.Verdict != checker.Invalid {
		fmt.Fprintln(w, "\nThere is no violation to pinpoint.")
		return nil
	}
	execute := t.limits.Guard(t.scenario.Execute)
	always, turns, err := runner.Pinpoint(ctx, execute, t.Plan, options, failed)
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	if err != nil {
		return HarnessFault(fmt.Errorf("--pinpoint: %w", err))
	}
	fmt.Fprintf(w, "\nFrom the start, %d of %d other schedules fail too.\n", always, runner.Futures)
	if turns == nil {
		fmt.Fprintln(w, "That is most of them, so look for the cause in the plan's own steps: read the log at each.")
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
		if line.Event < turn.First || line.Event > turn.Last {
			return
		}
		if lines++; lines <= mostTurnLines {
			printLine(w, line, true)
		}
	}
	if _, err := execute(t.Plan, options); err != nil {
		return err
	}
	if lines > mostTurnLines {
		fmt.Fprintf(w, "        and %s\n", counted(lines-mostTurnLines, "more line"))
	}
	command := []string{a.Program, "replay", t.path, "--source", "--from", seconds(from - turnLead), "--to", seconds(to + turnTail)}
	if options.Bug != t.Bug {
		command = append(command, "--no-bug")
	}
	fmt.Fprintf(w, "  %s\n", campaign.ShellCommand(command...))
	return nil
}
