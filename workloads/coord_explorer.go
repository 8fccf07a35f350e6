package workloads

import (
	"fmt"
	"slices"
	"strings"

	"github.com/squall/squall"
	"github.com/squall/squall/checker"
	"github.com/squall/squall/checker/answers"
	coordspec "github.com/squall/squall/checker/coord"
	"github.com/squall/squall/checker/coord/solo"
	"github.com/squall/squall/model/coord/client"
	"github.com/squall/squall/model/coord/metastore"
	"github.com/squall/squall/model/coord/proto"
	"github.com/squall/squall/sim/env"
)

const (
	treeExplorerName = "tree-explorer"
	// subtreeLife is for how many requests a subtree is used. ACLs lock more and more of it away.
	subtreeLife = 80
	// requestsPerOp lets a short plan build a state that is worth looking at.
	requestsPerOp = 3
)

func treeExplorerMix() []squall.Mix {
	return []squall.Mix{
		{Kind: "any-write", Weight: 36, Essential: true},
		{Kind: "any-multi", Weight: 12},
		{Kind: "any-read", Weight: 24, Essential: true},
		{Kind: "any-watch", Weight: 12},
		{Kind: "container", Weight: 4},
		{Kind: "bad-request", Weight: 3},
		{Kind: "knock", Weight: 3},
		{Kind: "reconnect", Weight: 2},
		{Kind: "restart", Weight: 1},
		{Kind: "new-session", Weight: 1},
		{Kind: "inspect", Weight: 1},
	}
}

// treeExplorer makes every request of the protocol, with every option, one at a time and in a subtree of its own.
// So it knows each reply beforehand. When a write's outcome is unknown, it moves on to a new subtree.
type treeExplorer struct {
	env     env.Env
	cluster *cluster
	client  *client.Client
	logins  []string

	subtrees int
	root     string
	// prefix goes before each path. It is empty if the client has the root as its chroot.
	prefix string
	// spec is nil while the subtree's state is unknown.
	spec         *solo.Tree
	requestsLeft int
	// events and reconnected are since the last reply, and changesSeen counts the commits up to it.
	events      []solo.Event
	reconnected bool
	changesSeen int
}

func (x *treeExplorer) operations() map[string]func(env.Task, squall.Op) {
	request := func(choose func(dice) solo.Request) func(env.Task, dice) {
		return func(t env.Task, d dice) {
			for i := 0; i < requestsPerOp && x.knowsState(); i++ {
				r := choose(d)
				x.apply(t, r)
				if r.Op == solo.SetACL {
					x.apply(t, solo.Request{Op: solo.GetACL, Path: r.Path})
				}
			}
		}
	}
	ops := map[string]func(env.Task, squall.Op){}
	for kind, act := range map[string]func(env.Task, dice){
		"any-write": request(x.anyWrite), "any-multi": request(x.anyMulti), "any-read": request(x.anyRead),
		"any-watch": request(x.anyWatch), "bad-request": x.badRequest, "knock": x.knock,
		"container": x.container, "restart": x.restart, "new-session": x.newSession,
		"reconnect": func(env.Task, dice) { x.client.Reconnect() },
		"inspect":   func(env.Task, dice) { x.cluster.inspect(x.env) },
	} {
		ops[kind] = func(t env.Task, op squall.Op) {
			x.prepare(t, diceOf(op))
			act(t, diceOf(op))
		}
	}
	return ops
}

func (x *treeExplorer) knowsState() bool { return x.spec != nil && !x.spec.SilentlyFired() }

// prepare blocks until the client is connected, and knows its subtree's state.
func (x *treeExplorer) prepare(t env.Task, d dice) {
	for !x.knowsState() || x.requestsLeft <= 0 || !x.client.WaitConnected(t) {
		x.subtrees++
		x.root = fmt.Sprintf("/explored%06d", x.subtrees)
		x.prefix, x.spec, x.requestsLeft = pick(d, "", x.root), nil, subtreeLife
		x.start(t, d)
		x.changesSeen = len(x.cluster.commits.Changes)
		made := x.client.Call(t, proto.Create(x.toWirePath("/"), nil, proto.Persistent))
		if metastore.Indefinite(made.Code) {
			continue
		}
		x.cluster.expect(x.env, x.root, "create "+x.root, made.Code.Error(), proto.OK.Error())
		x.spec = solo.New(made.Zxid)
		x.spec.Attach(x.client.Session(), x.env.Name(), x.logins)
		x.takeChanges(made.Zxid)
	}
}

// start replaces the client by one that resumes its session, if it has one, with other logins.
func (x *treeExplorer) start(t env.Task, d dice) (connected bool) {
	config := x.cluster.Session()
	if x.client != nil && x.client.State() != client.Ended {
		config.Resume = x.client.Ticket()
		x.client.Abandon()
	}
	if x.prefix == "" {
		config.Chroot = x.root
	}
	x.logins = pick(d, nil, []string{annsLogin}, []string{annsLogin}, []string{bobsLogin, annsLogin})
	config.Credentials = x.logins
	config.OnState = func(client.State) { x.reconnected = true }
	config.OnEvent = func(event proto.Event) {
		x.events = append(x.events, solo.Event{Type: solo.EventType(event.Type), Path: x.fromWirePath(event.Path)})
	}
	x.client, x.events = client.Connect(x.env, config), nil
	return x.client.WaitConnected(t)
}

