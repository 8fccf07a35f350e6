package cli

import (
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/squall/squall/internal/campaign"
	"github.com/squall/squall/internal/shrink"
	"github.com/squall/squall/results"
)

const (
	// otherFailures of a kind get a line each, after the first.
	otherFailures = 3
	// mostUnreached probes are named. A few seeds leave too many to read.
	mostUnreached = 16
)

func (a *App) printSummary(s *results.Summary, took time.Duration) {
	w := a.Stdout
	for _, kind := range s.Kinds {
		a.printKind(kind, s.Of(kind))
	}
	world := fmt.Sprint(time.Duration(s.SimSeconds*float64(time.Second)).Round(time.Second), " simulated")
	if took > 0 {
		world += fmt.Sprint(" in ", took.Round(10*time.Millisecond))
	}
	printRow(w, "ops", grouped(s.Ops.OK)+" ok", grouped(s.Ops.Fail)+" fail", grouped(s.Ops.Info)+" info")
	printRow(w, "faults", counts(s.Faults)...)
	printRow(w, "checks", counts(s.Checks)...)
	printProbes(w, s.Probes)
	if len(s.Counts) > 0 {
		printRow(w, "counts", counts(s.Counts)...)
	}
	printThroughput(w, s.Throughput)
	printTimings(w, s.Timings)
	printRow(w, "world", grouped(s.Events)+" events", world, "digest "+s.Digest.String())
	if s.Folder != "" {
		printRow(w, "saved", s.Folder)
	}
	if s.Starved > 0 {
		printRow(w, "starved",
			"in "+counted(s.Starved, "run")+" fewer than a tenth of the operations succeeded, so those prove little")
	}
	for _, remark := range s.Remarks() {
		printRow(w, "note", remark)
	}
	for _, reason := range slices.Sorted(maps.Keys(s.Refused)) {
		printRow(w, "refused", counted(s.Refused[reason], "draw")+": "+reason)
	}
	for _, problem := range s.Problems {
		printRow(w, "problem", problem)
	}
	verdict := s.Headline()
	if s.Interrupted {
		verdict += ", and then interrupted"
	}
	fmt.Fprintln(w, verdict)
}

func printThroughput(w io.Writer, throughput map[string]results.Work) {
	var rates []string
	for _, name := range slices.Sorted(maps.Keys(throughput)) {
		rates = append(rates, name+" "+throughput[name].String())
	}
	if rates != nil {
		printRow(w, "rates", rates...)
	}
}

func printTimings(w io.Writer, timings map[string]*results.Timing) {
	const row = "%-36s %9s %9s %9s %9s\n"
	if len(timings) > 0 {
		fmt.Fprintf(w, row, "times", "median", "90%", "99%", "longest")
	}
	for _, name := range slices.Sorted(maps.Keys(timings)) {
		t, brief := timings[name], results.Brief
		fmt.Fprintf(w, row, "         "+name, brief(t.Percentile(50)), brief(t.Percentile(90)), brief(t.Percentile(99)),
			brief(t.Max))
	}
}

func (a *App) printKind(kind results.Kind, failures []results.Failure) {
	w := a.Stdout
	fmt.Fprintf(w, "%s: %s in %s of %s", kind.Verdict, kind.Check, counted(kind.Runs, "run"), kind.Scenario)
	if len(failures) == 0 {
		fmt.Fprintln(w)
		return
	}
	first := failures[0]
	fmt.Fprintf(w, ", such as seed %d, in build %s\n", first.Seed, first.Build)
	printViolation(w, &first.Violation, 0)
	if first.Shrunk {
		shrunk := fmt.Sprintf("Shrunk to %s. %s", shrink.Describe(first.Plan, results.Rate{}), first.Circumstances)
		fmt.Fprintf(w, "  %s\n", strings.TrimSpace(shrunk))
	}
	if first.Rate.Known() {
		fmt.Fprintf(w, "  It also fails under %v.\n", first.Rate)
	}
	shown := failures[:min(len(failures), 1+otherFailures)]
	for _, f := range shown {
		fmt.Fprintf(w, "  %s\n", campaign.Command(f, a.Program))
	}
	if more := len(failures) - len(shown); more > 0 {
		fmt.Fprintf(w, "  and %d more in %s\n", more, filepath.Dir(first.Trace))
	}
	fmt.Fprintln(w)
}

// printViolation lists up to mostLost of the messages that were lost.
func printViolation(w io.Writer, v *results.Violation, mostLost int) {
	fmt.Fprintf(w, "  %s\n", v.Message)
	for _, line := range v.Witness {
		fmt.Fprintf(w, "    %s\n", line)
	}
	unshown := slices.ContainsFunc(v.Lost, func(lost string) bool {
		return !slices.ContainsFunc(v.Witness, func(line string) bool { return strings.HasSuffix(lost, line) })
	})
	if unshown && len(v.Lost) > mostLost {
		fmt.Fprintf(w, "  Replay lists all that was lost: %s.\n", counted(len(v.Lost), "message"))
	} else if unshown {
		fmt.Fprintf(w, "  All that was lost:\n    %s\n", strings.Join(v.Lost, "\n    "))
	}
}

func counts(byName map[string]int) []string {
	var items []string
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		items = append(items, name+" "+grouped(byName[name]))
	}
	return items
}

// printProbes names the paths that no run took. The JSON has every count.
func printProbes(w io.Writer, probes map[string]int) {
	unreached := maps.Clone(probes)
	maps.DeleteFunc(unreached, func(_ string, visits int) bool { return visits > 0 })
	if len(unreached) > mostUnreached {
		printRow(w, "probes",
			fmt.Sprintf("%d of %d reached; --json and the report name them", len(probes)-len(unreached), len(probes)))
	} else if len(probes) > 0 {
		printRow(w, "probes",
			slices.Insert(counts(unreached), 0, fmt.Sprintf("%d of %d reached", len(probes)-len(unreached), len(probes)))...)
	}
}
