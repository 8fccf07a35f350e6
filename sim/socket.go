package sim

import (
	"fmt"
	"net"

	"github.com/squall/squall/sim/env"
)

// socket is one end of a connection.
type socket struct {
	process                *process // nil before it is accepted and after it ends
	index                  int      // in process.sockets
	receiver               env.Receiver
	muted                  bool // closed by its owner, who is to hear nothing more
	peerName               string
	port                   string // on the accepting end, the port that was dialled
	decodeRead, decodeSent Decoder
	out                    pipe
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
	near := &socket{receiver: r, peerName: host}
	target := p.node.world.byName[host]
	if err == nil && target == nil {
		err = env.ErrUnknownHost
	}
	if err != nil {
		near.notifyLater(p, fmt.Errorf("dial %s: %w", addr, err))
	}
	if err != nil || !p.alive {
		return near
	}
	far := &socket{peerName: p.node.name, port: port}
	near.out.connect(near, far, p.node.linkTo(target))
	far.out.connect(far, near, target.linkTo(p.node))
	near.adopt(p)
	near.out.sendControl(segmentOpen)
	return near
}

func (s *socket) Peer() string { return s.peerName }

func (s *socket) Write(b []byte) {
	if s.process != nil && s.process.alive && len(b) > 0 {
		s.out.sendData(b)
	}
}

func (s *socket) Close() {
	s.muted = true
	if s.process != nil && s.process.alive {
		s.shutDown()
	}
}

func (s *socket) adopt(p *process) {
	s.process, s.index = p, len(p.sockets)
	p.sockets = append(p.sockets, s)
}

// accept hands the socket to its listener, or refuses the connection.
func (s *socket) accept() {
	p := s.out.link.from.process
	if p == nil || p.listeners[s.port] == nil {
		s.out.sendControl(segmentRefuse)
		return
	}
	s.adopt(p)
	s.out.senderLost = false // a power loss since the dial came before this end existed
	if s.receiver = p.listeners[s.port](s); s.receiver == nil {
		s.forget()
		s.out.sendControl(segmentRefuse)
	} else {
		s.out.receiver.connected()
	}
}

// shutDown ends the socket in good order: the peer gets what was written, then EOF.
func (s *socket) shutDown() {
	s.forget()
	s.out.sendControl(segmentClose)
}

// forget ends the socket without a word to anyone.
func (s *socket) forget() {
	sockets := s.process.sockets
	last := sockets[len(sockets)-1]
	sockets[s.index], last.index = last, s.index
	s.process.sockets, s.process = sockets[:len(sockets)-1], nil
}

// end is called when the peer's last word arrives.
func (s *socket) end(cause error) {
	s.forget()
	s.receiver.Closed(cause)
}

// abort ends the socket from below, and drops what it had yet to deliver.
func (s *socket) abort(cause error) {
	s.out.keep(0)
	if p := s.process; p != nil {
		s.forget()
		s.notifyLater(p, cause)
	}
}

func (s *socket) notifyLater(p *process, cause error) {
	p.After(0, func() {
		if !s.muted {
			s.receiver.Closed(cause)
		}
	})
}
