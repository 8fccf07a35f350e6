package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/squall/squall/internal/campaign"
	"github.com/squall/squall/internal/report"
	"github.com/squall/squall/internal/shrink"
	"github.com/squall/squall/internal/story"
	"github.com/squall/squall/nemesis"
	"github.com/squall/squall/results"
)

// So many changes of role, and rare paths, fit a screen beside the faults and the witness.
const (
	mostChanges = 12
	mostPaths   = 6
)

// mostSteps is the longest plan whose operations are listed, as a shrunk one's are.
const mostSteps = 16

// tellStory says what happened in a run.
func tellStory(w io.Writer, t *opened, bug string, result *results.Result) {
	fmt.Fprintf(w, "%s: %s\n", report.Title(t.Trace, bug), shrink.Describe(t.Plan.Size(), results.Rate{}))
	// The unusual paths of a long plan are many, and mostly beside the point.
	if circumstances := result.Circumstances(); circumstances != "" && t.Plan.Size().Steps() <= mostSteps {
		fmt.Fprintln(w, circumstances)
	}
	printCluster(w, t.Plan.Nodes)
	if result.Story != nil {
		printEvents(w, result)
	}
	tellVerdict(w, result)
	if result.Violation != nil {
		printViolation(w, result.Violation, len(result.Violation.Lost))
	}
}

func tellVerdict(w io.Writer, result *results.Result) {
	verdict := string(result.Verdict)
	if result.Violation != nil {
		verdict += ": " + result.Violation.Check
	}
	fmt.Fprintf(w, "%s, digest %v\n", verdict, result.Digest)
}

func printCluster(w io.Writer, nodes []nemesis.Node) {
	racks, names := []string{}, map[string][]string{}
	for _, node := range nodes {
		label := node.Rack
		if node.Group == nemesis.ClientGroup {
			label = "clients"
		}
		names[label] = append(names[label], node.Name)
		if len(names[label]) == 1 {
			racks = append(racks, label)
		}
	}
	for _, rack := range racks {
		printRow(w, rack, names[rack]...)
	}
}

// printEvents lists every fault, and the changes of role that are nearest to the violation.
func printEvents(w io.Writer, result *results.Result) {
	told, focus := result.Story, report.Moments(result)
	var events []story.Note
	for _, tenure := range told.Roles {
		if told.Headlines == nil || slices.Contains(told.Headlines, tenure.Role) {
			text := fmt.Sprintf("is %s until %.3fs", tenure.Role, tenure.To.Seconds())
			if tenure.To == result.SimTime {
				text = fmt.Sprintf("is %s to the end", tenure.Role)
			}
			events = append(events, story.Note{At: tenure.From, Node: tenure.Node, Text: text})
		}
	}
	var phases []story.Note
	for _, note := range told.Notes {
		if note.Node != "" {
			events = append(events, note)
		} else if note.At > 0 {
			phases = append(phases, story.Note{At: note.At, Text: "-- " + note.Text})
		}
	}
	byDistance := func(a, b story.Note) int { return cmp.Compare(focus.Distance(a.At), focus.Distance(b.At)) }
	slices.SortStableFunc(events, byDistance)
	left := max(len(events)-mostChanges, 0)
	events = append(events[:len(events)-left], phases...)
	paths := slices.SortedStableFunc(slices.Values(told.Paths), byDistance)
	for _, visit := range paths[:min(len(paths), mostPaths)] {
		events = append(events, story.Note{At: visit.At, Node: visit.Node, Text: "passes " + visit.Text})
	}
	if len(told.Steps) <= mostSteps {
		for _, step := range told.Steps {
			events = append(events, story.Note{At: step.Start, Node: step.Process, Text: "does " + step.F})
		}
	}
	for _, fired := range result.Fired {
		events = append(events, story.Note{At: time.Duration(fired.At), Text: "!! " + fired.String()})
	}
	slices.SortStableFunc(events, func(a, b story.Note) int { return cmp.Compare(a.At, b.At) })
	for _, event := range events {
		fmt.Fprintf(w, "%8.4fs %s\n", event.At.Seconds(), strings.TrimSpace(event.Node+" "+event.Text))
	}
	if left > 0 {
		fmt.Fprintf(w, "          and %d other changes, which the report shows\n", left)
	}
}

// suggest prints the commands that come after reading a failure's story.
func (a *App) suggest(w io.Writer, t *opened, result *results.Result) {
	// The commands round their times, perhaps upwards.
	const lead, rounding = 20 * time.Millisecond, 100 * time.Microsecond
	moments := report.Moments(result)
	// The read-back only notices what went wrong before it.
	before, _ := slices.BinarySearch(moments, cmp.Or(result.Healed, result.SimTime)+1)
	last := moments[max(before-1, 0)] - rounding
	near, _ := slices.BinarySearch(moments, last-5*lead)
	fmt.Fprintf(w, "\nLook closer:\n  %s\n",
		campaign.ShellCommand(a.Program, "report", t.path, "--out", strings.TrimSuffix(t.path, ".json")+".html"))
	for _, flags := range [][]string{
		{"--causes"},
		{"--suspects"},
		{"--source", "--from", seconds(moments[near] - lead), "--to", seconds(last + time.Millisecond)},
		{"--stop", seconds(last)},
		{"--pinpoint"},
	} {
		fmt.Fprintf(w, "  %s\n", a.replayWith(t, flags...))
	}
}

// replayWith is the command that replays a trace with some flags.
func (a *App) replayWith(t *opened, flags ...string) string {
	return campaign.ShellCommand(append([]string{a.Program, "replay", t.path}, flags...)...)
}
