package sim

import (
	"time"

	"github.com/squall/squall/sim/env"
)

type segmentKind uint8

const (
	segmentData segmentKind = iota
	segmentOpen
	segmentClose // a FIN from an end that is gone
	segmentReset
	segmentRefuse
	segmentFinish // a FIN from an end that still reads
)

type segment struct {
	kind   segmentKind
	size   int
	sent   time.Duration
	arrive time.Duration
}

// coalescePerMille of back-to-back writes leave in one segment.
const coalescePerMille = 900

// usualBurst is room for what most connections have in flight at once.
const usualBurst = 1024

// pipe carries one direction of a connection. Its one event stands for the
// first segment in flight, which keeps the stream in order.
type pipe struct {
	event
	link             *link
	sender, receiver *endpoint
	tap              Tap

	segments []segment
	first    int // segments before this have arrived
	bytes    []byte
	read     int // bytes before this have arrived
	lastSend time.Duration
	few      [2]segment // most connections never have more in flight

	// booked counts the bytes at the front that have their turn on a link of limited bandwidth.
	booked int

	// stalled is set while the first segment is being retransmitted, as it has been since stalledAt.
	stalled   bool
	stalledAt time.Duration
	// waiting is set while the receiver has no room, and pause is how long it was last given to make some.
	waiting    bool
	pause      time.Duration
	senderLost bool // it lost power, so nothing is retransmitted
}

func (p *pipe) connect(sender, receiver *endpoint, l *link) {
	p.event = event{run: p.arrive, node: l.to}
	p.link, p.sender, p.receiver, p.segments = l, sender, receiver, p.few[:0]
	l.attach(p)
}

func (p *pipe) inFlight() int { return len(p.segments) - p.first }

// queued counts the bytes that have been written and have not arrived.
func (p *pipe) queued() int { return len(p.bytes) - p.read }

// dataIsDue reports whether the first segment is data whose time to arrive has come.
func (p *pipe) dataIsDue() bool {
	if p.inFlight() == 0 {
		return false
	}
	head := &p.segments[p.first]
	return head.kind == segmentData && head.arrive <= p.node.world.now
}

// hasUnread reports whether bytes have reached the receiver's machine, and wait for a process that is paused or busy.
func (p *pipe) hasUnread() bool {
	notReading := p.waiting || p.node.holds > 0
	return notReading && p.dataIsDue() && !p.stalled && !p.link.blocked()
}

func (p *pipe) finished() bool {
	bothEnded := p.sender.process == nil && p.receiver.process == nil
	return bothEnded && p.inFlight() == 0 && p.receiver.out.inFlight() == 0
}

func (p *pipe) sendData(b []byte) {
	w := p.node.world
	if p.bytes == nil {
		p.bytes = w.buffers.grow(nil, max(len(b), usualBurst))
	}
	// Growing must leave the old memory alone: a process that is connected to itself may be reading it.
	p.bytes = append(p.bytes, b...)
	last, leaves := len(p.segments)-1, p.link.from.spend(1, len(b))
	backToBack := p.inFlight() > 0 && p.lastSend == leaves && p.segments[last].kind == segmentData
	if backToBack && chance(p.link.rand, coalescePerMille) {
		p.segments[last].size += len(b)
	} else {
		p.push(segment{kind: segmentData, size: len(b), sent: w.now, arrive: leaves + p.link.drawDelay()})
	}
	p.lastSend = leaves
	if w.logsActions() {
		p.logSend(b)
	}
	if p.tap.Sent != nil {
		p.tap.Sent(b)
	}
	p.link.from.signalLink(p.link.to, Sent)
}

func (p *pipe) sendControl(kind segmentKind) {
	delay := p.link.drawDelay()
	if kind == segmentOpen {
		delay *= 3 // the handshake
	}
	p.senderLost = false // a rebooted kernel answers for sockets that it never knew
	now := p.node.world.now
	p.push(segment{kind: kind, sent: now, arrive: now + delay})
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
		p.stalled, p.waiting, p.booked = false, false, 0
		p.bytes, p.read = nil, 0
		p.cancel()
	}
}

// heldUp reports whether the first segment is kept from leaving the sender's machine.
func (p *pipe) heldUp() bool { return p.stalled || p.waiting || p.booked > 0 }

// dropUnsent drops what cannot have left the sender's machine: all
// that is held up, and all that lies past the room at the receiver.
func (p *pipe) dropUnsent() {
	if p.heldUp() {
		p.keep(0)
		return
	}
	if p.receiver.socket == nil {
		return
	}
	room := p.receiver.room()
	for i := range p.inFlight() {
		s := &p.segments[p.first+i]
		if s.size > room {
			s.size = room
			p.keep(i + min(room, 1))
			return
		}
		room -= s.size
	}
}

// loseSender keeps only what had already left the sender's machine.
func (p *pipe) loseSender() {
	p.senderLost, p.sender.lost = true, true
	p.receiver.watchPeer()
	if p.heldUp() {
		p.keep(0)
	} else if p.inFlight() > 0 {
		p.keep(p.link.rand.IntN(p.inFlight() + 1))
	}
}

