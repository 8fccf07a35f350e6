package workloads

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/squall/squall"
	"github.com/squall/squall/model/coord/metastore"
	"github.com/squall/squall/model/queues"
	"github.com/squall/squall/sim/env"
	"github.com/squall/squall/sim/plans"
	"github.com/squall/squall/sim/rpc"
)

// sabotage makes a sound cluster look as if it had a bug. The servers have copied their settings by then, so a change
// to those reaches only the checks.
type sabotage struct {
	workloads []workload
	settings  map[string]string
	spoil     func(*cluster)
	// want is part of the violation.
	want string
}

func (s sabotage) violation(t *testing.T, spoil func(*cluster)) string {
	saboteur := workload{
		plan: func(*squall.Planner, string) {},
		start: func(_ *squall.Trial, clusters []*cluster) error {
			spoil(clusters[0])
			return nil
		},
	}
	scenario := compose("sabotaged", "", append(s.workloads, saboteur)...)
	s.settings["run.ops"] = "400"
	plan, err := scenario.Draw(1, plans.Pins{Faults: []string{}, Settings: s.settings})
	require.NoError(t, err)
	result, err := scenario.Execute(plan, plans.RunOptions{})
	require.NoError(t, err)
	if result.Violation == nil {
		return ""
	}
	return fmt.Sprint(result.Violation.Message, result.Violation.Witness)
}

// meddle runs a program on one more node.
func meddle(c *cluster, program func(env.Env)) {
	c.trial.World.AddNode("meddler", "rack1").Boot(program)
}

// rebootBrokers changes the brokers' program before it has run.
func rebootBrokers(c *cluster, after func(env.Env)) {
	for i, node := range c.brokers {
		program := c.BrokerServer(c.brokerAddrs[i])
		node.Kill()
		node.Boot(func(e env.Env) {
			program(e)
			after(e)
		})
	}
}

func TestEachGoalAndDrillFailsASabotagedCluster(t *testing.T) {
	type settings = map[string]string
	coord, queue := []workload{coordWorkload()}, []workload{queueWorkload()}
	for name, s := range map[string]sabotage{
		"a bookie makes no checkpoints": {
			[]workload{ledgerWorkload()}, settings{"ledger.checkpoint-every": "100000", "run.unusual": "off"},
			func(c *cluster) { c.Bookie.CheckpointEvery = 10 }, "has made no checkpoint",
		},
		"a server saves no snapshots": {
			coord, settings{"coord.snapshot-every": "100000", "run.unusual": "off"},
			func(c *cluster) { c.Coord.SnapshotEvery = 10 }, "has saved no snapshot",
		},
		"a server answers garbage": {
			coord, settings{},
			func(c *cluster) {
				meddle(c, func(e env.Env) { c.sendGarbage(e, c.CoordAddrs[0], "a word", []byte("ruok"), nil) })
			}, "imok",
		},
		"a bundle is not split": {
			queue, settings{"broker.bundles": "1", "broker.split-load": "30000", "queue.topics": "3", "run.unusual": "off"},
			func(c *cluster) { c.Broker.SplitLoad = 80 }, "has not split the bundle",
		},
		"a broker's work never ends": {
			queue, settings{"run.unusual": "off"},
			func(c *cluster) {
				rebootBrokers(c, func(e env.Env) { e.Observe(env.Lingering{Work: []string{"dawdling"}}) })
			}, "is still dawdling",
		},
		"a node keeps reconnecting": {
			coord, settings{"cluster.wind-down": "on"},
			func(c *cluster) {
				meddle(c, func(e env.Env) { env.Every(e, second, func() { e.Dial(c.CoordAddrs[0], &rpc.Transcript{}) }) })
			}, "meddler opens a connection at least every",
		},
		"a broker does not stop": {
			queue, settings{"cluster.wind-down": "on"},
			func(c *cluster) { rebootBrokers(c, func(e env.Env) { e.OnStop(func() {}) }) }, "has not exited",
		},
		"a broker leaves its session behind": {
			queue, settings{"cluster.wind-down": "on"},
			func(c *cluster) { rebootBrokers(c, func(e env.Env) { e.OnStop(func() { e.Exit(nil) }) }) }, "ended its session",
		},
		"a limit is ignored": {
			queue, settings{"queue.explorer": "on", "broker.consumer-unacked": "50000", "run.mix": "flow:1"},
			func(c *cluster) { c.Broker.ConsumerUnacked = 2 }, "a ping, with no message due",
		},
		"a producer is never forgotten": {
			queue, settings{"queue.explorer": "on", "broker.dedup-every": "1000", "run.mix": "forgetting:1", "run.unusual": "off"},
			func(c *cluster) { c.Broker.DedupEvery = 1 }, "a silent producer to be forgotten",
		},
		"a pod keeps what it has fetched": {
			[]workload{queueWorkload(), serviceWorkload()},
			settings{"service.pods": "2", "service.explorer": "on", "broker.count": "1", "broker.split-load": "30000"},
			func(c *cluster) {
				node := c.group(podGroup)[0]
				node.Kill()
				node.Boot(func(e env.Env) {
					store := queues.NewBrokerStore(e, c.podBrokers())
					require.NoError(t, queues.NewPod(e, store, 4*longPoll).Listen(node.Name()+podPort))
				})
			}, `and not ["fetched ahead"]`,
		},
		"a name is never free": {
			[]workload{recipesWorkload()}, settings{"recipes.explorer": "on"},
			func(c *cluster) {
				meddle(c, func(e env.Env) {
					e.Go(func(task env.Task) {
						store := metastore.Open(e, c.Session())
						for i := range 300 {
							_ = store.Ensure(task, fmt.Sprint("/drill", i, "/name"), nil)
						}
					})
				})
			}, "a free name gives the name is taken",
		},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Empty(t, s.violation(t, func(*cluster) {}))
			assert.Contains(t, s.violation(t, s.spoil), s.want)
		})
	}
}
