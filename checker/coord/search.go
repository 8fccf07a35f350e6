package coord

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"slices"
	"sort"

	"github.com/anishathalye/porcupine"

	"github.com/squall/squall/checker"
)

const (
	// maxSearchWidth is the most operations on one node that may overlap, counting
	// those with unknown outcomes as never ending, for the node to be searched.
	maxSearchWidth = 8
	// stepsPerOp is the search's budget. Within the width above, 2^8 subsets of
	// the open operations, times their states and successors, stay below it.
	stepsPerOp = 1 << 17
)

// nodeHistory is the steps on one node that must be linearizable, in the order invoked.
type nodeHistory []opStep

// searchNodes has porcupine look for a linearization of each node's own history.
func searchNodes(ops []*Op, rules Rules) *checker.Finding {
	paths, histories := byNode(ops, rules)
	for _, path := range paths {
		history := histories[path]
		if history.tooWide() {
			continue
		}
		if found := history.search(path); found != nil {
			return found
		}
	}
	return nil
}

// byNode splits a history by node, and lists the nodes in order of first mention.
func byNode(ops []*Op, rules Rules) (paths []string, histories map[string]nodeHistory) {
	histories = map[string]nodeHistory{}
	unnamed := map[string]nodeHistory{} // sequential creates with an unknown outcome, by prefix
	for _, op := range ops {
		for i := range op.Steps {
			step := &op.Steps[i]
			if !searchable(op, step, rules) {
				continue
			}
			if step.Sequential && op.Outcome == checker.Info {
				unnamed[step.Path] = append(unnamed[step.Path], opStep{op, step})
				continue
			}
			path := step.target()
			if histories[path] == nil {
				paths = append(paths, path)
			}
			histories[path] = append(histories[path], opStep{op, step})
		}
	}
	for _, path := range paths {
		prefix, _ := splitSequence(path)
		if creates := unnamed[prefix]; creates != nil {
			histories[path] = histories[path].withPossible(creates)
		}
	}
	return paths, histories
}

// searchable leaves out what has no effect and need not be linearizable, or says nothing of this node alone.
func searchable(op *Op, step *Step, rules Rules) bool {
	switch {
	case step.Path == "/" || step.Kind == SetACL || step.Kind == Children:
		return false
	case op.Outcome == checker.Info:
		return step.Kind.writes()
	case !rules.linearized(op):
		return false
	case step.Answer == NoNode:
		return step.Kind != Create // which would be about the parent
	default:
		return step.Answer == Done || step.Answer == NodeExists || step.Answer == BadVersion
	}
}

// withPossible adds the creates that may have made the node. It stops at as many as make the history too wide.
func (h nodeHistory) withPossible(creates nodeHistory) nodeHistory {
	var end int64
	for _, w := range h {
		end = max(end, w.op.Returned)
	}
	for _, create := range creates[:min(len(creates), maxSearchWidth+1)] {
		if create.op.Invoked < end {
			h = append(h, create)
		}
	}
	slices.SortStableFunc(h, func(a, b opStep) int { return cmp.Compare(a.op.Invoked, b.op.Invoked) })
	return h
}

func (h nodeHistory) tooWide() bool {
	var open []int64 // when each operation that is under way returns
	for _, w := range h {
		open = slices.DeleteFunc(open, func(returned int64) bool { return returned < w.op.Invoked })
		open = append(open, w.op.Returned)
		if len(open) > maxSearchWidth {
			return true
		}
	}
	return false
}

func (h nodeHistory) search(path string) *checker.Finding {
	switch h.explore() {
	case checker.Valid:
		return nil
	case checker.Unknown:
		return checker.Undecided("The search for an order of the operations on %s ran out of steps or memory.", path)
	default:
		return checker.Violation("No order of the operations on %s respects real time.", path).ShownBy(h.witness()...)
	}
}

