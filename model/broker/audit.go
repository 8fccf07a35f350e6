package broker

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/squall/squall/model/broker/protocol"
	"github.com/squall/squall/sim/env"
)

// An audit counts again all that the broker keeps counts of, and asserts that the two agree. A count that drifts may
// otherwise do no harm for hours. It changes nothing.

const (
	// lingersAfter is for how long work is under way before it is reported.
	lingersAfter = time.Second
	// auditPause is the least wait for each item that an audit has looked at, so that a large broker has fewer.
	auditPause = 2 * time.Millisecond
)

type auditor struct {
	*broker
	items int
	// since has when each piece of work was first seen. earlier is the same, as of the audit before.
	since, earlier map[string]time.Duration
	lingering      []string
}

func (b *broker) auditForever(t env.Task) {
	a := &auditor{broker: b, since: map[string]time.Duration{}, earlier: map[string]time.Duration{}}
	for {
		env.Sleep(t, max(b.config.AuditEvery, time.Duration(a.items)*auditPause))
		a.audit()
	}
}

func (a *auditor) audit() {
	a.since, a.earlier = a.earlier, a.since
	clear(a.since)
	reported := a.lingering
	a.lingering = nil
	a.items = a.storage.AuditCaches() / 8 // which are cheap
	a.auditConns()
	a.auditBundles()
	slices.Sort(a.lingering)
	if !slices.Equal(a.lingering, reported) {
		a.env.Observe(env.Lingering{Work: slices.Clone(a.lingering)})
	}
}

// underWay notes work that should end, once it has had so much time.
func (a *auditor) underWay(allowed time.Duration, format string, args ...any) {
	work, now := fmt.Sprintf(format, args...), a.env.Now()
	since, seen := a.earlier[work]
	if !seen {
		since = now
	}
	a.since[work] = since
	if now-since > allowed+lingersAfter {
		a.lingering = append(a.lingering, work)
	}
}

func (a *auditor) broken(format string, args ...any) { env.Assert(a.env, false, format, args...) }

func (a *auditor) auditConns() {
	owed := 0
	for _, number := range slices.Sorted(maps.Keys(a.conns)) {
		a.auditConn(a.conns[number])
		owed += a.conns[number].owed
	}
	if owed > a.owed {
		a.broken("counts unanswered requests of the weight %d, and its connections count %d", a.owed, owed)
	} else if owed < a.owed {
		a.underWay(0, "answering requests of closed connections, of the weight %d", a.owed-owed)
	}
	// The balancer may be looking a topic up too.
	if waiting := a.lookups.waiting; waiting < 0 || waiting > 1+a.owed/requestWeight {
		a.broken("counts %d waiting lookups, which its requests do not account for", waiting)
	}
}

func (a *auditor) auditConn(c *conn) {
	a.items++
	if c.closed {
		a.broken("keeps a closed connection from %s", c.peer)
	}
	if !c.throttled() && a.env.Now()-c.lastHeard > 2*a.config.KeepAlive {
		a.underWay(a.config.KeepAlive, "hanging up on connection %d, from %s, which is silent", c.number, c.peer)
	}
	strays := 0
	for id, p := range c.producers {
		if p.topic == nil {
			a.underWay(0, "admitting producer %d of connection %d, from %s", id, c.number, c.peer)
		} else if p.topic.unloaded || p.topic.producers[p.name] != p {
			strays++
		}
	}
	for id, k := range c.consumers {
		if k.subscription == nil {
			a.underWay(0, "admitting consumer %d of connection %d, from %s", id, c.number, c.peer)
		} else if s := k.subscription; s.topic.unloaded || k.index >= len(s.consumers) || s.consumers[k.index] != k {
			strays++
		}
	}
	if strays > 0 {
		a.broken("keeps %d producers or consumers of %s that no loaded topic has", strays, c.peer)
	}
}

func (a *auditor) auditBundles() {
	loaded := 0
	for _, u := range a.bundles {
		if u.releasing || !u.live() {
			a.underWay(0, "releasing the bundle %08x of session %#x", u.first, u.session.Session())
		}
		for _, name := range slices.Sorted(maps.Keys(u.topics)) {
			a.auditTopic(u.topics[name])
		}
		loaded += len(u.topics)
	}
	if loaded != a.loaded {
		a.broken("counts %d loaded topics, and has %d", a.loaded, loaded)
	}
}

func (a *auditor) auditTopic(tp *topic) {
	a.items += 1 + len(tp.producers)
	switch {
	case tp.err != nil || protocol.TopicHash(tp.name) > tp.bundle.last:
		a.underWay(0, "unloading %s", tp.name)
		return
	case !tp.ready:
		a.underWay(0, "loading %s", tp.name)
		return
	}
	appending := tp.log.Audit(func(what string) { a.underWay(tp.policy.Lax.SaveEvery, "%s of %s", what, tp.name) })
	if !appending {
		a.auditSettled(tp)
	}
	a.auditProducers(tp)
	a.auditSubscriptions(tp)
	a.auditIdleness(tp)
}

