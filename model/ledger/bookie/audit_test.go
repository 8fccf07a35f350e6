package bookie

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/squall/squall/sim"
	"github.com/squall/squall/sim/env"
)

func TestAnAuditFindsACountThatHasDrifted(t *testing.T) {
	for want, spoil := range map[string]func(*storage, *table){
		"":                      func(*storage, *table) {},
		"counts 6 live and":     func(s *storage, _ *table) { s.liveBytes++ },
		"and 1 fresh bytes":     func(s *storage, _ *table) { s.freshBytes++ },
		"5 live bytes of 5":     func(_ *storage, t *table) { t.entries[0].dead = true },
		"in memory, although i": func(_ *storage, t *table) { t.entries[0].data = []byte("entry") },
	} {
		w, found := sim.New(sim.Config{}), ""
		w.OnObservation(func(_ *sim.Node, fact env.Observation) { found = fact.(env.Broken).Text })
		w.AddNode("bookie", "rack").Boot(func(e env.Env) {
			only := &table{bytes: 5, liveBytes: 5}
			only.entries = []*entry{{size: 5, table: only}}
			s := &storage{env: e, ledgers: map[int64]*ledgerState{}, tables: []*table{only}}
			s.index(only.entries[0])
			spoil(s, only)
			(&bookie{env: e, storage: s}).startAudits()
		})
		w.RunFor(2 * auditEvery)
		w.Close()
		assert.Equal(t, want == "", found == "")
		assert.Contains(t, found, want)
	}
}

func TestAnAuditReportsWorkOnlyWhileItLingers(t *testing.T) {
	w := sim.New(sim.Config{})
	defer w.Close()
	var reports [][]string
	w.OnObservation(func(_ *sim.Node, fact env.Observation) { reports = append(reports, fact.(env.Lingering).Work) })
	b := &bookie{storage: &storage{}, held: map[int64][]heldAdd{7: nil}, checkpointing: true}
	w.AddNode("bookie", "rack").Boot(func(e env.Env) {
		b.env = e
		b.startAudits()
	})
	w.RunFor(auditEvery * 3 / 2)
	b.checkpointing = false
	w.RunFor(2 * auditEvery)
	clear(b.held)
	w.RunFor(2 * auditEvery)
	assert.Equal(t, [][]string{{"looking up ledger 7"}, {}}, reports)
}
