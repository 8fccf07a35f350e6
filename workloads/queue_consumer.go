package workloads

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/squall/squall"
	queuespec "github.com/squall/squall/checker/queue"
	"github.com/squall/squall/model/broker/client"
	"github.com/squall/squall/sim/env"
)

const (
	// takeAtOnce is the most messages that one operation takes from a partition.
	takeAtOnce = 3
	// keptHoles is how many unacknowledged messages a consumer tries to keep to the end of a run.
	keptHoles = 2
	// recentMessages is how far back a seek or a reader goes.
	recentMessages = 24
	// readerMessages and visitorMessages are the most that a reader and a visit take.
	readerMessages, visitorMessages = 12, 4
	// holeLifetime is how long a finishing consumer keeps its holes while nothing comes, since they may be what
	// blocks it.
	holeLifetime = 3 * second
)

// The choices of a consumer's operations.
const (
	messagesToHold        upTo  = takeAtOnce
	holesToLeave          below = keptHoles
	triesSharedAckUpTo    oneIn = 4
	takenBeforeRedelivery below = takeAtOnce
	pollsAfterRedelivery  below = 2
	readsFromOldest       oneIn = 4
)

// seeksByID has the two ways to seek: by a message's id, or by its time.
var seeksByID = []bool{true, false}

// consumerClient has a consumer on every partition, all for one subscription.
type consumerClient struct {
	*queueClient
	slots []*slot
	// errands counts the readers and visits under way.
	errands int
	retired bool
}

// slot is its consumer of one partition, with the messages that it has taken and not acknowledged.
type slot struct {
	*tap
	held []client.MessageID
	// acked has the last few that it consumed.
	acked   []client.MessageID
	seeking bool
	// deletedAt is a place at which the subscription of its visits did not exist. One that may still exist is not
	// used again.
	deletedAt      int64
	doubtfulVisits int
}

func newConsumerClient(k *queueClient) *consumerClient {
	c := &consumerClient{queueClient: k}
	k.consumers = append(k.consumers, c)
	return c
}

func (c *consumerClient) client() squall.Client {
	ops := map[string]func(env.Task, squall.Op){}
	for kind, act := range map[string]func(env.Task, *slot, int){
		"hold": c.hold, "ack-held": c.ackHeld, "ack-up-to": c.ackUpTo, "nack": c.nack, "redeliver": c.redeliver,
		"resubscribe": c.resubscribe, "seek": c.seek, "read": c.read, "visit": c.visit,
		"ack-blindly": c.ackBlindly, "ack-again": c.ackAgain, "ack-and-close": c.ackAndClose,
		"change-options": c.changeOptions,
	} {
		ops[kind] = func(t env.Task, op squall.Op) {
			s, arg := oneOf(c.slots, op.Arg)
			if !s.seeking && !c.retired {
				act(t, s, arg)
			}
		}
	}
	ops["restart"] = c.restart
	ops["consume"] = func(t env.Task, _ squall.Op) { c.consume(t, takeAtOnce) }
	return squall.Client{Setup: c.setup, Ops: ops, Finish: c.finish, ReadBack: c.retire}
}

func (c *consumerClient) setup(t env.Task) {
	c.discover(t)
	name, kind := firstSubscription, firstType.Get(c.trial.Settings)
	if strings.HasSuffix(c.env.Name(), consumerPrefix+"3") {
		name, kind = secondSubscription, secondType.Get(c.trial.Settings)
	}
	for _, partition := range c.all {
		s := &slot{tap: c.open(partition, name, queuespec.Subscribe{Type: kind})}
		c.slots = append(c.slots, s)
		if c.subscriptions[s.subscribe.Subscription] == nil {
			c.subscriptions[s.subscribe.Subscription] = &progress{came: map[string]bool{}}
		}
	}
	for _, s := range c.slots {
		awaitTrue(t, func() bool { return c.subscriptions[s.subscribe.Subscription].since != 0 })
		c.trial.Advanced()
	}
	c.subscribed++
}

func (s *slot) take(t env.Task, most int) (ids []client.MessageID) {
	for len(ids) < most {
		m, got := s.receive(t, 0)
		if !got {
			break
		}
		ids = append(ids, m.ID)
	}
	return ids
}

