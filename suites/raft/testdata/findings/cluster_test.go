// Package findings reproduces the suite's findings without Squall, through hashicorp/raft's public interfaces.
// Each test fails on the release, and passes with the patch of the same name.
package findings

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/raft"
)

// node is a server in memory, whose network and disk a test can disturb.
type node struct {
	*raft.Raft
	address raft.ServerAddress
	wire    *raft.InmemTransport
	// onHeartbeat is what the TCP transport calls for a heartbeat, on the connection's goroutine.
	onHeartbeat func(raft.RPC)

	mu      sync.Mutex
	applied []string
	// snapshotDelay, if set, is how late the next snapshot that this node sends will arrive.
	snapshotDelay time.Duration
	// unheard is a peer whose replies to this node are lost.
	unheard raft.ServerAddress
	// beforeStore, if set, runs before each write to the log.
	beforeStore func([]*raft.Log)
	// storeError, if set, is what the next write to the log fails with.
	storeError error
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newNode has the default settings, but for TrailingLogs.
func newNode(t *testing.T, name raft.ServerAddress) *node {
	n := &node{}
	n.address, n.wire = raft.NewInmemTransport(name)
	config := raft.DefaultConfig()
	config.LocalID, config.LogOutput, config.TrailingLogs = raft.ServerID(name), io.Discard, 2
	store := raft.NewInmemStore()
	var err error
	n.Raft, err = raft.NewRaft(config, machine{n}, disk{store, n}, store, raft.NewInmemSnapshotStore(), link{n.wire, n})
	must(t, err)
	t.Cleanup(func() { must(t, n.Shutdown().Error()) })
	return n
}

// start returns a cluster of three.
func start(t *testing.T) (leader *node, followers []*node) {
	var nodes []*node
	var members raft.Configuration
	for _, name := range []raft.ServerAddress{"a", "b", "c"} {
		nodes = append(nodes, newNode(t, name))
		members.Servers = append(members.Servers, raft.Server{ID: raft.ServerID(name), Address: name})
	}
	for _, n := range nodes {
		connect(n, nodes...)
		must(t, n.BootstrapCluster(members).Error())
	}
	time.Sleep(time.Minute)
	i := slices.IndexFunc(nodes, (*node).leads)
	leader = nodes[i]
	return leader, slices.Delete(nodes, i, i+1)
}

func connect(n *node, peers ...*node) {
	for _, peer := range peers {
		n.wire.Connect(peer.address, peer.wire)
		peer.wire.Connect(n.address, n.wire)
	}
}

func disconnect(n *node, peers ...*node) {
	for _, peer := range peers {
		n.wire.Disconnect(peer.address)
		peer.wire.Disconnect(n.address)
	}
}

func (n *node) leads() bool { return n.State() == raft.Leader }

func (n *node) locked(do func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	do()
}

func (n *node) commands() (applied []string) {
	n.locked(func() { applied = slices.Clone(n.applied) })
	return applied
}

func (n *node) write(t *testing.T, count int) {
	for range count {
		must(t, n.Apply([]byte("command"), 0).Error())
	}
	time.Sleep(5 * time.Second)
}

type link struct {
	*raft.InmemTransport
	node *node
}

func (l link) AppendEntries(
	id raft.ServerID, peer raft.ServerAddress, request *raft.AppendEntriesRequest, reply *raft.AppendEntriesResponse,
) error {
	time.Sleep(time.Millisecond)
	err := l.InmemTransport.AppendEntries(id, peer, request, reply)
	l.node.locked(func() {
		if l.node.unheard == peer {
			err = errors.New("the reply was lost")
		}
	})
	return err
}

func (l link) InstallSnapshot(
	id raft.ServerID, peer raft.ServerAddress, request *raft.InstallSnapshotRequest, reply *raft.InstallSnapshotResponse,
	data io.Reader,
) error {
	var delay time.Duration
	l.node.locked(func() { delay, l.node.snapshotDelay = l.node.snapshotDelay, 0 })
	if delay == 0 {
		return l.InmemTransport.InstallSnapshot(id, peer, request, reply, data)
	}
	content, err := io.ReadAll(data)
	time.AfterFunc(delay, func() {
		_ = l.InmemTransport.InstallSnapshot(id, peer, request, reply, bytes.NewReader(content))
	})
	return errors.Join(err, errors.New("timed out"))
}

func (l link) SetHeartbeatHandler(handle func(raft.RPC)) { l.node.onHeartbeat = handle }

func (link) AppendEntriesPipeline(raft.ServerID, raft.ServerAddress) (raft.AppendPipeline, error) {
	return nil, raft.ErrPipelineReplicationNotSupported
}

type disk struct {
	raft.LogStore
	node *node
}

func (d disk) StoreLogs(entries []*raft.Log) error {
	var before func([]*raft.Log)
	var err error
	d.node.locked(func() { before, err, d.node.storeError = d.node.beforeStore, d.node.storeError, nil })
	if err != nil {
		return err
	}
	if before != nil {
		before(entries)
	}
	return d.LogStore.StoreLogs(entries)
}

// machine keeps the list of the commands that it has applied.
type machine struct{ node *node }

func (m machine) Apply(entry *raft.Log) any {
	m.node.locked(func() { m.node.applied = append(m.node.applied, string(entry.Data)) })
	return nil
}

func (m machine) Snapshot() (raft.FSMSnapshot, error) { return snapshot(m.node.commands()), nil }

func (m machine) Restore(source io.ReadCloser) error {
	var restored []string
	err := json.NewDecoder(source).Decode(&restored)
	m.node.locked(func() { m.node.applied = restored })
	return err
}

type snapshot []string

func (s snapshot) Persist(sink raft.SnapshotSink) error {
	return errors.Join(json.NewEncoder(sink).Encode(s), sink.Close())
}

func (snapshot) Release() {}