// witness is the first reply that cannot be explained, and the few that came before it.
func (h nodeHistory) witness() []checker.Witnessed {
	byReturn := h.byReturn()
	culprit := sort.Search(len(byReturn), func(i int) bool {
		return h.until(byReturn[i].op.Returned).explore() == checker.Invalid
	})
	var witness []checker.Witnessed
	for _, w := range byReturn[max(culprit-maxSearchWidth, 0) : culprit+1] {
		witness = append(witness, w.op)
	}
	return witness
}

// until is the history as it stood at a place: what had not returned by then has an unknown outcome.
func (h nodeHistory) until(place int64) nodeHistory {
	var prefix nodeHistory
	for _, w := range h {
		switch {
		case w.op.Returned <= place:
			prefix = append(prefix, w)
		case w.op.Invoked < place && w.step.Kind.writes():
			open := *w.step
			open.Answer = NoAnswer
			span := checker.Span{Process: w.op.Process, Invoked: w.op.Invoked, Returned: checker.Never}
			prefix = append(prefix, opStep{&Op{Span: span}, &open})
		}
	}
	return prefix
}

func (h nodeHistory) explore() checker.Verdict {
	if h.legalInOrder() || h.byReturn().legalInOrder() {
		return checker.Valid
	}
	operations := make([]porcupine.Operation, len(h))
	for i, w := range h {
		operations[i] = porcupine.Operation{Input: w.step, Call: w.op.Invoked, Return: w.op.Returned}
	}
	budget := checker.Budget{Steps: stepsPerOp * int64(len(h)), Bytes: checker.DefaultBudget().Bytes}
	return budget.Explore(registerModel(), operations)
}

func (h nodeHistory) byReturn() nodeHistory {
	sorted := slices.Clone(h)
	slices.SortStableFunc(sorted, func(a, b opStep) int { return cmp.Compare(a.op.Returned, b.op.Returned) })
	return sorted
}

// legalInOrder spares most nodes a search: the order of invocation and that of return both respect real time.
func (h nodeHistory) legalInOrder() bool {
	var state register
	for _, w := range h {
		legal, next := state.step(w.step)
		if !legal {
			return false
		}
		state = next
	}
	return true
}

// register is a node's state for the search.
type register struct {
	exists, ephemeral bool
	version           int32
	value             string
}

func registerModel() porcupine.Model {
	seed := maphash.MakeSeed()
	return porcupine.Model{
		Init:              func() any { return register{} },
		Step:              func(state, input, _ any) (bool, any) { return state.(register).step(input.(*Step)) },
		Hash:              func(state any) uint64 { return maphash.Comparable(seed, state.(register)) },
		DescribeOperation: func(input, _ any) string { return input.(*Step).String() },
		DescribeState:     func(state any) string { return state.(register).String() },
	}
}

func (r register) String() string {
	if !r.exists {
		return "absent"
	}
	return fmt.Sprintf("%s, version %d", checker.Brief(r.value), r.version)
}

func (r register) step(s *Step) (legal bool, next register) {
	// An ephemeral node may expire at any time. It is enough to try that when a step needs it gone.
	needsAbsence := s.Answer == NoNode || s.Kind == Create && s.Answer != NodeExists
	if r.ephemeral && needsAbsence {
		r = register{}
	}
	answer, next := Done, r
	switch {
	case s.Kind == Create && r.exists:
		answer = NodeExists
	case s.Kind == Create:
		next = register{exists: true, ephemeral: s.Ephemeral, value: s.Value}
	case !r.exists:
		answer = NoNode
	case s.conditional() && s.Version != r.version:
		answer = BadVersion
	case s.Kind == Set:
		next.version++
		next.value = s.Value
	case s.Kind == Delete:
		next = register{}
	}
	if s.Answer == NoAnswer {
		return true, next
	}
	versionFits := s.Stat.Czxid == 0 || s.Stat.Version == next.version
	valueFits := s.Kind != Get || s.Value == next.value
	return s.Answer == answer && versionFits && valueFits, next
}
