package topiclog

import (
	"errors"

	"github.com/squall/squall/model/bugs"
	"github.com/squall/squall/model/coord/client"
	"github.com/squall/squall/model/wire"
	"github.com/squall/squall/sim/env"
)

// Append stores data with the time at which its producer sent it, and calls done once it is confirmed.
// Entries are confirmed in order. If the Log fails first, done is never called, and the entry may still be stored.
func (l *Log) Append(data []byte, published int64, done func(offset int64, entry Entry)) {
	l.newest = Stamp{
		Arrived:   max(l.newest.Arrived, l.Env.Wall().UnixMilli()),
		Published: max(l.newest.Published, published),
		Bytes:     l.newest.Bytes + int64(len(data)),
	}
	e := wire.Encoder{Buf: make([]byte, 0, stampSize+len(data))}
	l.newest.encode(&e)
	e.Raw(data)
	p := &pendingEntry{stored: e.Buf, done: done}
	l.pending.Push(p)
	if !l.rolling {
		l.send(p)
		l.rollIfFull()
	}
}

// AfterPending calls done once every entry so far is confirmed, or never if the Log fails first.
func (l *Log) AfterPending(done func()) {
	if n := l.pending.Len(); n > 0 {
		p := l.pending.Items()[n-1]
		p.after = append(p.after, done)
	} else {
		done()
	}
}

func (l *Log) send(p *pendingEntry) {
	writer := l.writer
	writer.Add(p.stored, func(_ int64, err error) {
		if err == nil {
			l.confirm(p)
		} else if l.writer == writer {
			l.startRolling()
		}
	})
	if writer.Len() == 1 && l.LedgerAge > 0 {
		l.ageing = l.Env.After(l.LedgerAge, l.startRolling)
	}
}

func (l *Log) rollIfFull() {
	bytes := l.newest.Bytes - l.chain[len(l.chain)-1].before.Bytes
	full := l.writer.Len() >= l.LedgerEntries || bytes >= ledgerBytes
	if full || l.Env.Unusual("broker/early-roll-over") {
		l.startRolling()
	}
}

func (l *Log) confirm(p *pendingEntry) {
	oldest := l.pending.Pop()
	env.Assert(l.Env, p == oldest, "a topic's entries were confirmed out of order")
	entry := decodeEntry(p.stored)
	l.end++
	l.last = entry.Stamp
	l.remember(l.cache, entry)
	p.done(l.end-1, entry)
	for _, done := range p.after {
		done()
	}
}

func (l *Log) stopAgeing() {
	if l.ageing != nil {
		l.ageing.Stop()
	}
}

func (l *Log) startRolling() {
	if !l.rolling && l.err == nil {
		l.rolling = true
		l.stopAgeing()
		l.Env.Go(l.rollOver)
	}
}

// rollOver ends the ledger at its last confirmed entry, and sends the entries after that to a new one.
func (l *Log) rollOver(t env.Task) {
	l.lock.Lock(t)
	defer l.lock.Unlock()
	if l.err != nil {
		return
	}
	if l.writer.Err() != nil {
		l.Env.Probe("broker/left-failed-ledger")
	}
	err := l.closeLedger(t)
	if l.Env.Unusual("broker/roll-over-failed") {
		err = errors.New("the next ledger could not be made")
	}
	if err == nil && l.err == nil {
		err = l.startLedger(t)
	}
	if !l.check(err) {
		return
	}
	l.Env.Probe("broker/rolled-over")
	l.rolling = false
	// All the entries that waited go to this ledger, even past its limit.
	// Otherwise the time that a roll-over takes would cap the topic's throughput.
	for _, p := range l.pending.Items() {
		l.send(p)
	}
	l.rollIfFull()
	l.Trim()
}

func (l *Log) closeLedger(t env.Task) error {
	if !l.Bug.Is(bugs.LedgerEndDisputed) {
		return l.writer.Close(t)
	}
	// The planted bug carries on although the ledger's end was not recorded.
	if l.writer.Err() == nil || l.Meta.Session().State() == client.Connected {
		_ = l.writer.Close(t)
	}
	return nil
}
