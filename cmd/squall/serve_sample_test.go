package main

import (
	"archive/zip"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/squall/squall/cmd/squall/servetest"
	"github.com/squall/squall/model/broker/protocol"
	"github.com/squall/squall/model/coord/proto"
	"github.com/squall/squall/model/queues"
)

// The sample is a little of everything that serve stores. The archives in testdata/serve
// hold it as earlier releases wrote it, so what writeSample stores must not change.
const (
	// sampleConfig gives it snapshots, tables, closed ledgers, and logs that go on after them.
	sampleConfig = "coord: {tick: 50ms, snapshot-every: 25}\nledger.checkpoint-every: 45\nbroker.ledger-entries: 30\n"

	sampleNodes    = 60
	sampleMessages = 100
	sampleQueue    = "/v1/queues/billing/jobs/"
	sampleBus      = "/v1/bus/news/"
)

// sampleAcks says which messages of the topic each subscription has acknowledged.
var sampleAcks = map[string]func(message int) bool{
	"none":   func(int) bool { return false },
	"prefix": func(message int) bool { return message < 40 },
	"holes":  func(message int) bool { return message%3 != 1 },
	"all":    func(int) bool { return true },
}

func sampleNode(i int) string { return fmt.Sprintf("/sample/%02d", i) }

func mustPost(t testing.TB, server *servetest.Server, path, body string) queues.Response {
	status, response := post(t, server, path, body)
	require.Equal(t, http.StatusOK, status, "%v", response.Error)
	require.Empty(t, response.Lost)
	return response
}

// consumeBodies takes so many messages from a queue or a bus topic, and returns their receipts by body.
func consumeBodies(t *testing.T, server *servetest.Server, path string, count int) map[string]string {
	receipts := map[string]string{}
	for len(receipts) < count {
		got := mustPost(t, server, path+"consume", `{"max": 10, "wait_ms": 20000}`).Messages
		require.NotEmpty(t, got, "only %v came", receipts)
		for _, m := range got {
			receipts[m.Body] = m.Receipt
		}
	}
	return receipts
}

func (c pulsarConn) publish(sequence int, payload []byte) {
	require.NotNil(c.t, c.call(protocol.Command_SEND, sendCommand(sequence), seal(payload)).SendReceipt)
}

func writeSample(t *testing.T, server *servetest.Server) {
	zk := servetest.Connect(t, server.Addrs[0])
	zk.Must(t, proto.Create("/sample", nil, proto.Persistent))
	for i := range sampleNodes + 1 {
		zk.Must(t, proto.Create(sampleNode(i), []byte("first"), proto.Persistent))
		zk.Must(t, proto.SetData(sampleNode(i), []byte(strconv.Itoa(i)), 0))
	}
	zk.Must(t, proto.Delete(sampleNode(sampleNodes), 1))

	p := producerOn(t, server)
	consumers := map[string]pulsarConn{}
	for name := range sampleAcks {
		consumers[name] = consumerOn(t, server, name)
	}
	for i := range sampleMessages {
		p.publish(i, []byte(strconv.Itoa(i)))
	}
	for name, k := range consumers {
		ack := &protocol.Ack{Consumer: one, Cumulative: new(false), Request: one}
		for i := range sampleMessages {
			delivery, _, err := k.receive()
			require.NoError(t, err)
			if sampleAcks[name](i) {
				ack.Ids = append(ack.Ids, delivery.Delivery.Id)
			}
		}
		if len(ack.Ids) > 0 {
			require.NotNil(t, k.call(protocol.Command_ACK, &protocol.Command{Ack: ack}, nil).AckResponse)
		}
	}

	mustPost(t, server, sampleBus+"publish", `{"messages": [{"body": "headline"}]}`)
	mustPost(t, server, sampleQueue+"publish",
		`{"messages": [{"body": "done"}, {"body": "postponed"}, {"body": "left"}]}`)
	receipts := consumeBodies(t, server, sampleQueue, 3)
	mustPost(t, server, sampleQueue+"ack", fmt.Sprintf(`{"receipts": [%q]}`, receipts["done"]))
	mustPost(t, server, sampleQueue+"postpone", fmt.Sprintf(`{"receipts": [%q], "delay_ms": 1}`, receipts["postponed"]))
}