func (c *consumerClient) consume(t env.Task, most int) (taken int) {
	for _, s := range c.slots {
		ids := s.take(t, most)
		s.ack(ids...)
		s.acked = append(s.acked[max(len(s.acked)-recentMessages, 0):], ids...)
		taken += len(ids)
	}
	return taken
}

func (c *consumerClient) hold(t env.Task, s *slot, arg int) {
	s.held = append(s.held, s.take(t, messagesToHold.chosen(arg))...)
}

// ackHeld often leaves the oldest, so that holes last.
func (c *consumerClient) ackHeld(_ env.Task, s *slot, arg int) {
	keep := holesToLeave.chosen(arg)
	if c.blocks {
		keep = 0
	}
	s.ackAllButOldest(keep)
}

func (s *slot) ackAllButOldest(keep int) {
	keep = min(keep, len(s.held))
	s.ack(s.held[keep:]...)
	s.held = s.held[:keep]
}

// ackUpTo is refused on a shared subscription, and then the messages stay held.
func (c *consumerClient) ackUpTo(t env.Task, s *slot, arg int) {
	ids := s.take(t, takeAtOnce)
	if len(ids) == 0 {
		return
	}
	if s.subscribe.Type == queuespec.Exclusive || s.subscribe.Type == queuespec.Failover {
		s.ackUpTo(ids[len(ids)-1])
		s.held = nil
		return
	}
	if triesSharedAckUpTo.chosen(arg) {
		s.ackUpTo(ids[len(ids)-1])
	}
	s.held = append(s.held, ids...)
}

func (c *consumerClient) nack(t env.Task, s *slot, _ int) {
	s.held = append(s.held, s.take(t, 1)...)
	if len(s.held) > 0 {
		s.nack(s.held[len(s.held)-1])
		s.held = s.held[:len(s.held)-1]
	}
}

// redeliver sometimes waits for what comes next, as an application that has just failed would.
func (c *consumerClient) redeliver(t env.Task, s *slot, arg int) {
	s.held = append(s.held, s.take(t, takenBeforeRedelivery.chosen(arg))...)
	s.nack()
	s.held = nil
	wait := time.Duration(pollsAfterRedelivery.chosen(arg)) * poll
	m, got := s.receive(t, wait)
	if got {
		s.held = append(s.held, m.ID)
	}
}

func (c *consumerClient) resubscribe(_ env.Task, s *slot, _ int) { s.tap = s.reopen() }

// recent picks one of the last messages with a known place in a partition, or returns nil.
func (c *consumerClient) recent(s *slot, arg int) *queuespec.Publish {
	receipted := c.receipted[s.subscribe.Subscription.Topic]
	if len(receipted) == 0 {
		return nil
	}
	p := oneOfLast(receipted, recentMessages, arg)
	if !p.Duplicate && p.Topic == s.subscribe.Subscription.Topic {
		return p
	}
	return nil
}

func (c *consumerClient) seek(_ env.Task, s *slot, arg int) {
	byID, rest := oneOf(seeksByID, arg)
	target := c.recent(s, rest)
	if target == nil {
		return
	}
	op := &queuespec.Seek{
		Span: c.recorder.Invoke(c.env.Name()), Subscription: s.subscribe.Subscription,
		Consumer: s.subscribe.Consumer,
	}
	c.history.Seeks = append(c.history.Seeks, op)
	s.seeking = true
	done := func(err error) {
		c.recorder.Complete(&op.Span, queueOutcome(err))
		s.seeking = false
		if !c.retired {
			s.tap = s.reopen()
		}
	}
	if byID {
		op.ID = target.ID
		s.consumer.Seek(client.MessageID{Ledger: op.ID.Ledger, Entry: op.ID.Entry}, done)
	} else {
		op.Time = target.Time
		s.consumer.SeekTime(time.UnixMilli(op.Time), done)
	}
}

// errand does something with a consumer of its own, in the background, one at a time.
func (c *consumerClient) errand(run func(env.Task)) {
	if c.errands == 0 {
		c.errands++
		c.env.Go(func(t env.Task) {
			run(t)
			c.errands--
		})
	}
}

