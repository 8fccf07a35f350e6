package workloads

import (
	"slices"
	"strconv"
	"time"

	"github.com/squall/squall"
	"github.com/squall/squall/checker"
	coordspec "github.com/squall/squall/checker/coord"
	"github.com/squall/squall/checker/simulated"
	"github.com/squall/squall/model/coord/client"
	"github.com/squall/squall/model/coord/recipes"
	"github.com/squall/squall/sim/env"
)

const (
	peerPrefix = "peer"
	configPath = "/config"
	groupPath  = "/group"
	// mostCalls is how many calls one peer has under way.
	mostCalls = 8
)

// recipesRun is what the peers of one run share.
type recipesRun struct {
	trial     *squall.Trial
	cluster   *cluster
	recorder  *checker.Recorder
	history   coordspec.RecipeHistory
	peers     []*peer
	longHolds int
	// tight is set if the time-outs may be too short for a watcher to keep up.
	tight bool
	// members, config and rounds are the truth: who has joined, the last value, and the double barriers begun.
	members map[string]bool
	config  string
	rounds  int
	// republished is set once a value has been published after the final power cut.
	republished bool
}

// peer is a client that uses every recipe. Each call runs in a task of its own, so a peer can wait for one
// lock while it holds another.
type peer struct {
	*recipesRun
	env    env.Env
	client *recipes.Client

	// busy holds the objects that it is using.
	busy    map[string]bool
	changed env.Cond
	written int
	member  *recipes.Member
	joined  *coordspec.RecipeOp
	round   int

	stopWatching []func()
	seenConfig   string
	seenMembers  []string
}

func recipesWorkload() workload {
	mix := []squall.Mix{
		{Kind: "lock", Weight: 6, Essential: true},
		{Kind: "simple-lock", Weight: 6},
		{Kind: "read-write-lock", Weight: 8},
		{Kind: "lead", Weight: 3},
		{Kind: "lead-and-look", Weight: 1},
		{Kind: "watch-anew", Weight: 1},
		{Kind: "bind", Weight: 4},
		{Kind: "resolve", Weight: 6},
		{Kind: "publish", Weight: 3},
		{Kind: "membership", Weight: 2},
		{Kind: "raise", Weight: 2},
		{Kind: "pass", Weight: 4},
		{Kind: "rendezvous", Weight: 2},
	}
	return workload{
		settings: []squall.AnySetting{recipesClients, longHolds, recipesExplorer},
		checks:   []string{checkRecipes, checkEphemerals},
		probes:   slices.Concat(metastoreProbes, recipesProbes),
		plan: func(p *squall.Planner, _ string) {
			drawn(p, recipesExplorer)
			addClients(p, peerPrefix, recipesClients.Get(p.Settings), 2, mix)
		},
		load:     recipesLoad,
		measures: recipesMeasures,
		start:    startRecipes,
	}
}

func startRecipes(t *squall.Trial, clusters []*cluster) error {
	c := clusters[0]
	run := &recipesRun{
		trial: t, cluster: c, recorder: t.History, longHolds: longHolds.Get(t.Settings),
		tight:   tightTimeout(t.Settings, coordLayer) != "",
		history: coordspec.RecipeHistory{Sessions: map[int64]string{}}, members: map[string]bool{},
	}
	for _, name := range clientsNamed(t, peerPrefix) {
		t.Client(name, func(e env.Env) squall.Client {
			p := &peer{recipesRun: run, env: e, busy: map[string]bool{}}
			config := c.Session()
			config.OnState = func(state client.State) {
				if state == client.Connected {
					run.history.Sessions[p.client.Session().Session()] = name
				}
			}
			p.client = recipes.New(e, config, c.Bug)
			run.peers = append(run.peers, p)
			return squall.Client{Setup: p.setup, Ops: p.operations(), Finish: p.finish, ReadBack: p.readBack}
		})
	}
	export(t, func(h *simulated.History) { h.Recipes = run.history })
	t.Check(checkRecipes, func() checker.Result { return run.history.Recipes(&c.commits) })
	t.Check(checkEphemerals, func() checker.Result { return coordspec.Ephemerals(nil, nil, &c.commits) })
	return nil
}

