package raftkv

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"go.etcd.io/raft/v3"

	"github.com/squall/squall"
	"github.com/squall/squall/checker"
	"github.com/squall/squall/sim/native"
)

var side = flag.String("side", "", "time raft under `squall` or under synctest, for make bench-native")

const (
	timedRuns   = 20
	timedWrites = 1000
)

// write is the work that both sides time: one write after another, 10ms apart.
func write(network Network, hosts []string) {
	client := &Client{Network: network, Hosts: hosts}
	defer func() { _ = client.Close() }()
	for sent, written := 0, 0; written < timedWrites; sent++ {
		if _, err := client.Do(Command{ID: fmt.Sprint(sent), Key: sent % 10, Value: &sent}); err == nil {
			written++
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// TestSpeed is no Benchmark, since synctest needs a *testing.T.
func TestSpeed(t *testing.T) {
	run := map[string]func(*testing.T, uint64){"squall": underSquall, "synctest": underSynctest}[*side]
	if run == nil {
		t.Skip("make bench-native runs this")
	}
	raft.SetLogger(&raft.DefaultLogger{Logger: log.New(io.Discard, "", 0)})
	start := cpuTime(t)
	for seed := range uint64(timedRuns) {
		run(t, seed)
	}
	fmt.Printf("%s %.1f ms of CPU a run\n", *side, (cpuTime(t)-start).Seconds()*1000/timedRuns)
}

// cpuTime does not use Squall's internal helper, so that this folder builds in any module.
func cpuTime(t *testing.T) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		t.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func underSquall(t *testing.T, seed uint64) {
	scenario := native.Scenario("speed", func(w *native.World) {
		w.Faults()
		w.Set("run.length", "1s")
		// Pipes and their disk take no time, so these come as near to that as they can.
		for name, value := range map[string]string{"network.same-rack": "1us", "network.cross-rack": "1us", "network.spikes": "0", "disk.fsync": "1us", "disk.spikes": "0"} {
			w.Set(name, value)
		}
		hosts := servers(w, false)
		w.Client("user", native.Client{Finish: func(*native.Node) { write(TCP, hosts) }})
	})
	plan, err := scenario.Draw(seed, squall.Pins{})
	if err != nil {
		t.Fatal(err)
	}
	if result, err := scenario.Execute(plan, squall.RunOptions{}); err != nil || result.Verdict != checker.Valid {
		t.Fatal(result, err)
	}
}

func underSynctest(t *testing.T, _ uint64) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		hosts, network := []string{"raft1", "raft2", "raft3"}, pipes()
		for _, host := range hosts {
			go func() {
				_ = Serve(ctx, Config{Name: host, Hosts: hosts, Log: noDisk{}, Network: network, OnLeader: func(bool) {}})
			}()
		}
		time.Sleep(time.Second)
		write(network, hosts)
		stop()
		time.Sleep(time.Second)
	})
}

// noDisk is an empty file that forgets what is written.
type noDisk struct{}

func (noDisk) Read([]byte) (int, error)       { return 0, io.EOF }
func (noDisk) Write(b []byte) (int, error)    { return len(b), nil }
func (noDisk) Seek(int64, int) (int64, error) { return 0, nil }
func (noDisk) Truncate(int64) error           { return nil }
func (noDisk) Sync() error                    { return nil }

type pipeListener struct {
	net.Listener
	conns  chan net.Conn
	closed chan struct{}
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error {
	close(l.closed)
	return nil
}

func pipes() Network {
	var listeners sync.Map
	return Network{
		Listen: func(_, addr string) (net.Listener, error) {
			l := &pipeListener{conns: make(chan net.Conn), closed: make(chan struct{})}
			listeners.Store(addr, l)
			return l, nil
		},
		Dial: func(_, addr string, _ time.Duration) (net.Conn, error) {
			if l, listens := listeners.Load(addr); listens {
				near, far := net.Pipe()
				select {
				case l.(*pipeListener).conns <- far:
					return near, nil
				case <-l.(*pipeListener).closed:
				}
			}
			return nil, os.ErrNotExist
		},
	}
}
