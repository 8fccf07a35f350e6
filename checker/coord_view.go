package checker

import (
	"html"
	"slices"
	"strings"

	"github.com/anishathalye/porcupine"
)

const (
	// viewSteps bounds the search behind a view, and viewOps the operations that a person can take in.
	viewSteps = 2_000_000
	viewOps   = 2000
)

// View is porcupine's own page for one partition, or "" if the search is too long. Only
// the model's Init, Step, Equal and descriptions are used, and the descriptions stay text.
func View(model porcupine.Model, ops []porcupine.Operation) (page string, verdict Verdict) {
	if len(ops) == 0 || len(ops) > viewOps {
		return "", Unknown
	}
	steps := 0
	bounded := porcupine.Model{
		Init: model.Init, Equal: model.Equal, DescribeOperation: model.DescribeOperation,
		Step: func(state, input, output any) (bool, any) {
			if steps++; steps > viewSteps {
				return false, state
			}
			return model.Step(state, input, output)
		},
		// The page takes a state's description as HTML.
		DescribeState: func(state any) string { return html.EscapeString(model.DescribeState(state)) },
	}
	result, info := porcupine.CheckOperationsVerbose(bounded, ops, 0)
	var text strings.Builder
	if steps > viewSteps || porcupine.Visualize(bounded, info, &text) != nil {
		return "", Unknown
	}
	if result == porcupine.Ok {
		return text.String(), Valid
	}
	return text.String(), Invalid
}

// ViewNode is the View of a node that a witness names, up to the witness's end. It prefers
// a node that has no legal order even by itself.
func ViewNode(ops []*CoordOp, witness []string) (page string) {
	var paths []string
	var end int64
	for _, op := range ops {
		if slices.Contains(witness, op.String()) {
			if end = max(end, op.Invoked); op.Returned != Never {
				end = max(end, op.Returned)
			}
			for _, step := range op.Steps {
				paths = append(paths, step.Path)
			}
		}
	}
	for _, path := range slices.Compact(paths) {
		view, verdict := viewNode(ops, path, end)
		if verdict == Invalid {
			return view
		} else if page == "" {
			page = view
		}
	}
	return page
}

func viewNode(ops []*CoordOp, path string, end int64) (string, Verdict) {
	var history []coordWrite
	created := false
	for _, op := range ops {
		for i := range op.Steps {
			if step := &op.Steps[i]; step.Path == path && searchable(op, step) {
				if step.Ephemeral {
					return "", Unknown // it may vanish with no operation
				}
				history, created = append(history, coordWrite{op, step}), created || step.Kind == CoordCreate
			}
		}
	}
	if !created {
		return "", Unknown
	}
	var operations []porcupine.Operation
	var lanes []Span // the last in each; a client's requests overlap, so it may need several
	for _, w := range until(history, end) {
		lane := slices.IndexFunc(lanes, func(last Span) bool { return last.Process == w.op.Process && last.Returned < w.op.Invoked })
		if lane < 0 {
			lane, lanes = len(lanes), append(lanes, Span{Process: w.op.Process})
		}
		lanes[lane].Returned = min(w.op.Returned, end+1)
		operations = append(operations, porcupine.Operation{ClientId: lane, Input: w.step, Call: w.op.Invoked, Return: lanes[lane].Returned})
	}
	return View(registerModel(), operations)
}
