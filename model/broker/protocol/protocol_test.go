package protocol_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/squall/squall/model/broker/protocol"
	"github.com/squall/squall/model/wire"
)

func TestAnErrorReadsTheSameInEveryBuild(t *testing.T) {
	_, _, err := protocol.Unseal([]byte{0, 0, 0, 1, 0xff})
	require.EqualError(t, err, "proto: cannot parse invalid wire-format data")
}

func FuzzFrame(f *testing.F) {
	one := new(uint64(1))
	command, err := proto.Marshal(&protocol.Command{
		Kind: new(int32(protocol.Command_SEND)), Send: &protocol.Send{Producer: one, Sequence: one},
	})
	require.NoError(f, err)
	sealed := protocol.Seal(&protocol.Metadata{
		ProducerName: new("p"), Sequence: one, PublishTime: one, Key: new("k"),
	}, []byte("payload"))
	var e wire.Encoder
	e.Bytes(command)
	f.Add(append(e.Buf[:len(e.Buf):len(e.Buf)], sealed...))
	f.Add(append(e.Buf, sealed[6:]...)) // without the checksum, which a fuzzer cannot guess
	f.Add([]byte{0, 0, 0, 7, 8, 34, 0x92, 2, 2, 8, 77})
	f.Fuzz(func(t *testing.T, frame []byte) {
		_, command, sealed, err := protocol.Read(frame)
		if err != nil {
			return
		}
		protocol.UnknownRequest(command)
		metadata, payload, err := protocol.Unseal(sealed)
		if err != nil {
			return
		}
		require.True(t, proto.Equal(metadata, protocol.Peek(sealed)))
		// A replicator seals what the broker accepted again.
		again, samePayload, err := protocol.Unseal(protocol.Seal(metadata, payload))
		require.NoError(t, err)
		require.True(t, proto.Equal(metadata, again))
		require.Equal(t, string(payload), string(samePayload))
	})
}

func FuzzBatch(f *testing.F) {
	f.Add(protocol.AppendMember(protocol.AppendMember(nil, "key", []byte("first")), "", nil))
	f.Fuzz(func(t *testing.T, batch []byte) {
		for d := wire.NewDecoder(batch); ; {
			before := len(d.Rest())
			key, payload, err := protocol.NextMember(d)
			if err != nil {
				return
			}
			require.Less(t, len(d.Rest())+len(payload), before)
			sameKey, samePayload, err := protocol.NextMember(wire.NewDecoder(protocol.AppendMember(nil, key, payload)))
			require.NoError(t, err)
			require.Equal(t, key, sameKey)
			require.Equal(t, string(payload), string(samePayload))
		}
	})
}
