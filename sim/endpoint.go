package sim

import (
	"fmt"
	"io"
	"math"
	"net"
	"time"

	"github.com/squall/squall/sim/env"
)

// endpoint is one end of a TCP connection, as its node's kernel sees it. Its
// owner either has it as an env.Conn and is called back, or reads it through a TCPSocket.
type endpoint struct {
	process *process // nil before it is accepted and after it ends
	index   int      // in process.endpoints
	out     pipe

	receiver  env.Receiver  // nil if there is a socket
	throttled env.Throttled // the receiver, if it can push back
	socket    *TCPSocket
	muted     bool // closed by its owner, who is to hear nothing more

	established bool
	// lost is set if it ended without telling its peer, or may have.
	lost bool
	// heard is when the peer last showed that it was there.
	heard  time.Duration
	prober *prober // made when keep-alive first has something to find

	peerName               string
	port                   string // on the accepting end, the port that was dialled
	decodeRead, decodeSent Decoder
}

func (p *process) Listen(addr string, accept func(env.Conn) env.Receiver) error {
	host, port, err := net.SplitHostPort(addr)
	switch {
	case err != nil:
		return fmt.Errorf("listen: %w", err)
	case host != "" && host != p.node.name:
		return fmt.Errorf("listen %s: this node is %s", addr, p.node.name)
	case p.listeners[port] != nil:
		return fmt.Errorf("listen %s: %w", addr, env.ErrAddressInUse)
	}
	if p.listeners == nil {
		p.listeners = map[string]func(env.Conn) env.Receiver{}
	}
	p.listeners[port] = accept
	return nil
}

func (p *process) Dial(addr string, r env.Receiver) env.Conn {
	host, port, err := net.SplitHostPort(addr)
	near := &endpoint{peerName: host}
	near.setReceiver(r)
	target := p.node.world.resolveFirst(host)
	if err == nil && target == nil {
		err = env.ErrUnknownHost
	}
	if err != nil {
		near.notifyLater(p, r, fmt.Errorf("dial %s: %w", addr, err))
	} else if p.alive {
		near.dial(p, target, port)
	}
	return near
}

func (e *endpoint) dial(p *process, target *Node, port string) {
	e.peerName = target.name
	far := &endpoint{peerName: p.node.name, port: port}
	e.out.connect(e, far, p.node.linkTo(target))
	far.out.connect(far, e, target.linkTo(p.node))
	p.node.world.tapConnection(e, far)
	e.adopt(p)
	e.out.sendControl(segmentOpen)
}

func (e *endpoint) setReceiver(r env.Receiver) {
	e.receiver = r
	e.throttled, _ = r.(env.Throttled)
}

func (e *endpoint) node() *Node     { return e.out.link.from }
func (e *endpoint) peer() *endpoint { return e.out.receiver }

// in is the pipe that brings the peer's bytes.
func (e *endpoint) in() *pipe { return &e.out.receiver.out }

func (e *endpoint) usable() bool { return e.process != nil && e.process.alive }

func (e *endpoint) Peer() string { return e.peerName }

func (e *endpoint) Write(b []byte) {
	if e.usable() && len(b) > 0 {
		e.out.sendData(b)
	}
}

// Backlog implements env.Buffered.
func (e *endpoint) Backlog() int64 {
	if e.process == nil {
		return 0
	}
	return int64(max(e.out.queued()-e.node().world.config.Network.SendBuffer, 0))
}

// Close never resets the connection, just as sim/host's does not, which drains its socket first.
func (e *endpoint) Close() {
	e.muted = true
	if e.usable() {
		e.shutDown()
	}
}

func (e *endpoint) adopt(p *process) {
	e.process = p
	e.index = len(p.endpoints)
	p.endpoints = append(p.endpoints, e)
}

// accept hands the endpoint to its listener, or refuses the connection.
func (e *endpoint) accept() {
	p := e.node().process
	if p == nil {
		e.out.sendControl(segmentRefuse)
		return
	}
	e.adopt(p)
	// A power loss since the dial came before this end existed.
	e.out.senderLost = false
	e.lost = false
	if accept := p.listeners[e.port]; accept != nil {
		e.setReceiver(accept(e))
	} else if listener := e.listeningSocket(); listener != nil {
		listener.enqueue(e)
	}
	if e.receiver == nil && e.socket == nil {
		e.forget()
		e.out.sendControl(segmentRefuse)
		return
	}
	e.establish()
	e.peer().establish()
}

func (e *endpoint) establish() {
	e.established = true
	e.heard = e.node().world.now
	if e.socket != nil && e.process != nil {
		e.socket.connected()
	}
	e.watchPeer()
	if e.process != nil {
		e.node().signalLink(e.out.link.to, Connected)
	}
}

// room is how many more bytes the endpoint can take just now.
func (e *endpoint) room() int {
	switch {
	case e.socket != nil:
		return e.socket.room()
	case e.throttled != nil && e.throttled.Busy():
		return 0
	default:
		return math.MaxInt
	}
}

func (e *endpoint) received(b []byte) {
	if e.socket != nil {
		e.socket.received(b)
	} else {
		e.receiver.Received(b)
	}
}

// peerFinished is called when the peer's FIN arrives. An env.Conn cannot be half closed.
func (e *endpoint) peerFinished(peerStillReads bool) {
	switch {
	case e.socket != nil:
		e.socket.peerFinished()
	case peerStillReads:
		owner := e.receiver
		e.shutDown()
		owner.Closed(io.EOF)
	default:
		e.end(io.EOF)
	}
}

// release is what the kernel does with the endpoint of a process that has ended.
func (e *endpoint) release() {
	switch {
	case e.socket != nil:
		e.socket.Close()
	case e.in().hasUnread():
		e.reset()
	default:
		e.shutDown()
	}
}

// shutDown ends the endpoint in good order: the peer gets what was written, then EOF.
func (e *endpoint) shutDown() {
	e.forget()
	e.out.sendControl(segmentClose)
}

// reset ends the endpoint with an RST, and drops the bytes that have not left its machine.
func (e *endpoint) reset() {
	if e.process != nil {
		e.forget()
	}
	if e.socket != nil {
		e.socket.hold.release()
	}
	e.out.dropUnsent()
	e.out.sendControl(segmentReset)
}

// forget ends the endpoint without a word to anyone.
func (e *endpoint) forget() {
	p := e.process
	last := p.endpoints[len(p.endpoints)-1]
	p.endpoints[e.index] = last
	last.index = e.index
	p.endpoints = p.endpoints[:len(p.endpoints)-1]
	e.process = nil
	e.setReceiver(nil) // its link keeps the endpoint for a while, which must not keep a dead process's memory
	e.in().resume()
}

// end is called when the peer's last word arrives.
func (e *endpoint) end(cause error) {
	owner := e.receiver
	e.forget()
	if e.socket == nil {
		owner.Closed(cause)
		return
	}
	e.out.keep(0)
	e.socket.broke(cause)
}

// abort ends the endpoint from below, and drops what it had yet to deliver.
func (e *endpoint) abort(cause error) {
	e.out.keep(0)
	e.lost = true
	p, owner := e.process, e.receiver
	if p != nil {
		e.forget()
		if e.socket != nil {
			e.socket.broke(cause)
		} else {
			e.notifyLater(p, owner, cause)
		}
	}
	e.peer().watchPeer()
}

func (e *endpoint) notifyLater(p *process, owner env.Receiver, cause error) {
	p.After(0, func() {
		if !e.muted {
			owner.Closed(cause)
		}
	})
}
