package native

import (
	"fmt"
	"strings"
	"time"
)

const (
	keptLines     = 8
	mostLineBytes = 400
	readyPoll     = 100 * time.Millisecond
	// longestTrial is the most that a server must stay up, after an exit with an error, to count as recovered.
	longestTrial = 15 * time.Second
)

// health is what tells whether a server has come back.
type health struct {
	isServer bool
	// hasListened says that some process of the node has listened on a port.
	hasListened bool
	// failures counts the latest processes that all exited with an error. The last lived for lastLife.
	failures int
	lastLife time.Duration
	// output has the last lines that the node printed.
	output []string
}

// readiness is the answer of a process's ready function.
type readiness struct {
	isReady  bool
	whyNot   string
	listened bool
}

// print is called inside the gate.
func (p *process) print(text string) {
	if p.exiting {
		return
	}
	h := &p.machine.health
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(line, "\n")
		p.env.Logf("%s", line)
		p.stopsOnPurpose = p.stopsOnPurpose || p.machine.isFailStop(line)
		h.output = append(h.output[max(len(h.output)+1-keptLines, 0):], line)
	}
}

func (m *machine) isFailStop(line string) bool {
	return m.failStop != nil && m.failStop.MatchString(line)
}

func (m *machine) quoteOutput() (lines []string) {
	for _, line := range m.output {
		if len(line) > mostLineBytes {
			line = strings.ToValidUTF8(line[:mostLineBytes], "") + "…"
		}
		lines = append(lines, fmt.Sprintf("%s printed: %s", m.node.Name(), line))
	}
	return lines
}

// pollReady runs in a goroutine of the process.
func (p *process) pollReady() {
	p.gate.do(func() { p.whyNot = "its ready function has not returned" })
	for {
		err := p.machine.ready(p.node)
		if err == nil {
			p.gate.do(func() { p.isReady = true })
			return
		}
		why := err.Error()
		p.gate.do(func() { p.whyNot = why })
		time.Sleep(readyPoll)
	}
}

// noteCalls looks at what the process has done in its latest turns.
func (p *process) noteCalls() {
	if !p.listened && p.machine.node.Listening() {
		p.listened, p.machine.hasListened = true, true
	}
}

func (m *machine) ended(p *process) {
	if p.exitCause == nil {
		m.failures = 0
		return
	}
	m.failures++
	m.lastLife = p.run.World.Now() - p.began
}

// trouble says why a server does not count as up, or returns "". A guess may be wrong about a healthy one.
func (r *run) trouble(m *machine) (why string, isGuess bool) {
	name, p, now := m.node.Name(), m.process, r.World.Now()
	trial := min(2*m.lastLife+time.Second, longestTrial)
	switch {
	case !m.isServer || r.harmed[m.node]:
		return "", false
	case m.failures > 0 && (p == nil || now-p.began < trial):
		return fmt.Sprintf("%s keeps exiting with an error (%v)", name, m.node.ExitCause()), false
	case p == nil && m.node.Running():
		return name + " has not started", false
	case p == nil: // it has finished, or a fault keeps it down
		return "", false
	case !p.hasInitialized():
		return name + " is stuck in a package's init", false
	case m.ready != nil && !p.isReady:
		return fmt.Sprintf("%s is not ready: %s", name, p.whyNot), false
	case m.ready == nil && !p.listened && r.shouldListen(m):
		return name + " seems stuck in its start-up: it does not listen on a port, as it or its peers have " +
			"(if that is as it should be, say when it is ready with World.Ready)", true
	default:
		return "", false
	}
}

// shouldListen reports whether a server has listened before, or most of its group have.
func (r *run) shouldListen(m *machine) bool {
	listeners := 0
	for _, peer := range m.peers {
		if r.machine(peer).hasListened {
			listeners++
		}
	}
	return m.hasListened || listeners > len(m.peers)/2
}

// serversUp is a goal of every run. It names the first server that is certainly in trouble, or else any.
func (r *run) serversUp() string {
	r.guess = ""
	for _, m := range r.machines {
		why, isGuess := r.trouble(m)
		if why != "" && !isGuess {
			r.guess = ""
			return why
		}
		if r.guess == "" {
			r.guess = why
		}
	}
	return r.guess
}

// describeStuck quotes the servers that are in trouble, and then says where all goroutines stand.
func (r *run) describeStuck() (lines []string) {
	for _, m := range r.machines {
		if why, _ := r.trouble(m); why != "" || m.failures > 0 {
			lines = append(lines, m.quoteOutput()...)
		}
	}
	lines = append(lines, describeGoroutines(r.processes...)...)
	r.describedLines = len(lines)
	return lines
}
