package broker_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/squall/squall/model/broker"
	"github.com/squall/squall/model/broker/protocol"
	"github.com/squall/squall/model/stack/stacktest"
	"github.com/squall/squall/sim/env"
)

// watched is a broker's Env, which keeps its last connection and what its audits find.
type watched struct {
	env.Env
	last  env.Receiver
	found []string
}

func (w *watched) Listen(addr string, accept func(env.Conn) env.Receiver) error {
	return w.Env.Listen(addr, func(conn env.Conn) env.Receiver {
		w.last = accept(conn)
		return w.last
	})
}

func (w *watched) Observe(fact env.Observation) {
	switch fact := fact.(type) {
	case env.Broken:
		w.found = append(w.found, fact.Text)
	case env.Lingering:
		w.found = append(w.found, fact.Work...)
	}
}

func TestAnAuditFindsWhatABugHasSpoilt(t *testing.T) {
	for how, want := range map[string]string{
		"nothing":            "",
		"a debt":             "its connections count 1",
		"a lookup":           "2 waiting lookups",
		"a loaded topic":     "counts 2 loaded topics",
		"a closed conn":      "keeps a closed connection",
		"a producer":         "that no loaded topic has",
		"a mark":             "which it never stored",
		"a subscription":     "2 subscriptions on t, and 1 cursors",
		"an unacked count":   "consumer with 1 unacknowledged messages",
		"a key":              "lost count of its keys",
		"a redelivery count": "still counts the redeliveries",
		"an entry":           "offset 0 in 0 places",
		"a turn":             "gets no turn",
		"a dispatch":         "keeps offset 1 from a consumer",
		"a cache's limit":    "2 entries, which is too many",
		"a ledger's limit":   "goes on with a full ledger",
		"an answer":          "answering requests of closed connections",
		"a release":          "releasing the bundle",
		"a save":             "saving the cursor s",
		"an early unload":    "which s still needs",
		"an unload":          "unloading t, which is idle",
	} {
		t.Run(how, func(t *testing.T) {
			config := stacktest.Small()
			config.Broker.KeepAlive, config.Broker.AuditEvery = time.Second, time.Second/4
			play(t, config, func(s scene) {
				w := s.rebootWatched()
				c := s.dial()
				c.subscribe(&protocol.Subscribe{Type: protocol.Subscribe_SHARED.Enum()}, 1)
				c.openProducer(&protocol.Producer{Name: new("p")})
				c.sendBatch(0, 0, nil)
				c.sendBatch(1, 1, nil)
				s.Sleep(time.Second)
				require.Empty(t, w.found)

				broker.Spoil(w.last, how)
				s.Sleep(5 * time.Second)
				assert.Equal(t, want == "", w.found == nil)
				assert.Contains(t, strings.Join(w.found, "\n"), want)
			})
		})
	}
}

func (s scene) rebootWatched() *watched {
	w, node := &watched{}, s.BrokerNodes[0]
	s.Do(func() {
		node.Kill()
		node.Boot(func(e env.Env) {
			w.Env = e
			s.BrokerServer(s.Clients.Brokers[0])(w)
		})
	})
	s.Sleep(2 * s.SessionTimeout)
	return w
}
