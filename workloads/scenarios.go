// Package workloads has the built-in scenarios: clusters of our systems, the
// clients that drive them, and the checks on what those clients saw. It uses
// only the public API.
package workloads

import (
	"strings"

	"github.com/squall/squall"
	"github.com/squall/squall/checker/simulated"
	"github.com/squall/squall/model/bugs"
	"github.com/squall/squall/nemesis"
)

// workload is one family of clients, with its checks.
type workload struct {
	needs    layer
	settings []squall.AnySetting
	checks   []string
	// probes are those that it can reach besides its cluster's.
	probes   []string
	measures measures
	// plan adds the clients of one cluster, whose nodes' names start with prefix.
	plan func(p *squall.Planner, prefix string)
	// load estimates what its clients cost.
	load  func(s *sizes) load
	start func(t *squall.Trial, clusters []*cluster) error
}

// Scenarios lists the built-in scenarios.
func Scenarios() []squall.Scenario {
	return []squall.Scenario{Coord(), Recipes(), Ledger(), Queue(), Geo(), Full()}
}

// Coord runs pipelining sessions against the coordination service.
func Coord() squall.Scenario {
	return compose("coord",
		"Sessions pipeline writes, reads, multis, ACLs and watches on the coordination service.",
		coordWorkload())
}

// Recipes runs the locks, barriers and other recipes against the coordination service.
func Recipes() squall.Scenario {
	return compose("recipes",
		"Clients contend through locks, elections, barriers, names, configuration and groups.",
		recipesWorkload())
}

// Ledger runs writers and readers against the ledger store.
func Ledger() squall.Scenario {
	return compose("ledger", "Clients write, tail, fence and delete ledgers on the bookies.", ledgerWorkload())
}

// Queue runs producers and consumers against the brokers.
func Queue() squall.Scenario {
	return compose("queue",
		"Producers and consumers use topics on the brokers, and an application uses the queue service.",
		queueWorkload(), serviceWorkload())
}

// Geo runs producers and consumers in two clusters that replicate every topic to each other.
func Geo() squall.Scenario {
	w := queueWorkload()
	w.checks = append(w.checks, checkReplication)
	w.probes = geoProbes
	return composeClusters("geo",
		"Two whole clusters replicate their topics to each other.",
		[]string{"east-", "west-"}, w)
}

// Full runs every layer's clients on one cluster.
func Full() squall.Scenario {
	return compose("full",
		"One whole cluster, with clients at work on every layer.",
		coordWorkload(), queueWorkload(), serviceWorkload(), ledgerWorkload())
}

func compose(name, description string, workloads ...workload) squall.Scenario {
	return composeClusters(name, description, []string{""}, workloads...)
}

// composition is some workloads on one or more like clusters.
type composition struct {
	// prefixes start the names of each cluster's nodes.
	prefixes  []string
	workloads []workload
	top       layer
}

func composeClusters(name, description string, prefixes []string, workloads ...workload) squall.Scenario {
	c := &composition{prefixes: prefixes, workloads: workloads}
	var settings []squall.AnySetting
	var probes []string
	var figures measures
	checks := []string{checkAnswers, checkWALReplay, checkDiskSpace, checkZAB, checkSessions}
	for _, w := range workloads {
		c.top = max(c.top, w.needs)
		settings = append(settings, w.settings...)
		checks = append(checks, w.checks...)
		probes = append(probes, w.probes...)
		figures = figures.and(w.measures)
	}
	if c.top >= ledgerLayer {
		checks = append(checks, checkBookies, checkLedgerMetadata, checkReReplication)
		figures = figures.and(bookieMeasures)
	}
	if c.top >= brokerLayer {
		checks = append(checks, checkTopicStorage)
	}
	return squall.Scenario{
		Name:        name,
		Description: description,
		Plan:        c.plan,
		Start:       c.start,
		Cost:        c.cost,
		Settings:    append(clusterSettings(c.top), settings...),
		Groups:      groupTraits(),
		Faults:      faultKinds(c.top),
		Checks:      describeChecks(checks),
		Probes:      append(probes, clusterProbes(c.top)...),
		Timings:     figures.timings,
		Throughputs: figures.throughputs,
		Bugs:        plantedBugs(),
	}
}

// brokerOpsFactor allows for a run with brokers costing, before its first operation, as much as a thousand of them.
const brokerOpsFactor = 4

func (c *composition) plan(p *squall.Planner) error {
	if c.top >= brokerLayer {
		p.ScaleOps(brokerOpsFactor)
	}
	drawn(p, windDown)
	if err := fitCluster(p, c.top); err != nil {
		return err
	}
	for _, prefix := range c.prefixes {
		planCluster(p, c.top, prefix)
		for _, w := range c.workloads {
			w.plan(p, prefix)
		}
	}
	return nil
}

func (c *composition) start(t *squall.Trial) error {
	decodeTraffic(t.World)
	setPace(t, c.top)
	clusters, err := startClusters(t, c.top, c.prefixes)
	if err != nil {
		return err
	}
	for _, w := range c.workloads {
		if err := w.start(t, clusters); err != nil {
			return err
		}
	}
	for _, cluster := range clusters {
		t.Check(checkAnswers, cluster.checkAnswers)
	}
	// What a client saw makes the better witness, so the white box comes last.
	for _, cluster := range clusters {
		cluster.addChecks(c.top)
		t.Measure(cluster.measureRecovery)
	}
	export(t, func(h *simulated.History) { h.Commits = clusters[0].commits })
	return nil
}

func faultKinds(top layer) []string {
	var kinds []string
	for _, kind := range nemesis.Kinds() {
		if kind.Name != nemesis.UDP { // nothing here speaks it
			kinds = append(kinds, kind.Name)
		}
	}
	if top >= ledgerLayer {
		kinds = append(kinds, nemesis.Loss(bookieGroup))
	}
	return kinds
}

// alsoRunIn lists, for the scenario that is made for a layer, all those that run that layer's code.
var alsoRunIn = map[string][]string{
	"coord":   {"coord", "recipes", "ledger", "queue", "geo", "full"},
	"recipes": {"recipes"},
	"ledger":  {"ledger", "queue", "geo", "full"},
	"queue":   {"queue", "geo", "full"},
}

func plantedBugs() []squall.Bug {
	var list []squall.Bug
	for _, b := range bugs.Catalogue() {
		entry := squall.Entry{Name: string(b.Bug), Description: strings.TrimSpace(b.Description + " " + b.Source)}
		list = append(list, squall.Bug{Entry: entry, Scenario: b.Scenario, In: alsoRunIn[b.Scenario]})
	}
	return list
}
