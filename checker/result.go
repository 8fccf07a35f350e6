package checker

import (
	"fmt"
	"slices"
)

// Verdict is a check's answer. Unknown is never a pass.
type Verdict string

// The verdicts.
const (
	Valid   Verdict = "valid"
	Invalid Verdict = "invalid"
	Unknown Verdict = "unknown"
)

// Worse is the verdict of two results taken together.
func (v Verdict) Worse(other Verdict) Verdict {
	if v == Invalid || other == Valid {
		return v
	}
	return other
}

// Result is a verdict with its grounds.
type Result struct {
	Verdict Verdict
	// Examined counts the operations or states that the check looked at.
	Examined int
	// Message says in one sentence why the verdict is not Valid.
	Message string
	// Witness lists the few operations that conflict.
	Witness []string
}

// And combines two results. The grounds are those of the worse, or of the first.
func (r Result) And(other Result) Result {
	examined := r.Examined + other.Examined
	if r.Verdict.Worse(other.Verdict) != r.Verdict {
		r = other
	}
	r.Examined = examined
	return r
}

// finding is why a check fails. Nil means that it holds so far.
type finding struct {
	verdict Verdict
	message string
	witness []string
}

func violation(format string, args ...any) *finding {
	return &finding{verdict: Invalid, message: fmt.Sprintf(format, args...)}
}

func undecided(format string, args ...any) *finding {
	return &finding{verdict: Unknown, message: fmt.Sprintf(format, args...)}
}

// witnessed is an operation that can stand in a witness. A kind that may be missing from
// one returns a nil span from a nil pointer, and is then left out.
type witnessed interface {
	fmt.Stringer
	span() *Span
}

// shownBy adds operations to the witness, in the order invoked.
func (f *finding) shownBy(ops ...witnessed) *finding {
	ops = slices.DeleteFunc(slices.Clone(ops), func(op witnessed) bool { return op.span() == nil })
	slices.SortStableFunc(ops, func(a, b witnessed) int { return int(a.span().Invoked - b.span().Invoked) })
	for _, op := range slices.Compact(ops) {
		f.witness = append(f.witness, op.String())
	}
	return f
}

func (f *finding) result(examined int) Result {
	if f == nil {
		return Result{Verdict: Valid, Examined: examined}
	}
	return Result{Verdict: f.verdict, Examined: examined, Message: f.message, Witness: f.witness}
}

// brief shortens a value for a witness.
func brief(value string) string {
	const limit = 24
	if len(value) > limit {
		return fmt.Sprintf("%q…", value[:limit])
	}
	return fmt.Sprintf("%q", value)
}
