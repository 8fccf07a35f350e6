//go:build amd64 || arm64

package native_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/squall/squall"
	"github.com/squall/squall/checker"
	"github.com/squall/squall/sim"
	"github.com/squall/squall/sim/native"
)

func loopbackPair() (near, far *net.TCPConn) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer func() { check(listener.Close()) }()
	return must(net.Dial("tcp", listener.Addr().String())).(*net.TCPConn), must(listener.Accept()).(*net.TCPConn)
}

// cause leaves out the addresses of an error.
func cause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

func rest() { time.Sleep(50 * time.Millisecond) }

// These use package net as programs do, on the real kernel's loopback and on a node's.
var loopbackPrograms = map[string]func(near, far *net.TCPConn) []any{
	"a write to a peer that never reads": func(near, _ *net.TCPConn) []any {
		check(near.SetWriteDeadline(time.Now().Add(100 * time.Millisecond)))
		n, err := near.Write(make([]byte, 32<<20))
		return []any{n > 0, cause(err)}
	},
	"a reply that is cut short by a close with unread data": func(near, far *net.TCPConn) []any {
		must(near.Write([]byte("x")))
		rest()
		check(far.SetWriteDeadline(time.Now().Add(100 * time.Millisecond)))
		sent, _ := far.Write(make([]byte, 32<<20))
		check(far.Close())
		got, err := io.ReadAll(near)
		return []any{len(got) < sent, cause(err)}
	},
	"an upload that is refused early": func(near, far *net.TCPConn) []any {
		go func() {
			must(http.ReadRequest(bufio.NewReader(far)))
			rest()
			check(far.Close())
		}()
		_, err := io.WriteString(near, "POST / HTTP/1.1\r\nHost: x\r\n\r\n"+strings.Repeat("x", 32<<20))
		return []any{cause(err)}
	},
	"raw reads": func(near, far *net.TCPConn) (results []any) {
		time.AfterFunc(50*time.Millisecond, func() { must(far.Write([]byte("hello"))) })
		check(must(near.SyscallConn()).Read(func(fd uintptr) bool {
			n, err := syscall.Read(int(fd), make([]byte, 3))
			if err == nil {
				results = []any{n, must(unix.IoctlGetInt(int(fd), unix.SIOCINQ))}
			}
			return err == nil
		}))
		return results
	},
	"options": func(near, _ *net.TCPConn) (results []any) {
		check(near.SetReadBuffer(5000))
		check(near.SetWriteBuffer(1))
		check(near.SetLinger(3))
		check(must(near.SyscallConn()).Control(func(raw uintptr) {
			fd := int(raw)
			for _, name := range []int{unix.SO_RCVBUF, unix.SO_SNDBUF, unix.SO_KEEPALIVE, unix.SO_TYPE, unix.SO_DOMAIN} {
				results = append(results, must(unix.GetsockoptInt(fd, unix.SOL_SOCKET, name)))
			}
			results = append(results, must(unix.GetsockoptInt(fd, unix.SOL_TCP, unix.TCP_KEEPIDLE)),
				*must(unix.GetsockoptLinger(fd, unix.SOL_SOCKET, unix.SO_LINGER)),
				must(unix.GetsockoptTCPInfo(fd, unix.SOL_TCP, unix.TCP_INFO)).State)
		}))
		return results
	},
	"a copy of the descriptor": func(near, far *net.TCPConn) []any {
		file := must(near.File())
		copied := must(net.FileConn(file))
		check(errors.Join(file.Close(), near.Close()))
		must(io.WriteString(copied, "still open"))
		check(copied.Close())
		return []any{string(must(io.ReadAll(far))), copied.LocalAddr().String() == far.RemoteAddr().String()}
	},
	"sendfile": func(near, far *net.TCPConn) []any {
		file := must(os.CreateTemp("", "sent"))
		defer func() { check(errors.Join(file.Close(), os.Remove(file.Name()))) }()
		must(file.WriteAt([]byte("end"), 6<<20))
		go func() {
			must(io.Copy(near, file))
			check(near.CloseWrite())
		}()
		got := must(io.ReadAll(far))
		return []any{len(got), string(got[len(got)-3:])}
	},
	"blocking calls": func(_, _ *net.TCPConn) []any {
		listener, near := must(unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)), must(unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0))
		check(errors.Join(unix.Bind(listener, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}), unix.Listen(listener, 1)))
		go func() {
			check(unix.Connect(near, must(unix.Getsockname(listener))))
			must(unix.Write(near, []byte("ab")))
			rest()
			must(unix.Write(near, []byte("cd")))
		}()
		far, _, err := unix.Accept(listener)
		check(err)
		data := make([]byte, 4)
		n, _, err := unix.Recvfrom(far, data, unix.MSG_WAITALL)
		_, _, empty := unix.Recvfrom(far, data, unix.MSG_DONTWAIT)
		return []any{string(data[:n]), err, empty, unix.Close(far), unix.Close(listener), unix.Close(near)}
	},
	"SO_REUSEPORT in Control": func(_, _ *net.TCPConn) []any {
		config := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) error {
			return raw.Control(func(fd uintptr) { check(unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_REUSEPORT, 1)) })
		}}
		first := must(config.Listen(context.Background(), "tcp", "127.0.0.1:0"))
		second := must(config.Listen(context.Background(), "tcp", first.Addr().String()))
		_, err := net.Listen("tcp", first.Addr().String())
		return []any{cause(err), first.Close(), second.Close()}
	},
	"TIME_WAIT": func(_, _ *net.TCPConn) (results []any) {
		bind := func(conn *net.TCPConn, reuse int) error {
			fd := must(unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0))
			defer func() { check(unix.Close(fd)) }()
			check(unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, reuse))
			return unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: conn.LocalAddr().(*net.TCPAddr).Port})
		}
		for _, linger := range []int{-1, 0} {
			// The accepted end has SO_REUSEADDR from its listener.
			dialled, accepted := loopbackPair()
			results = append(results, bind(accepted, 0), bind(accepted, 1))
			check(errors.Join(accepted.SetLinger(linger), accepted.Close()))
			rest()
			check(dialled.Close())
			rest()
			results = append(results, bind(accepted, 0), bind(accepted, 1))

			dialled, accepted = loopbackPair()
			check(errors.Join(dialled.SetLinger(linger), dialled.Close()))
			rest()
			check(accepted.Close())
			rest()
			results = append(results, bind(dialled, 1), bind(accepted, 0))
		}
		return results
	},
	"time-outs of blocking calls": func(near, _ *net.TCPConn) []any {
		file, span := must(near.File()), unix.NsecToTimeval(20e6)
		fd := int(file.Fd())
		check(unix.SetNonblock(fd, false))
		check(unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &span))
		check(unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_SNDTIMEO, &span))
		start := time.Now()
		_, empty := unix.Read(fd, make([]byte, 1))
		waited := time.Since(start) > 15*time.Millisecond
		n, full := unix.Write(fd, make([]byte, 32<<20))
		kept := *must(unix.GetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_RCVTIMEO))
		return []any{empty, waited, n > 0 && n < 32<<20, full, kept, file.Close()}
	},
	"a broadcast on loopback": func(_, _ *net.TCPConn) (results []any) {
		open := func(at unix.Sockaddr) int {
			fd := must(unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK, 0))
			check(errors.Join(unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1), unix.Bind(fd, at)))
			return fd
		}
		first := open(&unix.SockaddrInet4{Addr: [4]byte{127, 255, 255, 255}})
		all := must(unix.Getsockname(first)).(*unix.SockaddrInet4)
		second, sender := open(all), open(&unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: all.Port})
		results = append(results, unix.Sendto(sender, []byte("no"), 0, all))
		check(unix.SetsockoptInt(sender, unix.SOL_SOCKET, unix.SO_BROADCAST, 1))
		results = append(results, unix.Sendto(sender, []byte("yes"), 0, all))
		rest()
		for _, fd := range []int{first, second, sender} {
			n, err := unix.Read(fd, make([]byte, 9))
			results = append(results, n, err, unix.Close(fd))
		}
		return results
	},
	"epoll": func(near, far *net.TCPConn) (results []any) {
		file, poller, counter := must(near.File()), must(unix.EpollCreate1(0)), must(unix.Eventfd(0, unix.EFD_NONBLOCK))
		fd := int(file.Fd())
		control := func(operation, fd int, events uint32) {
			results = append(results, unix.EpollCtl(poller, operation, fd, &unix.EpollEvent{Events: events, Fd: 7}))
		}
		look := func(milliseconds int) {
			events := make([]unix.EpollEvent, 2)
			n, err := unix.EpollWait(poller, events, milliseconds)
			results = append(results, events[:max(n, 0)], err)
		}
		control(unix.EPOLL_CTL_MOD, fd, unix.EPOLLIN)
		control(unix.EPOLL_CTL_ADD, fd, unix.EPOLLIN)
		control(unix.EPOLL_CTL_ADD, fd, unix.EPOLLIN)
		for _, mode := range []uint32{0, unix.EPOLLET, unix.EPOLLONESHOT} {
			control(unix.EPOLL_CTL_MOD, fd, unix.EPOLLIN|mode)
			look(0)
			look(0)
			must(far.Write([]byte("x")))
			look(50)
			look(0)
		}
		control(unix.EPOLL_CTL_ADD, counter, unix.EPOLLIN)
		time.AfterFunc(10*time.Millisecond, func() { must(unix.Write(counter, []byte{2, 7: 0})) })
		look(-1)
		check(errors.Join(unix.Close(counter), far.Close()))
		rest()
		control(unix.EPOLL_CTL_MOD, fd, unix.EPOLLRDHUP)
		look(0)
		control(unix.EPOLL_CTL_DEL, fd, 0)
		look(0)
		return append(results, file.Close(), unix.Close(poller))
	},
	"a datagram's destination": func(_, _ *net.TCPConn) []any {
		conn := must(net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}))
		check(must(conn.SyscallConn()).Control(func(fd uintptr) { check(unix.SetsockoptInt(int(fd), unix.SOL_IP, unix.IP_PKTINFO, 1)) }))
		must(conn.WriteTo([]byte("too long"), conn.LocalAddr()))
		_, tooBig := conn.WriteTo(make([]byte, 65508), conn.LocalAddr())
		data, control := make([]byte, 3), make([]byte, 100)
		n, size, flags, from, err := conn.ReadMsgUDP(data, control)
		return []any{n, control[:size], flags, from.String() == conn.LocalAddr().String(), err, cause(tooBig), conn.Close()}
	},
	"a Unix socket's file": func(_, _ *net.TCPConn) []any {
		dir := must(os.MkdirTemp("", "s"))
		path := filepath.Join(dir, "socket")
		_, missing := net.Dial("unix", path)
		listener := must(net.Listen("unix", path)).(*net.UnixListener)
		conn, mode := must(net.Dial("unix", path)), must(os.Stat(path)).Mode().Type()
		listener.SetUnlinkOnClose(false)
		check(listener.Close())
		_, stale := net.Dial("unix", path)
		_, taken := net.Listen("unix", path)
		_, unaccepted := conn.Read(make([]byte, 1))
		return []any{cause(missing), mode, cause(stale), cause(taken), cause(unaccepted), conn.Close(), os.RemoveAll(dir)}
	},
}

