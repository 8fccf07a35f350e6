package squall

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/squall/squall/nemesis"
	"github.com/squall/squall/sim/plans"
)

// Mix is one kind of operation in a client's workload.
type Mix struct {
	// Kind is the key of the operation's function in [Client].Ops.
	Kind string
	// Weight is its usual share of the client's operations. Each plan makes some kinds more
	// frequent and leaves others out, since a bug can hide behind an operation that undoes it.
	Weight int
	// Essential keeps a plan from leaving the kind out for all clients.
	Essential bool
	// ReadOnly marks a kind that changes nothing. Some clients make only those, and so
	// keep reading from a server at which writers would be stuck.
	ReadOnly bool
}

type clientMix struct {
	client string
	keys   int
	mix    []Mix
}

// keysAtATime is few enough for clients to collide.
const keysAtATime = 3

// AddClients adds the clients name1, name2 and so on, which make each kind of operation about equally often.
func (p *Planner) AddClients(name string, count int, kinds ...string) {
	mix := make([]Mix, len(kinds))
	for i, kind := range kinds {
		mix[i] = Mix{Kind: kind, Weight: 1, Essential: true}
	}
	for i := range count {
		p.AddClient(fmt.Sprint(name, i+1), keysAtATime, mix...)
	}
}

// AddClient adds one client with a mix of its own, in the rack of some node that was added before.
// Its operations draw [Op].Key from a window of so many keys, which slides up by one each second.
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

const (
	// keyLifetime is how long the window of keys takes to slide by one.
	keyLifetime = time.Second
	// argValues bounds Op.Arg.
	argValues = 1000
)

// drawOps shares the plan's operations out among the clients, in bursts at random times.
func (p *Planner) drawOps() {
	times, total := p.drawArrivals(), RunOps.Get(p.Settings)
	ops := make([]plans.Op, 0, total)
	var bursts []burst
	for i, c := range p.mixes {
		r := p.Rand("ops/" + c.client)
		hasTwin := i > 0 && slices.Equal(c.mix, p.mixes[i-1].mix)
		kinds := p.swarm(c, hasTwin)
		longestBurst := 1 << r.IntN(4)
		for left := (total + i) / len(p.mixes); left > 0; {
			at := times.draw(r).Truncate(time.Microsecond)
			size := min(1+r.IntN(longestBurst), left)
			left -= size
			bursts = append(bursts, burst{at, len(ops), size})
			for range size {
				ops = append(ops, plans.Op{
					Client: c.client, At: nemesis.Duration(at), Kind: kinds.draw(r),
					Key: int(at/keyLifetime) + r.IntN(c.keys), Arg: r.IntN(argValues),
				})
			}
		}
	}
	slices.SortFunc(bursts, func(a, b burst) int { return cmp.Or(cmp.Compare(a.at, b.at), a.first-b.first) })
	p.plan.Ops = make([]plans.Op, 0, len(ops))
	for _, b := range bursts {
		p.plan.Ops = append(p.plan.Ops, ops[b.first:][:b.size]...)
	}
	for i := range p.plan.Ops {
		p.plan.Ops[i].ID = i + 1
	}
}

// burst is some operations in a row that are due at the same time. It is cheaper to sort than they are.
type burst struct {
	at          time.Duration
	first, size int
}

// weightFactors are drawn from evenly, for each kind in each plan: one in five is left out, and one is tripled.
var weightFactors = []int{0, 1, 1, 1, 3}

// swarm weighs each kind by how often a client makes it. Most clients of a plan weigh a kind alike, but one in
// four is a specialist that makes only a few kinds. If another client has the same mix, this one may only read.
func (p *Planner) swarm(c clientMix, hasTwin bool) (kinds weighedKinds) {
	own := p.Rand("mix/" + c.client)
	specialist := own.IntN(4) == 0
	mix := c.mix
	reads := slices.DeleteFunc(slices.Clone(mix), func(m Mix) bool { return !m.ReadOnly })
	if hasTwin && len(reads) > 0 && own.IntN(4) == 0 {
		specialist, mix = false, reads
	}
	heaviest := slices.MaxFunc(mix, func(a, b Mix) int { return a.Weight - b.Weight }).Weight
	for _, m := range mix {
		factor := weightFactors[p.Rand("mix/"+m.Kind).IntN(len(weightFactors))]
		if m.Essential {
			factor = max(factor, 1)
		}
		// A rare kind is rare because it is disruptive, and a client of nothing else would starve the run.
		rare := 10*m.Weight < heaviest
		if specialist && (rare || own.IntN(3) > 0) {
			factor = 0
		}
		kinds.add(m.Kind, factor*m.Weight)
	}
	if kinds.total == 0 {
		kinds.add(mix[0].Kind, 1)
	}
	return kinds
}

// weighedKinds gives each kind a range of the numbers below total, which ends at its entry in ends.
type weighedKinds struct {
	names []string
	ends  []int
	total int
}

func (w *weighedKinds) add(kind string, weight int) {
	if weight < 0 {
		panic(fmt.Sprintf("squall: the weight of %q is negative", kind))
	}
	w.total += weight
	w.names, w.ends = append(w.names, kind), append(w.ends, w.total)
}

func (w *weighedKinds) draw(r *rand.Rand) string {
	i, _ := slices.BinarySearch(w.ends, r.IntN(w.total)+1)
	return w.names[i]
}
