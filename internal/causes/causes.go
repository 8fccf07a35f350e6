// Package causes picks from the log of a failed run the few lines that its witness depends on most.
//
// It follows messages, fsyncs and timers backwards from the witness. Nearly all of a run lies in that
// past, heartbeats included, so the lines are then ranked: first those that name what the witness
// names, and then those that lead to them, or that are rare.
package causes

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/squall/squall/checker"
	"github.com/squall/squall/checker/history"
	"github.com/squall/squall/internal/runner"
	"github.com/squall/squall/internal/story"
	"github.com/squall/squall/results"
	"github.com/squall/squall/sim"
)

// DefaultLines is about a screen and a half.
const DefaultLines = 70

// nemesis is the author of the lines about faults.
const nemesis = "nemesis"

// Causes are lines of a log, each list in the log's order. A message stands once, where it is sent.
type Causes struct {
	// Terms are the keys, values, entries and zxids of the witness that the log names too.
	Terms []string
	// About has the witness's own lines, and those that name its terms. Leading has the faults and the other lines.
	About, Leading []sim.LogLine
	// Past counts the lines that the witness depends on, and Logged all.
	Past, Logged int
	// Events has the events of these lines, and those in which their messages arrive.
	Events []uint64
	// IsPlaced is false if the violation has no place in the log, so that the end of the run stands in for its witness.
	IsPlaced bool
	// Noticed is the time of the witness's last line.
	Noticed time.Duration
	// Nearness says of each event that wrote a line how directly the witness depends on it, from 0 to 1.
	Nearness map[uint64]float64
}

// Find runs a failed plan again with its log, and picks about so many lines. failed must have the History.
func Find(executor runner.Executor, failed runner.Run, filter runner.LogFilter, most int) (*Causes, error) {
	var lines []sim.LogLine
	filter.Actions = true
	request := runner.Request{Plan: failed.Plan, Bug: failed.Bug, Limits: failed.Limits, Log: &filter}
	keep := func(line sim.LogLine) { lines = append(lines, line) }
	if _, err := executor.Run(request, failed.Result.NameOperations(keep)); err != nil {
		return nil, err
	}
	var nodes []string
	for _, node := range failed.Plan.Nodes {
		nodes = append(nodes, node.Name)
	}
	return pick(newGraph(lines, nodes), failed.Result, most), nil
}

func pick(g *graph, result *results.Result, most int) *Causes {
	if len(g.lines) == 0 {
		return &Causes{}
	}
	anchors := g.anchors(result.WitnessLines())
	isPlaced := anchors != nil
	if !isPlaced {
		anchors = g.ends(result.Violation.Message)
	}
	r := &ranking{graph: g, past: g.past(anchors)}
	r.weighTerms(result, usualLength)
	if r.terms == nil {
		r.weighTerms(result, leastLength)
	}
	r.dropOtherKeys(result)
	about := r.best(most/3, r.aboutness, anchors)
	about = append(about, anchors...)
	r.weighLeads(about, g.lines[slices.Min(anchors)].At)
	leading := slices.DeleteFunc(g.lastSends(anchors), func(i int) bool { return slices.Contains(about, i) })
	leading = append(leading, r.best(most-len(about)-len(leading), r.lead, slices.Concat(about, leading))...)
	leading = append(leading, g.faultsBefore(slices.Max(anchors), most/3)...)
	c := &Causes{
		Terms: r.terms, About: g.inOrder(about), Leading: g.inOrder(leading),
		Logged: len(g.lines), Events: g.eventsOf(slices.Concat(about, leading)),
		Noticed: g.lines[slices.Max(anchors)].At, IsPlaced: isPlaced,
	}
	if isPlaced {
		c.Nearness = g.nearness(anchors)
	}
	for _, isPast := range r.past {
		if isPast {
			c.Past++
		}
	}
	return c
}

