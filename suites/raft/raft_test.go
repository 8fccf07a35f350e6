// Package raft tests hashicorp/raft with its BoltDB store, its file snapshots and its TCP transport.
package raft

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"github.com/squall/squall"
	"github.com/squall/squall/sim/native"
)

const (
	servers = 5
	users   = 5
	ms      = time.Millisecond
)

var (
	timeout = squall.Setting[time.Duration]{
		Name: "raft.timeout", Description: "HeartbeatTimeout and ElectionTimeout.",
		Range: squall.Between(100*ms, 5*time.Second), Default: time.Second,
		Weights: map[time.Duration]int{100 * ms: 2, 200 * ms: 2, 400 * ms: 2, time.Second: 1},
	}
	lease = squall.Setting[int]{
		Name: "raft.lease", Description: "LeaderLeaseTimeout, in percent of raft.timeout.",
		Range: squall.Between(10, 100), Default: 50, Weights: map[int]int{50: 1, 100: 1},
	}
	transportTimeout = squall.Setting[time.Duration]{
		Name: "raft.transport-timeout", Description: "How long the transport waits for a peer.",
		Range: squall.Between(100*ms, 10*time.Second), Default: time.Second,
		Weights: map[time.Duration]int{150 * ms: 2, time.Second: 2, 5 * time.Second: 1},
	}
	snapshotInterval = squall.Setting[time.Duration]{
		Name: "raft.snapshot-interval", Description: "How often a server looks whether a snapshot is due.",
		Range: squall.Between(10*ms, 2*time.Minute), Default: 500 * ms,
		Weights: map[time.Duration]int{100 * ms: 1, 500 * ms: 1},
	}
	snapshotThreshold = squall.Setting[int]{
		Name: "raft.snapshot-threshold", Description: "Entries between snapshots.",
		Range: squall.Between(1, 8192), Default: 8192, Weights: map[int]int{5: 2, 50: 1, 8192: 1},
	}
	trailingLogs = squall.Setting[int]{
		Name: "raft.trailing-logs", Description: "Entries that are kept after a snapshot.",
		Range: squall.Between(1, 10240), Default: 10240, Weights: map[int]int{2: 2, 20: 1, 10240: 1},
	}
	maxAppend = squall.Setting[int]{
		Name: "raft.max-append", Description: "Entries in one AppendEntries request.",
		Range: squall.Between(1, 1024), Default: 64, Weights: map[int]int{2: 1, 64: 2},
	}
	preVote = squall.Setting[bool]{
		Name: "raft.pre-vote", Description: "Whether a candidate asks before it raises the term.",
		Range: squall.OnOff(), Default: true, Weights: map[bool]int{true: 2, false: 1},
	}
)

func TestRaft(t *testing.T) { native.Test(t, world) }

func configure(w *native.World) raft.Config {
	config := *raft.DefaultConfig()
	config.HeartbeatTimeout = native.Vary(w, timeout)
	config.ElectionTimeout = config.HeartbeatTimeout
	config.LeaderLeaseTimeout = config.HeartbeatTimeout * time.Duration(native.Vary(w, lease)) / 100
	config.SnapshotInterval = native.Vary(w, snapshotInterval)
	config.SnapshotThreshold = uint64(native.Vary(w, snapshotThreshold))
	config.TrailingLogs = uint64(native.Vary(w, trailingLogs))
	config.MaxAppendEntries = native.Vary(w, maxAppend)
	config.PreVoteDisabled = !native.Vary(w, preVote)
	config.ShutdownOnRemove = false // it may be added again
	return config
}

func world(w *native.World) {
	w.Set("run.ops", "600")
	w.Faults("partition", "crash", "pause", "reset", "clog", "clock", "link-slow", "cpu-slow",
		"disk-slow", "disk-error", "disk-full", "operator", "raft-loss")
	config, history := configure(w), w.History("kv")
	patience := native.Vary(w, transportTimeout)
	replicas := replicas{hashes: map[uint64]uint64{}, applied: map[string]uint64{}, lost: map[string]bool{}}
	w.Check("replicas-agree", func() error { return replicas.divergence })
	w.Check("no-rollback", func() error { return replicas.rollback })

	hosts := w.Servers("raft", servers, func(n *native.Node) {
		if replicas.lost[n.Name()] {
			select {} // it has forgotten its votes, so Raft forbids it to come back
		}
		replicas.applied[n.Name()] = 0
		reached := func(index, hash uint64) { replicas.note(n.Name(), index, hash) }
		serve(n, config, patience, &store{state: state{Values: map[int]int{}}, reached: reached})
	}, "leader")
	w.Tolerates("raft", (leastVoters-1)/2)
	w.FailStop("raft", diskError)
	w.OnDiskLoss(func(host string) { replicas.lost[host] = true })

	for i := range users {
		c := &client{hosts: hosts, roams: i%2 == 1, history: history, seen: map[int]int{}}
		w.Client(fmt.Sprint("user", i+1), native.Client{
			Setup: func(*native.Node) { c.insist(command{Kind: "members"}, new(any)) },
			Ops: native.Ops{
				"put": c.write, "cas": c.write, "get": c.get, "read": c.get,
				"add-voter": c.administer, "add-nonvoter": c.administer, "demote": c.administer,
				"remove": c.administer, "transfer": c.administer, "snapshot": c.administer,
			},
			Mix: []squall.Mix{
				{Kind: "put", Weight: 40, Essential: true}, {Kind: "cas", Weight: 20},
				{Kind: "get", Weight: 20, ReadOnly: true}, {Kind: "read", Weight: 30, ReadOnly: true},
				{Kind: "add-voter", Weight: 2}, {Kind: "add-nonvoter", Weight: 2}, {Kind: "demote", Weight: 1},
				{Kind: "remove", Weight: 2}, {Kind: "transfer", Weight: 1}, {Kind: "snapshot", Weight: 1},
			},
			ReadBack: func(n *native.Node, _ int) {
				for _, key := range slices.Sorted(maps.Keys(c.seen)) {
					for !c.lookUp(n, "get", key) {
						time.Sleep(retryPause)
					}
				}
				replicas.awaitMembers(c)
			},
		})
	}
}
