package coord

import (
	"fmt"
	"slices"
	"time"

	"github.com/squall/squall/sim/env"
)

const (
	ticksPerAudit = 20
	// auditPause is the least wait for each connection and watched path, so that a large server has fewer audits.
	auditPause = 10 * time.Millisecond
)

// startAudits has the server count again, now and then, what it keeps for its clients, if anyone listens. A count
// that drifts, or a watch that stays, may otherwise do no harm for hours.
func (s *server) startAudits() {
	if !s.env.Observed() {
		return
	}
	s.env.Go(func(t env.Task) {
		for {
			items := time.Duration(len(s.conns) + len(s.watches))
			env.Sleep(t, max(ticksPerAudit*s.config.Tick, items*auditPause))
			flaw := s.flaw()
			env.Assert(s.env, flaw == "", "%s", flaw)
		}
	})
}

// flaw names the first invariant that does not hold.
func (s *server) flaw() string {
	watched := 0
	for _, c := range s.sortedConns() {
		bytes := 0
		for _, p := range c.pending.Items() {
			bytes += p.size
		}
		if bytes != c.pendingBytes {
			return fmt.Sprintf("session %#x counts %d unanswered bytes, and has %d", c.session, c.pendingBytes, bytes)
		}
		watched += len(c.watched)
	}
	listed, spent := 0, 0
	for path, watchers := range s.watches {
		listed += len(watchers)
		isSpent := func(c *conn) bool { return s.conns[c.id] != c || c.watched[path] == 0 }
		if len(watchers) == 0 || slices.ContainsFunc(watchers, isSpent) {
			spent++
		}
	}
	if listed != watched || spent > 0 {
		return fmt.Sprintf("lists %d watches, and keeps %d paths for spent ones, but its clients have %d",
			listed, spent, watched)
	}
	return ""
}
