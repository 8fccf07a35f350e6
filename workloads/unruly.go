package workloads

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/squall/squall"
	"github.com/squall/squall/checker"
	"github.com/squall/squall/checker/answers"
	"github.com/squall/squall/sim/env"
)

// sometimes declares a switch for behaviour that most plans go without, so that they stay cheap and undisturbed.
func sometimes(name, description string) squall.Setting[bool] {
	return squall.Setting[bool]{
		Name: name, Description: description + " Unless pinned, it is off with a script, limits or no faults.",
		Range: squall.OnOff(), Weights: map[bool]int{false: 2, true: 1},
	}
}

// drawn gives the value of such a switch. A client's own crash would count as the system's outage.
func drawn(p *squall.Planner, choice squall.Setting[bool]) bool {
	if p.Measures() {
		choice.Adjust(p, false)
	}
	return choice.Get(p.Settings)
}

// withUnruly adds kinds of operation to a mix. With their switch off they have no weight, but run.mix can name them.
func withUnruly(p *squall.Planner, choice squall.Setting[bool], mix []squall.Mix, unruly ...squall.Mix) []squall.Mix {
	if !drawn(p, choice) {
		for i := range unruly {
			unruly[i].Weight = 0
		}
	}
	return slices.Concat(mix, unruly)
}

// dice makes the choices of an operation that has more than an Arg can hold. They depend on nothing else in the run.
// As with an Arg, a change to the order of the throws changes what saved traces do.
type dice struct{ *rand.Rand }

func diceOf(op squall.Op) dice { return dice{rand.New(rand.NewPCG(uint64(op.ID), uint64(op.Arg)))} }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// expect has the check of answers compare one that has just come with the only right one.
func (c *cluster) expect(e env.Env, episode, request, got, want string) {
	exchange := &answers.Exchange{
		Span: c.trial.History.Moment(e.Name()), Episode: episode, Request: answers.Text(request), Got: answers.Text(got),
	}
	if got != want {
		exchange.Want = answers.Text(want)
	}
	c.answers = append(c.answers, exchange)
}

func (c *cluster) checkAnswers() checker.Result { return answers.Check(c.answers) }

// refusedAs words the outcome of a request that must be refused.
func refusedAs(right bool, err error) string {
	if right {
		return refused
	}
	return fmt.Sprint("error: ", err)
}

const refused = "refused"

// inspect looks into the servers as `replay --stop` does. That must work in any state, and change nothing.
func (c *cluster) inspect(e env.Env) {
	for _, node := range slices.Concat(c.coords, c.bookies, c.brokers) {
		first := fmt.Sprint(node.State())
		c.expect(e, node.Name(), "a second look at "+node.Name(), fmt.Sprint(node.State()), first)
	}
}
