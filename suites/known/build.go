package known

import (
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/squall/squall"
	"github.com/squall/squall/internal/overlay"
	"github.com/squall/squall/internal/runner"
	"github.com/squall/squall/internal/trace"
	"github.com/squall/squall/sim/native"
)

// suite draws the plans, which are the same for every release.
type suite struct {
	t        *testing.T
	test     *trace.Test
	scenario squall.Scenario
}

func newSuite(t *testing.T, test string, world func(*native.World)) *suite {
	return &suite{
		t:    t,
		test: trace.OwnTest(test, 1),
		// native.Test draws under this name, so a seed here does what SQUALL_SEED does.
		scenario: native.Scenario("test", world),
	}
}

// build is the suite's test program for one trial, as a worker process.
type build struct {
	*suite
	*runner.Pool
	trial Trial
	// flags make the go command build it.
	flags []string
	// charged is the CPU time of the search so far, and counted that of all child processes when it was last read.
	charged, counted time.Duration
}

func (s *suite) build(trial Trial) *build {
	modFile, err := trial.ModFile(".")
	must(s.t, err)
	b := &build{suite: s, trial: trial, flags: []string{"-modfile=" + modFile, "-mod=mod"}}
	if trial.Tags != "" {
		b.flags = append(b.flags, "-tags="+trial.Tags)
	}
	program := filepath.Join(s.t.TempDir(), "suite.test")
	// Vet would analyse every dependency of the release, and nobody debugs this program.
	quickly := []string{"-c", "-o", program, "-vet=off", "-ldflags=-w"}
	compile, err := overlay.Command(s.t.Context(), ".", "test", append(quickly, b.flags...))
	must(s.t, err)
	_, err = output(compile)
	must(s.t, err)
	b.Pool = runner.NewPool(runner.Program{
		Path: program, Args: []string{"-test.run=" + s.test.Pattern()}, Role: s.test.Role(), Output: s.t.Output(),
	}, 1)
	b.lap()
	return b
}

// lap returns the workers' CPU time since the last call. It ends them, since a child's time is known only then.
func (b *build) lap() time.Duration {
	must(b.t, b.Close())
	var usage syscall.Rusage
	must(b.t, syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage))
	before := b.counted
	b.counted = time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	return b.counted - before
}

func (b *build) runSeed(seed uint64) *Run {
	scenario := b.scenario
	if b.trial.Faults != nil {
		scenario.Faults = b.trial.Faults
	}
	plan, err := scenario.Draw(seed, squall.Pins{Settings: b.trial.Settings, Faults: b.trial.Faults})
	must(b.t, err)
	plan.Scenario = b.test.Name
	return b.runPlan(plan)
}

func (b *build) runPlan(plan *squall.Plan) *Run {
	result, err := b.Run(runner.Request{Plan: plan}, nil)
	must(b.t, err)
	return &Run{Plan: plan, Result: result, build: b}
}
