package workloads

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/squall/squall"
	"github.com/squall/squall/checker"
	coordspec "github.com/squall/squall/checker/coord"
	"github.com/squall/squall/model/coord/client"
	"github.com/squall/squall/model/coord/recipes"
	"github.com/squall/squall/sim/env"
)

// The choices of a peer's calls.
const (
	locksToWrite oneIn = 3
	// holdRank makes a hold a long one if it is below the setting recipes.long-holds.
	holdRank        below = 100
	longHold              = perArg(2 * ms)
	shortHoldMillis below = 20
	// lockHaste makes a lock give up after one poll if it is hasty.
	lockHaste below = 10
)

const (
	hasty = 1
	// patientArg is for a lock that no plan has. It is not hasty.
	patientArg = 2
)

func (p *peer) begin(kind coordspec.RecipeKind, object string) *coordspec.RecipeOp {
	op := &coordspec.RecipeOp{Span: p.recorder.Invoke(p.env.Name()), Kind: kind, Object: object}
	p.history.Ops = append(p.history.Ops, op)
	return op
}

// end completes a call. The recipes promise no error but the one expected.
func (p *peer) end(span *checker.Span, err, expected error) (ok bool) {
	env.Assert(p.env, err == nil || errors.Is(err, expected), "a recipe failed: %v", err)
	if err != nil {
		p.recorder.Complete(span, checker.Fail)
	} else {
		p.recorder.Complete(span, checker.OK)
	}
	return err == nil
}

func (p *peer) undo(op *coordspec.RecipeOp, call func() error) {
	op.Undo = new(p.recorder.Invoke(p.env.Name()))
	p.end(op.Undo, call(), nil)
}

// linger mostly waits a moment, and now and then long enough for a session to expire.
func (p *peer) linger(t env.Task, arg int) {
	if holdRank.chosen(arg) < p.longHolds {
		env.Sleep(t, longHold.chosen(arg))
	} else {
		env.Sleep(t, time.Duration(shortHoldMillis.chosen(arg))*ms)
	}
}

const lockLimit = 6 * second

type lockTaker func(t env.Task, object string, limit time.Duration) (*recipes.Hold, error)

func (p *peer) locker(kind coordspec.RecipeKind, take lockTaker) recipeCall {
	return func(t env.Task, object string, arg int) {
		op, limit := p.begin(kind, object), lockLimit
		if lockHaste.chosen(arg) == hasty {
			limit = poll
		}
		began := t.Now()
		hold, err := take(t, object, limit)
		p.requireWaited(t.Now()-began, limit, err)
		if p.end(&op.Span, err, recipes.ErrTimedOut) {
			op.Session, op.Token = hold.Session.Session(), hold.Token
			p.linger(t, arg)
			p.undo(op, func() error { return hold.Release(t) })
		}
	}
}

// campaignAndLook asks who leads, once it has won. As long as its session lasts, that can only be itself.
func (p *peer) campaignAndLook(t env.Task, dir string, limit time.Duration) (*recipes.Hold, error) {
	hold, err := p.client.Campaign(t, dir, p.env.Name(), limit)
	if err != nil {
		return nil, err
	}
	leader, err := p.client.Leader(t, dir)
	if hold.Session.State() != client.Ended {
		p.cluster.expect(p.env, dir, "a look at who leads "+dir, leader, p.env.Name())
	}
	return hold, err
}

func (p *peer) uniqueValue() string {
	p.written++
	return payload(p.env, p.written, plainArg)
}

func (p *peer) bind(t env.Task, name string, arg int) {
	op := p.begin(coordspec.RecipeBind, name)
	op.Value = p.uniqueValue()
	err := p.client.Bind(t, name, op.Value)
	if p.end(&op.Span, err, recipes.ErrTaken) {
		p.linger(t, arg)
		p.undo(op, func() error { return p.client.Unbind(t, name, op.Value) })
	}
}

func (p *peer) resolve(t env.Task, name string, _ int) {
	op := p.begin(coordspec.RecipeResolve, name)
	value, err := p.client.Resolve(t, name)
	op.Value = value
	if errors.Is(err, recipes.ErrUnbound) {
		err = nil
	}
	p.end(&op.Span, err, nil)
}

func (p *peer) publish(t env.Task, path string, _ int) {
	op := p.begin(coordspec.RecipePublish, path)
	op.Value = p.uniqueValue()
	p.end(&op.Span, p.client.SetConfig(t, path, op.Value), nil)
	p.config = op.Value
}

