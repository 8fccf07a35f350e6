package bookie

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/squall/squall/sim/env"
)

const (
	auditEvery = 3 * time.Second
	// auditPause is the least wait for each entry, so that a large bookie has fewer audits.
	auditPause = 5 * time.Millisecond
)

// startAudits has the bookie count its bytes again now and then, if anyone listens. Those counts decide when space is
// freed, so one that drifts may otherwise do no harm for hours.
func (b *bookie) startAudits() {
	if b.env.Observed() {
		b.env.Go(b.auditForever)
	}
}

// auditForever also reports the work that is under way at two audits in a row.
func (b *bookie) auditForever(t env.Task) {
	var earlier, reported []string
	for entries := 0; ; {
		env.Sleep(t, max(auditEvery, time.Duration(entries)*auditPause))
		var flaw string
		entries, flaw = b.storage.audit()
		env.Assert(b.env, flaw == "", "%s", flaw)

		work := b.underWay()
		lingering := slices.DeleteFunc(earlier, func(what string) bool { return !slices.Contains(work, what) })
		if !slices.Equal(lingering, reported) {
			b.env.Observe(env.Lingering{Work: slices.Clone(lingering)})
		}
		earlier, reported = work, lingering
	}
}

func (b *bookie) underWay() (work []string) {
	for _, id := range slices.Sorted(maps.Keys(b.held)) {
		work = append(work, fmt.Sprint("looking up ledger ", id))
	}
	if b.waiting.Len() > 0 {
		work = append(work, fmt.Sprint("holding a reply for journal record ", b.waiting.Front().after))
	}
	if b.checkpointing {
		work = append(work, fmt.Sprint("making the checkpoint after journal record ", b.storage.replayFrom))
	}
	return work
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
