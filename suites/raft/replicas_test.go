package raft

import (
	"fmt"
	"slices"
	"time"
)

// replicas checks state machine safety: servers that have applied an index have applied the same commands.
type replicas struct {
	hashes     map[uint64]uint64
	applied    map[string]uint64
	latest     uint64
	divergence error
	// rollback is set if a running server goes back to an earlier index.
	rollback error
	// lost has the servers whose disks are gone.
	lost map[string]bool
}

func (r *replicas) note(host string, index, hash uint64) {
	first, known := r.hashes[index]
	if known && first != hash && r.divergence == nil {
		r.divergence = fmt.Errorf("at index %d, %s has applied other commands than a server before it", index, host)
	}
	if index < r.applied[host] && r.rollback == nil {
		r.rollback = fmt.Errorf("%s had applied index %d, and went back to %d", host, r.applied[host], index)
	}
	r.hashes[index], r.applied[host], r.latest = hash, index, max(r.latest, index)
}

// awaitMembers returns once every member with a disk has applied all that any server had.
func (r *replicas) awaitMembers(c *client) {
	goal := r.latest
	isBehind := func(host string) bool { return r.applied[host] < goal && !r.lost[host] }
	for {
		var members []string
		c.insist(command{Kind: "members"}, &members)
		if !slices.ContainsFunc(members, isBehind) {
			return
		}
		time.Sleep(500 * ms)
	}
}
