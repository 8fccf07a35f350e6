package runner

import (
	"context"
	"errors"

	"github.com/squall/squall/sim"
)

const (
	// Futures is how many ways a run is continued from an event, to tell how likely it then was to fail.
	Futures = 32
	// leastRise is nearly three times what chance alone makes two such counts differ by.
	leastRise = 11
)

var errAbandoned = errors.New("one of the run's other futures passed --run-timeout or --max-memory")

// Turn is a stretch of events, often just one, over which a failure became much more likely.
type Turn struct {
	First, Last uint64
	// Before and After count the futures that fail, from either end.
	Before, After int
}

// Pinpoint finds where a run's luck turned. It keeps the run's events up to some point, draws the
// rest afresh, and bisects for the points at which the share of failures jumps.
// always counts the futures that fail from the very start.
func Pinpoint(ctx context.Context, execute Executor, plan *Plan, options Options, failed *Result) (always int, turns []Turn, err error) {
	failingAfter := func(event uint64) (failing int) {
		for n := 1; n <= Futures && err == nil; n++ {
			options.BeforeEvent = func(w *sim.World) error {
				if w.Events() == event+1 {
					w.Reseed(plan.Varied(n).Seed)
				}
				return nil
			}
			var result *Result
			if result, err = execute(plan, options); err != nil {
				break
			} else if result.Abandoned() {
				err = errAbandoned
			} else if err = ctx.Err(); result.Fails(failed.Violation.Check) {
				failing++
			}
		}
		return failing
	}
	var narrow func(t Turn) []Turn
	narrow = func(t Turn) []Turn {
		if t.After-t.Before < leastRise || err != nil {
			return nil
		} else if t.First == t.Last {
			return []Turn{t}
		}
		middle := (t.First + t.Last) / 2
		between := failingAfter(middle)
		if inner := append(narrow(Turn{t.First, middle, t.Before, between}), narrow(Turn{middle + 1, t.Last, between, t.After})...); inner != nil {
			return inner
		}
		return []Turn{t}
	}
	always = failingAfter(0)
	turns = narrow(Turn{1, failed.Events, always, Futures})
	return always, turns, err
}
