package workloads

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/squall/squall"
	"github.com/squall/squall/checker/answers"
	coordspec "github.com/squall/squall/checker/coord"
	ledgerspec "github.com/squall/squall/checker/ledger"
	queuespec "github.com/squall/squall/checker/queue"
	"github.com/squall/squall/model/broker"
	"github.com/squall/squall/model/bugs"
	"github.com/squall/squall/model/coord/metastore"
	"github.com/squall/squall/model/coord/zab"
	"github.com/squall/squall/model/ledger/bookie"
	"github.com/squall/squall/model/stack"
	"github.com/squall/squall/model/wal"
	"github.com/squall/squall/sim"
	"github.com/squall/squall/sim/env"
)

const (
	coordGroup  = "coord"
	bookieGroup = "bookie"
	brokerGroup = "broker"
)

// The event log knows each protocol by its port.
const (
	coordPort  = ":2181"
	zabPort    = ":2888"
	bookiePort = ":3181"
	brokerPort = ":6650"
	podPort    = ":6680"
)

// cluster is one stack in a trial, with what its servers have let the white-box checks see.
type cluster struct {
	*stack.Cluster
	trial *squall.Trial
	// prefix starts the names of its nodes, where a world has several clusters.
	prefix                   string
	coords, bookies, brokers []*sim.Node
	brokerAddrs              []string

	// slowness stretches the clients' waits.
	slowness time.Duration

	guard *guard
	stepChecks
	replicas coordspec.Replicas
	promises ledgerspec.Promises
	commits  coordspec.Commits
	owners   queuespec.Owners
	repairs  *repairs
	moves    *moves
	// queue is the history of the topics, if clients use them.
	queue *queuespec.History
	// exploredPartitions has the policies that the topic explorer has set.
	exploredPartitions map[string]int
	answers            []*answers.Exchange
	lastZxid           int64
	itemBuffer         []coordspec.Item
}

func startClusters(t *squall.Trial, top layer, prefixes []string) ([]*cluster, error) {
	var clusters []*cluster
	for _, prefix := range prefixes {
		c, err := newCluster(t, top, prefix)
		if err != nil {
			return nil, err
		}
		clusters = append(clusters, c)
	}
	for _, c := range clusters {
		var remotes []broker.Remote
		for _, other := range clusters {
			if other != c {
				remotes = append(remotes, broker.Remote{Name: other.name(), Brokers: other.lookupAddrs()})
			}
		}
		c.Broker.Cluster = c.name()
		if top >= brokerLayer {
			c.Broker.Policy = c.withExplored(withService(t, topicPolicy(t.Settings, remotes)))
		}
		c.boot(top)
	}
	tapTraffic(t.World, clusters)
	t.Hooks = guardHooks(clusters)
	return clusters, nil
}

// name is empty where a world has only one cluster.
func (c *cluster) name() string { return strings.TrimSuffix(c.prefix, "-") }

func newCluster(t *squall.Trial, top layer, prefix string) (*cluster, error) {
	c := &cluster{Cluster: configure(t.Settings, top), trial: t, prefix: prefix, slowness: slowness(t.Settings)}
	c.Bug = bugs.Bug(t.Bug)
	c.replicas.Now = t.World.Now
	c.coords, c.bookies, c.brokers = c.group(coordGroup), c.group(bookieGroup), c.group(brokerGroup)
	c.guard, c.repairs, c.moves = newGuard(c), newRepairs(), newMoves()
	lacksBookies := top >= ledgerLayer && !c.guard.enoughBookies(nil)
	lacksBrokers := top >= brokerLayer && len(c.guard.remaining(c.brokers, nil)) == 0
	if len(c.coords) == 0 || lacksBookies || lacksBrokers {
		return nil, fmt.Errorf("%d coordination servers, %d bookies and %d brokers are too few for this plan",
			len(c.coords), len(c.bookies), len(c.brokers))
	}
	for _, node := range c.coords {
		c.CoordAddrs = append(c.CoordAddrs, node.Name()+coordPort)
		c.Coord.Peers = append(c.Coord.Peers, node.Name()+zabPort)
	}
	for _, node := range c.brokers {
		c.brokerAddrs = append(c.brokerAddrs, node.Name()+brokerPort)
	}
	c.watchSteps()
	return c, nil
}

func (c *cluster) boot(top layer) {
	t := c.trial
	for id, node := range c.coords {
		node.Boot(c.CoordServer(id))
	}
	for _, node := range c.bookies {
		node.Boot(c.BookieServer(node.Name() + bookiePort))
	}
	name := c.nameBrokers(top)
	for i, node := range c.brokers {
		node.Boot(name.watch(c.BrokerServer(c.brokerAddrs[i])))
	}
	t.World.OnObservation(func(node *sim.Node, fact env.Observation) {
		if c.has(node) {
			c.observe(node, fact)
			c.guard.observe(node, fact)
		}
	})
	t.World.OnSignal(c.onSignal)
	t.Goal(c.absentServer)
	t.Goal(c.guard.unrepaired)
	t.Goal(c.unrestored)
	c.addUpkeepGoals()
	c.addWindDownGoals()
}

func (c *cluster) has(node *sim.Node) bool { return strings.HasPrefix(node.Name(), c.prefix) }

func (c *cluster) group(name string) []*sim.Node {
	var nodes []*sim.Node
	for _, node := range withPrefix(c.trial.Nodes(name), c.prefix) {
		nodes = append(nodes, c.trial.World.Node(node))
	}
	return nodes
}

func (c *cluster) onSignal(node *sim.Node, signal sim.Signal) {
	isRoutine := signal == sim.Sent || signal == sim.Wrote || signal == sim.SyncFinished
	if isRoutine || !c.has(node) {
		return
	}
	c.guard.onSignal(node, signal)
	c.stepChecks.onSignal(node, signal)
	switch {
	case signal == sim.Stopped:
		c.owners.BrokerStopped(node.Name())
	case signal == sim.DiskWiped:
		c.promises.DiskLost(node.Name())
		c.store.Wiped(node.Name())
		c.repairs.lose(node.Name(), c.trial.World.Now())
	case signal == sim.DiskDamaged:
		c.promises.DiskLost(node.Name())
	case signal == sim.Exited && !c.mayExit(node):
		c.trial.Broke(node, fmt.Sprintf("stopped itself on a sound disk: %v", node.ExitCause()))
	}
}

func (c *cluster) mayExit(node *sim.Node) bool {
	cause := node.ExitCause()
	diskFailed := errors.Is(cause, env.ErrIO) || errors.Is(cause, env.ErrNoSpace)
	foundDamage := errors.Is(cause, wal.ErrDamaged) && c.guard.damaged(node)
	return cause == nil || diskFailed || foundDamage
}

// lostEntries reports whether forced faults have taken so many bookies' disks that confirmed entries may be gone.
func (c *cluster) lostEntries() bool { return !c.guard.entriesSurvive(nil) }

// absentServer names a coordination server that should have rejoined, and has not.
func (c *cluster) absentServer() string {
	for _, node := range c.coords {
		if !slices.Contains(c.guard.out, node) && !node.HasRole(zab.RoleServing) {
			return node.Name() + " has not rejoined the ensemble"
		}
	}
	return ""
}

// awaitBookies blocks until every bookie has registered, so that no fault finds one that the cluster never knew.
func (c *cluster) awaitBookies(t env.Task, meta *metastore.Store) {
	awaitTrue(t, func() bool {
		available, _ := meta.Children(t, bookie.AvailableDir)
		return len(available) >= len(c.guard.remaining(c.bookies, nil))
	})
}
