package sim

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/squall/squall/sim/env"
)

// Node is one machine. It runs at most one process at a time. Its methods are
// for the harness: call them between steps or from [World.After].
type Node struct {
	world *World
	index int
	name  string
	rack  string

	rand      *rand.Rand
	clock     clock
	disk      *disk
	cpu       cpu
	card      card
	messages  int
	links     []*link // outgoing, by the destination's index; made on first use
	lastPort  int     // counted from the first ephemeral one
	lastPeer  *Node
	portHolds []*portHold
	// datagramFaults are in force, and datagramsHit counts what they and earlier ones have done.
	datagramFaults []*DatagramFaults
	datagramsHit   int

	main      func(env.Env)
	process   *process // nil while stopped
	off       bool
	exitCause error

	holds int
	held  []queued
}

// AddNode adds a machine that has power and runs nothing yet.
func (w *World) AddNode(name, rack string) *Node {
	if w.byName[name] != nil {
		panic(fmt.Sprintf("sim: two nodes are named %q", name))
	}
	n := &Node{world: w, index: len(w.nodes), name: name, rack: rack, rand: w.Rand("node/" + name)}
	// Monotonic clocks start apart, so that comparing two nodes' readings goes wrong.
	n.clock = clock{trueAnchor: w.now, localAnchor: env.Between(n.rand, time.Hour, 100*time.Hour)}
	n.clock.wallOffset = wallOrigin + w.now - n.clock.localAnchor
	n.disk = newDisk(n)
	n.cpu = cpu{CPUProfile: w.config.CPU, turn: event{node: n}}
	n.ThrottleLink(0)
	w.nodes = append(w.nodes, n)
	w.byName[name] = n
	return n
}

// Node finds a node by name, or returns nil.
func (w *World) Node(name string) *Node { return w.byName[name] }

// Nodes lists the nodes in the order added.
func (w *World) Nodes() []*Node { return w.nodes }

// Name is the node's host name.
func (n *Node) Name() string { return n.name }

// Rack is the node's rack.
func (n *Node) Rack() string { return n.rack }

// Running reports whether the node has a process.
func (n *Node) Running() bool { return n.process != nil }

// HasRole reports whether the node's process holds the role.
func (n *Node) HasRole(role string) bool {
	return n.process != nil && slices.Contains(n.process.roles, role)
}

// Peers lists the nodes that its process has a connection with, in the order added.
func (n *Node) Peers() []*Node {
	return slices.DeleteFunc(slices.Clone(n.world.nodes), func(peer *Node) bool {
		leadsToPeer := func(e *endpoint) bool { return e.out.link.to == peer }
		return n.process == nil || !slices.ContainsFunc(n.process.endpoints, leadsToPeer)
	})
}

// LastPeer is the other end of the node's latest [Sent] or [Connected], or nil.
func (n *Node) LastPeer() *Node { return n.lastPeer }

// signalLink gives a signal that concerns the link to a peer.
func (n *Node) signalLink(peer *Node, s Signal) {
	n.lastPeer = peer
	n.world.signal(n, s)
}

// ExitCause is why a process on this node last stopped itself. It is nil if none has, or if it did so in good order.
func (n *Node) ExitCause() error { return n.exitCause }

// Boot installs the node's program and starts it. main sets up handlers and
// tasks and returns; it runs again after each Restart, and must rebuild all
// state from its Env.
func (n *Node) Boot(main func(env.Env)) {
	n.main = main
	n.Restart()
}

// Go starts a task in the node's current process, if it has one.
func (n *Node) Go(run func(env.Task)) {
	if n.process != nil {
		n.process.Go(run)
	}
}

// Restart restores power and starts the program, unless it is running.
func (n *Node) Restart() {
	if n.process != nil {
		return
	}
	if n.off {
		n.off = false
		n.world.retransmitTo(n)
	}
	if n.main == nil {
		return
	}
	n.world.Logf(n.name, "starts")
	p := &process{node: n, alive: true}
	n.process, p.mount = p, mount{p, n.disk}
	n.world.signal(n, Started)
	p.After(0, func() { n.main(p) })
}

// Kill ends the process. The kernel lives on: the page cache stays, and peers
// see their connections close, or be reset where the process left bytes unread.
func (n *Node) Kill() { n.endProcess("killed", (*endpoint).release) }

// Terminate asks the process to stop in good order. One that does not listen for that is killed.
func (n *Node) Terminate() {
	if p := n.process; p == nil || p.onStop == nil {
		n.Kill()
	} else {
		n.world.Logf(n.name, "is asked to stop")
		p.After(0, p.onStop)
		p.onStop = func() {}
	}
}

// PowerOff ends the process and loses the page cache. Peers hear nothing.
func (n *Node) PowerOff() {
	if n.off {
		return
	}
	n.endProcess("loses power", (*endpoint).forget)
	n.off = true
	n.portHolds = nil
	for _, l := range n.links {
		if l != nil {
			l.loseSendBuffers()
		}
	}
	n.disk.losePower()
}

func (n *Node) endProcess(how string, end func(*endpoint)) {
	p := n.process
	if p == nil {
		return
	}
	n.world.Logf(n.name, "%s", how)
	n.process = nil
	p.stop()
	for len(p.endpoints) > 0 {
		end(p.endpoints[len(p.endpoints)-1])
	}
	n.world.signal(n, Stopped)
}

// WipeDisk powers the node off and gives it an empty disk.
func (n *Node) WipeDisk() {
	n.PowerOff()
	n.disk.wipe()
	n.world.Logf(n.name, "disk wiped")
	n.world.signal(n, DiskWiped)
}

// Hold freezes the node: its events wait, while its clocks run on. Holds nest.
func (n *Node) Hold() { n.holds++ }

// Release undoes one Hold. The events that waited then run in their order, except that
// what the network brought may come before the timers, as it may in a process that wakes.
func (n *Node) Release() {
	if n.holds == 0 {
		panic("sim: Release without Hold on " + n.name)
	}
	n.holds--
	if n.holds > 0 {
		return
	}
	if n.world.Rand(fmt.Sprint("release/", n.name, n.world.now)).IntN(2) == 0 {
		n.held = networkFirst(n.held)
	}
	for _, q := range n.held {
		if q.valid() {
			n.world.queue.schedule(q.event, n.world.now)
		}
	}
	n.held = nil
}

// networkFirst moves the kernel's events, which are the network's, ahead of the process's timers.
func networkFirst(events []queued) []queued {
	var network, timers []queued
	for _, q := range events {
		if q.event.process == nil {
			network = append(network, q)
		} else {
			timers = append(timers, q)
		}
	}
	return append(network, timers...)
}