func (p *peer) toggleMembership(t env.Task, dir string, _ int) {
	member := p.member
	if member != nil {
		p.member = nil
		delete(p.members, p.env.Name())
		p.undo(p.joined, func() error { return member.Leave(t) })
		return
	}
	var err error
	p.joined = p.begin(coordspec.RecipeJoin, dir)
	p.member, err = p.client.Join(t, dir, p.env.Name())
	p.members[p.env.Name()] = p.end(&p.joined.Span, err, nil)
}

func (p *peer) raise(t env.Task, barrier string, arg int) {
	op := p.begin(coordspec.RecipeRaise, barrier)
	p.end(&op.Span, p.client.RaiseBarrier(t, barrier), nil)
	p.linger(t, arg)
	p.linger(t, arg)
	p.undo(op, func() error { return p.client.LowerBarrier(t, barrier) })
}

func (p *peer) pass(t env.Task, barrier string) {
	op := p.begin(coordspec.RecipePass, barrier)
	began := t.Now()
	err := p.client.AwaitBarrier(t, barrier, lockLimit)
	p.requireWaited(t.Now()-began, lockLimit, err)
	p.end(&op.Span, err, recipes.ErrTimedOut)
}

// requireWaited holds a call that has timed out to its limit.
func (p *peer) requireWaited(waited, limit time.Duration, err error) {
	if errors.Is(err, recipes.ErrTimedOut) {
		p.cluster.expect(p.env, p.env.Name(), fmt.Sprint("a wait of up to ", limit),
			fmt.Sprint("timed out after ", min(waited, limit)), fmt.Sprint("timed out after ", limit))
	}
}

func (p *peer) rendezvous(t env.Task, dir string, arg int) {
	p.round++
	p.rounds = max(p.rounds, p.round)
	barrier := &recipes.DoubleBarrier{
		Client: p.client, Dir: dir + strconv.Itoa(p.round), Name: p.env.Name(), Size: len(p.peers),
	}
	op := p.begin(coordspec.RecipeEnter, barrier.Dir)
	op.Size = barrier.Size
	p.end(&op.Span, barrier.Enter(t), nil)
	p.linger(t, arg)
	p.undo(op, func() error { return barrier.Leave(t) })
}

// finish joins the rendezvous that others wait in, shows that every lock can be had, and gives the watchers
// time to converge.
func (p *peer) finish(t env.Task) {
	awaitTrue(t, func() bool {
		if p.round < p.rounds {
			p.operations()["rendezvous"](t, squall.Op{Arg: plainArg})
		}
		atWork := func(other *peer) bool { return len(other.busy) > 0 || other.round < p.rounds }
		return !slices.ContainsFunc(p.peers, atWork)
	})
	held := map[string]bool{}
	for _, op := range slices.Clone(p.history.Ops) {
		if op.Kind == coordspec.RecipeLock && op.Process == p.env.Name() && !held[op.Object] {
			held[op.Object] = true
			p.retake(t, op.Object)
			p.trial.Advanced()
		}
	}
	if p == p.peers[0] {
		p.publish(t, configPath, 0)
		p.drill(t)
	}
}

func (p *peer) retake(t env.Task, object string) {
	take := p.client.Lock
	if strings.HasPrefix(object, "/locks/simple") {
		take = p.client.SimpleLock
	}
	p.locker(coordspec.RecipeLock, func(t env.Task, object string, _ time.Duration) (*recipes.Hold, error) {
		return take(t, object, recipes.Forever)
	})(t, object, patientArg)
}

func (p *peer) readBack(t env.Task, round int) {
	if round == 2 && p == p.peers[0] {
		p.publish(t, configPath, 0)
		p.republished = true
	}
	upToDate := func() bool {
		members := slices.Sorted(maps.Keys(p.members))
		return (round == 1 || p.republished) && p.seenConfig == p.config && slices.Equal(p.seenMembers, members)
	}
	// A view that is out of date proves something only if the watcher has long been able to hear from a server.
	session, connectedAt := p.client.Session(), t.Now()
	awaitTrue(t, func() bool {
		if session != p.client.Session() || session.State() != client.Connected || p.tight {
			session, connectedAt = p.client.Session(), t.Now()
		}
		return upToDate() || overdue(p.trial, t.Now()-connectedAt)
	})
	p.view(coordspec.RecipeConfig, true)
	p.view(coordspec.RecipeMembers, true)
}