func TestProgramsGetTheSameFromLoopbackAsOnTheRealKernel(t *testing.T) {
	for name, program := range loopbackPrograms {
		t.Run(name, func(t *testing.T) {
			run := func() string {
				near, far := loopbackPair()
				defer func() { _, _ = near.Close(), far.Close() }()
				return fmt.Sprint(program(near, far))
			}
			var simulated string
			passes(t, nil, func(*native.World, *native.Node) { simulated = run() })
			// A busy machine can miss the programs' short deadlines.
			actual := run()
			for tries := 1; actual != simulated && tries < 5; tries++ {
				actual = run()
			}
			assert.Equal(t, actual, simulated)
		})
	}
}

// etcd looks for its own address in this way, in an init function.
func TestANodeHasADefaultRoute(t *testing.T) {
	passes(t, nil, func(*native.World, *native.Node) {
		dump := must(syscall.NetlinkRIB(syscall.RTM_GETROUTE, syscall.AF_UNSPEC))
		route := must(syscall.ParseNetlinkMessage(dump))[0]
		source := must(syscall.ParseNetlinkRouteAttr(&route))[0]
		assert.EqualValues(t, syscall.RTA_PREFSRC, source.Attr.Type)
		assert.Equal(t, []byte{10, 0, 0, 1}, source.Value)
	})
}