// anchors finds the line of each line of a witness. Where that has no operation, as when a run is stuck, it is
// the last line of the node that it starts with.
func (g *graph) anchors(witness []checker.Line) (anchors []int) {
	for _, line := range witness {
		node, _, _ := strings.Cut(line.Text, " ")
		own := g.last(func(l *sim.LogLine) bool { return story.IsOwnLine(l, line.Span) })
		if own == none {
			until := cmp.Or(max(line.Start, line.End), math.MaxInt64)
			own = g.last(func(l *sim.LogLine) bool { return l.Node == cmp.Or(line.Process, node) && l.At <= until })
		}
		if own != none {
			anchors = append(anchors, own)
		}
	}
	return anchors
}

// ends finds the last line of each node that a message names, or else the log's last.
func (g *graph) ends(message string) (ends []int) {
	for _, name := range word.FindAllString(message, -1) {
		end := g.last(func(l *sim.LogLine) bool { return l.Node == name })
		if end != none && slices.Contains(g.nodes, name) {
			ends = append(ends, end)
		}
	}
	if ends == nil {
		return []int{len(g.lines) - 1}
	}
	return ends
}

func (g *graph) last(fits func(*sim.LogLine) bool) int {
	for i := len(g.lines) - 1; i >= 0; i-- {
		if fits(&g.lines[i]) {
			return i
		}
	}
	return none
}

// lastSends finds the message that led to each of some lines, which for the return of an operation is its reply.
func (g *graph) lastSends(lines []int) (sends []int) {
	for _, i := range lines {
		arrival := g.parent[i]
		if arrival != none && g.lines[arrival].From != "" && g.parent[arrival] != none {
			sends = append(sends, g.parent[arrival])
		}
	}
	return sends
}

// faultsBefore lists the last few lines of the nemesis before a line.
func (g *graph) faultsBefore(end, most int) (faults []int) {
	for i := end - 1; i >= 0 && len(faults) < most; i-- {
		if g.lines[i].Node == nemesis {
			faults = append(faults, i)
		}
	}
	return faults
}

func (g *graph) inOrder(chosen []int) (lines []sim.LogLine) {
	for _, i := range slices.Compact(slices.Sorted(slices.Values(chosen))) {
		lines = append(lines, g.lines[i])
	}
	return lines
}

func (g *graph) eventsOf(chosen []int) []uint64 {
	events := map[uint64]bool{}
	for i, line := range g.lines {
		if slices.Contains(chosen, i) || line.From != "" && slices.Contains(chosen, g.parent[i]) {
			events[line.Event] = true
		}
	}
	return slices.Sorted(maps.Keys(events))
}

// ranking scores the lines in the past of a witness.
type ranking struct {
	*graph
	past  []bool
	terms []string
	// otherKeys has the operations on keys that the witness is not about.
	otherKeys map[int64]bool
	// aboutness is how much a line names of the witness, and lead how likely any other line is to explain it.
	aboutness, lead []float64
}

// weighTerms counts a term for more the fewer lines have it.
func (r *ranking) weighTerms(result *results.Result, shortest int) {
	text := result.Violation.Message
	for _, line := range result.WitnessLines() {
		text += " " + story.Unstamped(line.Span, line.Text) + ","
	}
	isNode := func(term string) bool { return slices.Contains(r.nodes, term) }
	wanted := slices.DeleteFunc(termsOf(text, shortest), isNode)
	linesWith := map[string][]int{}
	for i := range r.lines {
		if !r.isCandidate(i) || !mayHaveAny(r.lines[i].Text, wanted) {
			continue
		}
		for _, term := range termsOf(r.lines[i].Text, shortest) {
			if slices.Contains(wanted, term) {
				linesWith[term] = append(linesWith[term], i)
			}
		}
	}
	r.terms = slices.Sorted(maps.Keys(linesWith))
	r.aboutness = make([]float64, len(r.lines))
	for _, term := range r.terms {
		for _, i := range linesWith[term] {
			r.aboutness[i] += math.Log(1 + float64(len(r.lines))/float64(len(linesWith[term])))
		}
	}
}

