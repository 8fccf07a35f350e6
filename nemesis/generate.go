package nemesis

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/squall/squall/sim/env"
)

// Cluster is what faults are drawn for.
type Cluster struct {
	Nodes []Node
	// Roles lists, by group, the roles that are worth aiming at.
	Roles map[string][]string
	// Kinds are the kinds of fault to draw.
	Kinds []string
	// Work is how long the faults go on.
	Work time.Duration
}

const (
	// Episodes come about this far apart, and a plan has at least minEpisodes.
	episodeSpacing = 2500 * time.Millisecond
	minEpisodes    = 3
	mostInStorm    = 24
	// An outage may be a blip, or outlast every time-out.
	shortestOutage = 20 * time.Millisecond
	longestOutage  = 5 * time.Second
)

type generator struct {
	rand    *rand.Rand
	cluster Cluster
	groups  []string // of servers; a repeated one is aimed at more often
	kinds   []*Kind  // likewise
	faults  []Fault
}

// Generate draws a plan's faults. They come in episodes: one fault, often at a
// chosen fsync or send, and others that wait for the recovery that it sets off.
// Each plan favours some kinds and some groups, so that a campaign tries many mixes.
func Generate(r *rand.Rand, cluster Cluster) []Fault {
	g := &generator{rand: r, cluster: cluster}
	g.chooseMix()
	if len(g.kinds) == 0 || len(g.groups) == 0 {
		return nil
	}
	if g.rand.IntN(6) == 0 {
		g.drumbeat()
	} else {
		typical := int(cluster.Work / episodeSpacing)
		for range max(minEpisodes, typical/2+g.rand.IntN(typical+1)) {
			g.episode()
		}
		if g.rand.IntN(2) == 0 {
			g.storm()
		}
	}
	if g.rand.IntN(2) == 0 {
		g.addStaying()
	}
	slices.SortStableFunc(g.faults, func(a, b Fault) int { return cmp.Compare(a.At, b.At) })
	for i := range g.faults {
		g.faults[i].ID = i + 1
	}
	return g.faults
}

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

func (g *generator) chooseMix() {
	for _, node := range g.cluster.Nodes {
		if node.Group != ClientGroup && !slices.Contains(g.groups, node.Group) {
			g.groups = append(g.groups, slices.Repeat([]string{node.Group}, 1+g.rand.IntN(3))...)
		}
	}
	for _, name := range g.cluster.Kinds {
		kind := findKind(name)
		g.kinds = append(g.kinds, slices.Repeat([]*Kind{kind}, 1+g.rand.IntN(kind.weight))...)
	}
}

// ChooseKinds leaves some kinds of fault out of one plan, so that the others come thicker.
func ChooseKinds(r *rand.Rand, kinds []string) []string {
	// Without these a plan might see little happen: most other kinds need consent, or only widen windows.
	certain := func(name string) bool { return name == Partition || name == Crash }
	for {
		chosen := slices.DeleteFunc(slices.Clone(kinds), func(name string) bool { return r.IntN(findKind(name).weight+2) < 2 })
		if slices.ContainsFunc(chosen, certain) || !slices.ContainsFunc(kinds, certain) {
			return chosen
		}
	}
}

func (g *generator) targetIn(group string) Target {
	target := Target{Group: group, Count: 1, Pick: g.rand.Uint32()}
	if roles := g.cluster.Roles[group]; len(roles) > 0 && g.rand.IntN(4) > 0 {
		target.Role = pick(g.rand, roles)
	}
	return target
}

func (g *generator) draw(kind *Kind, group string, at Duration) Fault {
	f := Fault{Kind: kind.Name, Mode: pick(g.rand, kind.modes), At: at, Target: g.targetIn(group), For: g.scale(shortestOutage, longestOutage)}
	if g.rand.IntN(2) == 0 {
		f.For = g.scale(longestOutage/8, longestOutage)
	}
	if kind.shape != nil {
		kind.shape(g, &f)
	}
	return f
}

func (g *generator) moment() Duration {
	return Duration(env.Between(g.rand, 0, g.cluster.Work*9/10).Truncate(time.Millisecond))
}

