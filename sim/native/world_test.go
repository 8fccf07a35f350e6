package native_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/squall/squall"
	"github.com/squall/squall/checker"
	"github.com/squall/squall/internal/overlay"
	"github.com/squall/squall/nemesis"
	"github.com/squall/squall/sim/native"
)

func TestEachKindOfCheckCanFail(t *testing.T) {
	broken := func() error { return errors.New("it is broken") }
	idle := func(*native.World, *native.Node) {}
	for _, c := range []struct {
		check string
		world func(*native.World)
	}{
		{"mine", script(func(w *native.World) { w.Check("mine", broken) }, idle)},
		{"invariants", script(func(w *native.World) { w.Invariant(broken) }, idle)},
		{"progress", script(func(w *native.World) { w.Goal(broken) }, idle)},
		{"invariants", script(nil, func(_ *native.World, n *native.Node) { n.Assert(false, "it is %s", "broken") })},
	} {
		assert.Contains(t, fails(t, checker.Invalid, c.check, c.world), "it is broken")
	}
}

// counters increments a shared counter, either at once or with a sleep between the read and the write.
func counters(gap time.Duration) func(*native.World) {
	return func(w *native.World) {
		count := 0
		w.Set("run.ops", "60")
		history := w.HistoryFor("counter", porcupine.Model{
			Init: func() any { return 0 },
			Step: func(state, _, output any) (bool, any) { return output == nil || output == state, state.(int) + 1 },
		})
		w.Clients("user", 3, native.Client{Ops: native.Ops{"add": func(n *native.Node, _ squall.Op) {
			call, old := history.Invoke(n.Name(), "add"), count
			time.Sleep(gap)
			count = old + 1
			call.OK(old)
		}}})
	}
}

func TestAModelOfOnesOwn(t *testing.T) {
	assert.Contains(t, fails(t, checker.Invalid, "counter", counters(time.Second)), "No order of the operations")
	assert.Equal(t, 60, execute(t, 1, squall.RunOptions{}, counters(0)).Checks["counter"])
}

var runsSinceReset int

func TestAPlanMustHaveAnEssentialClient(t *testing.T) {
	native.Require(t)
	scenario := native.Scenario("test", func(w *native.World) {
		w.Server("bob", func(*native.Node) { select {} })
		w.Client("alice", native.Client{Essential: true})
		w.Client("carol", native.Client{})
	})
	without := func(client string) error {
		plan, err := scenario.Draw(1, squall.Pins{Faults: []string{"crash"}})
		require.NoError(t, err)
		plan.Nodes = slices.DeleteFunc(plan.Nodes, func(n nemesis.Node) bool { return n.Name == client })
		_, err = scenario.Execute(plan, noOptions)
		return err
	}
	assert.NoError(t, without("carol"))
	assert.ErrorContains(t, without("alice"), "lacks the client alice")
}

func TestResetRunsBeforeEachRun(t *testing.T) {
	for range 2 {
		passes(t, func(w *native.World) {
			w.Reset(func() { runsSinceReset = 0 })
		}, func(*native.World, *native.Node) { runsSinceReset++ })
		assert.Equal(t, 1, runsSinceReset)
	}
}

func TestMistakesInAWorldAreNamed(t *testing.T) {
	main := func(*native.Node) {}
	for want, describe := range map[string]func(*native.World){
		"no nodes":               func(*native.World) {},
		`"My DB" cannot name`:    func(w *native.World) { w.Server("My DB", main) },
		`two nodes are named`:    func(w *native.World) { w.Servers("a", 2, main); w.Client("a2", native.Client{}) },
		"the count must be":      func(w *native.World) { w.Servers("a", 0, main) },
		`named "client"`:         func(w *native.World) { w.Servers("client", 2, main) },
		`unknown fault "fire"`:   func(w *native.World) { w.Faults("fire") },
		`no model is named "db"`: func(w *native.World) { w.History("db") },
		`unknown setting "ops"`:  func(w *native.World) { w.Server("a", main); w.Set("ops", "1") },
		`is named "b"`:           func(w *native.World) { w.Server("a", main); w.Args("b", "-v") },
		`is not KEY=value`:       func(w *native.World) { w.Server("a", main); w.Env("a", "DEBUG") },
		`run.ops cannot be "x"`:  func(w *native.World) { w.Server("a", main); w.Set("run.ops", "x") },
	} {
		scenario := native.Scenario("test", describe)
		_, err := scenario.Draw(1, squall.Pins{})
		assert.ErrorContains(t, err, want)
	}
}

func TestWithoutTheOverlayAScenarioSaysWhatToDo(t *testing.T) {
	if overlay.Runtime != nil {
		t.Skip("this is the overlaid runtime")
	}
	_, err := squall.Run(t.Context(), native.Scenario("store", store), squall.Options{})
	assert.ErrorIs(t, err, native.ErrNoOverlay)
}

func TestACrashLosesTheStoresValue(t *testing.T) {
	native.Require(t)
	forgetful := native.Scenario("store", func(w *native.World) {
		store(w)
		w.Faults("crash")
	})
	summary, err := squall.Run(t.Context(), forgetful, squall.Options{Out: t.TempDir(), FailFast: true})
	require.NoError(t, err)
	require.Equal(t, checker.Invalid, summary.Verdict)
	assert.Equal(t, "register", summary.Failures[0].Check)
	assert.LessOrEqual(t, summary.Failures[0].Plan.Ops, 5)
}
