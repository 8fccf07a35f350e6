package broker

import "github.com/squall/squall/sim/env"

// Spoil changes the state behind a connection whose consumer holds offset 0, as a bug would.
func Spoil(receiver env.Receiver, how string) {
	c := receiver.(throttled).conn
	k := c.consumers[1]
	b, s, tp := c.broker, k.subscription, k.subscription.topic
	map[string]func(){
		"nothing":            func() {},
		"a debt":             func() { c.owed++ },
		"a lookup":           func() { b.lookups.waiting += 2 },
		"a loaded topic":     func() { b.loaded++ },
		"a closed conn":      func() { c.closed = true },
		"a producer":         func() { delete(tp.producers, "p") },
		"a mark":             func() { tp.dedup.submitted.raise("p", mark{sequence: 9}) },
		"a subscription":     func() { tp.addSubscription(s.cursor) },
		"an unacked count":   func() { k.unacked.count++ },
		"a key":              func() { s.keys.hold(7, k) },
		"a redelivery count": func() { s.redeliveries[-1]++ },
		"an entry":           func() { s.release(0, 0) },
		"a turn":             func() { k.permits++ },
		"a dispatch":         func() { k.permits++; s.enqueue(k) },
		"a cache's limit":    func() { b.storage.CacheEntries = 1 },
		"a ledger's limit":   func() { b.storage.LedgerEntries = 1 },
		"an answer":          func() { b.owed++ },
		"a release":          func() { tp.bundle.releasing = true },
		"a save":             func() { s.cursor.Add(1) },
		"an early unload":    tp.auditUnload,
		"an unload":          func() { tp.dismissClients(); b.config.IdleAfter = 1 },
	}[how]()
}
