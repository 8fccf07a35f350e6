package workloads

import (
	"errors"
	"fmt"
	"time"

	"github.com/squall/squall/model/coord/recipes"
	"github.com/squall/squall/sim/env"
)

var recipesExplorer = sometimes("recipes.explorer",
	"Whether two more clients go through each recipe's waits and refusals on objects of their own, after the faults.")

// recipesDrill is a script for two clients, in which each answer is known. The check of the history holds the recipes
// to what they must not allow, and this to what they must. A session may still expire, so a wrong answer proves
// nothing. But on a healthy cluster the script must sooner or later go right.
type recipesDrill struct {
	*peer
	task       env.Task
	one, other *recipes.Client
	dir        string
	// wrong is the first thing that went wrong.
	wrong string
}

// drill repeats the script until it goes right.
func (p *peer) drill(t env.Task) {
	if !recipesExplorer.Get(p.trial.Settings) || !waitsFreely(p.trial) {
		return
	}
	repeatUntilRight(t, p.trial, func(attempt int) string {
		c := p.cluster
		d := &recipesDrill{
			peer: p, task: t, dir: fmt.Sprint("/drill", attempt),
			one: recipes.New(p.env, c.Session(), c.Bug), other: recipes.New(p.env, c.Session(), c.Bug),
		}
		d.locks()
		d.simpleLock()
		d.barrier()
		d.names()
		d.watcher()
		d.one.Session().Close(t)
		d.other.Session().Close(t)
		return d.wrong
	})
}

func (d *recipesDrill) require(what string, got, want error) {
	if !errors.Is(got, want) {
		d.requireText(what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func (d *recipesDrill) requireText(what, got, want string) {
	if got != want && d.wrong == "" {
		d.wrong = fmt.Sprintf("in the drill of the recipes, %s gives %s, and not %s", what, got, want)
	}
}

// take asks for a lock, and returns what releases it.
func (d *recipesDrill) take(what string, take lockTaker, path string, limit time.Duration, want error) (release func()) {
	hold, err := take(d.task, d.dir+path, limit)
	d.require(what, err, want)
	return func() {
		if hold != nil {
			d.require("a release", hold.Release(d.task), nil)
		}
	}
}

// soon calls act a little later, while the drill waits for it. The drill then calls done.
func (d *recipesDrill) soon(act func(env.Task) error) (done func()) {
	acted := false
	d.env.Go(func(t env.Task) {
		env.Sleep(t, poll*d.cluster.slowness)
		d.require("the call that ends a wait", act(t), nil)
		acted = true
	})
	return func() { awaitTrue(d.task, func() bool { return acted }) }
}

func (d *recipesDrill) locks() {
	first := d.take("a free read lock", d.one.ReadLock, "/rw", 0, nil)
	second := d.take("a second read lock", d.other.ReadLock, "/rw", 0, nil)
	second()
	d.take("a lock that is being read", d.other.Lock, "/rw", ms, recipes.ErrTimedOut)()
	first()
	d.handOver(d.one.Lock, d.other.ReadLock, "/rw")
	leader, err := d.one.Leader(d.task, d.dir+"/rw")
	d.requireText("a look at who leads, with no candidates", fmt.Sprintf("%q %v", leader, err), `"" <nil>`)
}

func (d *recipesDrill) simpleLock() { d.handOver(d.one.SimpleLock, d.other.SimpleLock, "/simple") }

// handOver has a waiter give up, and then get the lock when it is released.
func (d *recipesDrill) handOver(holder, waiter lockTaker, path string) {
	hold, err := holder(d.task, d.dir+path, 0)
	d.require("a free lock", err, nil)
	if err != nil {
		return
	}
	d.take("a lock that is held", waiter, path, ms, recipes.ErrTimedOut)()
	done := d.soon(hold.Release)
	d.take("a wait for a lock that is released", waiter, path, lockLimit*d.cluster.slowness, nil)()
	done()
}

func (d *recipesDrill) barrier() {
	path := d.dir + "/barrier"
	d.require("the raising of a barrier", d.one.RaiseBarrier(d.task, path), nil)
	d.require("a barrier that is raised", d.other.AwaitBarrier(d.task, path, ms), recipes.ErrTimedOut)
	done := d.soon(func(t env.Task) error { return d.one.LowerBarrier(t, path) })
	err := d.other.AwaitBarrier(d.task, path, lockLimit*d.cluster.slowness)
	d.require("a wait at a barrier that is lowered", err, nil)
	done()
}

func (d *recipesDrill) names() {
	name := d.dir + "/name"
	d.require("a free name", d.one.Bind(d.task, name, "one"), nil)
	d.require("an unbinding of another's value", d.other.Unbind(d.task, name, "other"), nil)
	d.require("a name that is bound", d.other.Bind(d.task, name, "other"), recipes.ErrTaken)
	for range 2 {
		d.require("an unbinding", d.one.Unbind(d.task, name, "one"), nil)
	}
	_, err := d.other.Resolve(d.task, name)
	d.require("a name that was unbound", err, recipes.ErrUnbound)
}

// watcher must be told of each value once, and of none after it has been stopped.
func (d *recipesDrill) watcher() {
	path, changed := d.dir+"/config", env.Cond{}
	var seen []string
	stop := d.other.WatchConfig(path, func(value string) {
		seen = append(seen, value)
		changed.Broadcast()
	})
	for i, next := range []string{"a", "b", "c"} {
		changed.WaitFor(d.task, lockLimit*d.cluster.slowness, func() bool { return len(seen) > i })
		if next == "c" {
			stop()
		}
		d.require("the setting of a value", d.one.SetConfig(d.task, path, next), nil)
	}
	env.Sleep(d.task, poll)
	d.requireText("a watcher", fmt.Sprintf("%q", seen), `["" "a" "b"]`)
}
