package gotest

import (
	"flag"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/squall/squall/internal/runner"
	"github.com/squall/squall/internal/trace"
)

// calls counts each test's suites so far.
var calls = struct {
	sync.Mutex
	made map[*testing.T]int
}{made: map[*testing.T]int{}}

// identify names the next suite of a test, which may run several.
func identify(t *testing.T) *trace.Test {
	calls.Lock()
	defer calls.Unlock()
	calls.made[t]++
	return trace.OwnTest(t.Name(), calls.made[t])
}

// serve makes the runs of the suite that started this process, and then ends the test.
func (s *Suite) serve(t *testing.T) {
	// Failed also reports a data race.
	runner.Serve(s.Scenarios, t.Failed)
	if !t.Failed() {
		// The test program ends as usual, for its clean-up and its coverage, but its own verdict is noise.
		os.Stdout, _ = os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	}
	t.SkipNow()
}

// startExecutor returns the executor, and what to call when the suite is over.
func (s *Suite) startExecutor(t *testing.T, role string) (executor runner.Executor, end func() error) {
	if !s.InProcess {
		args := append([]string{"-test.run=" + only(t)}, workerArgs(runner.StartArgs)...)
		pool := runner.NewPool(runner.Program{Args: args, Role: role, Output: t.Output()}, s.Workers)
		err := pool.Start()
		if err == nil {
			return pool, pool.Close
		}
		// The test does something that two processes cannot, such as listening on a fixed port.
		t.Logf("making the runs in this process, one after another, because of this: %v", err)
	}
	return runner.NewLocal(s.Scenarios, 1), func() error { return nil }
}

// inherited are the flags of package testing that a worker keeps. The others choose tests or write files.
var inherited = map[string]bool{"test.short": true, "test.gocoverdir": true, "test.fullpath": true}

// workerArgs keeps the test's own flags and arguments.
func workerArgs(args []string) []string {
	var kept []string
	for i := 0; i < len(args); i++ {
		name, _, hasValue := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		known := flag.Lookup(name)
		if known == nil || !strings.HasPrefix(name, "test.") || inherited[name] {
			kept = append(kept, args[i])
			continue
		}
		_, isSwitch := known.Value.(interface{ IsBoolFlag() bool })
		if !hasValue && !isSwitch {
			i++
		}
	}
	return kept
}
