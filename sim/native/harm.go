package native

import (
	"fmt"
	"slices"

	"github.com/squall/squall/nemesis"
	"github.com/squall/squall/sim"
)

// Tolerates says how many servers of a group, in one run, may lose synced data to a fault such as bit-rot, be lost
// for good, or stay down while the others must finish the work. group is the name that Server or Servers was given.
//
// Without it no server stays down, and the faults that do harm, if [World.Faults] lists any, keep to a
// minority of each group. In a group of one or two they may damage one.
func (w *World) Tolerates(group string, servers int) {
	if servers < 0 {
		w.mistake("%s cannot tolerate harm to %d servers", group, servers)
	}
	w.tolerated[group] = servers
}

// OnDiskLoss calls fn, outside the nodes, when a fault such as GROUP-loss has wiped a server's disk. Many systems
// forbid such a server to come back under its old identity, and a read-back cannot wait for one that is gone.
func (w *World) OnDiskLoss(fn func(server string)) {
	r := w.run
	if r == nil {
		return
	}
	r.World.OnSignal(func(node *sim.Node, signal sim.Signal) {
		if signal == sim.DiskWiped {
			r.enterTest()
			fn(node.Name())
		}
	})
}

func (w *World) group(name string) *group {
	i := slices.IndexFunc(w.groups, func(g group) bool { return g.name == name })
	if i < 0 {
		return nil
	}
	return &w.groups[i]
}

func (r *run) watchHarm() {
	r.harmed = map[*sim.Node]bool{}
	r.Veto = r.veto
	// A fault such as misdirect does its damage later, and must count from when it is armed.
	r.OnFire = func(s *nemesis.Strike) {
		if s.TakesOut() || s.Mode.Harm != nemesis.Harmless {
			for _, node := range s.Victims {
				r.harmed[node] = true
			}
		}
	}
	r.World.OnSignal(func(node *sim.Node, signal sim.Signal) {
		if signal == sim.DiskDamaged || signal == sim.DiskWiped {
			r.harmed[node] = true
		}
	})
}

func (r *run) veto(s *nemesis.Strike) error {
	for _, victim := range s.Victims {
		g := r.world.group(s.Group(victim))
		if g == nil {
			return fmt.Errorf("%s is a client", victim.Name())
		}
		harmed := 0
		for _, name := range g.nodes {
			if node := r.World.Node(name); r.harmed[node] || slices.Contains(s.Victims, node) {
				harmed++
			}
		}
		if most := r.world.mostHarmed(g, s); harmed > most {
			return fmt.Errorf("%s tolerates harm to %d of its servers: see World.Tolerates", g.name, most)
		}
	}
	return nil
}

func (w *World) mostHarmed(g *group, s *nemesis.Strike) int {
	said, hasSaid := w.tolerated[g.name]
	minority := (len(g.nodes) - 1) / 2
	switch {
	case hasSaid:
		return said
	case s.Fault.Stays:
		return 0
	case s.TakesOut():
		return minority
	default:
		return max(minority, 1)
	}
}
