package nemesis

import (
	"slices"
	"time"

	"github.com/squall/squall/sim"
)

// moment is where a trigger was set off. peer is set if that was on a new connection.
type moment struct{ node, peer *sim.Node }

// watch is told of each signal, in the middle of a node's event, until it is done.
type watch struct {
	see  func(*sim.Node, sim.Signal)
	done bool
}

func (n *Nemesis) watch(see func(*sim.Node, sim.Signal)) *watch {
	w := &watch{see: see}
	n.watches = append(n.watches, w)
	return w
}

type timedSignal struct {
	signal sim.Signal
	at     time.Duration
}

// lastSignal returns nil if the node has had none of the kind.
func (n *Nemesis) lastSignal(node *sim.Node, signal sim.Signal) *timedSignal {
	had := n.lastSignals.Get(node)
	for i := range had {
		if had[i].signal == signal {
			return &had[i]
		}
	}
	return nil
}

func (n *Nemesis) noteSignal(node *sim.Node, signal sim.Signal) {
	last := n.lastSignal(node, signal)
	if last == nil {
		n.lastSignals.Set(node, append(n.lastSignals.Get(node), timedSignal{signal, n.world.Now()}))
	} else {
		last.at = n.world.Now()
	}
}

func (n *Nemesis) onSignal(node *sim.Node, signal sim.Signal) {
	if signal == sim.Exited {
		restart := n.stop([]*sim.Node{node}, (*sim.Node).Kill)
		n.world.After(restartDelay, restart)
	}
	if signal != sim.Sent && !n.relented {
		n.noteSignal(node, signal)
	}
	someDone := false
	for _, w := range n.watches {
		if !w.done {
			w.see(node, signal)
		}
		someDone = someDone || w.done
	}
	if someDone {
		n.watches = slices.DeleteFunc(n.watches, func(w *watch) bool { return w.done })
	}
}

// armed is a fault that waits for its trigger.
type armed struct {
	*watch
	nemesis *Nemesis
	fault   *Fault
	// on is the kind of signal that is counted, and after the one from which, if any.
	on, after sim.Signal
	// counts has the signals so far on each node. With after, a node is absent until it has had that one.
	counts map[*sim.Node]int
	// peers has the other end of each node's latest new connection.
	peers map[*sim.Node]*sim.Node
	// visits counts those to the probe, on any node: a path that one node takes is often the moment to hit another.
	visits int
}

func (n *Nemesis) arm(f *Fault) {
	if n.relented {
		return
	}
	n.noteMiss(f, Miss{Reason: "the moment that it waits for never came"})
	a := &armed{watch: &watch{}, nemesis: n, fault: f}
	if f.Trigger.Probe != "" {
		n.armed = append(n.armed, a)
	} else {
		a.on, a.after = n.awaitedSignal(f), f.Trigger.after()
		a.counts, a.peers = map[*sim.Node]int{}, map[*sim.Node]*sim.Node{}
		a.watch = n.watch(a.onSignal)
	}
	if f.Trigger.Within > 0 {
		n.world.After(time.Duration(f.Trigger.Within), func() { a.done = true })
	}
}

// lately is how long a kind of signal may have been missing on a target that is still taken to have such moments.
const lately = 5 * time.Second

// awaitedSignal chooses what a loose trigger counts, so that it also fires on a server that never syncs or writes.
func (n *Nemesis) awaitedSignal(f *Fault) sim.Signal {
	if !f.Trigger.Loose || f.Trigger.On == sim.Sent {
		return f.Trigger.On
	}
	// A recovery may do again what only the first start did.
	awaitsRecovery := f.Trigger.after() != ""
	for _, signal := range []sim.Signal{f.Trigger.On, sim.Wrote} {
		for _, node := range n.world.Nodes() {
			last := n.lastSignal(node, signal)
			recent := last != nil && (awaitsRecovery || n.world.Now()-last.at < lately)
			if recent && n.fits(node, &f.Target) {
				return signal
			}
		}
	}
	return sim.Sent
}

func (a *armed) onSignal(node *sim.Node, signal sim.Signal) {
	if signal != a.on && signal != a.after || !a.nemesis.fits(node, &a.fault.Target) {
		return
	}
	if signal == sim.Connected {
		a.peers[node] = node.LastPeer()
	}
	count, begun := a.counts[node]
	if signal == a.on && (begun || a.after == "") && a.isWanted(node) {
		count++
	} else if signal != a.after {
		return
	}
	a.counts[node] = count
	if count >= a.fault.Trigger.Count {
		a.trip(moment{node, a.peers[node]})
	}
}

// isWanted reports whether the node's latest signal is on the node and the link that the fault aims at.
func (a *armed) isWanted(node *sim.Node) bool {
	role := a.fault.Target.Role
	onOtherLink := a.on == sim.Sent && a.after == sim.Connected && node.LastPeer() != a.peers[node]
	return !onOtherLink && (role == "" || node.HasRole(role))
}

func (a *armed) trip(at moment) {
	a.done = true
	n := a.nemesis
	n.world.After(time.Duration(a.fault.Trigger.Delay), func() { n.fire(a.fault, at) })
}

func (n *Nemesis) onProbe(node *sim.Node, probe string) {
	n.armed = slices.DeleteFunc(n.armed, func(a *armed) bool {
		if !a.done && a.fault.Trigger.Probe == probe {
			a.visits++
			if a.visits >= a.fault.Trigger.Count {
				a.trip(moment{node: node})
			}
		}
		return a.done
	})
}
