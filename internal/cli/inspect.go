package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/squall/squall/internal/runner"
	"github.com/squall/squall/sim"
)

// inspectFlags look inside a replay.
type inspectFlags struct {
	log, source, debug bool
	nodes              []string
	from, to           time.Duration
	stop               string
}

func (f *inspectFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.log, "log", false, "print the event log (on stderr, with --json)")
	flags.BoolVar(&f.source, "source", false, "print the log with each send and disk write too, and the source lines behind each")
	flags.StringSliceVar(&f.nodes, "node", nil, "show only these `nodes` in the log or at the stop, as A,B")
	flags.DurationVar(&f.from, "from", 0, "print the log from this simulated `time` on")
	flags.DurationVar(&f.to, "to", 0, "print the log up to this simulated `time`")
	flags.StringVar(&f.stop, "stop", "", "print each node's state just before an `event`: its number in the log, or a time such as 3.2s")
	flags.BoolVar(&f.debug, "break", false, "at --stop, trap into the debugger that runs this command, and then go on")
	cmd.MarkFlagsMutuallyExclusive("stop", "json")
	cmd.MarkFlagsMutuallyExclusive("stop", "vary")
	cmd.MarkFlagsMutuallyExclusive("stop", "history")
}

// apply makes a run print what the flags ask for.
func (f *inspectFlags) apply(w io.Writer, plan *runner.Plan, options *runner.Options) error {
	var names []string
	for _, node := range plan.Nodes {
		names = append(names, node.Name)
	}
	for _, name := range f.nodes {
		if !slices.Contains(names, name) {
			return fmt.Errorf("--node: the trace has no node %q, but %s", name, strings.Join(names, ", "))
		}
	}
	switch {
	case f.from < 0 || f.to < 0 || f.to != 0 && f.to < f.from:
		return fmt.Errorf("--from %v --to %v is no stretch of time", f.from, f.to)
	case f.debug && f.stop == "":
		return errors.New("--break needs --stop, to say where")
	case f.debug && untraced():
		return errors.New("--break needs a debugger: start this command under `dlv exec` or `gdb --args`")
	}
	if f.stop != "" {
		if err := f.stopAt(w, options); err != nil {
			return err
		}
	}
	if f.log || f.source || f.from != 0 || f.to != 0 || f.nodes != nil && f.stop == "" {
		f.printLog(w, names, options)
	}
	return nil
}

func (f *inspectFlags) printLog(w io.Writer, nodes []string, options *runner.Options) {
	options.Log = func(line sim.LogLine) {
		// The faults and the phases are no node's, and always matter.
		shown := f.shows(line.Node) || slices.Contains(f.nodes, line.From) || !slices.Contains(nodes, line.Node)
		if !shown || line.At < f.from || f.to != 0 && line.At > f.to {
			return
		}
		printLine(w, line, f.source)
	}
	options.LogActions = f.source
}

// printLine must be called from the log's callback, while the system's calls are on the stack.
func printLine(w io.Writer, line sim.LogLine, source bool) {
	if source {
		line.Text += callSite()
	}
	fmt.Fprintf(w, "%7d %v\n", line.Event, line)
}

func (f *inspectFlags) shows(node string) bool {
	return f.nodes == nil || slices.Contains(f.nodes, node)
}

// untraced is true only where the system says so. A trap without a debugger would crash the process.
func untraced() bool {
	status, _ := os.ReadFile("/proc/self/status")
	return bytes.Contains(status, []byte("TracerPid:\t0\n"))
}

func (f *inspectFlags) stopAt(w io.Writer, options *runner.Options) error {
	event, eventErr := strconv.ParseUint(f.stop, 10, 64)
	at, timeErr := time.ParseDuration(f.stop)
	if eventErr != nil && (timeErr != nil || at < 0) {
		return fmt.Errorf("--stop %s: give an event's number, or a time such as 3.2s", f.stop)
	}
	reached := false
	options.BeforeEvent = func(world *sim.World) error {
		if reached || world.Events() < event || world.Now() < at {
			return nil
		}
		reached = true
		fmt.Fprintf(w, "Before event %d, at %.6fs:\n", world.Events(), world.Now().Seconds())
		for _, node := range world.Nodes() {
			if f.shows(node.Name()) {
				fmt.Fprintf(w, "%-10s %s\n", node.Name(), strings.Join(node.State(), "\n           "))
			}
		}
		if !f.debug {
			return runner.ErrStopped
		}
		runtime.Breakpoint() // The event runs next. Set your breakpoints, and continue.
		return nil
	}
	return nil
}
