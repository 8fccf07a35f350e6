package runner

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/squall/squall/nemesis"
	"github.com/squall/squall/sim"
	"github.com/squall/squall/sim/env"
)

// Pins fix parts of every plan. The rest still varies with the seed.
type Pins struct {
	// Settings that a scenario does not declare are left to the others.
	Settings map[string]string `json:"settings,omitempty"`
	// Faults, unless nil, are the kinds that every plan uses, as far as its scenario has them.
	Faults []string `json:"faults,omitzero"`
	// Steps, unless nil, take the place of the drawn faults. With Faults they come on top of them.
	Steps []Step `json:"steps,omitzero"`
}

// Planner is what a scenario fills in, given the settings that the seed drew.
type Planner struct {
	Settings
	plan  *Plan
	pins  Pins
	kinds []string
	roles map[string][]string
	mixes []clientMix
}

// Mix is one kind of operation in a client's workload.
type Mix struct {
	Kind string
	// Weight is its usual share. Each plan turns some kinds up and, unless they are Essential, others off for all clients.
	Weight    int
	Essential bool
	// ReadOnly marks a kind that changes nothing. Some clients do only those, and so go on looking at a server where writers are stuck.
	ReadOnly bool
}

type clientMix struct {
	client string
	keys   int
	mix    []Mix
}

// Draw makes the plan of a seed.
func (s *Scenario) Draw(seed uint64, pins Pins) (*Plan, error) {
	p := &Planner{Settings: Settings{}, pins: pins, roles: map[string][]string{}}
	p.plan = &Plan{Scenario: s.Name, Seed: seed, Settings: p.Settings}
	for _, setting := range s.AllSettings() {
		value, pinned := pins.Settings[setting.Name]
		if !pinned {
			value = setting.Values[p.Rand("setting/"+setting.Name).IntN(len(setting.Values))]
		}
		p.Settings[setting.Name] = value
	}
	if err := CheckSettings(s.AllSettings(), p.Settings); err != nil {
		return nil, err
	}
	for _, kind := range s.Faults {
		if !slices.ContainsFunc(nemesis.Kinds(), func(k nemesis.Kind) bool { return k.Name == kind }) {
			return nil, fmt.Errorf("%s: unknown fault %q: `squall list faults` shows them all", s.Name, kind)
		}
	}
	p.kinds = nemesis.ChooseKinds(p.Rand("kinds"), s.Faults)
	if pins.Faults != nil {
		p.kinds = slices.DeleteFunc(slices.Clone(s.Faults), func(kind string) bool { return !slices.Contains(pins.Faults, kind) })
	}
	if err := s.Plan(p); err != nil {
		return nil, fmt.Errorf("%s: %w", s.Name, err)
	}
	p.plan.Work = nemesis.Duration(p.Duration(settingLength))
	p.drawOps()
	p.plan.Faults = nemesis.Generate(p.Rand("faults"), nemesis.Cluster{Nodes: p.plan.Nodes, Roles: p.roles, Kinds: p.kinds, Work: time.Duration(p.plan.Work)})
	return p.plan, p.applyPins(s)
}

// applyPins makes the changes to a drawn plan that only a user asks for.
func (p *Planner) applyPins(s *Scenario) error {
	if p.pins.Steps != nil {
		if err := p.script(s); err != nil {
			return err
		}
	}
	return p.pinMix()
}

// Rand starts a random stream of the plan's seed.
func (p *Planner) Rand(name string) *rand.Rand {
	return sim.Stream(p.plan.Seed, "plan/"+p.plan.Scenario+"/"+name)
}

// Adjust changes a setting to fit the others, and reports false if the user has pinned it.
func (p *Planner) Adjust(name, value string) bool {
	_, pinned := p.pins.Settings[name]
	if !pinned {
		p.Settings[name] = value
	}
	return !pinned
}

// Uses reports whether the plan draws faults of a kind.
func (p *Planner) Uses(kind string) bool {
	return slices.Contains(p.kinds, kind) || slices.ContainsFunc(p.pins.Steps, func(s Step) bool { return s.Kind == kind })
}