func (p *pipe) blocked() bool {
	return p.link.blocked() || p.opens() && p.receiver.out.link.cuts > 0
}

// A receiver that is busy does not say when that ends, so it is asked again, less and less often.
const (
	shortestPause = time.Millisecond
	longestPause  = 32 * time.Millisecond
)

// wait holds the pipe's data back until the receiver has room.
func (p *pipe) wait() {
	p.waiting = true
	if p.receiver.socket == nil {
		w := p.node.world
		p.pause = min(max(2*p.pause, shortestPause), longestPause)
		w.queue.schedule(&p.event, w.now+p.pause)
	}
}

// resume tries the receiver again, if the pipe waits for it.
func (p *pipe) resume() {
	if p.waiting {
		w := p.node.world
		p.waiting = false
		w.queue.schedule(&p.event, w.now)
	}
}

func (p *pipe) arrive() {
	w := p.node.world
	p.waiting = false
	switch {
	case !p.blocked():
		p.stalled = false
		p.deliver()
	case p.senderLost:
		p.keep(0)
	default:
		p.stall()
	}
	if p.inFlight() > 0 && !p.scheduled() && !p.waiting {
		w.queue.schedule(&p.event, max(w.now, p.segments[p.first].arrive))
	}
	p.compact()
}

func (p *pipe) deliver() {
	kind, to := p.segments[p.first].kind, p.receiver
	p.node.world.digest.add(uint64(p.link.from.index)<<8 | uint64(kind))
	switch {
	case kind == segmentOpen:
		p.deliverOpen()
	case to.process == nil:
		p.keep(0)
		p.answerForGone(kind)
	case kind == segmentData:
		p.deliverData()
	default:
		p.first++
		deliverEnd(to, kind)
	}
}

func (p *pipe) deliverOpen() {
	now, open := p.node.world.now, &p.segments[p.first]
	switch {
	case !p.receiver.listenerIsFull():
		p.first++
		p.receiver.accept()
	case now-open.sent < p.giveUp():
		open.arrive = nextTry(open.sent, synRetry, now)
	default:
		p.sender.abort(env.ErrTimedOut)
	}
}

// answerForGone is the kernel's answer to a segment for a connection that it no longer has.
func (p *pipe) answerForGone(kind segmentKind) {
	gone := p.receiver
	if gone.socket != nil {
		gone.socket.hold.heard(kind, p.node.world.now)
	}
	unwanted := kind == segmentData || kind == segmentFinish && gone.lost
	switch {
	case !unwanted:
	case gone.socket != nil && kind == segmentData:
		gone.reset()
	case gone.out.inFlight() == 0 || p.sender.socket != nil:
		// An env.Conn needs no reset after a FIN, since that ends it.
		gone.out.sendControl(segmentReset)
	}
}

func deliverEnd(to *endpoint, kind segmentKind) {
	switch kind {
	case segmentClose, segmentFinish:
		to.peerFinished(kind == segmentFinish)
	case segmentRefuse:
		to.end(env.ErrRefused)
	default:
		to.end(env.ErrReset)
	}
}

func (p *pipe) deliverData() {
	room := p.receiver.room()
	if room == 0 {
		p.wait()
		return
	}
	room = p.readable(room)
	if room == 0 {
		return
	}
	w, first, sent := p.node.world, p.first, p.segments[p.first].sent
	size := p.takeRead(room)
	p.booked = max(p.booked-size, 0)
	p.node.spend(p.first-first, size)
	data := p.bytes[p.read : p.read+size : p.read+size]
	p.read += size
	p.pause = 0
	p.receiver.heard = w.now
	if p.receiver.out.link.cuts == 0 {
		p.sender.heard = w.now // by the acknowledgement
	}
	w.digest.addBytes(data)
	if w.config.Log != nil {
		p.logRead(data, sent)
	}
	if p.tap.Read != nil {
		p.tap.Read(data)
	}
	p.receiver.received(data)
	if p.sender.socket != nil {
		p.sender.socket.sent()
	}
}

// takeRead takes the segments of one read: all that are due and fit, or a part of the first. It returns their size.
func (p *pipe) takeRead(room int) (size int) {
	w, head := p.node.world, &p.segments[p.first]
	if head.size > 1 && chance(p.link.rand, w.config.Network.SplitPerMille) {
		size = min(1+p.link.rand.IntN(head.size-1), room)
		head.size -= size
		head.arrive = w.now + p.link.drawDelay()/4
		return size
	}
	for p.dataIsDue() {
		head = &p.segments[p.first]
		if head.size > room-size {
			head.size -= room - size
			return room
		}
		size += head.size
		p.first++
	}
	return size
}

// compact reuses the buffers once most of them has been read.
func (p *pipe) compact() {
	if p.first >= p.inFlight() {
		p.segments, p.first = p.segments[:copy(p.segments, p.segments[p.first:])], 0
	}
	if p.queued() == 0 {
		p.node.world.buffers.free(p.bytes)
		p.bytes, p.read = nil, 0
	} else if p.read >= p.queued() {
		p.bytes, p.read = p.bytes[:copy(p.bytes, p.bytes[p.read:])], 0
	}
}
