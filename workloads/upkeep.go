package workloads

import (
	"fmt"
	"slices"

	"github.com/squall/squall"
	"github.com/squall/squall/model/broker/protocol"
	"github.com/squall/squall/sim"
)

// These goals of the progress phase are for what servers must do with no client waiting for it.

// longestRound is the longest period of a server's upkeep for which a run waits.
const longestRound = 10 * second

// waitsFreely reports whether the progress phase may wait for more than the
// clients' planned work. A limit that the user has put on that phase is for that work.
func waitsFreely(t *squall.Trial) bool { return t.Settings["run.progress-limit"] == "auto" }

func (c *cluster) addUpkeepGoals() {
	t := c.trial
	if !waitsFreely(t) {
		return
	}
	t.Goal(c.overdue)
	t.Goal(c.uncheckpointed())
	t.Goal(c.unfinished())
	t.Goal(c.unsplit())
	t.Goal(c.undeleted)
	if c.Bookie.CollectEvery <= longestRound {
		t.Goal(c.unfreed)
	}
	t.World.OnProbe(func(node *sim.Node, probe string) {
		if w := c.bookieWatches.Get(node); w != nil && probe == "bookie/checkpoint" {
			w.restartCount()
		}
	})
}

// uncheckpointed makes the goal that a server whose log has grown enough saves a snapshot or makes a checkpoint. A busy
// one may always owe the next, so it asks for only one.
func (c *cluster) uncheckpointed() func() string {
	first := map[*sim.Node]int64{}
	unchanged := func(node *sim.Node, version int64) bool {
		if _, seen := first[node]; !seen {
			first[node] = version
		}
		return first[node] == version
	}
	return func() (missed string) {
		for _, node := range c.guard.remaining(c.coords, nil) {
			w := c.coordWatches.Get(node)
			owes := w.owesSnapshot()
			if unchanged(node, w.snapshotsSeen) && owes {
				missed = fmt.Sprintf("%s has saved no snapshot after %d more transactions", node.Name(), w.unsaved)
			}
		}
		for _, node := range c.guard.remaining(c.bookies, nil) {
			w := c.bookieWatches.Get(node)
			if unchanged(node, w.round) && w.journalled >= c.Bookie.CheckpointEvery {
				missed = fmt.Sprintf("%s has made no checkpoint after %d more entries", node.Name(), w.journalled)
			}
		}
		return missed
	}
}

// unfinished makes the goal that each broker and bookie ends the work that was lingering when the clients finished.
func (c *cluster) unfinished() func() string {
	var left map[*sim.Node][]string
	return func() string {
		if left == nil {
			left = map[*sim.Node][]string{}
			for node, work := range c.lingering {
				left[node] = slices.Clone(work)
			}
		}
		missed := ""
		for _, node := range c.guard.remaining(slices.Concat(c.bookies, c.brokers), nil) {
			ended := func(work string) bool { return !slices.Contains(c.lingering[node], work) }
			left[node] = slices.DeleteFunc(left[node], ended)
			if len(left[node]) > 0 {
				missed = node.Name() + " is still " + left[node][0]
			}
		}
		return missed
	}
}

// topicLoad is what a loaded topic weighs, whatever its traffic.
const topicLoad = 30

// unsplit makes the goal that a bundle is split, if the topics of any weigh too much. One split at a time is made, so
// it asks for no more.
func (c *cluster) unsplit() func() string {
	before := -1
	return func() string {
		if before < 0 {
			before = c.bundles
		}
		if c.bundles > before || c.bundles >= c.Broker.MaxBundles {
			return ""
		}
		for _, a := range c.owners.Admissions() {
			owner, topics := c.trial.World.Node(a.Broker), 0
			for topic, loading := range c.loadedOn {
				if hash := protocol.TopicHash(topic); loading.broker == owner && a.First <= hash && hash <= a.Last {
					topics++
				}
			}
			// The load is a moving average, which may stay one short.
			overloaded := topics > 1 && topicLoad*topics-1 > c.Broker.SplitLoad
			if overloaded && !slices.Contains(c.guard.out, owner) {
				return fmt.Sprintf("%s has not split the bundle %08x-%08x, with its %d topics",
					a.Broker, a.First, a.Last, topics)
			}
		}
		return ""
	}
}

// undeleted names a ledger that its topic has no use for. One of an earlier owner's may wait for a sweep.
func (c *cluster) undeleted() string {
	return c.storage.Undeleted(c.Broker.SweepEvery <= longestRound, func(topic string, epoch int32) bool {
		loading, loaded := c.loadedOn[topic]
		return loaded && loading.epoch == epoch && !slices.Contains(c.guard.out, loading.broker)
	})
}
