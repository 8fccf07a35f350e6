// Package coord is a ZooKeeper-compatible coordination server.
//
// Every write, and every opening, move or end of a session, is a transaction
// that zab orders. Each server evaluates it against its own tree when it is
// committed, so all reach the same answer and the leader keeps no speculative
// state. A sync is ordered among them and consults a quorum, but is not logged.
// Reads are answered locally, in their place among the connection's writes.
package coord

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/squall/squall/model/coord/proto"
	"github.com/squall/squall/model/coord/tree"
	"github.com/squall/squall/model/coord/zab"
	"github.com/squall/squall/model/wire"
	"github.com/squall/squall/sim/env"
)

// DefaultMaxRequest is ZooKeeper's limit on a request, and so on a node's content: just under 1 MiB.
const DefaultMaxRequest = 1<<20 - 1

// A session's timeout is clamped to this many ticks.
const (
	minSessionTicks = 2
	maxSessionTicks = 20
)

// Config describes one server.
type Config struct {
	zab.Config
	// ClientAddr is where it listens for clients.
	ClientAddr string
	// MaxRequest is the longest request in bytes; zero means DefaultMaxRequest.
	MaxRequest int
	// LocalSync lets an idle leader answer a sync from its own state, as ZooKeeper does.
	// A leader that has been deposed and does not know it then serves stale reads.
	LocalSync bool
	// OnStart, if set, is handed a way to ask for a session's expiry. The request is lost if there is no quorum.
	OnStart func(expire func(session int64))
}

// server implements zab.StateMachine.
type server struct {
	env     env.Env
	config  Config
	peer    *zab.Peer
	tree    *tree.Tree
	applied zab.Zxid

	conns      map[int64]*conn // by id
	watches    watchTable
	identities map[string][]proto.Identity
	leases     leases
	traffic    traffic

	// These are reused for each transaction.
	submitted wire.Encoder
	steps     []proto.Request
	observed  Applied
}

// Start runs a server in the process.
func Start(e env.Env, config Config) {
	config.MaxRequest = cmp.Or(config.MaxRequest, DefaultMaxRequest)
	s := &server{
		env:        e,
		config:     config,
		tree:       tree.New(),
		conns:      map[int64]*conn{},
		watches:    watchTable{},
		identities: map[string][]proto.Identity{},
	}
	s.leases.reset()
	s.observeState()
	s.peer = zab.Start(e, config.Config, s)
	if err := e.Listen(config.ClientAddr, s.accept); err != nil {
		e.Exit(err)
	}
	env.Every(e, config.Tick, s.tick)
	s.startAudits()
	if config.OnStart != nil {
		config.OnStart(func(session int64) { s.submit(&txn{op: opExpire, session: session}) })
	}
}

func (s *server) tick() {
	for _, c := range s.sortedConns() {
		if s.env.Now()-c.lastHeard > c.timeout {
			c.close()
		}
	}
	if s.peer.Role() == zab.Leading {
		s.expireSessions()
		for _, path := range s.tree.SpentContainers() {
			s.submit(&txn{op: opDeleteContainer, body: []byte(path)})
		}
	}
}

func (s *server) sortedConns() []*conn {
	return slices.SortedFunc(maps.Values(s.conns), func(a, b *conn) int { return cmp.Compare(a.id, b.id) })
}

func (s *server) clampTimeout(asked time.Duration) time.Duration {
	return min(max(asked, minSessionTicks*s.config.Tick), maxSessionTicks*s.config.Tick)
}

func (s *server) RoleChanged(role zab.Role) {
	s.leases.reset()
	if role != zab.Looking {
		s.observeState()
		return
	}
	// Writes in flight may be lost with the leader. Closing the connections keeps later ones from overtaking them.
	for _, c := range s.sortedConns() {
		c.close()
	}
}

func (s *server) AppendSnapshot(buf []byte) []byte { return s.tree.AppendSnapshot(buf) }

func (s *server) Restore(zxid zab.Zxid, snapshot []byte) error {
	for _, c := range s.conns {
		env.Assert(s.env, c.session == 0, "a snapshot replaces the tree under a client, whose watches would not fire")
	}
	restored, err := tree.Restore(snapshot)
	if err != nil {
		return err
	}
	s.tree = restored
	s.applied = zxid
	s.observeState()
	return nil
}
