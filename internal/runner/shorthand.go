package runner

import (
	"fmt"

	"github.com/squall/squall/nemesis"
	"github.com/squall/squall/sim/env"
)

// keysAtATime is few enough for clients to collide.
const keysAtATime = 3

// AddEvenClient adds a client that makes each kind of operation about as often as the others.
func (p *Planner) AddEvenClient(name string, kinds ...string) {
	mix := make([]Mix, len(kinds))
	for i, kind := range kinds {
		mix[i] = Mix{Kind: kind, Weight: 1, Essential: true}
	}
	p.AddClient(name, keysAtATime, mix...)
}

// AddClients is AddEvenClient for the clients name1, name2 and so on.
func (p *Planner) AddClients(name string, count int, kinds ...string) {
	for i := range count {
		p.AddEvenClient(fmt.Sprint(name, i+1), kinds...)
	}
}

// Clients boots every client of the plan alike.
func (t *Trial) Clients(start func(env.Env) Client) {
	for _, name := range t.Nodes(nemesis.ClientGroup) {
		t.Client(name, start)
	}
}

// Servers boots every server of a group with the same program. Its error is for
// a plan with fewer than least of them, as the shrinker will try.
func (t *Trial) Servers(group string, least int, main func(env.Env)) error {
	names := t.Nodes(group)
	if len(names) < least {
		return fmt.Errorf("the group %s needs %d servers, and the plan has %d", group, least, len(names))
	}
	for _, name := range names {
		t.World.Node(name).Boot(main)
	}
	return nil
}
