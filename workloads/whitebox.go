package workloads

import (
	"github.com/squall/squall/checker"
	coordspec "github.com/squall/squall/checker/coord"
	ledgerspec "github.com/squall/squall/checker/ledger"
	queuespec "github.com/squall/squall/checker/queue"
	"github.com/squall/squall/model/broker"
	"github.com/squall/squall/model/coord"
	"github.com/squall/squall/model/coord/proto"
	"github.com/squall/squall/model/coord/tree"
	"github.com/squall/squall/model/coord/zab"
	"github.com/squall/squall/model/ledger"
	"github.com/squall/squall/model/ledger/bookie"
	"github.com/squall/squall/sim"
	"github.com/squall/squall/sim/env"
)

// addChecks adds the checks that watch the servers.
func (c *cluster) addChecks(top layer) {
	t := c.trial
	if top >= brokerLayer {
		t.Check(checkOwnership, c.owners.Result)
	}
	t.Check(checkWALReplay, func() checker.Result {
		return c.replicas.Result().And(c.promises.Result()).And(c.multis.Result())
	})
	t.Check(checkDiskSpace, func() checker.Result { return c.space })
	t.Check(checkZAB, c.ensemble.Result)
	t.Check(checkSessions, c.sessions.Result)
	if top >= ledgerLayer {
		t.Check(checkBookies, c.store.Bookies)
		t.Check(checkLedgerMetadata, c.store.Metadata)
		t.Check(checkReReplication, c.store.Repairs)
	}
	if top >= brokerLayer {
		t.Check(checkTopicStorage, c.storage.Result)
	}
}

// observe puts what the servers report into the checks' own terms.
func (c *cluster) observe(node *sim.Node, fact env.Observation) {
	name, now := node.Name(), c.trial.World.Now()
	switch fact := fact.(type) {
	case *coord.Applied:
		c.replicas.Applied(name, fact.Previous, fact.Zxid, c.items(fact.Changed))
		c.coordWatches.Get(node).noteApplied()
		if changedNoNode := len(fact.Changed) == 1 && len(fact.Nodes) == 0; changedNoNode {
			c.coordWatches.Get(node).leases.Applied(fact.Zxid)
		}
		if fact.Zxid > c.lastZxid {
			c.lastZxid = fact.Zxid
			c.coordWatches.Get(node).server.Applies(fact.Zxid)
			c.multis.Applied(name, fact.Zxid, len(fact.Nodes), now)
			c.commit(node, fact)
		}
	case coord.State:
		c.replicas.State(name, fact.Zxid, c.items(fact.Items))
		if fact.Zxid > 0 && !node.HasRole(zab.RoleServing) {
			c.coordWatches.Get(node).server.Restores(fact.Zxid)
		}
	case zab.Replayed:
		c.replicas.Replayed(name, int64(fact.Snapshot), int64(fact.First))
	case *bookie.Promised:
		if !c.guard.damaged(node) {
			c.promises.Confirmed(name, ledgerspec.Stored(*fact), now)
		}
	case bookie.Holdings:
		c.bookieRestarted(node, &fact)
	case broker.Admitting:
		c.moves.observe(fact, now)
		admission := queuespec.Admission{
			Broker: name, First: fact.First, Last: fact.Last, Session: fact.Session, Since: now,
		}
		if fact.Stopped {
			c.owners.Stop(admission)
		} else {
			c.owners.Admit(admission)
		}
	case broker.Serving:
		c.topicServed(node, fact)
	case env.Lingering:
		c.lingering[node] = fact.Work
	case broker.Moved:
		if fact.Cause == broker.Sought {
			c.storage.Sought(fact.Topic, fact.Subscription, fact.To.Ledger, fact.To.Entry)
		} else {
			c.storage.Advancing(fact.Topic, fact.Subscription)
		}
	case ledger.Deleting:
		c.promises.Deleted(fact.Ledger)
	}
}

func (c *cluster) bookieRestarted(node *sim.Node, fact *bookie.Holdings) {
	disk := diskOf(fact.Cookie)
	c.store.Mounted(disk)
	c.repairs.mount(disk, c.trial.World.Now())
	if fact.Incomplete {
		return
	}
	held := make([]ledgerspec.Stored, len(fact.Held))
	for i, h := range fact.Held {
		held[i] = ledgerspec.Stored(h)
	}
	c.promises.Restarted(node.Name(), held, fact.Horizon, c.trial.World.Now())
}

// items returns a list that is valid until the next call.
func (c *cluster) items(from []tree.Item) []coordspec.Item {
	c.itemBuffer = c.itemBuffer[:0]
	for _, item := range from {
		c.itemBuffer = append(c.itemBuffer, coordspec.Item(item))
	}
	return c.itemBuffer
}

var eventKinds = map[proto.EventType]coordspec.Kind{
	proto.EventCreated: coordspec.Create, proto.EventDeleted: coordspec.Delete,
	proto.EventDataChanged: coordspec.Set, proto.EventChildrenChanged: coordspec.Children,
}

func (c *cluster) commit(server *sim.Node, fact *coord.Applied) {
	history := c.trial.History
	if fact.ClosedSession != 0 {
		c.owners.SessionEnded(fact.ClosedSession) // before the locks that go with it
	}
	for i := range fact.Nodes {
		change := &fact.Nodes[i]
		c.commits.Changes = append(c.commits.Changes, &coordspec.NodeChange{
			Span: history.Moment(server.Name()), Zxid: fact.Zxid,
			Kind: eventKinds[change.Type], Path: change.Path, Owner: change.Owner,
		})
		c.commitLayout(server, change)
		c.commitBrokerNode(server, change)
	}
	if fact.ClosedSession != 0 {
		c.moves.ended[fact.ClosedSession] = true
		c.commits.Ends = append(c.commits.Ends, &coordspec.SessionEnd{
			Span: history.Moment(server.Name()), Zxid: fact.Zxid, Session: fact.ClosedSession,
		})
	}
}
