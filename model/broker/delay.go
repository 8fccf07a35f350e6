package broker

import (
	"container/heap"
	"time"

	"github.com/squall/squall/sim/env"
)

// delayQueue holds the entries whose time has not come, soonest first.
type delayQueue struct {
	entries []delayed
	timer   env.Timer
}

type delayed struct {
	due
	at int64
}

func (q *delayQueue) Len() int           { return len(q.entries) }
func (q *delayQueue) Less(i, j int) bool { return q.entries[i].at < q.entries[j].at }
func (q *delayQueue) Swap(i, j int)      { q.entries[i], q.entries[j] = q.entries[j], q.entries[i] }
func (q *delayQueue) Push(entry any)     { q.entries = append(q.entries, entry.(delayed)) }

func (q *delayQueue) Pop() any {
	last := q.entries[len(q.entries)-1]
	q.entries = q.entries[:len(q.entries)-1]
	return last
}

func (q *delayQueue) clear() { q.entries = nil }

// postpone holds an entry back if its time has not come. As in Pulsar, only shared subscriptions honour delays.
func (s *subscription) postpone(out *outgoing) bool {
	if out.metadata.DeliverAt == nil || !s.shared() {
		return false
	}
	b, at := s.topic.broker, out.metadata.GetDeliverAt()
	if at <= b.now()+s.topic.policy.Lax.DelayTick.Milliseconds() {
		return false
	}
	b.env.Probe("broker/delayed")
	heap.Push(&s.delayed, delayed{due{offset: out.offset, key: out.key, wasDelayed: true}, at})
	if s.delayed.timer == nil {
		s.delayed.timer = b.env.After(0, s.releaseDue)
	} else if s.delayed.entries[0].offset == out.offset {
		s.delayed.timer.Reset(0)
	}
	return true
}

func (s *subscription) releaseDue() {
	b, q := s.topic.broker, &s.delayed
	now := b.now()
	for q.Len() > 0 && q.entries[0].at <= now {
		d := heap.Pop(q).(delayed).due
		s.replay.Set(d.offset, d)
	}
	if q.Len() > 0 {
		// The wall clock may jump, so a long wait is taken in parts.
		wait := min(q.entries[0].at-now, b.config.UpkeepEvery.Milliseconds())
		q.timer.Reset(time.Duration(wait) * time.Millisecond)
	}
	s.dispatch()
}
