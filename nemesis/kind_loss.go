package nemesis

import (
	"fmt"
	"strings"

	"github.com/squall/squall/sim"
)

const (
	lossSuffix = "-loss"

	modeGone  = "gone"
	modeWiped = "wiped"
)

// Loss names the kind of fault in which a server of a group is gone for good, or comes back
// with an empty disk. Every group has one: that of "replica" is "replica-loss".
func Loss(group string) string { return group + lossSuffix }

// lostGroup is the inverse of Loss. It returns "" for the name of any other kind.
func lostGroup(kind string) string {
	group, isLoss := strings.CutSuffix(kind, lossSuffix)
	if !isLoss || group == ClientGroup {
		return ""
	}
	return group
}

// ValidateLosses refuses a name, such as "packet-loss", that only looks like the [Loss] of one of the cluster's groups.
func (c *Cluster) ValidateLosses(kinds []string) error {
	for _, name := range kinds {
		_, declared := c.Traits[lostGroup(name)]
		if listed(name, c.Own) == nil && !declared && !c.hasGroup(lostGroup(name)) {
			return unknownKind(name)
		}
	}
	return nil
}

func lossOf(group string) *Kind {
	wipes := func(c *Cluster, victim string) bool { return victim == group || c.rebuildsDisks(victim) }
	return &Kind{
		Name:        Loss(group),
		Description: fmt.Sprintf("One %s is gone for good, or comes back with an empty disk.", group),
		Modes:       []Mode{{Name: modeGone, Harm: Removes}, {Name: modeWiped, Weight: 2, Harm: Wipes}},
		Weight:      4,
		Group:       group,
		Complete: func(f *Fault, c *Cluster) error {
			if f.Required && f.Mode == modeWiped && !wipes(c, f.Target.Group) {
				return fmt.Errorf("%s wipes no disk in the group %s", f.Kind, f.Target.Group)
			}
			return nil
		},
		Apply: func(s *Strike) func() {
			n := s.nemesis
			return n.stop(s.Victims, func(node *sim.Node) {
				node.PowerOff()
				if wipes(&n.cluster, s.Group(node)) {
					node.WipeDisk()
				}
				n.absent.Set(node, s.Fault.Mode == modeGone)
			})
		},
	}
}