func TestTimePassesInAnEndlessExchangeOverUnixSockets(t *testing.T) {
	passes(t, nil, func(*native.World, *native.Node) {
		listener := must(net.Listen("unix", "@echo"))
		near, far := must(net.Dial("unix", "@echo")), must(listener.Accept())
		go func() { _, _ = io.Copy(far, far) }()
		check(near.SetDeadline(time.Now().Add(time.Second)))
		must(near.Write([]byte("ball")))
		_, err := io.Copy(near, near)
		assert.ErrorIs(t, err, os.ErrDeadlineExceeded)
	})
}

func TestANodeKnowsItsAddresses(t *testing.T) {
	passes(t, bob(echo), func(*native.World, *native.Node) {
		assert.Equal(t, "[127.0.0.1/8 10.0.0.2/16 ::1/128]", fmt.Sprint(must(net.InterfaceAddrs())))
		assert.Equal(t, "[10.0.0.2/16]", fmt.Sprint(must(must(net.InterfaceByName("eth0")).Addrs())))
		assert.Equal(t, []string{"alice"}, must(net.LookupAddr("10.0.0.2")))
		_, err := net.LookupTXT("bob")
		assert.ErrorContains(t, err, "no such host")
		// Programs learn their own address in this way. No node has that one.
		assert.Contains(t, must(net.Dial("udp", "10.0.9.9:53")).LocalAddr().String(), "10.0.0.2:")

		must(net.Listen("tcp", "alice:81"))
		_, err = net.Dial("tcp", "127.0.0.1:81")
		assert.ErrorIs(t, err, syscall.ECONNREFUSED)
		must(net.Listen("tcp", "127.0.0.1:81"))
		_, err = net.Listen("tcp", "bob:82")
		assert.ErrorIs(t, err, syscall.EADDRNOTAVAIL)
		assert.Equal(t, "[::]:83", must(net.Listen("tcp", ":83")).Addr().String())
		assert.Equal(t, "[::1]:83", must(net.Dial("tcp", "[::1]:83")).RemoteAddr().String())
	})
}