func (g *generator) episode() {
	group, kind := pick(g.rand, g.groups), pick(g.rand, g.kinds)
	f := g.draw(kind, group, g.moment())
	if g.rand.IntN(3) > 0 {
		f.Trigger = g.trigger(false)
	}
	g.faults = append(g.faults, f)
	for follow := f.Destroys(); follow || g.rand.IntN(2) == 0; follow = false {
		if g.rand.IntN(3) == 0 {
			group = pick(g.rand, g.groups)
		}
		// The cluster recovers twice: when the fault begins, and when it ends.
		f = g.draw(pick(g.rand, g.kinds), group, f.At+f.For*Duration(g.rand.IntN(2)))
		f.Trigger = g.trigger(g.rand.IntN(3) > 0)
		g.faults = append(g.faults, f)
	}
}

// outages lists the plan's kinds that take a node away for a time.
func (g *generator) outages() []*Kind {
	return slices.DeleteFunc(slices.Clone(g.kinds), func(k *Kind) bool { return k.Name != Crash && k.Name != Partition && k.Name != Pause })
}

// drumbeat hits a cluster that has settled, again and again. Overlapping faults seldom
// leave a server in good health when it is cut off, and so able to act on what it wrongly believes.
func (g *generator) drumbeat() {
	kinds := append(g.outages(), pick(g.rand, g.kinds))
	for at := g.scale(longestOutage/32, longestOutage/8); len(g.faults) < minEpisodes || time.Duration(at) < g.cluster.Work; {
		f := g.draw(pick(g.rand, kinds), pick(g.rand, g.groups), at)
		f.For = g.scale(longestOutage/8, longestOutage/2)
		g.faults = append(g.faults, f)
		at += f.For + g.scale(longestOutage/16, longestOutage/4)
	}
}

// storm gives one group no time to recover: each fault waits for the recovery from the
// last, and they overlap, so that the group is rebuilt again and again from different members.
func (g *generator) storm() {
	group, outage := pick(g.rand, g.groups), g.scale(longestOutage/32, longestOutage/4)
	kinds := g.outages()
	if len(kinds) == 0 {
		return
	}
	favourite, at := pick(g.rand, kinds), g.moment()/2
	for range 6 + g.rand.IntN(mostInStorm-5) {
		f := g.draw(pick(g.rand, []*Kind{favourite, favourite, pick(g.rand, kinds)}), group, at)
		f.For, f.Trigger = g.scale(time.Duration(outage/2), time.Duration(2*outage)), g.trigger(g.rand.IntN(4) > 0)
		g.faults = append(g.faults, f)
		if at += Duration(env.Between(g.rand, 0, time.Duration(3*outage/2))).Truncate(time.Millisecond); time.Duration(at) > g.cluster.Work {
			return
		}
	}
}

func (g *generator) trigger(afterRole bool) Trigger {
	t := Trigger{On: pick(g.rand, triggerSignals[:3]), Count: 1 + g.rand.IntN(1<<g.rand.IntN(5)), AfterRole: afterRole}
	if g.rand.IntN(2) == 0 {
		t.Delay = g.scale(50*time.Microsecond, 5*time.Millisecond)
	}
	return t
}

// addStaying leaves one server down, or unreachable, while the rest must make progress.
func (g *generator) addStaying() {
	f := Fault{Kind: Crash, Mode: pick(g.rand, []string{modeKill, modePower}), At: g.moment(), Target: g.targetIn(pick(g.rand, g.groups)), Stays: true}
	if g.rand.IntN(2) == 0 {
		f.Kind, f.Mode = Partition, modeIsolate
	}
	if slices.ContainsFunc(g.kinds, func(k *Kind) bool { return k.Name == f.Kind }) {
		g.faults = append(g.faults, f)
	}
}

// scale draws a duration so that each doubling from low to high is as likely as the next.
func (g *generator) scale(low, high time.Duration) Duration {
	doublings := 0
	for low<<(doublings+1) < high {
		doublings++
	}
	from := low << g.rand.IntN(doublings+1)
	return Duration(env.Between(g.rand, from, min(2*from, high)).Truncate(time.Microsecond))
}
