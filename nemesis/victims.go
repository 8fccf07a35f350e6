package nemesis

import (
	"cmp"
	"slices"

	"github.com/squall/squall/sim"
)

// servers lists the servers that are part of the cluster just now.
func (n *Nemesis) servers() []*sim.Node {
	return filter(n.world.Nodes(), func(node *sim.Node) bool { return n.fits(node, &Target{}) })
}

// fits reports whether a node is among those that a target allows, as things stand.
func (n *Nemesis) fits(node *sim.Node, t *Target) bool {
	switch {
	case n.absent.Get(node):
		return false
	case t.Holder != "" && !node.HasRole(t.Holder):
		return false
	case t.Group != "" && n.groups.Get(node) != t.Group:
		return false
	case t.Nodes != "":
		return slices.Contains(t.Named(), node.Name())
	default:
		return t.Group != "" || n.groups.Get(node) != ClientGroup
	}
}

// chooseVictims prefers the node that tripped the trigger, then those with the role, and then those that run.
func (n *Nemesis) chooseVictims(s *Strike, kind *Kind, tripped *sim.Node) []*sim.Node {
	target := &s.Fault.Target
	fitting := filter(n.world.Nodes(), func(node *sim.Node) bool {
		spared := n.groups.Get(node) == ClientGroup && !kind.HitsClients
		return !spared && n.fits(node, target)
	})
	s.Rand.Shuffle(len(fitting), func(i, j int) { fitting[i], fitting[j] = fitting[j], fitting[i] })
	slices.SortStableFunc(fitting, func(a, b *sim.Node) int {
		return cmp.Or(
			trueFirst(a == tripped, b == tripped),
			trueFirst(a.HasRole(target.Role), b.HasRole(target.Role)),
			trueFirst(a.Running(), b.Running()),
		)
	})
	if kind.Choose != nil {
		return kind.Choose(s, fitting)
	}
	return s.first(fitting)
}

// first takes as many of the nodes as the fault's target allows.
func (s *Strike) first(nodes []*sim.Node) []*sim.Node {
	return nodes[:min(s.Fault.Target.Count, len(nodes))]
}
