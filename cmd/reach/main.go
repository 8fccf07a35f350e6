// Reach reads the coverage profile of a campaign, lists the lines of model that no run reached, and says what share
// of the statements was reached. Run it in the module's root.
//
// Three kinds of code are left aside, since no sound simulated run can enter them:
//
//   - Generated files.
//   - Planted bugs: a branch that is taken only if a bug is on, and a function that only such branches use.
//   - Files that only `squall serve` needs. These have the build constraint !noserve, and `make reach` builds the
//     scenarios without them, so the compiler refuses the constraint on anything that a scenario could call.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/squall/squall/internal/coverprofile"
)

func main() {
	floor := flag.Float64("floor", 0, "fail if less than this `percentage` was reached")
	flag.Parse()
	if err := run(os.Stdout, flag.Args(), *floor); err != nil {
		fmt.Fprintln(os.Stderr, "reach:", err)
		os.Exit(1)
	}
}

func run(out io.Writer, args []string, floor float64) error {
	if len(args) != 1 {
		return errors.New("usage: reach [-floor PERCENTAGE] PROFILE")
	}
	blocks, err := readProfile(args[0])
	if err != nil {
		return err
	}
	source, err := readSource("model")
	if err != nil {
		return err
	}
	var missed []coverprofile.Block
	var counted, reached int
	aside := map[reason]int{}
	for _, b := range blocks {
		if why := source.reasonToLeaveAside(b); why != "" {
			aside[why] += b.Statements
			continue
		}
		counted += b.Statements
		if b.Count > 0 {
			reached += b.Statements
		} else if b.Statements > 0 {
			missed = append(missed, b)
		}
	}
	if counted == 0 {
		return fmt.Errorf("%s has no statement of model", args[0])
	}
	listLines(out, missed)
	share := 100 * float64(reached) / float64(counted)
	fmt.Fprintf(out, "Left aside: %d generated statements, %d of planted bugs, and %d that only serve runs.\n",
		aside[generated], aside[planted], aside[serveOnly])
	fmt.Fprintf(out, "The runs reached %d of the other %d statements of model: %.1f%%.\n", reached, counted, share)
	if share < floor {
		return fmt.Errorf("that is under the floor of %g%%: make some plans reach the lines above", floor)
	}
	return nil
}

// listLines prints a file to a line, and joins the blocks that touch. They must be in order.
func listLines(out io.Writer, blocks []coverprofile.Block) {
	for len(blocks) > 0 {
		file := blocks[0].File
		fmt.Fprintf(out, "%s:", file)
		for len(blocks) > 0 && blocks[0].File == file {
			first, last := blocks[0].Start.Line, blocks[0].End.Line
			for len(blocks) > 0 && blocks[0].File == file && blocks[0].Start.Line <= last+1 {
				last = max(last, blocks[0].End.Line)
				blocks = blocks[1:]
			}
			fmt.Fprint(out, " ", first)
			if last > first {
				fmt.Fprint(out, "-", last)
			}
		}
		fmt.Fprintln(out)
	}
}
