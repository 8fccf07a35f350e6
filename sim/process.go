package sim

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"

	"github.com/squall/squall/sim/env"
)

// process is one incarnation of a node's program, and the env.Env that it sees.
type process struct {
	node      *Node
	mount     env.Disk
	alive     bool
	tasks     []*task
	endpoints []*endpoint
	ports     map[port][]*socket
	groups    map[netip.Addr]int                     // the sockets that have joined each
	listeners map[string]func(env.Conn) env.Receiver // by port
	roles     []string
	onStop    func()
	states    []func() []string
}

func (p *process) Name() string       { return p.node.name }
func (p *process) Rack() string       { return p.node.rack }
func (p *process) Disk() env.Disk     { return p.mount }
func (p *process) Now() time.Duration { return p.node.clock.read(p.node.world.now) }
func (p *process) Rand() *rand.Rand   { return p.node.rand }

func (p *process) Wall() time.Time {
	return time.Unix(0, int64(p.Now()+p.node.clock.wallOffset)).UTC()
}

func (p *process) Secret(b []byte) {
	for i := range b {
		b[i] = byte(p.node.rand.Uint32())
	}
}

type timer struct{ event }

func (p *process) After(d time.Duration, fn func()) env.Timer {
	t := &timer{p.newEvent(fn)}
	t.Reset(d)
	return t
}

func (t *timer) Stop()                 { t.cancel() }
func (t *timer) Reset(d time.Duration) { t.process.schedule(&t.event, d) }

func (p *process) newEvent(run func()) event { return event{run: run, node: p.node, process: p} }

// schedule sets e for d from now, by the node's clock.
func (p *process) schedule(e *event, d time.Duration) {
	if p.alive {
		w := p.node.world
		w.queue.schedule(e, w.now+p.node.clock.trueSpan(d))
	}
}

func (p *process) Exit(cause error) {
	if !p.alive {
		return
	}
	p.Logf("exits: %v", cause)
	p.alive = false
	p.node.exitCause = cause
	p.node.world.exited = append(p.node.world.exited, p.node)
}

func (p *process) OnStop(stop func()) { p.onStop = stop }

// stop cancels the process's events and unwinds its tasks.
func (p *process) stop() {
	p.alive = false
	for len(p.tasks) > 0 {
		p.tasks[len(p.tasks)-1].unwind()
	}
	// Cancelled events still point here, and must not keep the program's memory.
	p.listeners, p.onStop, p.states = nil, nil, nil
}

func (p *process) Logf(format string, args ...any) {
	if p.alive {
		p.node.world.Logf(p.node.name, format, args...)
	}
}

func (p *process) Probe(name string) {
	if p.alive {
		p.node.world.probes[name]++
		if p.node.world.config.Log != nil {
			p.Logf("probe %s", name)
		}
		for _, fn := range p.node.world.probed {
			fn(p.node, name)
		}
	}
}

func (p *process) SetRole(role string, held bool) {
	i := slices.Index(p.roles, role)
	if !p.alive || held == (i >= 0) {
		return
	}
	if held {
		p.roles = append(p.roles, role)
		p.Logf("takes role %s", role)
	} else {
		p.roles = slices.Delete(p.roles, i, i+1)
		p.Logf("gives up role %s", role)
	}
	p.node.world.signal(p.node, RoleChanged)
}

func (p *process) Observed() bool { return p.alive && len(p.node.world.observers) > 0 }

func (p *process) Observe(fact env.Observation) {
	if !p.alive {
		return
	}
	w := p.node.world
	if w.config.Log != nil {
		p.Logf("observes %s %.200s", fact.Kind(), fmt.Sprintf("%+v", fact))
	}
	for _, fn := range w.observers {
		fn(p.node, fact)
	}
}
