package broker_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/squall/squall/model/coord"
	"github.com/squall/squall/model/stack/stacktest"
	"github.com/squall/squall/sim"
	"github.com/squall/squall/sim/env"
)

func TestABundleWhoseSessionEndsWhileItIsAcquiredIsNotKept(t *testing.T) {
	config := stacktest.Small()
	config.Broker.Bundles = 128
	play(t, config, func(s scene) {
		_, err := s.client.LookUp(s.Task, "first")
		require.NoError(t, err)

		// The broker hears that it has the second lock, and is then not heard until its session has expired.
		node, session := s.BrokerNodes[0], int64(0)
		s.World.OnObservation(func(_ *sim.Node, fact env.Observation) {
			applied, ok := fact.(*coord.Applied)
			if ok && session == 0 && len(applied.Nodes) > 0 && strings.HasPrefix(applied.Nodes[0].Path, "/broker/owners/") {
				session = applied.Nodes[0].Owner
				s.World.After(0, func() { s.World.Cut(node, s.CoordNodes[0]) })
				s.World.After(2*s.SessionTimeout, func() { s.World.Mend(node, s.CoordNodes[0]) })
			}
		})
		_, _ = s.client.LookUp(s.Task, "second")
		s.Sleep(5 * time.Second)

		require.NotZero(t, session)
		assert.NotContains(t, fmt.Sprint(node.State()), fmt.Sprintf("in session %#x,", session))
	})
}