// requireSample reads the whole sample back, from every ZooKeeper server and every subscription.
func requireSample(t *testing.T, server *servetest.Server) {
	for _, addr := range server.Addrs {
		zk := servetest.Connect(t, addr)
		require.Len(t, zk.Must(t, proto.GetChildren("/sample")).Children, sampleNodes)
		for i := range sampleNodes {
			node := zk.Must(t, proto.GetData(sampleNode(i)))
			require.Equal(t, strconv.Itoa(i), string(node.Data))
			require.EqualValues(t, 1, node.Stat.Version)
		}
	}

	// A new message shows where the stored ones end. Those of earlier calls are skipped.
	end := fmt.Sprint("end of ", server.Process.Pid)
	producerOn(t, server).publish(0, []byte(end))
	for name, acked := range sampleAcks {
		var want, got []int
		for i := range sampleMessages {
			if !acked(i) {
				want = append(want, i)
			}
		}
		k := consumerOn(t, server, name)
		for payload := k.nextPayload(); string(payload) != end; payload = k.nextPayload() {
			if message, err := strconv.Atoi(string(payload)); err == nil {
				got = append(got, message)
			}
		}
		require.Equal(t, want, got, "subscription %s", name)
	}

	assert.Contains(t, consumeBodies(t, server, sampleBus, 1), "headline")
	queued := consumeBodies(t, server, sampleQueue, 2)
	assert.ElementsMatch(t, []string{"postponed", "left"}, slices.Collect(maps.Keys(queued)))
}

// sampleStops are the ways in which the writer of an archive ended.
var sampleStops = map[string]syscall.Signal{"killed": syscall.SIGKILL, "stopped": syscall.SIGTERM}

func newSample(t *testing.T, config string, stop syscall.Signal) (dir string) {
	dir = t.TempDir()
	server := servetest.Start(t, dir, config)
	writeSample(t, server)
	require.NoError(t, server.Process.Signal(stop))
	_ = server.Wait()
	return dir
}

func unpackSample(t *testing.T, archive string) (dir string) {
	files, err := zip.OpenReader(archive)
	require.NoError(t, err)
	defer func() { _ = files.Close() }()
	dir = t.TempDir()
	require.NoError(t, os.CopyFS(dir, files))
	return dir
}

var archiveWith = flag.String("archive-with", "", "a released squall `binary`, whose sample is added to testdata/serve")

func TestArchiveTheSample(t *testing.T) {
	if *archiveWith == "" {
		t.Skip("run alone, with -archive-with, when a release has a new data format")
	}
	servetest.Binary = *archiveWith
	for name, stop := range sampleStops {
		dir := newSample(t, sampleConfig, stop)
		formats, err := filepath.Glob(filepath.Join(dir, dataFormatPrefix+"*"))
		require.NoError(t, err)
		f, err := os.Create(fmt.Sprintf("testdata/serve/%s-%s.zip", filepath.Base(formats[0]), name))
		require.NoError(t, err)
		archive := zip.NewWriter(f)
		require.NoError(t, archive.AddFS(os.DirFS(dir)))
		require.NoError(t, archive.Close())
		require.NoError(t, f.Close())
	}
}

func TestTheDataOfEarlierReleasesOpensWhole(t *testing.T) {
	t.Parallel()
	archives, err := filepath.Glob("testdata/serve/*.zip")
	require.NoError(t, err)
	require.NotEmpty(t, archives)
	for _, archive := range archives {
		dir := unpackSample(t, archive)
		for range 2 { // as it was written, and then as it was upgraded
			server, log := servetest.TryStart(t, dir, sampleConfig)
			require.NotNil(t, server, "%s: %s", archive, log)
			assert.NotContains(t, log, "level=WARN", archive)
			requireSample(t, server)
			server.Kill()
		}
	}
}

func TestAFormat1ServerThatWasStoppedBeforeItsFirstElectionStartsAfresh(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for _, name := range coordNames() {
		log := filepath.Join(dir, firstDataFormat, name, "coord/log")
		require.NoError(t, os.MkdirAll(log, 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(log, "synced"), nil, 0o600))
	}
	servetest.Start(t, dir, sampleConfig, "--pulsar", "off")
}
