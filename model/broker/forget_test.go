package broker_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/squall/squall/model/broker"
	"github.com/squall/squall/model/broker/protocol"
)

func TestAProducerIsNotForgottenWhileItsEntryIsOnItsWay(t *testing.T) {
	config := withPolicy(broker.Policy{Dedup: true, ForgetAfter: time.Second})
	config.Broker.DedupEvery = 1
	play(t, config, func(s scene) {
		returning, other := s.dial(), s.producer("t")
		returning.openProducer(&protocol.Producer{Name: new("returning")})
		returning.sendAs("returning", 0)
		returning.next()
		s.Sleep(2 * time.Second)

		// The other's entry sets off a save, which finds the first producer idle. Its next entry is just behind.
		s.Env.After(time.Millisecond, func() { returning.sendAs("returning", 1) })
		s.publish(other, "sets off a save")
		returning.sendAs("returning", 1)

		assert.GreaterOrEqual(t, int64(returning.next().GetSendReceipt().GetId().GetLedger()), int64(0))
		assert.EqualValues(t, -1, int64(returning.next().GetSendReceipt().GetId().GetLedger()), "the resend was stored too")
	})
}

func (c *rawConn) sendAs(name string, sequence uint64) {
	metadata := &protocol.Metadata{ProducerName: &name, Sequence: &sequence, PublishTime: one}
	send := &protocol.Send{Producer: one, Sequence: &sequence}
	protocol.Write(c.stream, protocol.Command_SEND, &protocol.Command{Send: send}, protocol.Seal(metadata, nil))
}
