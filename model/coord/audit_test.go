package coord

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/squall/squall/model/coord/proto"
	"github.com/squall/squall/sim"
	"github.com/squall/squall/sim/env"
)

func TestAnAuditFindsWhatIsLeftOfARequestOrAWatch(t *testing.T) {
	for want, spoil := range map[string]func(*server, *conn){
		"":                                func(*server, *conn) {},
		"counts 9 unanswered bytes":       func(_ *server, c *conn) { c.pending.Pop() },
		"lists 1 watches, and keeps 1":    func(s *server, c *conn) { delete(s.conns, c.id) },
		"lists 0 watches, and keeps 0":    func(s *server, _ *conn) { clear(s.watches) },
		"keeps 1 paths for spent ones, b": func(s *server, _ *conn) { s.watches["/y"] = nil },
	} {
		w, found := sim.New(sim.Config{}), ""
		w.OnObservation(func(_ *sim.Node, fact env.Observation) { found = fact.(env.Broken).Text })
		w.AddNode("server", "rack").Boot(func(e env.Env) {
			c := &conn{id: 1, watched: map[string]proto.WatchKinds{}}
			s := &server{env: e, conns: map[int64]*conn{1: c}, watches: watchTable{}}
			s.config.Tick = time.Second / 10
			c.hold(pendingRequest{size: 9})
			s.watches.add(c, "/x", proto.WatchData)
			spoil(s, c)
			s.startAudits()
		})
		w.RunFor(3 * time.Second)
		w.Close()
		assert.Equal(t, want == "", found == "")
		assert.Contains(t, found, want)
	}
}