func TestKeepAliveEndsAReadFromAPeerThatIsGone(t *testing.T) {
	passes(t, bob(echo), func(w *native.World, _ *native.Node) {
		usual := must(net.Dial("tcp", "bob:7"))
		quick := net.KeepAliveConfig{Enable: true, Idle: time.Second, Interval: time.Second, Count: 2}
		eager := must((&net.Dialer{KeepAliveConfig: quick}).Dial("tcp", "bob:7"))
		start := time.Now()
		w.Do(func(world *sim.World) { world.Node("bob").PowerOff() })
		_, err := eager.Read(make([]byte, 1))
		assert.ErrorIs(t, err, syscall.ETIMEDOUT)
		assert.InDelta(t, 3, time.Since(start).Seconds(), 0.1)
		w.Do(func(world *sim.World) { world.Node("bob").Restart() })
		_, err = usual.Read(make([]byte, 1))
		assert.ErrorIs(t, err, syscall.ECONNRESET)
		assert.InDelta(t, 15, time.Since(start).Seconds(), 0.1)
	})
}

func TestTheDefaultFaultsDisturbDatagrams(t *testing.T) {
	var duplicated, overtaken bool
	world := func(w *native.World) {
		w.Set("run.ops", "200")
		var seen []int
		w.Server("sink", func(*native.Node) {
			conn, data := must(net.ListenPacket("udp", ":9")), make([]byte, 1000)
			for {
				n, _, err := conn.ReadFrom(data)
				check(err)
				duplicated = duplicated || slices.Contains(seen, n)
				overtaken = overtaken || !slices.Contains(seen, n) && slices.Contains(seen, n+5)
				seen = append(seen, n)
			}
		})
		var conn *net.UDPConn
		w.Client("source", native.Client{
			Setup: func(*native.Node) { conn = must(net.ListenUDP("udp", nil)) },
			Ops: native.Ops{"send": func(_ *native.Node, op squall.Op) {
				must(conn.WriteToUDPAddrPort(make([]byte, op.ID), netip.MustParseAddrPort("10.0.0.1:9")))
			}},
		})
	}
	for seed := range uint64(20) {
		result := execute(t, seed, noOptions, world)
		require.Equal(t, checker.Valid, result.Verdict, "%+v", result.Violation)
	}
	assert.True(t, duplicated)
	assert.True(t, overtaken)
}

