// Package zab is ZooKeeper's atomic broadcast: it feeds the same transactions,
// in the same order, to a state machine on every server.
//
// A peer loops through four phases.
//
//   - Election picks a likely leader: the highest (current epoch, last zxid, id)
//     in a quorum. Safety does not depend on it.
//   - Discovery makes a quorum promise a new epoch, and so stop helping older
//     leaders. If one of them is ahead of the leader, the attempt is given up.
//   - Synchronisation copies the leader's history to each follower by DIFF,
//     TRUNC or SNAP. A follower syncs that history, then saves the epoch, then
//     acknowledges. Once a quorum has, the whole history is committed.
//   - Broadcast pipelines proposals, and commits those that a quorum has synced.
//
// The state machine sees only committed transactions: a restarted peer loads its
// snapshot, and applies the rest of its log only once a leader has committed it.
// So a snapshot never has to be rolled back, and TRUNC touches only the log.
package zab

import (
	"errors"
	"fmt"
	"time"

	"github.com/squall/squall/model/bugs"
	"github.com/squall/squall/model/wire"
	"github.com/squall/squall/sim/env"
)

// Zxid numbers a transaction: the leader's epoch in the high half, and a
// counter from one in the low half. Zero comes before all transactions.
type Zxid int64

func (z Zxid) String() string { return fmt.Sprintf("%#x", int64(z)) }

func (z Zxid) epoch() int32    { return int32(z >> 32) }
func (z Zxid) counter() uint32 { return uint32(z) }

// canFollow reports whether z is the next in the epoch of last, or the first of a later one.
func (z Zxid) canFollow(last Zxid) bool {
	return z == last+1 || z.counter() == 1 && z.epoch() > last.epoch()
}

// Role is what a peer does for the ensemble. Faults aim at these names.
type Role string

// A peer is Looking until it has finished synchronising.
const (
	Looking   Role = "looking"
	Following Role = "follower"
	Leading   Role = "leader"
)

// RoleServing is held, besides its Role, by a peer that has finished synchronising.
const RoleServing = "serving"

// Time-outs, in ticks.
const (
	initLimit = 10 // of silence in any step of joining a leader
	syncLimit = 5  // of silence between a leader and a follower
)

// Config describes one peer.
type Config struct {
	// Peers has every server's address for this protocol; ID is this one's place in it.
	Peers []string
	ID    int
	Tick  time.Duration
	Dir   string
	// SnapshotEvery is the number of transactions between snapshots. A large transaction counts
	// once more for each 8 KiB, since recovery holds the log after the snapshot in memory.
	// A state of over 128 KiB is saved less often, or snapshots would cost the square of its size.
	SnapshotEvery int
	// Retain is how many committed transactions stay in memory for a DIFF.
	Retain       int
	SegmentBytes int64
	Bug          bugs.Bug
}

// StateMachine is what the ensemble replicates.
type StateMachine interface {
	// Apply runs a committed transaction. The bytes never change afterwards.
	Apply(zxid Zxid, txn []byte)
	// Synced answers [Peer.Sync].
	Synced(token int64)
	// AppendSnapshot encodes the state, and Restore replaces the state with such an encoding.
	AppendSnapshot(buf []byte) []byte
	Restore(zxid Zxid, snapshot []byte) error
	// RoleChanged is called when the peer starts or stops serving.
	RoleChanged(role Role)
	// Gossip gives the bytes that a follower adds to its reply to a heartbeat. Hear receives them on the leader.
	Gossip() []byte
	Hear(gossip []byte)
}

// Peer is one server's part in the protocol.
type Peer struct {
	env     env.Env
	config  Config
	machine StateMachine
	store   *store
	// batch has the streams between this peer and its leader, or its followers.
	batch wire.Batch

	election *election
	leader   *leader   // while trying to lead, or leading
	follower *follower // while trying to follow, or following
	role     Role
	// hasServed is set once this process has had a tree that was up to date.
	hasServed bool
}

// Start recovers from disk and joins the ensemble, in the background.
func Start(e env.Env, config Config, machine StateMachine) *Peer {
	p := &Peer{env: e, config: config, machine: machine, role: Looking}
	e.Go(func(t env.Task) { e.Exit(p.run(t)) })
	env.Describe(e, p.describe)
	return p
}

// Role is the peer's present role.
func (p *Peer) Role() Role { return p.role }

// LeadsIdly reports whether the peer believes that it leads, and has no proposal outstanding.
func (p *Peer) LeadsIdly() bool { return p.role == Leading && p.store.last() == p.store.committed() }

// Submit asks for a transaction to be ordered, and copies the bytes. Those from
// one peer keep their order; a suffix of them is lost if the peer's role changes.
func (p *Peer) Submit(txn []byte) {
	switch p.role {
	case Leading:
		p.leader.propose(txn)
	case Following:
		send(p.follower.stream, message{kind: msgForward, data: txn})
	case Looking:
	}
}

// Batch lets the transactions of one read from a client's stream share a write to each other peer.
func (p *Peer) Batch(client *wire.Stream) { p.batch.Cover(client) }

// retryError ends one attempt to lead or follow. Any other error stops the process.
type retryError string

func (e retryError) Error() string { return string(e) }

func (p *Peer) run(t env.Task) error {
	store, err := openStore(t, p.env, p.config, p.machine, p.logAdvanced)
	if err != nil {
		return err
	}
	p.store = store
	p.election = newElection(p)
	if err := p.env.Listen(p.config.Peers[p.config.ID], p.accept); err != nil {
		return err
	}
	for {
		err := p.leadOrFollow(t)
		if !errors.As(err, new(retryError)) {
			return err
		}
		p.env.Logf("back to election: %v", err)
		p.setRole(Looking)
	}
}

// leadOrFollow goes once through the four phases, and returns why it stopped.
func (p *Peer) leadOrFollow(t env.Task) error {
	// Votes and promises report the last zxid, so the log must be on disk up to there.
	p.store.log.Flush(t)
	if p.store.damaged {
		return p.follow(t, p.findEstablishedLeader(t))
	}
	winner := p.election.run(t)
	if winner == p.config.ID {
		return p.lead(t)
	}
	return p.follow(t, winner)
}

func (p *Peer) setRole(role Role) {
	if role != p.role {
		p.role = role
		p.hasServed = true
		p.env.SetRole(RoleServing, role != Looking)
		p.machine.RoleChanged(role)
	}
}

func (p *Peer) logAdvanced() {
	if p.leader != nil {
		p.leader.commit()
	} else if p.follower != nil {
		p.follower.acknowledge()
	}
}

func (p *Peer) quorum() int { return len(p.config.Peers)/2 + 1 }

func (p *Peer) ticks(n int) time.Duration { return time.Duration(n) * p.config.Tick }
