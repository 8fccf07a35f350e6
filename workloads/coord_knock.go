package workloads

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/squall/squall/model/coord"
	"github.com/squall/squall/model/coord/metastore"
	"github.com/squall/squall/model/coord/proto"
	"github.com/squall/squall/model/wire"
	"github.com/squall/squall/sim/env"
	"github.com/squall/squall/sim/rpc"
)

// knock is what a monitor, or a broken client, sends on a new connection. The server must hang up by itself.
type knock struct {
	name  string
	bytes []byte
	// answer matches all that the server may say first.
	answer *regexp.Regexp
}

var (
	silence      = regexp.MustCompile(`^$`)
	imok         = regexp.MustCompile(`^imok$`)
	environment  = regexp.MustCompile(`^Environment:\nzookeeper\.version=3\.\S+\n$`)
	serverStatus = regexp.MustCompile(`^(?:This ZooKeeper instance is not currently serving requests|` +
		`Zookeeper version: 3\.\S+, built on .+\nLatency min/avg/max: \d+/\d+/\d+\nReceived: \d+\nSent: \d+\n` +
		`Connections: [1-9]\d*\nOutstanding: \d+\nZxid: (0x[0-9a-f]+)\nMode: (?:leader|follower)\nNode count: \d+)\n$`)
	// sessionRefused is a handshake whose time-out, session and password are all zero.
	sessionRefused = regexp.MustCompile(`^\x00{3}\x25\x00{19}\x10\x00{17}$`)
)

func frameOf(encode func(*wire.Encoder)) []byte {
	var body, frame wire.Encoder
	encode(&body)
	frame.Count(len(body.Buf))
	frame.Raw(body.Buf)
	return frame.Buf
}

func (x *treeExplorer) anyKnock(d dice) knock {
	ticket := x.client.Ticket()
	ticket.Password[d.IntN(proto.PasswordSize)]++
	mistaken := proto.Handshake{Timeout: second, Session: ticket.Session, Password: ticket.Password[:]}
	hello := frameOf(mistaken.EncodeRequest)
	var tooLong wire.Encoder
	tooLong.Count(coord.DefaultMaxRequest + 1)
	return pick(d,
		knock{"ruok", []byte("ruok"), imok},
		knock{"envi", []byte("envi"), environment},
		knock{"srvr", []byte("srvr"), serverStatus},
		knock{"srvr", []byte("srvr"), serverStatus},
		knock{"a handshake with a wrong password", hello, sessionRefused},
		knock{"two handshakes", append(hello, hello...), sessionRefused},
		knock{"half a handshake", frameOf(func(e *wire.Encoder) { e.Int64(0) }), silence},
		knock{"a frame that is too long", tooLong.Buf, silence},
	)
}

// knock sends its bytes in two parts. A fault may keep the answer from coming, but cannot make it wrong.
func (x *treeExplorer) knock(t env.Task, d dice) {
	if d.oneIn(6) {
		x.negotiate(t, d)
		return
	}
	if d.oneIn(6) {
		x.listRoot(t)
		return
	}
	k, heard := x.anyKnock(d), &rpc.Transcript{}
	conn := x.env.Dial(pick(d, x.cluster.CoordAddrs...), heard)
	defer conn.Close()
	cut := d.IntN(len(k.bytes))
	conn.Write(k.bytes[:cut])
	env.Sleep(t, ms)
	conn.Write(k.bytes[cut:])
	heard.Changed.WaitFor(t, 4*poll*x.cluster.slowness, func() bool { return heard.Ended != nil })
	if len(heard.Text) == 0 || !errors.Is(heard.Ended, io.EOF) {
		return
	}
	got, match := fmt.Sprintf("%q", heard.Text), k.answer.FindSubmatch(heard.Text)
	want := got
	if match == nil {
		want = "of the form " + k.answer.String()
	} else if len(match) > 1 {
		zxid, _ := strconv.ParseInt(string(match[1]), 0, 64)
		if zxid > x.cluster.lastZxid {
			want = "a zxid that has been committed"
		}
	}
	x.cluster.expect(x.env, k.name, k.name, got, want)
}

// negotiate opens a session with any time-out, which the server must bring within 2 to 20 ticks, and lets it expire.
func (x *treeExplorer) negotiate(t env.Task, d dice) {
	tick, heard := x.cluster.Coord.Tick, &rpc.Transcript{}
	asked := proto.Handshake{Timeout: pick(d, 0, tick, usualTicks*tick, time.Hour).Truncate(ms)}
	conn := x.env.Dial(pick(d, x.cluster.CoordAddrs...), heard)
	defer conn.Close()
	conn.Write(frameOf(asked.EncodeRequest))
	var granted proto.Handshake
	answered := heard.Changed.WaitFor(t, 4*poll*x.cluster.slowness, func() bool {
		return granted.DecodeResponse(wire.NewDecoder(wire.NewDecoder(heard.Text).View())) == nil
	})
	if answered {
		want := min(max(asked.Timeout, fewestTicks*tick), mostTicks*tick).Truncate(ms)
		request := fmt.Sprint("a handshake with the time-out ", asked.Timeout)
		x.cluster.expect(x.env, request, request, granted.Timeout.String(), want.String())
	}
}

// listRoot looks for its own subtree and the service's among the root's children, unless it has a chroot.
func (x *treeExplorer) listRoot(t env.Task) {
	if x.prefix == "" {
		return
	}
	listed := x.client.Call(t, proto.GetChildren("/"))
	if metastore.Indefinite(listed.Code) {
		x.spec = nil
		return
	}
	want := []string{x.root[1:], "zookeeper"}
	got := slices.DeleteFunc(listed.Children, func(name string) bool { return !slices.Contains(want, name) })
	slices.Sort(got)
	x.cluster.expect(x.env, x.root, "a look for two of the root's children", fmt.Sprint(got), fmt.Sprint(want))
}
