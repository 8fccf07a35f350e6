package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/squall/squall/cmd/squall/servetest"
	"github.com/squall/squall/model/broker/protocol"
	"github.com/squall/squall/model/coord/proto"
)

// Each client writes all its items, this many at a time, and then reads them back and removes them.
const itemsAtATime = 100

var item = strings.Repeat("x", 200)

func BenchmarkServe(b *testing.B) {
	for _, client := range []struct {
		name string
		use  func(b *testing.B, server *servetest.Server, items int)
	}{{"zookeeper", useNodes}, {"pulsar", useTopic}, {"http", useQueue}} {
		for _, items := range []int{20_000, 200_000} {
			b.Run(fmt.Sprint(client.name, "/", items), func(b *testing.B) {
				server := servetest.Start(b, b.TempDir(), "")
				began := time.Now()
				client.use(b, server, items)
				b.ReportMetric(time.Since(began).Seconds(), "wall-s")
				b.ReportMetric(float64(peakMemory(server))/1e6, "peak-MB")
				reportCPU(b, server.ProcessState)
			})
		}
	}
}

func useNodes(b *testing.B, server *servetest.Server, items int) {
	c := servetest.Connect(b, server.Addrs[0])
	create := func(path string) proto.Request { return proto.Create(path, []byte(item), proto.Persistent) }
	remove := func(path string) proto.Request { return proto.Delete(path, proto.AnyVersion) }
	for _, request := range []func(string) proto.Request{create, proto.GetData, remove} {
		for first := 0; first < items; first += itemsAtATime {
			var frames []byte
			for i := range itemsAtATime {
				// The factor scatters the names, as a hash would.
				frames = append(frames, servetest.Request(request(fmt.Sprint("/", (first+i)*7919%items)))...)
			}
			_, err := c.Write(frames)
			require.NoError(b, err)
			for range itemsAtATime {
				reply, err := c.Receive(request("/").Op)
				require.NoError(b, err)
				require.Equal(b, proto.OK, reply.Code)
			}
		}
	}
}

func useTopic(b *testing.B, server *servetest.Server, items int) {
	p := producerOn(b, server)
	require.NoError(b, consumerOn(b, server, "keeps-the-backlog").Close())
	for first := 0; first < items; first += itemsAtATime {
		for i := range itemsAtATime {
			require.NoError(b, p.send(protocol.Command_SEND, sendCommand(first+i), seal([]byte(item))))
		}
		for range itemsAtATime {
			answer, _, err := p.receive()
			require.NoError(b, err)
			require.NotNil(b, answer.SendReceipt)
		}
	}
	k := consumerOn(b, server, "reads")
	for range items / itemsAtATime {
		ack := &protocol.Ack{Consumer: one, Cumulative: new(false)}
		for range itemsAtATime {
			delivery, _, err := k.receive()
			require.NoError(b, err)
			ack.Ids = append(ack.Ids, delivery.Delivery.Id)
		}
		require.NoError(b, k.send(protocol.Command_ACK, &protocol.Command{Ack: ack}, nil))
	}
}

func useQueue(b *testing.B, server *servetest.Server, items int) {
	const jobs = "/v1/queues/billing/jobs/"
	batch := strings.TrimSuffix(strings.Repeat(`{"body": "`+item+`"},`, itemsAtATime), ",")
	for range items / itemsAtATime {
		mustPost(b, server, jobs+"publish", `{"messages": [`+batch+`]}`)
	}
	for left := items; left > 0; {
		var receipts []string
		for _, m := range mustPost(b, server, jobs+"consume", fmt.Sprintf(`{"max": %d, "wait_ms": 20000}`, itemsAtATime)).Messages {
			receipts = append(receipts, m.Receipt)
		}
		require.NotEmpty(b, receipts)
		list, err := json.Marshal(receipts)
		require.NoError(b, err)
		mustPost(b, server, jobs+"ack", `{"receipts": `+string(list)+`}`)
		left -= len(receipts)
	}
}