// AddServers adds the nodes name1, name2 and so on to a group, spread over the racks.
// Faults aim at the roles, which the servers announce with SetRole.
func (p *Planner) AddServers(name, group string, count, racks int, roles ...string) {
	p.roles[group] = roles
	for i := range count {
		p.AddNode(nemesis.Node{Name: fmt.Sprint(name, i+1), Group: group, Rack: rackName(i % racks)})
	}
}

func rackName(i int) string { return fmt.Sprint("rack", i+1) }

// AddNode adds one node.
func (p *Planner) AddNode(node nemesis.Node) { p.plan.Nodes = append(p.plan.Nodes, node) }

// AddClient adds a client in some server's rack, with its share of the operations.
// Their keys are drawn from a window of the given width, which slides as time passes.
func (p *Planner) AddClient(name string, keys int, mix ...Mix) {
	rack := rackName(0)
	if nodes := p.plan.Nodes; len(nodes) > 0 {
		rack = nodes[p.Rand("rack/"+name).IntN(len(nodes))].Rack
	}
	p.AddNode(nemesis.Node{Name: name, Group: nemesis.ClientGroup, Rack: rack})
	if len(mix) > 0 {
		p.mixes = append(p.mixes, clientMix{name, keys, mix})
	}
}

// keyLifetime is how long the window of keys takes to slide by one.
const keyLifetime = time.Second

func (p *Planner) drawOps() {
	work, total := time.Duration(p.plan.Work), p.Int(settingOps)
	p.plan.Ops = make([]Op, 0, total)
	for i, c := range p.mixes {
		r, kinds := p.Rand("ops/"+c.client), p.swarm(c, i > 0 && slices.Equal(c.mix, p.mixes[i-1].mix))
		longestBurst := 1 << r.IntN(4)
		for left := (total + i) / len(p.mixes); left > 0; {
			at := env.Between(r, 0, work).Truncate(time.Microsecond)
			for burst := min(1+r.IntN(longestBurst), left); burst > 0; burst, left = burst-1, left-1 {
				p.plan.Ops = append(p.plan.Ops, Op{
					ID: len(p.plan.Ops), Client: c.client, At: nemesis.Duration(at), Kind: kinds[r.IntN(len(kinds))],
					Key: int(at/keyLifetime) + r.IntN(c.keys), Arg: r.IntN(1000),
				})
			}
		}
	}
	slices.SortFunc(p.plan.Ops, func(a, b Op) int { return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.ID, b.ID)) })
	for i := range p.plan.Ops {
		p.plan.Ops[i].ID = i + 1
	}
}

// swarm lists each kind as often as a client makes it. Most clients of a plan weigh a
// kind alike, but some do only a few things. One that is spare, since another has its mix, may only read.
func (p *Planner) swarm(c clientMix, spare bool) []string {
	var kinds []string
	own := p.Rand("mix/" + c.client)
	specialist, mix := own.IntN(4) == 0, c.mix
	if reads := slices.DeleteFunc(slices.Clone(mix), func(m Mix) bool { return !m.ReadOnly }); spare && len(reads) > 0 && own.IntN(4) == 0 {
		specialist, mix = false, reads
	}
	// A rare kind is rare because it is disruptive, and a client of nothing else would starve the run.
	heaviest := slices.MaxFunc(mix, func(a, b Mix) int { return a.Weight - b.Weight }).Weight
	for _, m := range mix {
		factor := []int{0, 1, 1, 1, 3}[p.Rand("mix/"+m.Kind).IntN(5)]
		if m.Essential {
			factor = max(factor, 1)
		}
		if specialist && (10*m.Weight < heaviest || own.IntN(3) > 0) {
			factor = 0
		}
		kinds = append(kinds, slices.Repeat([]string{m.Kind}, factor*m.Weight)...)
	}
	if len(kinds) == 0 {
		return []string{mix[0].Kind}
	}
	return kinds
}
