// Package toy has scenarios for the harness's own tests, which run in well under a millisecond.
package toy

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/squall/squall"
	"github.com/squall/squall/checker"
	"github.com/squall/squall/nemesis"
	"github.com/squall/squall/sim"
	"github.com/squall/squall/sim/env"
)

// The names in the scenario.
const (
	// Bug makes the server answer without writing, so any crash after an answer loses it.
	Bug   = "forgets"
	Check = "durable"
	// Probe is reached at each increment, and RareProbe never.
	Probe     = "toy/counted"
	RareProbe = "toy/never"
	// Markup is in every message and witness, to show whether text stays text.
	Markup = `<img src=x onerror="window.injected=1"></script>*&`
)

var (
	profile = squall.Setting[string]{Name: "profile", Range: squall.OneOf("squall", "upstream"), Default: "squall"}
	servers = squall.Setting[int]{
		Name: "toy.servers", Range: squall.Between(1, 5), Default: 1, Weights: map[int]int{1: 1, 2: 1},
	}
	timeout = squall.Setting[time.Duration]{
		Name: "toy.timeout", Range: squall.Between(1, time.Minute), Default: time.Second,
	}
)

// Counter is a server that counts requests on its disk, and a client that checks that the answers rise.
// meddle, if set, runs in the server at each request.
func Counter(name string, meddle func(env.Env)) squall.Scenario {
	return squall.Scenario{
		Name: name, Faults: []string{nemesis.Crash, nemesis.Pause, nemesis.BitRot}, Probes: []string{Probe, RareProbe},
		Checks: []squall.Entry{{Name: Check}}, Bugs: []squall.Bug{{Entry: squall.Entry{Name: Bug}, Scenario: name}},
		Settings: []squall.AnySetting{profile, servers, timeout},
		Plan: func(p *squall.Planner) error {
			squall.RunOps.Adjust(p, 20)
			p.AddServers("server", "server", servers.Get(p.Settings), 1, "counting", "idle")
			p.AddClient("client", 1, squall.Mix{Kind: "increment", Weight: 3, Essential: true},
				squall.Mix{Kind: "rest", Weight: 1})
			return nil
		},
		Start: func(t *squall.Trial) error {
			if t.World.Node("server1") == nil || t.World.Node("client") == nil {
				return errors.New("the plan needs server1 and client")
			}
			t.World.Decode("1", func() sim.Decoder {
				return func(_ bool, read []byte) []string { return []string{fmt.Sprint("count ", read[0], " ", Markup)} }
			})
			t.World.Node("server1").Boot(func(e env.Env) { serve(e, t, meddle) })
			c := &client{Trial: t, result: checker.Result{Verdict: checker.Valid}}
			t.Client("client", func(e env.Env) squall.Client {
				c.env = e
				return squall.Client{Finish: func(task env.Task) { c.increment(task, squall.Op{}) },
					Ops: map[string]func(env.Task, squall.Op){
						"increment": c.increment, "rest": func(env.Task, squall.Op) {},
					}}
			})
			t.Check(Check, func() checker.Result { return c.result })
			t.Measure(func(f *squall.Figures) {
				t.Count("answers", len(c.latencies))
				for _, latency := range c.latencies {
					f.Time("increment", latency)
				}
			})
			return nil
		},
	}
}

// OnSeed is a Counter whose server calls misbehave at each request, but only in the plan of one seed.
func OnSeed(name string, seed uint64, misbehave func()) squall.Scenario {
	s := Counter(name, nil)
	calm, bad := s.Start, Counter(name, func(env.Env) { misbehave() }).Start
	s.Start = func(t *squall.Trial) error {
		if t.Seed() == seed {
			return bad(t)
		}
		return calm(t)
	}
	return s
}

type receiver func(b []byte)

func (r receiver) Received(b []byte) { r(b) }
func (receiver) Closed(error)        {}

func serve(e env.Env, t *squall.Trial, meddle func(env.Env)) {
	file, err := e.Disk().Open("count")
	if err != nil {
		file, _ = e.Disk().Create("count")
	}
	count := []byte{0}
	if _, err := file.ReadAt(count, 0); err != nil && !errors.Is(err, io.EOF) {
		e.Exit(err)
	}
	e.SetRole("counting", true)
	env.Describe(e, func() []string { return []string{fmt.Sprint("has counted to ", count[0])} })
	_ = e.Listen(":1", func(conn env.Conn) env.Receiver {
		return receiver(func([]byte) {
			e.Probe(Probe)
			if meddle != nil {
				meddle(e)
			}
			count[0]++
			answer := []byte{count[0]}
			if t.Bug != Bug {
				_, _ = file.WriteAt(count, 0)
			}
			file.Sync(func(error) { e.Disk().SyncDir(".", func(error) { conn.Write(answer) }) })
		})
	})
}

type client struct {
	*squall.Trial
	env       env.Env
	result    checker.Result
	last      byte
	latencies []time.Duration
}

func (c *client) increment(t env.Task, _ squall.Op) {
	var answer byte
	var answered env.Cond
	span := c.History.Invoke("client")
	conn := c.env.Dial("server1:1", receiver(func(b []byte) {
		answer = b[0]
		answered.Broadcast()
	}))
	defer conn.Close()
	conn.Write([]byte{0})
	c.result.Examined++
	if !answered.WaitFor(t, timeout.Get(c.Settings), func() bool { return answer != 0 }) {
		return
	}
	c.History.Complete(&span, checker.OK)
	c.latencies = append(c.latencies, span.End-span.Start)
	if answer <= c.last {
		found := checker.Violation("The count went back. %s", Markup).
			AddMoment("client", span.End, "got %d after %d %s", answer, c.last, Markup)
		c.result = c.result.And(found.Result(0))
	}
	c.last = answer
}
