package raft

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	boltstore "github.com/hashicorp/raft-boltdb/v2"

	"github.com/squall/squall/sim/native"
)

const (
	// leastVoters is also how many servers found the cluster. The others wait to be added.
	leastVoters    = 3
	enqueueTimeout = time.Second
)

// diskError matches the panics by which the library stops, as when it cannot save its term.
var diskError = regexp.MustCompile(`^panic: .*(input/output error|no space left on device)`)

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func address(host string) raft.ServerAddress { return raft.ServerAddress(host + ":7000") }

// server is an HTTP front on one Raft node.
type server struct {
	*raft.Raft
	store *store
	hosts []string
	// caughtUp is the last term in which this server, as leader, had applied all earlier entries.
	caughtUp atomic.Uint64
}

func serve(n *native.Node, config raft.Config, transportTimeout time.Duration, s *store) {
	leadership := make(chan bool, 1)
	config.LocalID, config.NotifyCh = raft.ServerID(n.Name()), leadership
	config.Logger = hclog.New(&hclog.LoggerOptions{Level: hclog.Info, DisableTime: true})
	go func() {
		for leads := range leadership {
			n.SetRole("leader", leads)
		}
	}()

	must(os.MkdirAll("data", 0o700))
	db, err := boltstore.NewBoltStore("data/raft.db")
	must(err)
	snapshots, err := raft.NewFileSnapshotStoreWithLogger("data", 2, config.Logger)
	must(err)
	advertised, err := net.ResolveTCPAddr("tcp", string(address(n.Name())))
	must(err)
	transport, err := raft.NewTCPTransportWithLogger(":7000", advertised, 3, transportTimeout, config.Logger)
	must(err)
	node := start(&config, s, db, snapshots, transport)
	bootstrap(node, n.Name(), n.Peers()[:leastVoters])
	go func() { must(http.ListenAndServe(":80", &server{Raft: node, store: s, hosts: n.Peers()})) }()

	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)
	<-stop
	_ = node.LeadershipTransfer().Error() // a follower has nothing to hand over
	must(node.Shutdown().Error())
	must(db.Close())
}

// start takes a panic as a refusal to start, which fails the run only if it persists. NewRaft passes over
// a snapshot that it cannot read, and then panics for want of the entries in it.
func start(config *raft.Config, s *store, db *boltstore.BoltStore, snapshots raft.SnapshotStore, t raft.Transport) *raft.Raft {
	defer func() {
		if cause := recover(); cause != nil {
			log.Fatal("cannot start: ", cause)
		}
	}()
	node, err := raft.NewRaft(config, s, db, db, snapshots, t)
	must(err)
	return node
}

func bootstrap(node *raft.Raft, name string, founders []string) {
	if !slices.Contains(founders, name) {
		return
	}
	var first raft.Configuration
	for _, host := range founders {
		first.Servers = append(first.Servers, raft.Server{ID: raft.ServerID(host), Address: address(host)})
	}
	err := node.BootstrapCluster(first).Error()
	if !errors.Is(err, raft.ErrCantBootstrap) {
		must(err)
	}
}

func (s *server) ServeHTTP(out http.ResponseWriter, request *http.Request) {
	var c command
	if err := json.NewDecoder(request.Body).Decode(&c); err != nil {
		http.Error(out, err.Error(), http.StatusBadRequest)
		return
	}
	result, err := s.execute(c)
	switch {
	case errors.Is(err, raft.ErrNotLeader):
		out.WriteHeader(http.StatusMisdirectedRequest)
	case err != nil:
		http.Error(out, err.Error(), http.StatusInternalServerError)
	default:
		_ = json.NewEncoder(out).Encode(result) // the client may have gone
	}
}

func (s *server) execute(c command) (result any, err error) {
	if s.State() != raft.Leader {
		return nil, raft.ErrNotLeader
	}
	switch c.Kind {
	case "read":
		return s.read(c.Key)
	case "members":
		return s.members()
	case "transfer":
		return nil, s.LeadershipTransfer().Error()
	case "snapshot":
		return nil, s.Snapshot().Error()
	case "add-voter", "add-nonvoter", "demote", "remove":
		return nil, s.reconfigure(c.Kind, s.hosts[c.Key%len(s.hosts)])
	}
	data, err := json.Marshal(c)
	must(err)
	applied := s.Apply(data, enqueueTimeout)
	if err := applied.Error(); err != nil {
		return nil, err
	}
	return applied.Response(), nil
}

// read bypasses the log: it needs one barrier in each term, and then only proof that this server still leads.
func (s *server) read(key int) (int, error) {
	term := s.CurrentTerm()
	if s.caughtUp.Load() != term {
		if err := s.Barrier(enqueueTimeout).Error(); err != nil {
			return 0, err
		}
		s.caughtUp.Store(term)
	}
	if err := s.VerifyLeader().Error(); err != nil {
		return 0, err
	}
	if s.CurrentTerm() != term {
		return 0, raft.ErrLeadershipLost
	}
	return s.store.get(key), nil
}

func (s *server) members() (hosts []string, err error) {
	if err := s.Barrier(enqueueTimeout).Error(); err != nil {
		return nil, err
	}
	for _, member := range s.GetConfiguration().Configuration().Servers {
		hosts = append(hosts, string(member.ID))
	}
	return hosts, nil
}

func (s *server) reconfigure(change, host string) error {
	id := raft.ServerID(host)
	otherVoters := 0
	for _, member := range s.GetConfiguration().Configuration().Servers {
		if member.ID != id && member.Suffrage == raft.Voter {
			otherVoters++
		}
	}
	switch {
	case change == "add-voter":
		return s.AddVoter(id, address(host), 0, enqueueTimeout).Error()
	case change == "add-nonvoter":
		return s.AddNonvoter(id, address(host), 0, enqueueTimeout).Error()
	case otherVoters < leastVoters:
		return fmt.Errorf("that would leave %d voters", otherVoters)
	case change == "demote":
		return s.DemoteVoter(id, 0, enqueueTimeout).Error()
	default:
		return s.RemoveServer(id, 0, enqueueTimeout).Error()
	}
}
