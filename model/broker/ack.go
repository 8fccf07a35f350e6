package broker

import (
	"slices"
	"time"

	"github.com/squall/squall/model/broker/protocol"
)

func (c *conn) acknowledge(ack *protocol.Ack) {
	k, refusal := c.admitted(ack.GetConsumer())
	switch {
	case refusal != nil:
		c.answerAck(ack, refusal)
	case ack.GetCumulative() && k.subscription.shared():
		c.answerAck(ack, notAllowed("a cumulative ack would cover other consumers' messages"))
	default:
		k.subscription.acknowledge(ack.Ids, ack.GetCumulative(), func() { c.answerAck(ack, nil) })
	}
}

// answerAck sends a receipt, if the client asked for one.
func (c *conn) answerAck(ack *protocol.Ack, refusal *protocol.Error) {
	if ack.Request == nil {
		return
	}
	response := &protocol.AckResponse{Consumer: ack.Consumer, Request: ack.Request}
	if refusal != nil {
		response.Code, response.Text = &refusal.Code, &refusal.Text
	}
	c.send(protocol.Command_ACK_RESPONSE, &protocol.Command{AckResponse: response})
}

// acknowledge calls saved once the acks are durable. It ignores an id that names no entry: either that has been
// trimmed, and so was acknowledged before, or it was never delivered.
func (s *subscription) acknowledge(ids []*protocol.MessageID, cumulative bool, saved func()) {
	for _, id := range ids {
		offset, exact := s.topic.log.Offset(position(id))
		if !exact {
			continue
		}
		if cumulative {
			s.ackBefore(offset)
		}
		s.cursor.AddPart(offset, id.UnackedPlaces())
		s.release(offset, s.cursor.Unacked(offset).Count())
		if s.cursor.Has(offset) {
			delete(s.redeliveries, offset)
		}
	}
	if every := s.topic.policy.Lax.SaveEvery; every > 0 {
		s.saveWithin(every)
		saved()
	} else {
		s.cursor.Save(saved)
	}
	s.dispatch()
}

func (s *subscription) saveWithin(wait time.Duration) {
	if s.saveScheduled {
		return
	}
	s.saveScheduled = true
	s.topic.broker.env.After(wait, func() {
		s.saveScheduled = false
		s.cursor.Save(func() {})
	})
}

func (s *subscription) ackBefore(end int64) {
	for offset := s.cursor.Floor(); offset < end; offset++ {
		s.release(offset, 0)
		delete(s.redeliveries, offset)
	}
	s.cursor.AddBefore(end)
}

// redeliver takes back the named messages or, with none named or where order matters, all that the consumer holds.
func (k *consumer) redeliver(request *protocol.Redeliver) {
	s := k.subscription
	if request.Epoch != nil {
		k.epoch = request.Epoch
	}
	var offsets []int64
	if len(request.Ids) == 0 || !s.shared() {
		offsets = k.heldOffsets()
	} else {
		offsets = k.heldAmong(request.Ids)
	}
	// As in Pulsar, only a shared subscription counts. The others also take back what the application never saw.
	if s.shared() {
		for _, offset := range offsets {
			s.redeliveries[offset]++
		}
	}
	k.setAside = min(k.setAside, int64(len(offsets)))
	s.takeBack(k, offsets)
}

// heldAmong gives the offsets, sorted and once each, of the messages that the consumer holds.
func (k *consumer) heldAmong(ids []*protocol.MessageID) []int64 {
	var offsets []int64
	for _, id := range ids {
		offset, exact := k.subscription.topic.log.Offset(position(id))
		_, held := k.holds[offset]
		if exact && held {
			offsets = append(offsets, offset)
		}
	}
	slices.Sort(offsets)
	return slices.Compact(offsets)
}