func TestBroadcastsAndMulticastsReachEveryNodeThatWantsThem(t *testing.T) {
	group := &net.UDPAddr{IP: net.IPv4(239, 1, 2, 3), Port: 9}
	var heard []string
	passes(t, func(w *native.World) {
		w.Servers("s", 3, func(n *native.Node) {
			conn, data := must(net.ListenUDP("udp", &net.UDPAddr{Port: 9})), make([]byte, 99)
			if n.Name() != "s1" {
				check(conn.Close())
				conn = must(net.ListenMulticastUDP("udp4", nil, group))
			}
			for {
				size := must(conn.Read(data))
				heard = append(heard, n.Name()+" "+string(data[:size]))
			}
		})
	}, func(w *native.World, _ *native.Node) {
		w.Do(func(world *sim.World) { world.Cut(world.Node("alice"), world.Node("s3")) })
		for _, to := range []string{"255.255.255.255", "10.0.255.255", "239.1.2.3", "239.9.9.9", "127.255.255.255"} {
			rest()
			must(io.WriteString(must(net.Dial("udp", to+":9")), to))
		}
		rest()
	})
	assert.ElementsMatch(t, []string{
		"s1 255.255.255.255", "s2 255.255.255.255", "s1 10.0.255.255", "s2 10.0.255.255", "s2 239.1.2.3",
	}, heard)
}

// The run waits for a connection that backs off, though that takes longer than its patience.
func TestAWriteGetsThroughAfterALongCut(t *testing.T) {
	result := execute(t, 1, noOptions, func(w *native.World) {
		w.Faults()
		w.Server("bob", echo)
		var conn net.Conn
		w.Client("alice", native.Client{
			Setup: func(*native.Node) {
				conn = must((&net.Dialer{KeepAlive: -1}).Dial("tcp", "bob:7"))
				w.Do(func(world *sim.World) {
					world.Cut(world.Node("alice"), world.Node("bob"))
					world.After(105*time.Second, func() { world.Mend(world.Node("alice"), world.Node("bob")) })
				})
				rest()
				must(conn.Write([]byte("x")))
				check(conn.(*net.TCPConn).CloseWrite())
				time.Sleep(40 * time.Second)
			},
			Finish: func(*native.Node) { _, _ = conn.Read(make([]byte, 1)) },
		})
	})
	assert.Equal(t, checker.Valid, result.Verdict, "%+v", result.Violation)
	assert.Greater(t, result.SimTime, 200*time.Second)
}

func TestADeadlinePassesThoughTheClockSlowsDown(t *testing.T) {
	passes(t, nil, func(w *native.World, n *native.Node) {
		silent, err := net.ListenPacket("udp", ":53")
		n.Assert(err == nil, "%v", err)
		n.Assert(silent.SetReadDeadline(time.Now().Add(time.Second)) == nil, "no deadline was set")
		time.AfterFunc(100*time.Millisecond, func() {
			w.Do(func(world *sim.World) { world.Node("alice").SetDrift(-300_000) })
		})
		_, _, err = silent.ReadFrom(make([]byte, 1))
		n.Assert(errors.Is(err, os.ErrDeadlineExceeded), "the read ended with %v", err)
	})
}
