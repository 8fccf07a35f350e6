package runner_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/squall/squall/internal/runner"
)

func TestSomeClientsOnlyReadButNeverTheFirstOfTheirKind(t *testing.T) {
	s := runner.Scenario{Name: "mix", Plan: func(p *runner.Planner) error {
		for _, name := range []string{"first", "second"} {
			p.AddClient(name, 1, runner.Mix{Kind: "write", Weight: 1, Essential: true}, runner.Mix{Kind: "read", Weight: 1, Essential: true, ReadOnly: true})
		}
		return nil
	}}
	const plans = 400
	readers := map[string]int{}
	for seed := range uint64(plans) {
		plan, err := s.Draw(seed, runner.Pins{Settings: map[string]string{"run.ops": "100"}})
		require.NoError(t, err)
		writes := map[string]bool{}
		for _, op := range plan.Ops {
			writes[op.Client] = writes[op.Client] || op.Kind == "write"
		}
		for client, does := range writes {
			if !does {
				readers[client]++
			}
		}
	}
	// The first can still be a specialist that happens to have no write.
	assert.Less(t, readers["first"], plans/10)
	assert.Greater(t, readers["second"], plans/5)
}