// dropOtherKeys leaves out the operations on other keys, if those of the witness have keys.
func (r *ranking) dropOtherKeys(result *results.Result) {
	witnessed := checker.IDs(result.Violation.Spans)
	keys := map[history.Value]bool{}
	for _, op := range result.History {
		if witnessed[op.ID()] && op.Key != "" {
			keys[op.Key] = true
		}
	}
	r.otherKeys = map[int64]bool{}
	for _, op := range result.History {
		if len(keys) > 0 && op.Key != "" && !keys[op.Key] {
			r.otherKeys[op.Invoked] = true
		}
	}
}

// A line's lead is how rare its shape is, times how close it is to the lines about the witness, times these shares.
const (
	// A line that leads straight to one of those has a closeness of 1, which fades with each step back.
	fading = 0.9
	// calmShare is for a line before the first fault and the witness, if it does lead to one.
	calmShare = 0.25
	// asideShare is for a node that has no line about the witness, and diskShare for the routine of a disk.
	asideShare = 0.4
	diskShare  = 0.5
	// repeatShare is for each better line of the same shape.
	repeatShare = 0.8
)

// closeness says of each line how directly it leads to one of the given lines.
func (g *graph) closeness(to []int) []float64 {
	closeness := make([]float64, len(g.lines))
	for _, i := range to {
		closeness[i] = 1
	}
	for i, parent := range slices.Backward(g.parent) {
		if parent != none {
			closeness[parent] = max(closeness[parent], closeness[i]*fading)
		}
	}
	return closeness
}

func (r *ranking) weighLeads(about []int, firstWitness time.Duration) {
	involved := map[string]bool{}
	for _, i := range about {
		involved[r.lines[i].Node] = true
	}
	trouble := firstWitness
	for _, line := range r.lines {
		if line.Node == nemesis {
			trouble = min(trouble, line.At)
		}
	}
	closeness := r.closeness(about)
	r.lead = make([]float64, len(r.lines))
	for i, line := range r.lines {
		if line.Operation != 0 && !line.Returns {
			continue // the messages and the return say the same
		}
		weight := 1 + closeness[i] + min(r.aboutness[i], 1)
		if line.At < trouble {
			weight = (weight - 1) * calmShare
		}
		if !involved[line.Node] {
			weight *= asideShare
		}
		if isDiskRoutine(line.Text) {
			weight *= diskShare
		}
		r.lead[i] = weight / math.Sqrt(float64(r.alike[r.shapes[i]]))
	}
}

func isDiskRoutine(text string) bool {
	verb, _, _ := strings.Cut(text, " ")
	return verb == "writes" || verb == "synced" || verb == "creates" || verb == "renames"
}

// isCandidate leaves out an arrival, since its send says the same and has the source lines.
func (r *ranking) isCandidate(i int) bool {
	isArrival := r.lines[i].From != "" && r.parent[i] != none
	return r.past[i] && !isArrival && !r.isHarness(i) && !r.otherKeys[r.lines[i].Operation]
}

// best lists the lines with the highest scores, and of equal ones the later.
// A line counts for less with each better one of its shape, so that no kind fills the list.
func (r *ranking) best(most int, scores []float64, taken []int) (best []int) {
	for i := range slices.Backward(r.lines) {
		if scores[i] > 0 && r.isCandidate(i) && !slices.Contains(taken, i) {
			best = append(best, i)
		}
	}
	scores = slices.Clone(scores)
	byScore := func(a, b int) int { return cmp.Compare(scores[b], scores[a]) }
	slices.SortStableFunc(best, byScore)
	better := map[string]int{}
	for _, i := range best {
		scores[i] *= math.Pow(repeatShare, float64(better[r.shapes[i]]))
		better[r.shapes[i]]++
	}
	slices.SortStableFunc(best, byScore)
	return best[:min(len(best), max(most, 0))]
}
