// Package etcd tests etcd's embedded server through its real client.
package etcd

import (
	"fmt"
	"testing"
	"time"

	"go.etcd.io/etcd/server/v3/embed"

	"github.com/squall/squall"
	"github.com/squall/squall/sim/native"
)

const (
	// machines has room for three members and one that joins.
	machines = 4
	users    = 4
	ms       = time.Millisecond
)

var (
	members = squall.Setting[int]{
		Name: "etcd.members", Description: "Members that found the cluster.",
		// One member takes a third of the CPU time of three.
		Range: squall.Between(1, machines-1), Default: 3, Weights: map[int]int{1: 1, 3: 2},
	}
	election = squall.Setting[time.Duration]{
		Name: "etcd.election-timeout", Description: "The heartbeat's interval is a tenth of it.",
		Range: squall.Between(100*ms, 5*time.Second), Default: time.Second,
		Weights: map[time.Duration]int{400 * ms: 2, time.Second: 1},
	}
	snapshotCount = squall.Setting[int]{
		Name: "etcd.snapshot-count", Description: "Entries between snapshots. Half as many are kept for followers.",
		Range: squall.Between(1, 100_000), Default: 10_000, Weights: map[int]int{1: 2, 10: 1, 50: 1, 10_000: 1},
	}
	batchLimit = squall.Setting[int]{
		Name: "etcd.backend-batch-limit", Description: "Changes after which the database commits.",
		Range: squall.Between(1, 10_000), Default: 10_000, Weights: map[int]int{5: 1, 10_000: 2},
	}
	compactionBatch = squall.Setting[int]{
		Name: "etcd.compaction-batch-limit", Description: "Revisions that a compaction deletes at a time.",
		Range: squall.Between(1, 1000), Default: 1000, Weights: map[int]int{1: 1, 3: 1, 1000: 1},
	}
	compacts = squall.Setting[bool]{
		Name: "etcd.compacts", Description: "Whether the admin compacts. Without that, watches can go far back.",
		Range: squall.OnOff(), Default: true, Weights: map[bool]int{true: 1, false: 1},
	}
	auth = squall.Setting[bool]{
		Name: "etcd.auth", Description: "Whether clients log in.",
		Range: squall.OnOff(), Weights: map[bool]int{true: 1, false: 2},
	}
)

func TestEtcd(t *testing.T) { native.Test(t, world) }

// cluster is what the nodes of one run share.
type cluster struct {
	size, snapshotCount, batchLimit, compactionBatch int
	election                                         time.Duration
	compacts, auth                                   bool

	hosts   []string
	started map[*native.Node]*embed.Etcd
	// seats and voters are the members, as the admin last saw them.
	seats  map[string]seat
	voters []string
	// lost has the peer URLs of the members whose disks are gone.
	lost map[string]bool
	// isOpen says that the admin has set the cluster up, and roundsRead how far it has read back.
	isOpen     bool
	roundsRead int

	// calls counts and shows the requests. The checks judge history.
	calls        *squall.History
	history      *history
	disagreement error
}

func world(w *native.World) {
	w.Set("run.ops", "500")
	w.Faults("partition", "crash", "pause", "reset", "clog", "clock", "link-slow", "cpu-slow",
		"disk-slow", "disk-error", "disk-full", "operator", "etcd-loss")
	w.Probes("grant", "renew", "revoke", "compact", "defragment", "add", "promote", "remove",
		"watch-events", "watch-progress", "watch-compacted", "watch-refused")
	h := newHistory()
	c := &cluster{
		size: native.Vary(w, members), election: native.Vary(w, election), auth: native.Vary(w, auth),
		snapshotCount: native.Vary(w, snapshotCount), batchLimit: native.Vary(w, batchLimit),
		compactionBatch: native.Vary(w, compactionBatch), compacts: native.Vary(w, compacts),
		started: map[*native.Node]*embed.Etcd{}, lost: map[string]bool{},
		calls: w.UncheckedHistory(), history: h,
	}
	c.hosts = w.Servers("etcd", machines, c.serve, "leader")
	w.Ready("etcd", c.ready)
	w.Tolerates("etcd", (c.size-1)/2)
	w.FailStop("etcd", diskError)
	w.OnDiskLoss(c.noteLoss)
	c.voters = c.hosts[:c.size]
	var founders []string
	for _, host := range c.voters {
		founders = append(founders, peerURL(host, 0))
	}
	c.seats = seatsFor(founders, "new")

	w.Client("admin", c.newAdmin())
	for i := range users {
		w.Client(fmt.Sprint("user", i+1), c.newUser())
	}
	w.Client("scribe", native.Client{Essential: true, Setup: func(n *native.Node) {
		c.await(func() bool { return c.isOpen })
		go c.connect(n, "user", c.voters...).transcribe()
		// Users move on, so each member also gets one watch that stays with it.
		for _, host := range c.voters {
			c.connect(n, "user", host).open(&watch{keys: allKeys, start: 2}, func(notice) {})
		}
	}})

	w.Check("at-most-once", h.checkAtMostOnce)
	w.Check("revisions", h.checkRevisions)
	w.Check("real-time", h.checkRealTime)
	w.Check("responses", h.checkResponses)
	w.Check("leases", h.checkLeases)
	w.Check("watch-events", h.checkWatchEvents)
	w.Check("watch-progress", h.checkWatchProgress)
	w.Check("members-agree", func() error { return c.disagreement })
}
