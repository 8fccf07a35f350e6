package checker

import (
	"cmp"
	"iter"
	"slices"
	"strings"
)

// coordOrder places operations by zxid: those with a reply where it says, and
// those without one where a later read of their value says.
type coordOrder struct {
	ops []*CoordOp
	// resolved gives, for a write with an unknown outcome, a read that saw it.
	resolved map[*CoordOp]sighting
}

type sighting struct {
	by   *CoordOp
	zxid int64
}

type coordWrite struct {
	op   *CoordOp
	step *CoordStep
}

func newCoordOrder(ops []*CoordOp) (*coordOrder, *finding) {
	order := &coordOrder{ops: ops, resolved: map[*CoordOp]sighting{}}
	writes := make(map[string]coordWrite, len(ops)*2/3)
	for _, op := range ops {
		for i := range op.Steps {
			if step := &op.Steps[i]; (step.Kind == CoordCreate || step.Kind == CoordSet) && step.Value != "" {
				if earlier, repeated := writes[step.Value]; repeated {
					return order, undecided("The value %s is written twice, so reads cannot be traced.", brief(step.Value)).shownBy(earlier.op, op)
				}
				writes[step.Value] = coordWrite{op, step}
			}
		}
	}
	var first *finding
	for _, op := range ops {
		if step := &op.Steps[0]; step.Kind == CoordGet && step.Answer == Done && step.Value != "" {
			first = cmp.Or(first, order.trace(op, step, writes[step.Value]))
		}
	}
	return order, first
}

// trace ties a read to the write of its value.
func (o *coordOrder) trace(read *CoordOp, step *CoordStep, w coordWrite) *finding {
	switch {
	case w.op == nil || w.step.Path != step.Path && (!w.step.Sequential || !strings.HasPrefix(step.Path, w.step.Path)):
		return violation("A read of %s returned a value that nobody wrote there.", step.Path).shownBy(read, w.op)
	case w.op.Outcome == Fail:
		return violation("A read of %s returned the value of a write that failed.", step.Path).shownBy(w.op, read)
	case o.zxid(w.op) == 0:
		o.resolved[w.op] = sighting{read, step.Stat.Mzxid}
	case o.zxid(w.op) != step.Stat.Mzxid:
		return violation("One write to %s took effect at two zxids, %#x and %#x.", step.Path, o.zxid(w.op), step.Stat.Mzxid).
			shownBy(w.op, o.resolved[w.op].by, read)
	}
	return nil
}

// zxid is an operation's place, or zero if that is unknown.
func (o *coordOrder) zxid(op *CoordOp) int64 {
	if op.Outcome == Info {
		return o.resolved[op].zxid
	}
	return op.Zxid
}

// tookEffect reports whether an operation with a place is a write that has that zxid to itself.
func tookEffect(op *CoordOp) bool { return op.ordered() && op.Outcome != Fail }

// follows reports whether op's place can come after earlier's.
func (o *coordOrder) follows(op, earlier *CoordOp) bool {
	return earlier == nil || o.zxid(op) > o.zxid(earlier) || o.zxid(op) == o.zxid(earlier) && !tookEffect(op)
}

// checkRealTime holds writes and synced reads to all that had been seen when they were invoked.
func (o *coordOrder) checkRealTime() *finding {
	for op, latest := range o.behind(func(op *CoordOp) bool { return op.ordered() || op.Synced }) {
		return violation("An operation on %s is ordered at zxid %#x, though zxid %#x had been seen before it began.",
			op.Steps[0].Path, o.zxid(op), latest.Zxid).shownBy(latest, op, o.resolved[op].by)
	}
	return nil
}

// behind yields those of the chosen operations that are ordered before something which had returned when they began, and that.
func (o *coordOrder) behind(chosen func(*CoordOp) bool) iter.Seq2[*CoordOp, *CoordOp] {
	return func(yield func(op, latest *CoordOp) bool) {
		returned := answeredByReturn(o.ops)
		var latest *CoordOp
		for _, op := range o.ops {
			for ; len(returned) > 0 && returned[0].Returned < op.Invoked; returned = returned[1:] {
				if latest == nil || returned[0].Zxid > latest.Zxid {
					latest = returned[0]
				}
			}
			if o.zxid(op) != 0 && chosen(op) && !o.follows(op, latest) && !yield(op, latest) {
				return
			}
		}
	}
}

func answeredByReturn(ops []*CoordOp) []*CoordOp {
	answered := slices.DeleteFunc(slices.Clone(ops), func(op *CoordOp) bool { return op.Zxid == 0 })
	slices.SortFunc(answered, func(a, b *CoordOp) int { return cmp.Compare(a.Returned, b.Returned) })
	return answered
}

// StaleReads counts the chosen reads that came from a state older than one that somebody had seen before they began.
func StaleReads(ops []*CoordOp, chosen map[*CoordOp]bool) (stale int) {
	for range (&coordOrder{ops: ops}).behind(func(op *CoordOp) bool { return chosen[op] }) {
		stale++
	}
	return stale
}

// SessionFIFO checks that each session's requests take effect, and are answered,
// in the order sent. Its reads then see its own writes, and never go back in time.
// It does not place a write with an unknown outcome whose value nobody read.
func SessionFIFO(ops []*CoordOp) Result { return sessionFIFO(ops, false) }

// ConnectionFIFO is SessionFIFO as Apache ZooKeeper promises it: a write that
// was in flight when its connection broke may land behind later requests.
func ConnectionFIFO(ops []*CoordOp) Result { return sessionFIFO(ops, true) }

func sessionFIFO(ops []*CoordOp, perConnection bool) Result {
	order, _ := newCoordOrder(ops) // what is wrong with values is for Linearizable to say
	type progress struct{ placed, answered *CoordOp }
	sessions := map[int64]progress{}
	examined := 0
	for _, op := range ops {
		if order.zxid(op) == 0 {
			continue
		}
		examined++
		last := sessions[op.Session]
		if perConnection && last.placed != nil && last.placed.Connection != op.Connection {
			last.placed = last.answered
		}
		if !order.follows(op, last.placed) {
			return violation("Session %#x sent one request after another, but it took effect at zxid %#x and the earlier one at %#x.",
				op.Session, order.zxid(op), order.zxid(last.placed)).
				shownBy(last.placed, order.resolved[last.placed].by, op, order.resolved[op].by).result(examined)
		}
		if last.placed = op; op.Zxid != 0 {
			if last.answered != nil && op.Returned < last.answered.Returned {
				return violation("Session %#x got its replies out of order.", op.Session).shownBy(last.answered, op).result(examined)
			}
			last.answered = op
		}
		sessions[op.Session] = last
	}
	return Result{Verdict: Valid, Examined: examined}
}
