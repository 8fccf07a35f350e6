package main

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/squall/squall/cmd/squall/servetest"
	"github.com/squall/squall/model/broker/protocol"
)

// pulsarConn speaks to the broker one frame at a time. Its producer and its consumer both have the id 1.
type pulsarConn struct {
	net.Conn
	t testing.TB
}

var one = new(uint64(1))

func dialPulsar(t testing.TB, server *servetest.Server) pulsarConn {
	socket, err := net.Dial("tcp", server.Pulsar)
	require.NoError(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	require.NoError(t, socket.SetDeadline(time.Now().Add(time.Minute)))
	c := pulsarConn{socket, t}
	require.NotNil(t, c.call(protocol.Command_CONNECT, &protocol.Command{
		Connect: &protocol.Connect{ClientVersion: new("test")},
	}, nil).Connected)
	return c
}

func (c pulsarConn) send(kind protocol.Command_Kind, command *protocol.Command, sealed []byte) error {
	command.Kind = new(int32(kind))
	encoded, err := proto.Marshal(command)
	head := binary.BigEndian.AppendUint32(nil, uint32(4+len(encoded)+len(sealed)))
	head = binary.BigEndian.AppendUint32(head, uint32(len(encoded)))
	_, writeErr := (&net.Buffers{head, encoded, sealed}).WriteTo(c.Conn)
	return errors.Join(err, writeErr)
}

func (c pulsarConn) receive() (command *protocol.Command, sealed []byte, err error) {
	var size uint32
	if err := binary.Read(c, binary.BigEndian, &size); err != nil {
		return nil, nil, err
	}
	frame := make([]byte, size)
	if _, err := io.ReadFull(c, frame); err != nil {
		return nil, nil, err
	}
	_, command, sealed, err = protocol.Read(frame)
	return command, sealed, err
}

func (c pulsarConn) call(kind protocol.Command_Kind, command *protocol.Command, sealed []byte) *protocol.Command {
	require.NoError(c.t, c.send(kind, command, sealed))
	answer, _, err := c.receive()
	require.NoError(c.t, err)
	return answer
}

func (c pulsarConn) openProducer(topic string) *protocol.Command {
	c.call(protocol.Command_LOOKUP, &protocol.Command{Lookup: &protocol.TopicQuery{Topic: &topic, Request: one}}, nil)
	return c.call(protocol.Command_PRODUCER, &protocol.Command{
		Producer: &protocol.Producer{Topic: &topic, Producer: one, Request: one},
	}, nil)
}

func producerOn(t testing.TB, server *servetest.Server) pulsarConn {
	c := dialPulsar(t, server)
	require.NotNil(t, c.openProducer("t").ProducerSuccess)
	return c
}

// consumerOn needs the topic "t" to have been looked up, as producerOn does.
func consumerOn(t testing.TB, server *servetest.Server, subscription string) pulsarConn {
	c := dialPulsar(t, server)
	require.NotNil(t, c.call(protocol.Command_SUBSCRIBE, &protocol.Command{Subscribe: &protocol.Subscribe{
		Topic: new("t"), Subscription: &subscription, Type: protocol.Subscribe_EXCLUSIVE.Enum(), Consumer: one,
		Request: one, FromEarliest: new(true),
	}}, nil).Success)
	require.NoError(t, c.send(protocol.Command_FLOW, &protocol.Command{
		Flow: &protocol.Flow{Consumer: one, Permits: new(uint32(1 << 30))},
	}, nil))
	return c
}

func sendCommand(sequence int) *protocol.Command {
	return &protocol.Command{Send: &protocol.Send{Producer: one, Sequence: new(uint64(sequence))}}
}

func seal(payload []byte) []byte {
	return protocol.Seal(&protocol.Metadata{ProducerName: new("test"), Sequence: one, PublishTime: one}, payload)
}

func (c pulsarConn) nextPayload() []byte {
	_, sealed, err := c.receive()
	require.NoError(c.t, err)
	_, payload, err := protocol.Unseal(sealed)
	require.NoError(c.t, err)
	return payload
}

func TestServeLosesNoReceiptedMessageToKill9(t *testing.T) {
	t.Parallel()
	const config = "topic: {retention-time: -1s}\nbroker.ledger-entries: 700\nledger.checkpoint-every: 500"
	dir, receipted := t.TempDir(), map[string]bool{}
	for round := range 4 {
		began := time.Now()
		server := servetest.Start(t, dir, config)
		p := producerOn(t, server)
		assert.Less(t, time.Since(began), 15*time.Second, "it waited for the last run's sessions")
		require.NotNil(t, p.call(protocol.Command_SEND, sendCommand(0), seal(nil)).SendReceipt)
		survivors, k := 0, consumerOn(t, server, strconv.Itoa(round))
		for markers := 0; markers <= round; {
			if payload := k.nextPayload(); len(payload) == 0 {
				markers++
			} else if receipted[string(payload)] {
				survivors++
			}
		}
		require.Equal(t, len(receipted), survivors)

		first := round * 1_000_000
		go func() {
			for i := first; p.send(protocol.Command_SEND, sendCommand(i), seal([]byte(strconv.Itoa(i)))) == nil; {
				i++
			}
		}()
		for answer, _, err := p.receive(); err == nil; answer, _, err = p.receive() {
			sequence := int(answer.GetSendReceipt().GetSequence())
			receipted[strconv.Itoa(sequence)] = true
			if sequence == first+1000 {
				server.Kill()
			}
		}
		require.Greater(t, len(receipted), (round+1)*1000)
	}
}

func TestTheBrokerRefusesBadInputAndGoesOn(t *testing.T) {
	t.Parallel()
	server := servetest.Start(t, t.TempDir(), "")
	bystander, p := producerOn(t, server), producerOn(t, server)
	k := consumerOn(t, server, "s")
	damaged := seal([]byte("payload"))
	damaged[len(damaged)-1]++
	padded := protocol.Seal(&protocol.Metadata{
		ProducerName: new("test"), Sequence: one, PublishTime: one, OrderingKey: make([]byte, 20<<10),
	}, make([]byte, protocol.MaxMessage))
	for name, bad := range map[string]struct {
		sealed []byte
		code   protocol.Code
	}{
		"checksum":       {damaged, protocol.Code_CHECKSUM_ERROR},
		"no metadata":    {nil, protocol.Code_NOT_ALLOWED},
		"one byte over":  {seal(make([]byte, protocol.MaxMessage+1)), protocol.Code_NOT_ALLOWED},
		"large metadata": {padded, protocol.Code_NOT_ALLOWED},
		"far over":       {seal(make([]byte, 3*protocol.MaxMessage)), protocol.Code_NOT_ALLOWED},
	} {
		assert.Equal(t, bad.code, p.call(protocol.Command_SEND, sendCommand(1), bad.sealed).GetSendError().GetCode(),
			name)
	}

	const consumerStats, request = 25, 77
	unknown := &protocol.Command{}
	tag := protowire.AppendTag(nil, consumerStats, protowire.BytesType)
	unknown.ProtoReflect().SetUnknown(protowire.AppendBytes(tag, []byte{1 << 3, request}))
	failure := p.call(consumerStats, unknown, nil).GetFailure()
	assert.Equal(t, protocol.Code_NOT_ALLOWED, failure.GetCode())
	assert.EqualValues(t, request, failure.GetRequest())
	failure = dialPulsar(t, server).openProducer("squall.billing.jobs.queue").GetFailure()
	assert.Contains(t, failure.GetText(), "reserved")

	garbled := dialPulsar(t, server)
	_, err := garbled.Write(slices.Repeat([]byte("GET / HTTP/1.1\r\n"), 20))
	require.NoError(t, err)
	_, _, err = garbled.receive()
	assert.ErrorIs(t, err, io.EOF)

	for _, c := range []pulsarConn{p, bystander} {
		assert.NotNil(t, c.call(protocol.Command_SEND, sendCommand(2), seal([]byte("good"))).SendReceipt)
		assert.Equal(t, "good", string(k.nextPayload()))
	}
}

func TestAFloodOfLargeMessagesAndAnUnreadSocketCostBoundedMemory(t *testing.T) {
	t.Setenv("GOGC", "25") // so that the peak is near what is live
	const count = 80
	server := servetest.Start(t, t.TempDir(), "ledger.quorum: 1/1/1")
	p := producerOn(t, server)
	consumerOn(t, server, "never-reads")
	sealed := seal(make([]byte, protocol.MaxMessage))
	go func() {
		for i := range count {
			assert.NoError(t, p.send(protocol.Command_SEND, sendCommand(i), sealed))
		}
	}()
	for range count {
		answer, _, err := p.receive()
		require.NoError(t, err)
		require.NotNil(t, answer.SendReceipt)
	}
	late := consumerOn(t, server, "backlog")
	for range count {
		require.Len(t, late.nextPayload(), protocol.MaxMessage)
	}
	require.NoError(t, server.Process.Signal(syscall.SIGTERM))
	require.NoError(t, server.Wait())
	peak := peakMemory(server)
	t.Logf("%d MiB passed through a peak of %d MiB", count*protocol.MaxMessage>>20, peak>>20)
	assert.Less(t, peak, int64(count*protocol.MaxMessage*3/4))
}
