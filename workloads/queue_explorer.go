package workloads

import (
	"fmt"
	"slices"
	"strings"

	"github.com/squall/squall"
	"github.com/squall/squall/model/broker/client"
	"github.com/squall/squall/sim/env"
)

const (
	topicExplorerName = "topic-explorer"
	// exploredTenant has the explorer's topics.
	exploredTenant = "explored/"
)

func isExplored(topic string) bool { return strings.Contains(topic, exploredTenant) }

// drillKind is a short conversation with a broker, in which each answer is known beforehand.
type drillKind struct {
	name   string
	weight int
	run    func(*drill)
	// lasting ones go on with one topic from drill to drill, so its state must outlive whatever happens in between.
	lasting bool
	// bulky ones may take longer than any time-out, so they need never get through.
	bulky bool
	// aside ones mostly wait, so one at a time runs beside the others.
	aside bool
}

var drillKinds = []drillKind{
	{name: "access-modes", weight: 4, run: (*drill).accessModes, lasting: true},
	{name: "numbering", weight: 4, run: (*drill).numbering, lasting: true},
	{name: "schemas", weight: 2, run: (*drill).schemas, lasting: true},
	{name: "bad-requests", weight: 4, run: (*drill).badRequests, lasting: true},
	{name: "early-close", weight: 3, run: (*drill).earlyClose, lasting: true},
	{name: "oversize", weight: 1, run: (*drill).oversize, lasting: true, bulky: true},
	{name: "positions", weight: 4, run: (*drill).positions},
	{name: "dead-letter", weight: 2, run: (*drill).deadLetter},
	{name: "priorities", weight: 2, run: (*drill).priorities},
	{name: "ordering-key", weight: 1, run: (*drill).orderingKey},
	{name: "blocking-quota", weight: 2, run: (*drill).blockingQuota},
	{name: "removal", weight: 2, run: (*drill).removal},
	{name: "roll-over", weight: 2, run: (*drill).rollOver},
	{name: "namespace", weight: 2, run: (*drill).namespace},
	{name: "flow", weight: 6, run: (*drill).flow},
	{name: "forgetting", weight: 2, run: (*drill).forgetting},
	{name: "partitioning", weight: 2, run: (*drill).partitioning},
	{name: "batching", weight: 2, run: (*drill).batching},
	{name: "send-timeout", weight: 1, run: (*drill).sendTimeout},
	{name: "closing", weight: 2, run: (*drill).closing},
	{name: "delays", weight: 1, run: (*drill).delays},
	{name: "namesake", weight: 2, run: (*drill).namesake},
	{name: "quiet", weight: 1, run: (*drill).quiet, aside: true},
}

func topicExplorerMix() []squall.Mix {
	mix := []squall.Mix{{Kind: "inspect", Weight: 1}}
	for _, kind := range drillKinds {
		mix = append(mix, squall.Mix{Kind: kind.name, Weight: kind.weight})
	}
	return mix
}

// topicExplorer uses the requests and options of the protocol that the other clients do not, on topics of its own.
// It runs one drill at a time, and passes over the operations that come meanwhile.
type topicExplorer struct {
	env             env.Env
	cluster         *cluster
	lookups         *client.Client
	busy, busyAside bool
	topics          int
	lasting         *lastingTopic
	// unsettled has the drills that must get through after the faults, and answered the kinds of which one has.
	unsettled []*attempt
	answered  map[string]bool
	sentBulk  bool
}

// attempt is a drill that did not get through. missed is what it last ran out of patience for, if anything.
type attempt struct {
	kind   drillKind
	op     squall.Op
	missed string
}

// lastingTopic is what the drills that got through have left in a topic.
type lastingTopic struct {
	name           string
	exclusiveEpoch uint64
	// nextSequence follows the highest that is stored from the producer numberedProducer.
	nextSequence uint64
	schemas      []string
}

func newTopicExplorer(e env.Env, c *cluster) squall.Client {
	x := &topicExplorer{env: e, cluster: c, lookups: c.brokerClient(e), answered: map[string]bool{}}
	c.trial.DescribeStuck(x.describeStuck)
	ops := map[string]func(env.Task, squall.Op){"inspect": func(env.Task, squall.Op) { c.inspect(e) }}
	for _, kind := range drillKinds {
		ops[kind.name] = func(_ env.Task, op squall.Op) {
			busy := &x.busy
			if kind.aside {
				busy = &x.busyAside
			}
			if *busy {
				return
			}
			*busy = true
			e.Go(func(t env.Task) {
				x.try(t, &attempt{kind: kind, op: op})
				env.Sleep(t, poll)
				*busy = false
			})
		}
	}
	return squall.Client{Ops: ops, Finish: x.finish}
}

func (x *topicExplorer) newTopic() string {
	x.topics++
	return fmt.Sprint(exploredTenant, x.topics, "/t")
}

// try runs a drill during the faults. If it does not get through, the faults may be to blame. So it is kept for later
// if it waited for something in vain, or if none of its kind has got through.
func (x *topicExplorer) try(t env.Task, a *attempt) {
	if x.run(newDrill(x, t, diceOf(a.op), 2*x.cluster.Broker.KeepAlive), a) {
		return
	}
	sameKind := func(other *attempt) bool { return other.kind.name == a.kind.name }
	if a.missed != "" || !slices.ContainsFunc(x.unsettled, sameKind) {
		x.unsettled = append(x.unsettled, a)
	}
}

func (x *topicExplorer) run(d *drill, a *attempt) (gotThrough bool) {
	if !a.kind.lasting {
		d.topic = x.newTopic()
	} else {
		if x.lasting == nil {
			x.lasting = &lastingTopic{name: x.newTopic()}
		}
		d.topic = x.lasting.name
	}
	a.kind.run(d)
	d.hangUp()
	if d.disturbed && a.kind.lasting && d.stream != nil {
		x.lasting = nil // its requests may still take effect
	}
	a.missed = d.missed
	gotThrough = !d.disturbed || a.kind.bulky && d.missed == ""
	x.answered[a.kind.name] = x.answered[a.kind.name] || gotThrough
	return gotThrough
}

// finish repeats the drills that were kept, so a request that is never answered fails the run.
func (x *topicExplorer) finish(t env.Task) {
	awaitTrue(t, func() bool { return !x.busy && !x.busyAside })
	for ; len(x.unsettled) > 0; x.unsettled = x.unsettled[1:] {
		a := x.unsettled[0]
		if a.missed == "" && x.answered[a.kind.name] {
			continue
		}
		awaitTrue(t, func() bool {
			// Giving up early would leave one more topic loading, which makes a slow cluster slower.
			d := newDrill(x, t, diceOf(a.op), x.cluster.trial.Patience/4)
			d.repeated = true
			return x.run(d, a)
		})
		x.cluster.trial.Advanced()
	}
}

func (x *topicExplorer) describeStuck() []string {
	if len(x.unsettled) == 0 || x.unsettled[0].missed == "" {
		return nil
	}
	a := x.unsettled[0]
	const format = "%s waits in vain for %s, in operation %d (%s)"
	return []string{fmt.Sprintf(format, x.env.Name(), a.missed, a.op.ID, a.kind.name)}
}
