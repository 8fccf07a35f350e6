package broker

import (
	"cmp"
	"container/heap"
	"maps"
	"slices"
	"time"

	"github.com/squall/squall/model/broker/protocol"
	"github.com/squall/squall/model/broker/topiclog"
	"github.com/squall/squall/model/wire"
)

// subscription hands a topic's unacknowledged entries to its consumers. Each
// one before next is held by one consumer, in replay, or delayed.
type subscription struct {
	topic     *topic
	cursor    *topiclog.Cursor
	kind      protocol.Subscribe_Type
	consumers ranking
	ready     wire.Queue[*consumer] // those that may be sent something, in turn
	active    *consumer             // of a Failover subscription
	keys      keyRing

	next         int64
	replay       []due // by offset
	delayed      delayQueue
	held         map[int64]holding
	unacked      limit
	redeliveries map[int64]uint32
	window       readWindow

	awaitingReader, deleting, unsaved bool
}

// due is an entry that waits for a consumer.
type due struct {
	offset int64
	key    uint32
	// wasDelayed is set until its first delivery.
	wasDelayed bool
}

// holding is an entry that a consumer has been sent.
type holding struct {
	by       *consumer
	key      uint32
	messages int // that are not acknowledged
}

// limit counts unacknowledged messages. It is reached at a maximum, and stays so down to half of that.
type limit struct {
	count   int
	reached bool
}

func (l *limit) add(messages, most int) {
	l.count += messages
	l.reached = l.count >= most || l.reached && l.count > most/2
}

func newSubscription(tp *topic, cursor *topiclog.Cursor) *subscription {
	return &subscription{topic: tp, cursor: cursor, held: map[int64]holding{}, redeliveries: map[int64]uint32{}}
}

func (tp *topic) subscription(cursor *topiclog.Cursor) *subscription {
	for _, s := range tp.subscriptions {
		if s.cursor == cursor {
			return s
		}
	}
	s := newSubscription(tp, cursor)
	tp.subscriptions = append(tp.subscriptions, s)
	return s
}

func (tp *topic) forget(s *subscription) {
	tp.subscriptions = slices.DeleteFunc(tp.subscriptions, func(other *subscription) bool { return other == s })
}

func (s *subscription) shared() bool {
	return s.kind == protocol.Subscribe_SHARED || s.kind == protocol.Subscribe_KEY_SHARED
}

func (s *subscription) admit(k *consumer, kind protocol.Subscribe_Type) *protocol.Error {
	if len(s.consumers) > 0 && (kind != s.kind || kind == protocol.Subscribe_EXCLUSIVE) {
		return protocol.Errorf(protocol.Code_CONSUMER_BUSY, "the subscription is in use as %v", s.kind)
	}
	k.subscription, s.kind, s.awaitingReader = s, kind, false
	heap.Push(&s.consumers, k)
	return nil
}

// joined gives a consumer its share, once it has been told that it is admitted.
func (s *subscription) joined(k *consumer) {
	switch {
	case s.kind == protocol.Subscribe_KEY_SHARED:
		s.keys.add(k, s.topic.broker.env.Rand())
		s.dispatch()
	case s.kind == protocol.Subscribe_FAILOVER && (s.active == nil || precedes(k, s.active) < 0):
		s.activate(k)
	case s.kind == protocol.Subscribe_FAILOVER:
		k.tellActive(false)
	}
}

func (s *subscription) remove(k *consumer) {
	heap.Remove(&s.consumers, k.index)
	k.permits, k.setAside = 0, 0
	if s.kind == protocol.Subscribe_KEY_SHARED {
		s.keys.remove(k)
	}
	if s.active == k && len(s.consumers) > 0 {
		s.activate(s.consumers[0])
	}
	s.takeBack(k, slices.Collect(maps.Keys(k.holds)))
	if len(s.consumers) == 0 {
		// The next consumer may be of another type.
		s.delayed.clear()
		s.active, s.next, s.replay, s.window.entries = nil, 0, nil, nil
		s.dropIfUnused()
	}
}

// dropIfUnused forgets a reader's subscription when the reader has gone.
func (s *subscription) dropIfUnused() {
	if len(s.consumers) == 0 && !s.cursor.Durable() && !s.awaitingReader {
		s.cursor.Drop()
		s.topic.forget(s)
	}
}

func (s *subscription) dismissAll() {
	for _, k := range s.consumers {
		k.permits, k.setAside = 0, 0 // or each would be sent what the last one left
	}
	for len(s.consumers) > 0 {
		s.consumers[len(s.consumers)-1].dismiss()
	}
}

// takeBack makes those of the offsets that a consumer holds due for redelivery.
func (s *subscription) takeBack(k *consumer, offsets []int64) {
	slices.Sort(offsets)
	for _, offset := range offsets {
		if h := s.held[offset]; h.by == k {
			s.release(offset, 0)
			s.redeliveries[offset]++
			s.addDue(due{offset: offset, key: h.key})
		}
	}
	s.dispatch()
}

func (s *subscription) addDue(d due) {
	i, _ := slices.BinarySearchFunc(s.replay, d.offset, func(d due, offset int64) int { return cmp.Compare(d.offset, offset) })
	s.replay = slices.Insert(s.replay, i, d)
}

// release leaves the holder of an entry, if it has one, with only so many of its messages.
func (s *subscription) release(offset int64, left int) {
	h, held := s.held[offset]
	if !held || left >= h.messages {
		return
	}
	k := h.by
	s.count(k, left-h.messages)
	if h.messages = left; left > 0 {
		s.held[offset] = h
	} else {
		delete(k.holds, offset)
		delete(s.held, offset)
		s.keys.release(h.key)
	}
	if !k.unacked.reached {
		k.permits, k.setAside = k.permits+k.setAside, 0
	}
	s.enqueue(k)
}

func (s *subscription) count(k *consumer, messages int) {
	if config := &s.topic.broker.config; s.shared() {
		k.unacked.add(messages, config.ConsumerUnacked)
		s.unacked.add(messages, config.SubscriptionUnacked)
	}
}

// acknowledge calls saved once the acks are durable. An id that names no entry
// has been trimmed, and so was acknowledged before, or was never delivered.
func (s *subscription) acknowledge(ids []*protocol.MessageID, cumulative bool, saved func()) {
	for _, id := range ids {
		offset, exact := s.topic.log.Offset(position(id))
		if !exact {
			continue
		}
		if cumulative {
			s.ackBefore(offset)
		}
		s.cursor.AddPart(offset, id.Unacked)
		if s.release(offset, s.cursor.Unacked(offset).Count()); s.cursor.Has(offset) {
			delete(s.redeliveries, offset)
		}
	}
	if every := s.topic.broker.config.SaveEvery; every > 0 {
		s.saveWithin(every)
		saved()
	} else {
		s.cursor.Save(saved)
	}
	s.dispatch()
}

func (s *subscription) saveWithin(wait time.Duration) {
	if !s.unsaved {
		s.unsaved = true
		s.topic.broker.env.After(wait, func() {
			s.unsaved = false
			s.cursor.Save(func() {})
		})
	}
}

func (s *subscription) ackBefore(end int64) {
	for offset := s.cursor.Floor(); offset < end; offset++ {
		s.release(offset, 0)
		delete(s.redeliveries, offset)
	}
	s.cursor.AddBefore(end)
}
