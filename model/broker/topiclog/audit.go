package topiclog

import (
	"cmp"
	"fmt"

	"github.com/squall/squall/sim/env"
)

// AuditCaches asserts that the caches' accounts are right, and within their limits. It returns the entries counted.
func (s *Storage) AuditCaches() (entries int) {
	total, largest := 0, 0
	for _, c := range s.caches.Items() {
		bytes := 0
		for _, entry := range c.entries.Items() {
			bytes += cacheOverhead + len(entry.Data)
		}
		env.Assert(s.Env, c.listed && bytes == c.bytes, "a cache counts %d bytes, and has %d", c.bytes, bytes)
		env.Assert(s.Env, c.entries.Len() <= s.CacheEntries, "a cache has %d entries, which is too many", c.entries.Len())
		total += bytes
		largest = max(largest, bytes)
		entries += c.entries.Len()
	}
	env.Assert(s.Env, total == s.cached, "the caches count %d bytes, and have %d", s.cached, total)
	// Room is made before an entry is added, so the last one may pass the limit.
	env.Assert(s.Env, total-largest <= cmp.Or(s.CacheBytes, DefaultCacheBytes), "the caches have %d bytes", total)
	return entries
}

// Audit asserts the invariants of a Log that is in use, and names to unfinished each thing that it has under way.
// It reports whether any entry waits to be confirmed.
func (l *Log) Audit(unfinished func(what string)) (appending bool) {
	appending = l.pending.Len() > 0
	env.Assert(l.Env, l.err == nil, "%s is in use, but has failed", l.path)
	env.Assert(l.Env, appending || l.newest == l.last, "%s has stamped an entry that it does not have", l.path)
	env.Assert(l.Env, l.rolling || l.writer.Len() < l.LedgerEntries, "%s goes on with a full ledger", l.path)
	env.Assert(l.Env, l.cache.listed || l.cache.entries.Len() == 0, "%s has a cache that nothing empties", l.path)
	if appending {
		unfinished(fmt.Sprint("storing offset ", l.end))
	}
	if l.rolling {
		unfinished(fmt.Sprint("ending ledger ", l.writer.ID()))
	}
	if l.trimming {
		unfinished(fmt.Sprint("trimming from offset ", l.Start()))
	}
	for _, c := range l.cursors {
		c.audit(unfinished)
	}
	return appending
}

func (c *Cursor) audit(unfinished func(what string)) {
	l := c.log
	if flaw := cmp.Or(c.flaw(), c.unsaved.flaw()); flaw != "" {
		env.Assert(l.Env, false, "the cursor %s %s", c.path(), flaw)
	}
	if c.snapshotEntry >= l.CursorEntries {
		env.Assert(l.Env, false, "the cursor %s goes on with a full ledger", c.path())
	}
	hasUnsaved := c.savedFloor != c.floor || c.unsaved.size() > emptyBytes || c.justReset
	if c.saving || hasUnsaved && !c.transient {
		unfinished(fmt.Sprintf("saving the cursor %s at offset %d", c.name, c.floor))
	}
}

// flaw names the first invariant that does not hold.
func (a *Acks) flaw() string {
	previous := a.floor
	for end, first := range a.ranges.Scan {
		if first <= previous || end <= first {
			return fmt.Sprintf("has the range %d up to %d after offset %d", first, end, previous)
		}
		previous = end
	}
	bytes := 0
	for offset, unacked := range a.partial.Scan {
		if a.Has(offset) || unacked.Count() == 0 {
			return fmt.Sprintf("keeps the places of offset %d, which is acknowledged", offset)
		}
		bytes += batchBytes + wordBytes*len(unacked)
	}
	if bytes != a.partialBytes {
		return fmt.Sprintf("counts %d bytes of batches, and has %d", a.partialBytes, bytes)
	}
	return ""
}