func (c *consumerClient) read(_ env.Task, s *slot, arg int) {
	pattern := queuespec.Subscribe{Type: queuespec.Reader, From: queuespec.MessageID{Ledger: -1, Entry: -1}}
	start := c.recent(s, arg)
	if start != nil && !readsFromOldest.chosen(arg) {
		pattern.From = start.ID
	}
	c.errand(func(t env.Task) {
		reader := c.open(s.config.Topic, c.env.Name()+"-reader"+strconv.Itoa(c.taps), pattern)
		reader.browse(t, readerMessages)
		reader.consumer.Close()
	})
}

// visit makes a subscription, leaves a backlog on it, and deletes it. The next visit
// uses the same name, so it would see that backlog if the deletion had not held.
func (c *consumerClient) visit(_ env.Task, s *slot, _ int) {
	if c.blocks {
		return // one that it failed to delete would block the producers for good
	}
	c.errand(func(t env.Task) {
		name := c.env.Name() + "-visit" + strconv.Itoa(s.doubtfulVisits)
		actual := queuespec.Subscription{Topic: s.subscribe.Subscription.Topic, Name: name}
		c.renamed[actual] = queuespec.Subscription{Topic: actual.Topic, Name: actual.Name + "." + strconv.Itoa(c.taps)}
		if s.deletedAt == 0 {
			s.deletedAt = c.recorder.Place()
		}
		visitor := c.open(s.config.Topic, actual.Name, queuespec.Subscribe{
			Type: queuespec.Exclusive, Since: s.deletedAt,
		})
		visitor.browse(t, visitorMessages)
		op := &queuespec.Unsubscribe{
			Span: c.recorder.Invoke(c.env.Name()), Subscription: visitor.subscribe.Subscription,
		}
		c.history.Unsubscribes = append(c.history.Unsubscribes, op)
		err := env.Await(t, visitor.consumer.Unsubscribe)
		// Even after a refusal nobody will read it, which the history shows by leaving the outcome unknown.
		c.recorder.Complete(&op.Span, outcome(err))
		if err != nil {
			s.doubtfulVisits++
		}
		s.deletedAt = op.Invoked
	})
}

// surge adds consumers to its subscription, which acknowledge all that they get.
func (c *consumerClient) surge(count int) (end func()) {
	over := false
	for i := range count {
		s := c.slots[i%len(c.slots)]
		c.env.Go(func(t env.Task) {
			extra := c.open(s.config.Topic, s.config.Subscription, s.subscribe)
			for !over {
				m, got := extra.receive(t, 4*poll)
				if got {
					extra.ack(m.ID)
				}
			}
			extra.consumer.Close()
		})
	}
	return func() { over = true }
}

// finish consumes until every subscription has had all that it is owed. It keeps its
// attachments, which a stalled broker must serve as they are, and if it can a few holes.
func (c *consumerClient) finish(t env.Task) {
	for _, s := range c.slots {
		s.ackAllButOldest(keptHoles)
	}
	lastTaken := t.Now()
	// Each message may come again, but one that comes for ever is no advance.
	backlog := 2 * len(c.history.Publishes)
	for {
		taken := c.consume(t, everything)
		if taken > 0 {
			lastTaken = t.Now()
			if backlog > 0 {
				backlog -= taken
				c.trial.Advanced()
			}
			env.Sleep(t, poll/10)
			continue
		}
		if c.blocks || t.Now()-lastTaken > holeLifetime {
			for _, s := range c.slots {
				s.ackAllButOldest(0)
			}
		}
		if c.retired || c.finished() && !c.othersMayBeBlocked() {
			return
		}
		pause(t, lastTaken)
	}
}

func (c *consumerClient) finished() bool {
	behind := func(s *slot) bool { return s.seeking || !c.caughtUp(s.subscribe.Subscription) }
	return c.producing == 0 && c.errands == 0 && !slices.ContainsFunc(c.slots, behind)
}

// othersMayBeBlocked reports whether another consumer awaits messages, which this one's backlog would block.
func (c *consumerClient) othersMayBeBlocked() bool {
	waits := func(other *consumerClient) bool { return !other.retired && !other.finished() }
	return c.blocks && slices.ContainsFunc(c.consumers, waits)
}

// retire leaves the subscription to the verifier.
func (c *consumerClient) retire(env.Task, int) {
	c.retired = true
	for _, s := range c.slots {
		s.consumer.Close()
	}
}
