package broker

import (
	"cmp"
	"fmt"
	"maps"

	"github.com/squall/squall/model/broker/protocol"
)

// flaw names the first invariant of a subscription that does not hold, as the rest of a sentence.
func (s *subscription) flaw() string {
	if flaw := cmp.Or(s.flawInConsumers(), s.flawInCounts(), s.flawInKeys(), s.flawInPlaces()); flaw != "" {
		return flaw
	}
	if offset, found := s.deliverable(); found {
		return fmt.Sprintf("keeps offset %d from a consumer that is ready for it", offset)
	}
	return ""
}

func (s *subscription) flawInConsumers() string {
	for i, k := range s.consumers {
		switch {
		case k.conn.closed || k.conn.consumers[k.id] != k || k.index != i:
			return "keeps a consumer that has gone"
		case s.kind == protocol.Subscribe_FAILOVER && (s.active == nil || precedes(k, s.active)):
			return "does not serve its first consumer"
		case s.canSend(k) && !k.queued:
			return "has a consumer that is ready, and gets no turn"
		}
	}
	waiting := map[*consumer]bool{}
	for _, k := range s.ready.consumers {
		if waiting[k] || !k.queued {
			return "has a consumer with a turn too many"
		}
		waiting[k] = true
	}
	return ""
}

func (s *subscription) flawInCounts() string {
	config := &s.topic.broker.config
	entries, messages := 0, 0
	for _, k := range s.consumers {
		own := 0
		for offset := range k.holds {
			if h := s.held[offset]; h.by == k && !s.cursor.Has(offset) {
				entries++
				own += h.messages
			}
		}
		if !s.shared() {
			own = 0
		}
		if !k.unacked.agrees(own, config.ConsumerUnacked) {
			return fmt.Sprintf("has a consumer with %d unacknowledged messages, whose limit is %+v", own, k.unacked)
		}
		messages += own
		if len(k.holds) > len(s.held) {
			return "has a consumer that holds what it was not sent"
		}
	}
	if entries != len(s.held) {
		return fmt.Sprintf("counts %d held entries, and its consumers have %d", len(s.held), entries)
	}
	if !s.unacked.agrees(messages, config.SubscriptionUnacked) {
		return fmt.Sprintf("has %d unacknowledged messages, and its limit is %+v", messages, s.unacked)
	}
	for offset := range s.redeliveries {
		if s.cursor.Has(offset) {
			return "still counts the redeliveries of an entry that is acknowledged"
		}
	}
	return ""
}

func (l limit) agrees(count, most int) bool {
	wronglyOpen := count >= most && !l.reached
	wronglyReached := count <= most/2 && l.reached
	return l.count == count && !wronglyOpen && !wronglyReached
}

func (s *subscription) flawInKeys() string {
	r, seated, holders := &s.keys, 0, map[uint32]keyHolder{}
	if s.kind == protocol.Subscribe_KEY_SHARED {
		seated = len(s.consumers)
		for _, h := range s.held {
			holders[h.key] = keyHolder{r.holders[h.key].by, holders[h.key].entries + 1}
		}
	}
	if !maps.Equal(holders, r.holders) {
		return "has lost count of its keys' messages"
	}
	taken := 0
	for seat, k := range r.seats {
		if k != nil && k.seat == seat {
			taken++
		}
	}
	if taken != seated || taken+len(r.vacant) != len(r.seats) || len(r.vacant) > maxVacantPerTaken*taken {
		return fmt.Sprintf("has %d seats, %d of them vacant, for %d consumers", len(r.seats), len(r.vacant), seated)
	}
	return ""
}

// flawInPlaces looks for an entry that has been taken from the topic, and is not in exactly one place.
func (s *subscription) flawInPlaces() string {
	delayed := make(map[int64]int, s.delayed.Len())
	for _, d := range s.delayed.entries {
		if d.at < s.delayed.entries[0].at {
			return "has its delayed entries out of order"
		}
		delayed[d.offset]++
	}
	for offset := s.cursor.NextUnacked(0); offset < s.next; offset = s.cursor.NextUnacked(offset + 1) {
		places := delayed[offset]
		if _, held := s.held[offset]; held {
			places++
		}
		if _, due := s.replay.Get(offset); due {
			places++
		}
		if places != 1 {
			return fmt.Sprintf("has offset %d in %d places, although it is not acknowledged", offset, places)
		}
	}
	return ""
}

// deliverable finds an entry that dispatch should have sent, or begun to read.
func (s *subscription) deliverable() (offset int64, found bool) {
	anyReady := false
	for _, k := range s.consumers {
		anyReady = anyReady || s.canSend(k)
	}
	if !anyReady || s.unacked.reached || s.window.reading || s.replay.Len() >= lookAhead {
		return 0, false
	}
	for offset, d := range s.replay.Scan {
		if !s.cursor.Has(offset) && s.hasTaker(d.key) {
			return offset, true
		}
	}
	offset = s.cursor.NextUnacked(s.next)
	return offset, offset < s.topic.log.End()
}

// hasTaker reports whether a message with a key can be sent, given that some consumer is ready.
func (s *subscription) hasTaker(key uint32) bool {
	if s.kind != protocol.Subscribe_KEY_SHARED {
		return true
	}
	owner, holder := s.keys.owner(key), s.keys.holders[key].by
	return s.canSend(owner) && (holder == nil || holder == owner)
}