func (p *peer) setup(t env.Task) {
	p.client.Session().WaitConnected(t)
	p.watch()
}

// watch starts the peer's watchers, in the place of any that it has.
func (p *peer) watch() {
	for _, stop := range p.stopWatching {
		stop()
	}
	stopConfig := p.client.WatchConfig(configPath, func(value string) {
		p.seenConfig = value
		p.view(coordspec.RecipeConfig, false)
	})
	stopMembers := p.client.WatchMembers(groupPath, func(members []string) {
		p.seenMembers = members
		p.view(coordspec.RecipeMembers, false)
	})
	p.stopWatching = []func(){stopConfig, stopMembers}
}

func (p *peer) view(kind coordspec.RecipeKind, final bool) {
	op := &coordspec.RecipeOp{
		Span: p.recorder.Moment(p.env.Name()), Kind: kind, Object: configPath, Value: p.seenConfig,
		Final: final,
	}
	if kind == coordspec.RecipeMembers {
		op.Object, op.Value, op.Members = groupPath, "", p.seenMembers
	}
	p.history.Ops = append(p.history.Ops, op)
}

// recipeCall uses a recipe on one object, such as a lock.
type recipeCall func(t env.Task, object string, arg int)

func (p *peer) operations() map[string]func(env.Task, squall.Op) {
	ops := map[string]func(env.Task, squall.Op){}
	add := func(kind, prefix string, numbered bool, call recipeCall) {
		ops[kind] = func(t env.Task, op squall.Op) {
			object := prefix
			if numbered {
				object += strconv.Itoa(op.Key / 3)
			}
			p.inBackground(t, kind+object, func(t env.Task) { call(t, object, op.Arg) })
		}
	}
	add("lock", "/locks/fair", true, p.locker(coordspec.RecipeLock, p.client.Lock))
	add("simple-lock", "/locks/simple", true, p.locker(coordspec.RecipeLock, p.client.SimpleLock))
	add("read-write-lock", "/locks/rw", true, func(t env.Task, dir string, arg int) {
		if locksToWrite.chosen(arg) {
			p.locker(coordspec.RecipeLock, p.client.Lock)(t, dir, arg)
		} else {
			p.locker(coordspec.RecipeReadLock, p.client.ReadLock)(t, dir, arg)
		}
	})
	campaign := func(t env.Task, dir string, limit time.Duration) (*recipes.Hold, error) {
		return p.client.Campaign(t, dir, p.env.Name(), limit)
	}
	add("lead", "/election", false, p.locker(coordspec.RecipeLock, campaign))
	add("lead-and-look", "/election", false, p.locker(coordspec.RecipeLock, p.campaignAndLook))
	ops["watch-anew"] = func(env.Task, squall.Op) { p.watch() }
	add("bind", "/names/n", true, p.bind)
	add("resolve", "/names/n", true, p.resolve)
	add("publish", configPath, false, p.publish)
	add("membership", groupPath, false, p.toggleMembership)
	add("raise", "/barriers/", false, func(t env.Task, dir string, arg int) { p.raise(t, dir+p.env.Name(), arg) })
	add("pass", "/barriers/", false, func(t env.Task, dir string, arg int) {
		raiser, _ := oneOf(p.peers, arg)
		p.pass(t, dir+raiser.env.Name())
	})
	add("rendezvous", "/rounds/", false, p.rendezvous)
	return ops
}

// inBackground makes a call, unless the peer's last one of that kind on that object is still under way.
func (p *peer) inBackground(t env.Task, use string, call func(env.Task)) {
	p.changed.WaitFor(t, poll/5, func() bool { return !p.busy[use] && len(p.busy) < mostCalls })
	if p.busy[use] {
		return
	}
	p.busy[use] = true
	p.env.Go(func(t env.Task) {
		call(t)
		p.trial.Advanced()
		delete(p.busy, use)
		p.changed.Broadcast()
	})
}
