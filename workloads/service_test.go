package workloads

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/squall/squall/nemesis"
	"github.com/squall/squall/sim"
)

func TestOnlyAForcedFaultTakesTheLastPod(t *testing.T) {
	w := sim.New(sim.Config{Seed: 1})
	defer w.Close()
	pods := []*sim.Node{w.AddNode("pod1", "east"), w.AddNode("pod2", "west")}
	var guardSaw []*sim.Node
	consent := sparingOnePod(func(_ *nemesis.Fault, victims []*sim.Node) bool {
		guardSaw = append(guardSaw, victims...)
		return true
	}, pods)

	assert.True(t, consent(&nemesis.Fault{Kind: nemesis.RackLoss, Stays: true}, pods[:1]))
	assert.False(t, consent(&nemesis.Fault{Kind: nemesis.RackLoss, Stays: true}, pods[1:]))
	assert.Equal(t, pods[:1], guardSaw)
	assert.True(t, consent(&nemesis.Fault{Kind: nemesis.RackLoss, Stays: true, Force: true}, pods[1:]))
	assert.Equal(t, pods, guardSaw, "the guard must learn what a forced fault took")
}
