package broker

import (
	"hash/crc32"

	"github.com/squall/squall/model/broker/protocol"
	"github.com/squall/squall/model/broker/topiclog"
	"github.com/squall/squall/model/bugs"
	"github.com/squall/squall/sim/env"
)

// outgoing is an entry that is in memory.
type outgoing struct {
	due
	sealed   []byte
	metadata *protocol.Metadata
}

// dispatch delivers for as long as there are permits and entries.
func (s *subscription) dispatch() {
	if s.kind == protocol.Subscribe_KEY_SHARED {
		s.dispatchByKey()
		return
	}
	for k := s.nextReady(); k != nil; k = s.nextReady() {
		out, ok := s.takeOldest()
		if !ok {
			return
		}
		if !s.postpone(&out) {
			s.deliver(k, &out)
			s.ready.dropFirst()
			s.enqueue(k)
		}
	}
}

// takeOldest takes an entry to send again if there is one, or else a new one.
func (s *subscription) takeOldest() (outgoing, bool) {
	for {
		offset, _, found := s.replay.Min()
		if !found {
			return s.takeNew()
		}
		if s.cursor.Has(offset) {
			s.replay.PopMin()
			continue
		}
		out, ok := s.fetch(offset)
		if ok {
			s.replay.PopMin()
		}
		return out, ok
	}
}

// takeNew takes the first entry that has never been looked at.
func (s *subscription) takeNew() (outgoing, bool) {
	offset := s.cursor.NextUnacked(s.next)
	if offset >= s.topic.log.End() {
		if s.replay.Len() == 0 {
			s.window.entries = nil // it has caught up
		}
		return outgoing{}, false
	}
	out, ok := s.fetch(offset)
	if ok {
		s.next = offset + 1
	}
	return out, ok
}

// readWindow holds the entries last read from the bookies.
type readWindow struct {
	entries []topiclog.Entry
	first   int64
	reading bool
}

func (w *readWindow) at(offset int64) (topiclog.Entry, bool) {
	i := offset - w.first
	if i < 0 || i >= int64(len(w.entries)) {
		return topiclog.Entry{}, false
	}
	return w.entries[i], true
}

// fetch returns an entry if it is in memory, and otherwise starts to read it.
func (s *subscription) fetch(offset int64) (outgoing, bool) {
	entry, found := s.topic.log.Cached(offset)
	if !found {
		entry, found = s.window.at(offset)
	}
	if !found {
		s.startRead(offset)
		return outgoing{}, false
	}
	metadata := protocol.Peek(entry.Data)
	key := metadata.OrderingKey
	if key == nil {
		key = []byte(metadata.GetKey())
	}
	return outgoing{due{offset: offset, key: crc32.ChecksumIEEE(key)}, entry.Data, metadata}, true
}

func (s *subscription) startRead(offset int64) {
	if s.window.reading {
		return
	}
	s.window.reading = true
	b := s.topic.broker
	b.env.Go(func(t env.Task) {
		entries, err := s.topic.log.Read(t, offset, b.config.ReadBatch)
		if err != nil {
			b.env.Probe("broker/read-failed")
			b.env.Logf("reading %s: %v", s.topic.name, err)
			d, _ := s.replay.Get(offset)
			if d.wasDelayed && b.bug.Is(bugs.DelayedMessageForgotten) {
				s.replay.Delete(offset)
			}
			env.Sleep(t, b.config.UpkeepEvery/4)
		}
		s.window = readWindow{entries: entries, first: offset}
		s.dispatch()
	})
}

func (s *subscription) deliver(k *consumer, out *outgoing) {
	tp, b := s.topic, s.topic.broker
	if s.cursor.Has(out.offset) {
		env.Assert(b.env, false, "%s sent offset %d after its ack", s.cursor.Name(), out.offset)
	}
	delivery := &protocol.Delivery{Consumer: &k.id, Id: tp.messageID(out.offset), Epoch: k.epoch}
	if !tp.policy.Lax.WholeBatches {
		delivery.Unacked = s.cursor.Unacked(out.offset)
	}
	if count := s.redeliveries[out.offset]; count > 0 {
		delivery.Redeliveries = &count
	}
	if out.metadata.DeliverAt != nil && s.shared() {
		b.env.Observe(Released{tp.name, s.cursor.Name(), tp.log.Position(out.offset), b.now()})
	}
	messages := int(out.metadata.GetBatchSize())
	if delivery.Unacked != nil {
		messages = min(messages, protocol.Places(delivery.Unacked).Count())
	}
	k.permits -= int64(messages)
	s.hold(out.offset, holding{k, out.key, messages})
	if k.unacked.reached || s.unacked.reached {
		b.env.Probe("broker/unacked-limit")
	}
	tp.bundle.traffic++
	protocol.Write(k.conn.stream, protocol.Command_MESSAGE, &protocol.Command{Delivery: delivery}, out.sealed)
	k.conn.noteDelivery()
}
