package recipes

import (
	"time"

	"github.com/squall/squall/model/coord/proto"
	"github.com/squall/squall/sim/env"
)

// RaiseBarrier holds back all who wait at path, until it is lowered. It outlives the session.
func (c *Client) RaiseBarrier(t env.Task, path string) error {
	defer c.keepSession()()
	return c.store.Ensure(t, path, nil)
}

// LowerBarrier lets them pass.
func (c *Client) LowerBarrier(t env.Task, path string) error { return c.beAbsent(t, path) }

// AwaitBarrier blocks while the barrier is raised.
func (c *Client) AwaitBarrier(t env.Task, path string, limit time.Duration) error {
	for deadline := t.Now() + limit; ; {
		found, changed := c.watch(t, proto.GetData(path))
		if found.Code != proto.OK {
			return without(found.Code, proto.NoNode)
		}
		if err := changed.waitUntil(t, deadline); err != nil {
			return err
		}
	}
}

// DoubleBarrier lets Size members start together and end together, once. A member
// whose session ends counts as having left until it is back, so a dead one holds nobody up.
type DoubleBarrier struct {
	Client    *Client
	Dir, Name string
	Size      int
}

func (b *DoubleBarrier) members() string { return b.Dir + "/members" }
func (b *DoubleBarrier) ready() string   { return b.Dir + "/ready" }

// Enter blocks until all the members have called it.
func (b *DoubleBarrier) Enter(t env.Task) error {
	c := b.Client
	for {
		if _, err := c.bePresent(t, b.members()+"/"+b.Name); err != nil {
			return err
		}
		session := c.Session()
		ready, changed := c.watch(t, proto.Exists(b.ready()))
		if ready.Code != proto.NoNode {
			return ready.Code.Err()
		}
		present, err := c.store.Children(t, b.members())
		if err != nil {
			return err
		} else if len(present) >= b.Size {
			return c.store.Ensure(t, b.ready(), nil)
		}
		if c.Session() == session {
			changed.wait(t)
		}
	}
}

// Leave blocks until no member is left inside.
func (b *DoubleBarrier) Leave(t env.Task) error {
	for {
		// Every time round, since a create from a session that was given up may land late.
		if err := b.Client.beAbsent(t, b.members()+"/"+b.Name); err != nil {
			return err
		}
		inside, changed := b.Client.watch(t, proto.GetChildren(b.members()))
		if len(inside.Children) == 0 {
			return inside.Code.Err()
		}
		changed.wait(t)
	}
}
