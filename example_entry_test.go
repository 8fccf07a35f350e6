package squall_test

import (
	"context"
	"fmt"
	"os"
	"testing"

	"github.com/squall/squall"
)

// These are apart from counter, since Go's docs show the whole of a file only if it has one example.

// The counter does not survive a crash. The failure is shrunk, and its trace repeats it.
func ExampleReplay() {
	scenario := counter()
	scenario.Faults = []string{"crash"}
	out, _ := os.MkdirTemp("", "squall")
	defer func() { _ = os.RemoveAll(out) }()

	summary, err := squall.Run(context.Background(), scenario, squall.Options{Out: out, FailFast: true, Settings: map[string]string{"run.ops": "100"}})
	if err != nil {
		panic(err)
	}
	result, err := squall.Replay(scenario, summary.Failures[0].Trace)
	if err != nil {
		panic(err)
	}
	fmt.Println(result.Verdict, result.Violation.Check, "after a", result.Fired[0].Fault.Kind)
	// Output: invalid counter after a crash
}

func ExampleTest() {
	_ = func(t *testing.T) { // TestCounter
		squall.Test(t, counter(), squall.Options{Seeds: squall.Seeds{First: 1, Last: 100}})
	}
}

// A program gets run, replay, shrink, merge, report and the rest for its own scenarios.
func ExampleMain() { squall.Main(counter()) }
