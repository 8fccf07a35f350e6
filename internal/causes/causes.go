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
