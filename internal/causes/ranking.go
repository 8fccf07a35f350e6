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
	"github.com/squall/squall/internal/story"
	"github.com/squall/squall/results"
)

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