// restart comes back to the session and the subtree.
func (x *treeExplorer) restart(t env.Task, d dice) {
	if x.start(t, d) {
		x.spec.Attach(x.client.Session(), x.env.Name(), x.logins)
	} else {
		x.spec = nil
	}
}

func (x *treeExplorer) newSession(t env.Task, d dice) {
	x.apply(t, solo.Request{Op: solo.CloseSession})
	if x.spec != nil && x.client.State() == client.Ended {
		x.restart(t, d)
	}
}

// container gives one a child and takes it away, a few times, which races the service's deleting it.
func (x *treeExplorer) container(t env.Task, d dice) {
	at := x.anyChild(d)
	x.apply(t, solo.Request{Op: solo.CreateContainer, Path: at, Mode: solo.Container, ACL: solo.Open()})
	for range pick(d, 1, 1, 8) {
		x.apply(t, solo.Request{Op: solo.Create, Path: at + "/child", ACL: solo.Open()})
		x.apply(t, solo.Request{Op: solo.Delete, Path: at + "/child", Version: solo.AnyVersion})
	}
	x.awaitReaping(t)
}

// awaitReaping waits for the service to delete the containers that are spent.
func (x *treeExplorer) awaitReaping(t env.Task) {
	awaitTrue(t, func() bool {
		if !x.knowsState() || len(x.spec.Spent()) == 0 {
			return true
		}
		x.apply(t, solo.Request{Op: solo.Exists, Path: "/"})
		return false
	})
}

// apply does nothing once the subtree's state is unknown.
func (x *treeExplorer) apply(t env.Task, r solo.Request) {
	if x.knowsState() {
		x.exchange(t, &r, x.toWire(r), func(zxid int64) solo.Reply { return x.spec.Apply(r, zxid) })
	}
}

// exchange makes a request, and holds the reply and the events before it to the specification. It repeats a read that
// is lost with its connection, so one that always costs the connection fails the run.
func (x *treeExplorer) exchange(
	t env.Task, text fmt.Stringer, request proto.Request, right func(zxid int64) solo.Reply,
) {
	x.requestsLeft--
	for {
		answered := x.attempt(t, text, request, right)
		if answered || request.Op.Ordered() || !x.knowsState() {
			return
		}
	}
}

func (x *treeExplorer) attempt(
	t env.Task, text fmt.Stringer, request proto.Request, right func(zxid int64) solo.Reply,
) (answered bool) {
	var onEvent func(proto.Event)
	if request.Watch || request.Op == proto.OpAddWatch {
		onEvent = func(proto.Event) {} // the client's OnEvent sees it first
	}
	writes := request.Op.Ordered() && request.Op != proto.OpSync
	span := x.cluster.trial.History.Invoke(x.env.Name())
	return env.Await(t, func(done func(bool)) {
		x.client.SendWatch(request, onEvent, func(response proto.Response) {
			defer done(!metastore.Indefinite(response.Code))
			if !metastore.Indefinite(response.Code) {
				x.cluster.trial.History.Complete(&span, checker.OK)
				x.judge(&answers.Exchange{Span: span, Episode: x.root, Request: text}, &response, writes, right)
				return
			}
			x.cluster.trial.History.Complete(&span, checker.Info)
			if writes && response.Code != proto.NotSent || x.client.State() == client.Ended {
				x.spec = nil
			}
		})
	})
}

func (x *treeExplorer) judge(e *answers.Exchange, response *proto.Response, wrote bool, right func(int64) solo.Reply) {
	zxid := response.Zxid
	for _, change := range x.takeChanges(zxid) {
		if wrote && change.Zxid == zxid {
			continue
		}
		if change.Kind != coordspec.Delete || !x.spec.Reap(x.inSubtree(change.Path), change.Zxid) {
			x.cluster.expect(x.env, x.root, "no request", change.String(), "no change, but to delete a spent container")
		}
		if x.reconnected {
			x.spec = nil // a persistent watch may have missed it
			return
		}
	}
	got, want := &treeAnswer{reply: x.fromWire(response)}, treeAnswer{reply: right(zxid)}
	// A reply without a zxid does not say which changes came before it.
	if zxid != 0 {
		got.events, want.events = x.events, x.spec.TakeEvents()
		x.events, x.reconnected = nil, false
	}
	e.Got = got
	if !got.reply.Equal(want.reply) || !slices.Equal(got.events, want.events) {
		e.Want = want
	}
	x.cluster.answers = append(x.cluster.answers, e)
}

// treeAnswer is a reply, with the events that came before it.
type treeAnswer struct {
	reply  solo.Reply
	events []solo.Event
}

func (a treeAnswer) String() string {
	if len(a.events) == 0 {
		return a.reply.String()
	}
	return fmt.Sprintf("%v after the events %v", a.reply, a.events)
}

// takeChanges gives those that were committed in the subtree up to a zxid, and that it has not given before.
func (x *treeExplorer) takeChanges(zxid int64) (changes []*coordspec.NodeChange) {
	for _, change := range x.cluster.commits.Changes[x.changesSeen:] {
		if change.Zxid > zxid {
			break
		}
		x.changesSeen++
		if strings.HasPrefix(change.Path, x.root) {
			changes = append(changes, change)
		}
	}
	return changes
}
