// Package cli is the command line.
package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/squall/squall/internal/runner"
	"github.com/squall/squall/internal/trace"
)

// App is a command line for some scenarios.
type App struct {
	Scenarios []runner.Scenario
	// Extra commands stand beside those that every set of scenarios has.
	Extra []*cobra.Command
	// Program is how the user started it, for the commands that it suggests.
	Program        string
	Stdout, Stderr io.Writer
	// Worker starts the processes that make the runs. Without it they are made in this one.
	Worker *runner.Program
}

var oneLine = strings.NewReplacer(":\n  ", ": ", "\n  ", "; ", "\n", "; ")

// Main runs the process's command line, and exits.
func Main(scenarios []runner.Scenario, extra ...*cobra.Command) {
	if runner.WorkerRole() != "" {
		runner.Serve(scenarios, nil)
		os.Exit(0)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	app := &App{Scenarios: scenarios, Extra: extra, Program: os.Args[0], Stdout: os.Stdout, Stderr: os.Stderr}
	app.Worker = &runner.Program{Args: runner.StartArgs, Role: "command", Output: os.Stderr}
	os.Exit(app.Run(ctx, os.Args[1:]))
}

// Run runs one command, and returns its exit status.
func (a *App) Run(ctx context.Context, args []string) int {
	root := &cobra.Command{
		Use:   filepath.Base(a.Program),
		Short: "Run distributed systems in a seeded world, break it, and check what the clients saw",
		Long: "Run distributed systems in a seeded world, break it, and check what the clients saw.\n\n" +
			"Exit status: 0 valid, 1 violation, 2 bad usage or input, 3 unknown or a fault of the harness.",
		Example: `  squall run
  squall run full --bug cursor-skips-hole --fail-fast --out found
  squall report found --out found.html`,
		Version:       trace.Build(),
		SilenceErrors: true, SilenceUsage: true, DisableSuggestions: true,
	}
	root.AddCommand(a.runCommand(), a.planCommand(), a.replayCommand(), a.shrinkCommand())
	root.AddCommand(a.reportCommand(), a.mergeCommand(), a.compareCommand(), checkCommand(), a.listCommand())
	root.AddCommand(testCommand(), mutantsCommand(), overlayCommand())
	root.AddCommand(a.Extra...)
	root.SetArgs(args)
	root.SetOut(a.Stdout)
	root.SetErr(a.Stderr)
	code, err := status(root.ExecuteContext(ctx))
	if err != nil {
		fmt.Fprintf(a.Stderr, "%s: %s\n", root.Name(), oneLine.Replace(err.Error()))
	}
	return code
}
