// Package nats tests replicated JetStream streams and their durable consumers.
package nats

import (
	"fmt"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/squall/squall"
	"github.com/squall/squall/sim/native"
)

const (
	servers = 3
	users   = 3
)

var streamNames = []string{"orders", "events"}

var (
	syncInterval = squall.Setting[string]{
		Name:        "nats.sync-interval",
		Description: "When the server syncs. With 2m, its own default, it does not promise to survive power loss.",
		Range:       squall.OneOf("always", "2m").NotDrawn(), Default: "always",
	}
	maxAckPending = squall.Setting[int]{
		Name: "nats.max-ack-pending", Description: "Messages that a consumer delivers ahead of their acks.",
		Range: squall.Between(1, 1000), Default: 1000, Weights: map[int]int{1: 1, 10: 1, 1000: 1},
	}
	messageSize = squall.Setting[int]{
		Name: "nats.message-size", Description: "Bytes in a message.",
		Range: squall.Between(8, 100_000), Default: 16, Weights: map[int]int{16: 1, 2000: 1},
	}
	smallBlocks = squall.Setting[bool]{
		Name: "nats.small-blocks", Description: "Whether a limit on the streams' size gives them blocks of 32 kB, not 8 MB.",
		Range: squall.OnOff(), Weights: map[bool]int{true: 1, false: 1},
	}
	compression = squall.Setting[bool]{
		Name: "nats.compression", Description: "Whether the streams' files are compressed.",
		Range: squall.OnOff(), Weights: map[bool]int{true: 1, false: 3},
	}
)

func TestNATS(t *testing.T) { native.Test(t, world) }

// cluster is what the nodes of one run share.
type cluster struct {
	hosts []string
	// gone has the servers that have lost their disks, until they start again.
	gone        map[string]bool
	messageSize int
	maxBytes    int64
	compression jetstream.StoreCompression
	streams     []*stream
	violations  violations
	history     *squall.History
}

func world(w *native.World) {
	// An election takes from 4 to 9 seconds, and no option shortens it.
	w.Set("run.length", "30s")
	w.Set("run.ops", "300")
	w.Faults("partition", "crash", "pause", "reset", "clog", "clock", "link-slow", "cpu-slow",
		"disk-slow", "disk-error", "disk-full", "operator", "nats-loss")
	w.Probes("redelivered")
	c := &cluster{
		messageSize: native.Vary(w, messageSize), gone: map[string]bool{},
		violations: violations{}, history: w.UncheckedHistory(),
	}
	if native.Vary(w, compression) {
		c.compression = jetstream.S2Compression
	}
	if native.Vary(w, smallBlocks) {
		c.maxBytes = 127_000
	}
	for _, name := range streamNames {
		c.streams = append(c.streams, newStream(name, native.Vary(w, maxAckPending), c.violations))
	}
	sync := native.Vary(w, syncInterval)
	c.hosts = w.Servers("nats", servers, func(n *native.Node) {
		delete(c.gone, n.Name())
		serve(n, sync)
	}, "leader", "meta-leader")
	w.Tolerates("nats", (servers-1)/2)
	w.OnDiskLoss(func(host string) { c.gone[host] = true })

	for i := range users {
		user := &client{cluster: c}
		w.Client(fmt.Sprint("user", i+1), native.Client{
			Setup: user.setUp,
			Ops: native.Ops{
				"publish": user.publish, "publish-twice": user.publish,
				"consume": user.consume, "step-down": user.stepDown,
			},
			Mix: []squall.Mix{
				{Kind: "publish", Weight: 20, Essential: true}, {Kind: "publish-twice", Weight: 6},
				{Kind: "consume", Weight: 12}, {Kind: "step-down", Weight: 1},
			},
		})
	}
	auditor := &client{cluster: c}
	w.Client("auditor", native.Client{Setup: auditor.setUp, ReadBack: auditor.readBack})

	for _, check := range []string{lost, diverged, duplicated, reordered, redelivery} {
		w.Check(check, func() error { return c.violations[check] })
	}
}
