package broker

import (
	"errors"
	"math"

	"github.com/squall/squall/model/broker/protocol"
	"github.com/squall/squall/model/broker/topiclog"
	"github.com/squall/squall/sim/env"
)

// publish answers in the order asked, so a refusal or a duplicate waits for the entries before it.
// If size is over the limit, sealed may be missing.
func (c *conn) publish(send *protocol.Send, sealed []byte, size int64) {
	p := c.producers[send.GetProducer()]
	if p == nil || p.topic == nil || p.topic.err != nil {
		return // the client sends it again after CLOSE_PRODUCER
	}
	tp, b := p.topic, c.broker
	tp.debts.Push(c.owe(len(sealed)))
	metadata, refusal := p.validate(sealed, size)
	if refusal != nil {
		tp.log.AfterPending(func() { p.refuse(send, refusal) })
		return
	}
	numbers := tp.numberingOf(metadata)
	if duplicate := tp.dedup.submit(numbers); duplicate {
		b.env.Probe("broker/dropped-duplicate")
		nowhere := &protocol.MessageID{Ledger: new(uint64(math.MaxUint64)), Entry: new(uint64(math.MaxUint64))}
		tp.log.AfterPending(func() {
			if tp.dedup.onlySubmitted(numbers.producer, numbers.first) {
				env.Assert(b.env, false, "drops message %d of %s, which it has not stored", numbers.first, p.name)
			}
			p.sendReceipt(send, nowhere)
		})
		return
	}
	tp.bundle.traffic++
	arrived := b.now()
	tp.log.Append(sealed, int64(metadata.GetPublishTime()), func(offset int64, entry topiclog.Entry) {
		b.env.Observe(Stored{tp.name, tp.log.Position(offset), arrived, entry.Bytes})
		tp.dedup.store(numbers, entry)
		p.sendReceipt(send, tp.messageID(offset))
		tp.appended()
	})
}

func (p *producer) validate(sealed []byte, size int64) (*protocol.Metadata, *protocol.Error) {
	limit := p.conn.broker.config.MaxMessage
	metadata, payload, err := protocol.Unseal(sealed)
	switch {
	case size > int64(limit+protocol.MetadataRoom) || len(payload) > limit:
		return nil, notAllowed("the message has %d bytes, and the limit is %d", size, limit)
	case errors.Is(err, protocol.ErrChecksum):
		return nil, protocol.Errorf(protocol.Code_CHECKSUM_ERROR, "%v", err)
	case err != nil:
		return nil, notAllowed("bad metadata: %v", err)
	case metadata.GetBatchSize() < 1 || metadata.GetBatchSize() > protocol.MaxBatch:
		return nil, notAllowed("a batch has 1 to %d messages", protocol.MaxBatch)
	case (metadata.ReplicatedFrom != nil) != p.replicates():
		return nil, notAllowed("only a replicator sends copies, and it sends nothing else")
	default:
		return metadata, nil
	}
}

func (p *producer) sendReceipt(send *protocol.Send, id *protocol.MessageID) {
	p.answerPublish(protocol.Command_SEND_RECEIPT, &protocol.Command{SendReceipt: &protocol.SendReceipt{
		Producer: send.Producer, Sequence: send.Sequence, HighestSequence: send.HighestSequence, Id: id,
	}})
}

// refuse names a batch by its highest sequence number, which is what the Java client matches.
func (p *producer) refuse(send *protocol.Send, refusal *protocol.Error) {
	sequence := max(send.GetSequence(), send.GetHighestSequence())
	p.answerPublish(protocol.Command_SEND_ERROR, &protocol.Command{SendError: &protocol.SendError{
		Producer: send.Producer, Sequence: &sequence, Code: &refusal.Code, Text: &refusal.Text,
	}})
}

func (p *producer) answerPublish(kind protocol.Command_Kind, command *protocol.Command) {
	if tp := p.topic; !tp.unloaded {
		oldest := tp.debts.Pop()
		env.Assert(tp.broker.env, oldest.conn == p.conn, "a topic answered its publishes out of order")
		oldest.settle()
	}
	p.conn.send(kind, command)
}

func (tp *topic) appended() {
	tp.saveDedupIfDue()
	for _, s := range tp.subscriptions {
		s.dispatch()
	}
	tp.changed.Broadcast()
}

// awaitPending blocks until the publishes so far are answered, or never will be.
func (tp *topic) awaitPending(t env.Task) {
	answered := false
	tp.log.AfterPending(func() {
		answered = true
		tp.changed.Broadcast()
	})
	tp.changed.Wait(t, func() bool { return answered || tp.unloaded })
}
