package tree

import (
	"slices"

	"github.com/squall/squall/model/coord/proto"
)

func (t *Tree) multi(c *Caller, steps []proto.Request) ([]proto.Response, proto.Code) {
	t.results = slices.Grow(t.results[:0], len(steps)+1) // never nil, which is a multi that did not run
	results := t.results[:len(steps)]
	eventsBefore := len(t.events)
	t.inMulti = true
	defer t.endMulti()
	for i := range steps {
		results[i] = t.Write(c, &steps[i])
		if code := results[i].Code; code != proto.OK {
			t.rollBack()
			t.events = t.events[:eventsBefore]
			return failedSteps(results, i, code), code
		}
		// Inside a multi only a container's creation is answered with a Stat.
		if steps[i].Mode == proto.Container {
			results[i].Op = proto.OpCreate2
		} else if steps[i].Op == proto.OpCreate2 || steps[i].Op == proto.OpCreateContainer {
			results[i].Op = proto.OpCreate
		}
	}
	return results, proto.OK
}

func (t *Tree) endMulti() {
	t.inMulti = false
	clear(t.undo)
	t.undo = t.undo[:0]
}

func failedSteps(results []proto.Response, failed int, code proto.Code) []proto.Response {
	for i := range results {
		results[i] = proto.Response{Op: proto.OpError}
		if i > failed {
			results[i].Code = proto.RuntimeInconsistency
		}
	}
	results[failed].Code = code
	return results
}

type effect int

const (
	changed effect = iota
	attached
	detached
)

// undoStep is what a multi is about to do to a node, with the content and Stat that it had.
type undoStep struct {
	node   *node
	effect effect
	data   []byte
	stat   proto.Stat
}

func (t *Tree) remember(n *node, what effect) {
	if t.inMulti {
		t.undo = append(t.undo, undoStep{n, what, n.data, n.stat})
	}
}

func (t *Tree) rollBack() {
	for _, step := range slices.Backward(t.undo) {
		switch step.effect {
		case changed:
			step.node.data, step.node.stat = step.data, step.stat
		case attached:
			t.detach(step.node)
		case detached:
			t.attach(step.node)
		}
	}
}
