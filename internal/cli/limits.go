package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/squall/squall/internal/runner"
)

// limitFlags bound what a run may take of the machine.
type limitFlags struct{ runner.Limits }

func (f *limitFlags) register(cmd *cobra.Command) {
	defaults := runner.DefaultLimits()
	cmd.Flags().DurationVar(&f.Time, "run-timeout", defaults.Time, "call a run hung after this much real `time`")
	cmd.Flags().Uint64Var(&f.MemoryMiB, "max-memory", defaults.MemoryMiB, "give up when the process holds this many `MiB`")
}

func (f *limitFlags) check() error {
	if f.Time <= 0 || f.MemoryMiB == 0 {
		return errors.New("--run-timeout and --max-memory must be more than zero")
	}
	return nil
}
