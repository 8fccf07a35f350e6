// Package answers checks requests that have only one right answer, such as those of a client that is alone with its
// part of a system, or those that a protocol forbids.
package answers

import (
	"fmt"

	"github.com/squall/squall/checker"
)

// Exchange is a request, with the answer that it got. Few are ever shown, so they are put into words only then.
type Exchange struct {
	checker.Span
	// Episode names the exchanges that work on the same state, and so explain each other.
	Episode      string
	Request, Got fmt.Stringer
	// Want is the right answer, or nil if that is what it got.
	Want fmt.Stringer
}

// Text is a request or an answer that is in words already.
type Text string

func (t Text) String() string { return string(t) }

func (x *Exchange) String() string { return x.Describe("%.200s → %.300s", x.Request, x.Got) }

// mostShown bounds the exchanges that a witness has before the wrong one.
const mostShown = 12

// Check reports the first exchange with a wrong answer.
func Check(exchanges []*Exchange) checker.Result {
	for i, wrong := range exchanges {
		if wrong.Want == nil {
			continue
		}
		var witness []checker.Witnessed
		for _, x := range exchanges[:i+1] {
			if x.Episode == wrong.Episode {
				witness = append(witness, x)
			}
		}
		witness = witness[max(len(witness)-1-mostShown, 0):]
		return checker.Violation("The answer to %.200s was %.300s, and should be %.300s.",
			wrong.Request, wrong.Got, wrong.Want).ShownBy(witness...).Result(i + 1)
	}
	return checker.Result{Verdict: checker.Valid, Examined: len(exchanges)}
}
