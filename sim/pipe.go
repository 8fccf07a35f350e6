package sim

import (
	"io"
	"time"

	"github.com/squall/squall/sim/env"
)

type segmentKind uint8

const (
	segmentData segmentKind = iota
	segmentOpen
	segmentClose
	segmentReset
	segmentRefuse
	segmentFinish
)

type segment struct {
	kind   segmentKind
	size   int
	sent   time.Duration
	arrive time.Duration
}

// coalescePerMille of back-to-back writes leave in one segment.
const coalescePerMille = 900

// pipe carries one direction of a connection. Its one event stands for the
// first segment in flight, which keeps the stream in order.
type pipe struct {
	event
	link             *link
	sender, receiver *socket

	segments []segment
	first    int // segments before this have arrived
	bytes    []byte
	read     int // bytes before this have arrived
	lastSend time.Duration
	few      [2]segment // most connections never have more in flight

	stalled    bool
	senderLost bool // it lost power, so nothing is retransmitted
}

func (p *pipe) connect(sender, receiver *socket, l *link) {
	p.event = event{run: p.arrive, node: l.to}
	p.link, p.sender, p.receiver, p.segments = l, sender, receiver, p.few[:0]
	l.attach(p)
}

func (p *pipe) inFlight() int { return len(p.segments) - p.first }

func (p *pipe) finished() bool {
	return p.sender.process == nil && p.receiver.process == nil && p.inFlight() == 0 && p.receiver.out.inFlight() == 0
}

func (p *pipe) sendData(b []byte) {
	w := p.node.world
	if p.bytes == nil {
		p.bytes = make([]byte, 0, 256)
	}
	p.bytes = append(p.bytes, b...)
	last := len(p.segments) - 1
	if p.inFlight() > 0 && p.lastSend == w.now && p.segments[last].kind == segmentData && chance(p.link.rand, coalescePerMille) {
		p.segments[last].size += len(b)
	} else {
		p.push(segment{kind: segmentData, size: len(b), sent: w.now, arrive: w.now + p.link.drawDelay()})
	}
	p.lastSend = w.now
	if w.logsActions() {
		p.logSend(b)
	}
	w.signal(p.link.from, Sent)
}

func (p *pipe) sendControl(kind segmentKind) {
	delay := p.link.drawDelay()
	if kind == segmentOpen {
		delay *= 3 // the handshake
	}
	p.senderLost = false // a rebooted kernel answers for sockets that it never knew
	p.push(segment{kind: kind, arrive: p.node.world.now + delay})
}

func (p *pipe) push(s segment) {
	p.segments = append(p.segments, s)
	if p.inFlight() == 1 {
		p.node.world.queue.schedule(&p.event, s.arrive)
	}
}

// keep drops all but the first n segments in flight.
func (p *pipe) keep(n int) {
	p.segments = p.segments[:p.first+n]
	size := 0
	for _, s := range p.segments[p.first:] {
		size += s.size
	}
	p.bytes = p.bytes[:p.read+size]
	if n == 0 {
		p.stalled = false
		p.cancel()
	}
}

// loseSender keeps only what had already left the sender's machine.
func (p *pipe) loseSender() {
	p.senderLost = true
	if p.stalled {
		p.keep(0)
	} else if p.inFlight() > 0 {
		p.keep(p.link.rand.IntN(p.inFlight() + 1))
	}
}

func (p *pipe) blocked() bool {
	return p.link.blocked() || p.segments[p.first].kind == segmentOpen && p.receiver.out.link.cuts > 0
}

func (p *pipe) retransmit() {
	if p.stalled && !p.blocked() {
		w := p.node.world
		p.stalled = false
		w.queue.schedule(&p.event, w.now+env.Between(p.link.rand, p.link.latency, p.link.latency+w.config.Network.Retransmit))
	}
}

func (p *pipe) arrive() {
	w := p.node.world
	switch {
	case !p.blocked():
		p.deliver()
	case p.senderLost:
		p.keep(0)
	case p.stalled:
		p.sender.abort(env.ErrTimedOut)
	default:
		p.stalled = true
		w.queue.schedule(&p.event, w.now+w.config.Network.GiveUp)
	}
	if p.inFlight() > 0 && !p.scheduled() {
		w.queue.schedule(&p.event, max(w.now, p.segments[p.first].arrive))
	}
	p.compact()
}

func (p *pipe) deliver() {
	kind, to := p.segments[p.first].kind, p.receiver
	p.node.world.digest.add(uint64(p.link.from.index)<<8 | uint64(kind))
	if kind != segmentOpen && to.process == nil {
		p.keep(0)
		if kind == segmentData && to.out.inFlight() == 0 {
			to.out.sendControl(segmentReset)
		}
		return
	}
	if kind == segmentData {
		p.deliverData()
		return
	}
	p.first++
	switch kind {
	case segmentOpen:
		to.accept()
	case segmentClose:
		to.end(io.EOF)
	case segmentFinish:
		to.peerFinished()
	case segmentRefuse:
		to.end(env.ErrRefused)
	default:
		to.end(env.ErrReset)
	}
}

// deliverData makes one read of all the bytes that are due, or of a part of the first segment.
func (p *pipe) deliverData() {
	w := p.node.world
	size, sent := 0, p.segments[p.first].sent
	if head := &p.segments[p.first]; head.size > 1 && chance(p.link.rand, w.config.Network.SplitPerMille) {
		size = 1 + p.link.rand.IntN(head.size-1)
		head.size -= size
		head.arrive = w.now + p.link.drawDelay()/4
	} else {
		for ; p.inFlight() > 0 && p.segments[p.first].kind == segmentData && p.segments[p.first].arrive <= w.now; p.first++ {
			size += p.segments[p.first].size
		}
	}
	data := p.bytes[p.read : p.read+size : p.read+size]
	p.read += size
	w.digest.addBytes(data)
	if w.config.Log != nil {
		p.logRead(data, sent)
	}
	p.receiver.receiver.Received(data)
}

// compact reuses the buffers once most of them has been read.
func (p *pipe) compact() {
	if p.first >= p.inFlight() {
		p.segments, p.first = p.segments[:copy(p.segments, p.segments[p.first:])], 0
	}
	if p.read >= len(p.bytes)-p.read {
		p.bytes, p.read = p.bytes[:copy(p.bytes, p.bytes[p.read:])], 0
	}
}
