package workloads

import "slices"

// The rare paths of each part of the stack. A test holds these lists to the source, and to what a campaign reaches.

var coordProbes = []string{
	"coord/client-ahead", "coord/missed-event", "coord/session-expired", "coord/session-moved",
	"coord/superseded-request", "wal/purged-segment", "wal/torn-tail", "zab/early-snapshot", "zab/follower-ahead",
	"zab/follower-gave-up-early", "zab/found-damage", "zab/join-timed-out-early", "zab/loaded-snapshot",
	"zab/needless-snapshot", "zab/new-leader", "zab/repaired", "zab/sent-diff", "zab/sent-snapshot",
	"zab/truncated-log",
}

var metastoreProbes = []string{
	"metastore/resolved-lost-reply", "metastore/slow-write",
}

var recipesProbes = []string{
	"recipes/found-node-of-old-session", "recipes/found-own-node", "recipes/gave-up-session",
	"recipes/gave-up-session-early", "recipes/replaced-node-of-old-session", "recipes/waiter-woke",
}

var ledgerProbes = []string{
	"bookie/checkpoint", "bookie/early-checkpoint", "bookie/found-damage", "bookie/freed-table",
	"bookie/forgot-fence", "bookie/looked-up-old-ledger",
	"bookie/refused-fenced-writer", "bookie/refused-when-full", "bookie/request-overtaken", "bookie/wrong-instance",
	"ledger/auditor-fenced", "ledger/bookie-overloaded", "ledger/early-timeout", "ledger/ensemble-changed",
	"ledger/ensemble-changed-in-recovery", "ledger/recovered-entry", "ledger/recovery-raced",
	"ledger/request-not-sent", "ledger/restored-fragment", "ledger/writer-gave-up-early",
}

var brokerProbes = []string{
	"broker/blocked-producers", "broker/cursor-from-increments", "broker/cursor-from-ledger",
	"broker/cursor-saved-on-close", "broker/cursor-saved-without-bookies", "broker/delayed",
	"broker/dropped-backlog", "broker/dropped-duplicate", "broker/early-roll-over", "broker/expired-messages",
	"broker/failed-over", "broker/key-waited", "broker/left-failed-ledger", "broker/lost-session",
	"broker/moved-bundle", "broker/needless-split", "broker/needless-unload", "broker/read-failed",
	"broker/read-timed-out-early", "broker/recovered-ack-holes", "broker/recovered-batch-acks", "broker/redirected",
	"broker/replayed-for-dedup", "broker/rolled-over", "broker/short-read", "broker/sought", "broker/split-bundle",
	"broker/stale-owner-refused", "broker/stopped-delivering", "broker/stopped-reading", "broker/took-over-topic",
	"broker/trimmed", "broker/unacked-limit", "broker/unsubscribed",
	"broker/deleted-orphan", "broker/unloaded-idle-topic", "broker/roll-over-failed", "broker/session-ended-early",
}

var geoProbes = []string{"broker/replicated"}

var serviceProbes = []string{
	"queues/closed-idle-feed", "queues/lease-ran-out", "queues/lost-receipt", "queues/refused-stranger",
}

// clusterProbes lists those that a cluster's servers have.
func clusterProbes(top layer) []string {
	byLayer := [][]string{
		coordLayer:  coordProbes,
		ledgerLayer: slices.Concat(metastoreProbes, ledgerProbes),
		brokerLayer: brokerProbes,
	}
	return slices.Concat(byLayer[:top+1]...)
}
