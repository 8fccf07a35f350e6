package broker

import (
	"errors"
	"time"

	"github.com/squall/squall/model/broker/protocol"
	"github.com/squall/squall/model/broker/topiclog"
	"github.com/squall/squall/sim/env"
)

// readerGrace is how long a reader's cursor waits, after a seek, for the reader to come back.
const readerGrace = time.Minute

// seek moves the cursor, and makes every consumer subscribe again, which drops what each has prefetched.
func (k *consumer) seek(t env.Task, request *protocol.Seek) {
	s := k.subscription
	tp := s.topic
	var offset int64
	// A deposed owner lacks what its successor has stored, and would take the target for the topic's end.
	err := tp.log.Confirm(t)
	switch {
	case err != nil:
	case request.Id != nil:
		offset, _ = tp.log.Offset(position(request.Id))
	case request.PublishTime != nil:
		offset, err = tp.log.Search(t, 0, func(entry topiclog.Stamp) bool { return entry.Published >= int64(request.GetPublishTime()) })
	default:
		k.conn.answer(request.GetRequest(), protocol.Errorf(protocol.Code_NOT_ALLOWED, "a seek needs a message id or a time"))
		return
	}
	var unacked protocol.Places
	if _, exact := tp.log.Offset(position(request.Id)); exact {
		unacked = request.GetId().GetUnacked()
	}
	if err == nil && !s.cursor.Reset(t, offset, unacked, func() bool { return k.attached() && tp.err == nil }) {
		err = errors.New("the consumer was closed meanwhile")
	}
	if err != nil {
		k.conn.answer(request.GetRequest(), notReady(err))
		return
	}
	tp.broker.env.Probe("broker/sought")
	s.observeMove(s.cursor.Floor(), Sought, k.name, 0)
	if !s.cursor.Durable() {
		s.awaitingReader = true
		tp.broker.env.After(readerGrace, func() {
			s.awaitingReader = false
			s.dropIfUnused()
		})
	}
	s.dismissAll()
	clear(s.redeliveries)
	s.cursor.Save(func() { k.conn.answer(request.GetRequest(), nil) })
}

func (k *consumer) unsubscribe(t env.Task, request *protocol.Release) {
	s := k.subscription
	if len(s.consumers) > 1 || !k.attached() {
		k.conn.answer(request.GetRequest(), protocol.Errorf(protocol.Code_CONSUMER_BUSY, "the subscription has other consumers"))
		return
	}
	s.deleting = true
	k.detach()
	err := s.cursor.Delete(t)
	s.topic.forget(s)
	if err == nil {
		s.topic.broker.env.Probe("broker/unsubscribed")
		k.conn.answer(request.GetRequest(), nil)
	} else {
		// It may have taken effect, which no refusal could say.
		k.conn.stream.Abort(err)
	}
}

func (k *consumer) tellLastID(t env.Task, request *protocol.Release) {
	s := k.subscription
	tp, last := s.topic, s.topic.log.End()-1
	response := &protocol.LastIDResponse{Request: request.Request, Last: tp.messageID(last), MarkDelete: tp.messageID(s.cursor.Floor() - 1)}
	if last >= tp.log.Start() {
		entries, err := tp.log.Read(t, last, 1)
		if err != nil {
			k.conn.answer(request.GetRequest(), notReady(err))
			return
		}
		if metadata := protocol.Peek(entries[0].Data); metadata.BatchSize != nil {
			response.Last.Index = new(metadata.GetBatchSize() - 1)
		}
	}
	k.conn.send(protocol.Command_LAST_ID_RESPONSE, &protocol.Command{LastIdResponse: response})
}
