package workloads

import (
	"maps"
	"math"
	"slices"

	"github.com/squall/squall/checker"
	coordspec "github.com/squall/squall/checker/coord"
	ledgerspec "github.com/squall/squall/checker/ledger"
	"github.com/squall/squall/checker/ondisk"
	queuespec "github.com/squall/squall/checker/queue"
	zabspec "github.com/squall/squall/checker/zab"
	"github.com/squall/squall/model/wire"
	"github.com/squall/squall/sim"
)

// stepChecks has the checks that watch each step of a cluster's servers, on the wires and on the disks.
// The tap_ files put each protocol into their terms.
type stepChecks struct {
	ensemble *zabspec.Ensemble
	sessions *coordspec.Sessions
	store    *ledgerspec.Store
	storage  *queuespec.Storage
	multis   coordspec.Multis
	space    checker.Result

	coordWatches  sim.PerNode[*coordWatch]
	bookieWatches sim.PerNode[*bookieWatch]
	// loadedOn has the broker that last loaded each topic, while that has it. browsed has the topics that had a reader.
	loadedOn map[string]topicLoading
	browsed  map[string]bool
	// lingering has what each server has had under way for long, and registered the session in which a broker is known.
	lingering  map[*sim.Node][]string
	registered map[*sim.Node]int64
	// bundles counts those of the whole cluster.
	bundles int
	stirs   sim.PerNode[stir]
}

func (c *cluster) watchSteps() {
	now := c.trial.World.Now
	c.stepChecks = stepChecks{
		ensemble: zabspec.NewEnsemble(now), sessions: coordspec.NewSessions(now), store: ledgerspec.NewStore(now),
		space:    checker.Result{Verdict: checker.Valid},
		loadedOn: map[string]topicLoading{}, browsed: map[string]bool{},
		lingering: map[*sim.Node][]string{}, registered: map[*sim.Node]int64{},
	}
	c.storage = queuespec.NewStorage(c.store, now)
	for _, node := range c.coords {
		c.coordWatches.Set(node, newCoordWatch(c, node))
	}
	for _, node := range c.bookies {
		c.bookieWatches.Set(node, &bookieWatch{cluster: c, node: node})
	}
}

// onSignal has the disks looked at as each fsync starts. A server that breaks a
// promise by changing its files must be seen before a later fsync mends that.
func (s *stepChecks) onSignal(node *sim.Node, signal sim.Signal) {
	if signal == sim.Stopped {
		delete(s.lingering, node)
	}
	if w := s.coordWatches.Get(node); w != nil {
		w.onSignal(signal)
	} else if w := s.bookieWatches.Get(node); w != nil {
		w.onSignal(signal)
	} else if signal == sim.Stopped {
		maps.DeleteFunc(s.loadedOn, func(_ string, l topicLoading) bool { return l.broker == node })
		delete(s.registered, node)
	}
}

// purged is the files of a server that removes what its checkpoints have replaced.
type purged interface {
	Obsolete() (name string, judged bool)
}

// requirePurged checks the files of a server whose process has just ended.
func (c *cluster) requirePurged(node *sim.Node, files purged) {
	name, judged := files.Obsolete()
	if !judged {
		return
	}
	var found *checker.Finding
	if name != "" {
		found = checker.Violation("%s still has %s, two checkpoints after it was last needed.", node.Name(), name).
			AddMoment(node.Name(), c.trial.World.Now(), "stops")
	}
	c.space = c.space.And(found.Result(1))
}

// tapTraffic shows each connection to a server to the checks of that server's cluster.
func tapTraffic(w *sim.World, clusters []*cluster) {
	type tapper func(c *cluster, dialer, server *sim.Node) (toServer, toDialer sim.Tap)
	tap := func(port string, servers func(*cluster) []*sim.Node, open tapper) {
		w.Tap(port[1:], func(dialer, server *sim.Node) (toServer, toDialer sim.Tap) {
			for _, c := range clusters {
				if slices.Contains(servers(c), server) {
					c.noteStir(dialer, "opens a connection")
					return open(c, dialer, server)
				}
			}
			return sim.Tap{}, sim.Tap{}
		})
	}
	coords := func(c *cluster) []*sim.Node { return c.coords }
	tap(zabPort, coords, (*cluster).tapPeer)
	tap(coordPort, coords, (*cluster).tapSession)
	tap(bookiePort, func(c *cluster) []*sim.Node { return c.bookies }, (*cluster).tapBookie)
	tap(brokerPort, func(c *cluster) []*sim.Node { return c.brokers }, (*cluster).tapBroker)
}

// frameHeader is the length that starts a frame in every protocol here.
const frameHeader = 4

// frames cuts one direction of a connection into frames. handle may use one only until it returns.
func frames(handle func(frame []byte)) func(b []byte) {
	return wire.Accept(nil, math.MaxInt, onlooker(handle)).Received
}

// onlooker takes a stream's frames, and never ends it. So that stream needs no connection.
type onlooker func(frame []byte)

func (o onlooker) Frame(frame []byte) error {
	o(frame)
	return nil
}

func (onlooker) Closed(error) {}

// platter opens the folders of a node's disk, as a power loss would leave them.
func platter(node *sim.Node) func(path string) ondisk.Folder {
	return func(path string) ondisk.Folder { return node.Platter(path) }
}
