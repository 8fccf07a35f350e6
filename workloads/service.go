package workloads

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/squall/squall"
	"github.com/squall/squall/checker"
	queuespec "github.com/squall/squall/checker/queue"
	"github.com/squall/squall/model/broker"
	"github.com/squall/squall/model/broker/client"
	"github.com/squall/squall/model/broker/topiclog"
	"github.com/squall/squall/model/queues"
	"github.com/squall/squall/nemesis"
	"github.com/squall/squall/sim"
	"github.com/squall/squall/sim/env"
)

const (
	podGroup        = "pod"
	applicationName = "application"
	// podIdle is after how long without consumers a pod gives back what it has fetched ahead.
	podIdle = 2 * second
)

func serviceWorkload() workload {
	mix := []squall.Mix{
		{Kind: "enqueue", Weight: 8, Essential: true},
		{Kind: "enqueue-delayed", Weight: 2},
		{Kind: "process", Weight: 8, Essential: true},
		{Kind: "postpone", Weight: 2},
		{Kind: "dawdle", Weight: 2},
		{Kind: "trespass", Weight: 1},
		{Kind: "bad-request", Weight: 1},
	}
	return workload{
		needs: brokerLayer, checks: []string{checkService}, probes: serviceProbes,
		settings: []squall.AnySetting{servicePods, servicePartitions, serviceExplorer},
		plan: func(p *squall.Planner, _ string) {
			drawn(p, serviceExplorer)
			pods := servicePods.Get(p.Settings)
			if pods > 0 {
				p.AddServers(podGroup, podGroup, pods, clusterRacks.Get(p.Settings))
				p.AddClient(applicationName, 1, mix...)
			}
		},
		load:  serviceLoad,
		start: startService,
	}
}

func startService(t *squall.Trial, clusters []*cluster) error {
	c := clusters[0]
	pods := c.group(podGroup)
	if !slices.Contains(t.Nodes(nemesis.ClientGroup), applicationName) {
		return nil
	}
	if len(pods) == 0 {
		return errors.New("the client " + applicationName + " needs a pod")
	}
	for _, node := range pods {
		node.Boot(func(e env.Env) {
			store := queues.NewBrokerStore(e, c.podBrokers())
			pod := queues.NewPod(e, store, podIdle*c.slowness)
			if err := pod.Listen(node.Name() + podPort); err != nil {
				e.Exit(err)
			}
		})
	}
	spareOnePod(&t.Hooks, pods)
	h := &queuespec.ServiceHistory{Drained: map[string][]string{}, EarlyReceipts: c.Broker.SaveEvery > 0}
	t.Client(applicationName, func(e env.Env) squall.Client { return newApplication(e, c, h).client() })
	t.Check(checkService, func() checker.Result {
		h.Slack = c.Broker.DelayTick + clockError(t, slices.Concat(pods, c.brokers))
		return h.Check()
	})
	return nil
}

func (c *cluster) podBrokers() client.Config {
	return client.Config{Brokers: c.lookupAddrs(), Timeout: 2 * c.Broker.KeepAlive}
}

// withService keeps the service's topics out of reach of the policies in the settings.
func withService(t *squall.Trial, others func(string) broker.Policy) func(string) broker.Policy {
	if _, runs := t.Settings[servicePartitions.Name]; !runs {
		return others
	}
	topics := queues.Topics{
		Partitions: servicePartitions.Get(t.Settings),
		BusHistory: topiclog.Retention{Time: -second}, // for ever
		Pods:       t.Nodes(podGroup),
	}
	return topics.Policy(others)
}

var errNoPod = errors.New("no pod would be left")

// spareOnePod has the hooks also veto a fault that would leave no pod for the progress phase.
func spareOnePod(hooks *nemesis.Hooks, pods []*sim.Node) {
	cluster := *hooks
	left := func(s *nemesis.Strike) []*sim.Node {
		taken := func(pod *sim.Node) bool { return s.TakesOut() && slices.Contains(s.Victims, pod) }
		return slices.DeleteFunc(slices.Clone(pods), taken)
	}
	hooks.Veto = func(s *nemesis.Strike) error {
		if len(left(s)) == 0 {
			return errNoPod
		}
		return cluster.Veto(s)
	}
	hooks.OnFire = func(s *nemesis.Strike) {
		pods = left(s)
		cluster.OnFire(s)
	}
}

// clockError bounds how far apart the faults can have put the clocks of some nodes.
func clockError(t *squall.Trial, nodes []*sim.Node) (total time.Duration) {
	for _, fired := range t.Fired() {
		if fired.Fault.Kind != nemesis.Clock {
			continue
		}
		lasted := cmp.Or(time.Duration(fired.Until), t.World.Now()) - time.Duration(fired.At)
		for _, node := range nodes {
			if slices.Contains(fired.Victims, node.Name()) {
				// A jump is by Amount, and a drift by that in each second.
				total += time.Duration(fired.Fault.Amount) * (1 + lasted/second)
			}
		}
	}
	return total
}
