package answers_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/squall/squall/checker"
	"github.com/squall/squall/checker/answers"
)

func TestAWrongAnswerIsShownWithItsOwnEpisode(t *testing.T) {
	recorder := checker.NewRecorder(func() time.Duration { return 0 })
	exchange := func(episode, request, got, want string) *answers.Exchange {
		x := &answers.Exchange{
			Span: recorder.Moment("c"), Episode: episode, Request: answers.Text(request), Got: answers.Text(got),
		}
		if got != want {
			x.Want = answers.Text(want)
		}
		return x
	}
	history := []*answers.Exchange{exchange("a", "create x", "ok", "ok"), exchange("b", "create y", "ok", "ok")}
	assert.Equal(t, checker.Result{Verdict: checker.Valid, Examined: 2}, answers.Check(history))

	result := answers.Check(append(history, exchange("a", "create x", "ok", "exists")))
	assert.Equal(t, checker.Invalid, result.Verdict)
	assert.Equal(t, "The answer to create x was ok, and should be exists.", result.Message)
	require.Len(t, result.Witness, 2)
	assert.NotContains(t, result.Witness[0], "create y")
}
