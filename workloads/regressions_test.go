package workloads_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/squall/squall/checker"
	"github.com/squall/squall/internal/runner"
	"github.com/squall/squall/internal/trace"
	"github.com/squall/squall/model/bugs"
	"github.com/squall/squall/workloads"
)

const regressions = "../results/regressions"

// schedulesToPass is few, to keep the test short. `make premerge` runs as many as each trace's rate asks for.
const schedulesToPass = 4

// Any edit shifts the timing, so a trace is run under as many other schedules as its rate asks for.
func TestEachPlantedBugFailsItsTraceAndPassesWithoutItsSwitch(t *testing.T) {
	executor := runner.NewLocal(runner.Pointers(workloads.Scenarios()), 1)
	for _, entry := range bugs.Catalogue() {
		t.Run(string(entry.Bug), func(t *testing.T) {
			t.Parallel()
			saved, err := trace.Read(filepath.Join(regressions, string(entry.Bug)+".json"))
			require.NoError(t, err)
			require.Equal(t, string(entry.Bug), saved.Bug)
			require.Positive(t, saved.Rate.Failed, "the trace fails under no schedule but its own")

			caught := saved.Revive(t.Context(), executor, saved.Request())
			require.NoError(t, caught.Err)
			// Under another schedule, a check of each step may see the bug before the trace's own check does.
			require.Equal(t, checker.Invalid, caught.Result.Verdict, "the trace is stale: make regressions BUGS=%s", entry.Bug)

			fixed := runner.Again(runner.Request{Plan: caught.Plan}, 1, schedulesToPass)
			runner.Each(t.Context(), executor, fixed, func(run runner.Run) bool {
				return assert.NoError(t, run.Err) && assert.Nil(t, run.Result.Violation, "schedule %d", run.Plan.Seed)
			})
		})
	}
}
