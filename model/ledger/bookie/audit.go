package bookie

import (
	"fmt"
	"time"

	"github.com/squall/squall/sim/env"
)

const (
	auditEvery = 2 * time.Second
	// auditPause is the least wait for each entry, so that a large bookie has fewer audits.
	auditPause = 5 * time.Millisecond
)

// startAudits has the bookie count its bytes again now and then, if anyone listens. Those counts decide when space is
// freed, so one that drifts may otherwise do no harm for hours.
func (s *storage) startAudits() {
	if !s.env.Observed() {
		return
	}
	s.env.Go(func(t env.Task) {
		for entries := 0; ; {
			env.Sleep(t, max(auditEvery, time.Duration(entries)*auditPause))
			var flaw string
			entries, flaw = s.audit()
			env.Assert(s.env, flaw == "", "%s", flaw)
		}
	})
}

// audit counts the live entries, and names the first invariant that does not hold.
func (s *storage) audit() (entries int, flaw string) {
	var live, fresh int64
	for _, ledger := range s.ledgers {
		entries += len(ledger.entries)
		for _, e := range ledger.entries {
			live += int64(e.size)
		}
	}
	for _, e := range s.fresh {
		fresh += int64(e.size) + indexRowSize
	}
	if live != s.liveBytes || fresh != s.freshBytes {
		return entries, fmt.Sprintf("counts %d live and %d fresh bytes, and has %d and %d",
			s.liveBytes, s.freshBytes, live, fresh)
	}
	for _, table := range s.tables {
		if flaw := table.flaw(); flaw != "" {
			return entries, flaw
		}
	}
	return entries, ""
}

func (t *table) flaw() string {
	var all, live int64
	for _, e := range t.entries {
		all += int64(e.size)
		if e.table != t {
			return "" // a checkpoint is replacing it
		}
		if e.data != nil && !e.dead {
			return fmt.Sprintf("keeps entry %d of ledger %d in memory, although it is in a table", e.id, e.ledger)
		}
		if !e.dead {
			live += int64(e.size)
		}
	}
	if all != t.bytes || live != t.liveBytes {
		return fmt.Sprintf("counts %d live bytes of %d in table %d, which has %d of %d",
			t.liveBytes, t.bytes, t.number, live, all)
	}
	return ""
}
