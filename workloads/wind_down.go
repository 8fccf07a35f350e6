package workloads

import (
	"fmt"
	"slices"
	"time"

	"github.com/squall/squall"
	"github.com/squall/squall/model/broker"
	"github.com/squall/squall/sim"
)

// A cluster recovers from a needless reconnection as it does from a fault, so the other checks pass if it never stops
// making them. A run that winds down has the cluster sit idle, and in the end stops a broker in good order.
// A spike in latency can spoil either, so each only has to go right once.

var windDown = squall.Setting[bool]{
	Name: "cluster.wind-down",
	Description: "Whether the idle cluster must come to rest, and a broker must then stop in good order. " +
		"Unless pinned, it is off with a script, limits or no faults.",
	Range: squall.OnOff(), Weights: map[bool]int{false: 5, true: 1},
}

// longestRest bounds the cost of a run with long time-outs.
const longestRest = 5 * second

func (c *cluster) addWindDownGoals() {
	t := c.trial
	if !windDown.Get(t.Settings) || !waitsFreely(t) {
		return
	}
	length := min(max(c.SessionTimeout, 2*c.Broker.KeepAlive)*3/2, longestRest)
	r := &rest{cluster: c, length: length, rested: map[*sim.Node]bool{}}
	t.Goal(r.restless)
	if len(c.brokers) > 0 {
		s := &stopping{cluster: c}
		t.World.OnSignal(s.onSignal)
		t.FinalGoal(s.unstopped)
	}
}

// stir is the last thing that a node did, of those that an idle cluster has no need for.
type stir struct {
	at   time.Duration
	what string
}

func (c *cluster) noteStir(node *sim.Node, what string) {
	c.stirs.Set(node, stir{c.trial.World.Now(), what})
}

// rest is the goal that each node, sooner or later, goes for longer than its time-outs without a stir.
type rest struct {
	*cluster
	length, began time.Duration
	rested        map[*sim.Node]bool
}

func (r *rest) restless() (missed string) {
	if len(r.guard.out) > len(r.guard.spares) {
		return "" // the others keep looking for a server that is out
	}
	now := r.trial.World.Now()
	if r.began == 0 {
		r.began = now
	}
	for _, node := range r.trial.World.Nodes() {
		last := r.stirs.Get(node)
		if now-max(last.at, r.began) >= r.length {
			r.rested[node] = true
		}
		if !r.rested[node] {
			missed = fmt.Sprintf("%s %s at least every %v, although it has nothing to do",
				node.Name(), last.what, r.length)
		}
	}
	return missed
}

// stopping is the goal that a broker which is asked to stop exits, and leaves no session behind to expire.
type stopping struct {
	*cluster
	node *sim.Node
	// session is the one in which it was registered when it was asked, or zero while it is not being stopped.
	session int64
	clean   bool
}

func (s *stopping) unstopped() string {
	switch {
	case s.clean:
		return ""
	case s.session != 0:
		return s.node.Name() + " was asked to stop, and has not exited"
	}
	// One with topics has more to do.
	for _, node := range s.brokers {
		better := s.node == nil || node.HasRole(broker.RoleOwner)
		if node.Running() && better {
			s.node = node
		}
	}
	if s.node != nil && s.node.Running() && s.registered[s.node] != 0 {
		s.session = s.registered[s.node]
		s.trial.World.After(0, s.node.Terminate)
	}
	return "no broker has registered, and then ended its session when it was asked to stop"
}

func (s *stopping) onSignal(node *sim.Node, signal sim.Signal) {
	if node == s.node && s.session != 0 && signal == sim.Exited {
		s.clean = s.moves.ended[s.session]
		s.session = 0
	}
}

// noteRegistration follows the session in which each broker's present process has made itself known.
func (c *cluster) noteRegistration(addr string, session int64) {
	if i := slices.Index(c.brokerAddrs, addr); i >= 0 && c.brokers[i].Running() {
		c.registered[c.brokers[i]] = session
	}
}