// auditSettled looks at a topic that has no entry on its way to the bookies.
func (a *auditor) auditSettled(tp *topic) {
	if tp.debts.Len() > 0 {
		a.broken("owes %d answers to publishes on %s, which has nothing left to store", tp.debts.Len(), tp.name)
	}
	unstored := 0
	for producer, submitted := range tp.dedup.submitted {
		if stored, known := tp.dedup.stored[producer]; !known || stored.sequence < submitted.sequence {
			unstored++
		}
	}
	if unstored > 0 {
		a.broken("would drop messages of %d producers on %s as duplicates, which it never stored", unstored, tp.name)
	}
}

func (a *auditor) auditProducers(tp *topic) {
	x, gone := &tp.exclusive, 0
	for _, p := range tp.producers {
		if p.conn.closed || p.conn.producers[p.id] != p {
			gone++
		}
	}
	for _, p := range x.waiting {
		if p.awaits != tp || p.conn.producers[p.id] != p {
			gone++
		}
	}
	if gone > 0 {
		a.broken("keeps %d producers of %s that have gone", gone, tp.name)
	}
	if x.holder != nil && (len(tp.producers) != 1 || tp.producers[x.holder.name] != x.holder) {
		a.broken("has given %s to one producer alone, but it has %d", tp.name, len(tp.producers))
	}
}

func (a *auditor) auditSubscriptions(tp *topic) {
	cursors := 0
	for _, cursor := range tp.log.Cursors() {
		if !strings.HasPrefix(cursor.Name(), internalPrefix) {
			cursors++
		}
	}
	if cursors != len(tp.subscriptions) {
		a.broken("has %d subscriptions on %s, and %d cursors for them", len(tp.subscriptions), tp.name, cursors)
	}
	for _, s := range tp.subscriptions {
		a.items += 1 + len(s.consumers) + (len(s.held)+s.replay.Len()+s.delayed.Len())/8
		name := s.cursor.Name()
		if flaw := s.flaw(); flaw != "" {
			a.broken("the subscription %s of %s %s", name, tp.name, flaw)
		}
		if s.deleting || len(s.consumers) == 0 && !s.cursor.Durable() {
			a.underWay(2*a.config.KeepAlive, "removing the subscription %s of %s", name, tp.name)
		}
		if q := &s.delayed; q.Len() > 0 && q.entries[0].at <= a.now() {
			offset := q.entries[0].offset
			a.underWay(a.config.UpkeepEvery, "ending the delay of offset %d for %s of %s", offset, name, tp.name)
		}
	}
}

// auditIdleness expects a topic to unload if nobody uses it, and no policy keeps it.
func (a *auditor) auditIdleness(tp *topic) {
	hasConsumers := func(s *subscription) bool { return len(s.consumers) > 0 }
	used := len(tp.producers) > 0 || slices.ContainsFunc(tp.subscriptions, hasConsumers)
	kept := tp.policy.TTL > 0 || tp.policy.Retention.Time > 0 || len(tp.policy.Replicate) > 0
	if a.config.IdleAfter == 0 || used || kept {
		return
	}
	allowed := a.config.IdleAfter + 2*a.config.KeepAlive + slowLoadGrace*tp.loadTime
	a.underWay(allowed, "unloading %s, which is idle", tp.name)
}

// auditUnload asserts that a topic which is about to unload as idle leaves no client and no policy waiting.
func (tp *topic) auditUnload() {
	e, policy, log := tp.broker.env, &tp.policy, tp.log
	env.Assert(e, tp.broker.config.IdleAfter > 0 && len(policy.Replicate) == 0, "unloads %s, which may not idle", tp.name)
	env.Assert(e, len(tp.producers) == 0 && tp.debts.Len() == 0, "unloads %s, which has producers", tp.name)
	for _, s := range tp.subscriptions {
		mustExpire := policy.TTL > 0 && s.cursor.Durable() && s.cursor.Floor() < log.End()
		env.Assert(e, len(s.consumers) == 0 && !mustExpire, "unloads %s, which %s still needs", tp.name, s.cursor.Name())
	}
	if policy.Retention.Time > 0 {
		oldestNeeded := log.End()
		for _, cursor := range log.Cursors() {
			oldestNeeded = min(oldestNeeded, cursor.Floor())
		}
		retains := log.Position(oldestNeeded).Ledger != log.Position(log.Start()).Ledger
		env.Assert(e, !retains, "unloads %s, with a ledger that its retention has yet to remove", tp.name)
	}
}
