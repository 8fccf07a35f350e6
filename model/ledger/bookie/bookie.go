// Package bookie is the ledger store's storage server.
//
// An entry or a fence goes to the journal and to memory at once, and is
// confirmed when the journal is durable. A checkpoint moves what is in memory
// to a table file, after which the journal before it is purged.
package bookie

import (
	"slices"
	"time"

	"github.com/squall/squall/model/bugs"
	"github.com/squall/squall/model/coord/metastore"
	"github.com/squall/squall/model/wal"
	"github.com/squall/squall/model/wire"
	"github.com/squall/squall/sim/env"
)

// RoleEnsemble is held by a bookie that a writer has used in the last second.
const RoleEnsemble = "ensemble"

// reserve is the space that entries leave free, for fences and for the checkpoint that frees the journal.
const reserve = 64 << 20

// checkpointBytes of entries in memory start a checkpoint, however few they are.
const checkpointBytes = 8 << 20

// Config describes one bookie.
type Config struct {
	Addr string
	Dir  string
	// CheckpointEvery is the number of journal records between checkpoints.
	CheckpointEvery int64
	SegmentBytes    int64
	// CollectEvery is how often it looks for deleted ledgers, and reports its load.
	CollectEvery time.Duration
	Bug          bugs.Bug
}

type bookie struct {
	env     env.Env
	config  Config
	meta    *metastore.Store
	cookie  Cookie
	storage *storage
	journal *wal.Log
	record  wire.Encoder

	waiting       wire.Queue[reply]
	checkpointing bool
	lastAdd       time.Duration
	held          map[int64][]heldAdd // by ledger
}

// reply is a response that may leave once the journal is durable up to an index.
type reply struct {
	stream   *wire.Stream
	response Response
	after    int64
	promise  *Promised
}

// Start runs a bookie in the process.
func Start(e env.Env, config Config, meta *metastore.Store) {
	b := &bookie{env: e, config: config, meta: meta, held: map[int64][]heldAdd{}}
	env.Describe(e, b.describe)
	e.Go(func(t env.Task) {
		if err := b.recover(t); err != nil {
			b.stop(t, err)
			return
		}
		e.Go(func(t env.Task) { b.stop(t, b.collect(t)) })
		env.Every(e, time.Second/2, func() { e.SetRole(RoleEnsemble, e.Now()-b.lastAdd < time.Second) })
		e.Exit(b.register(t))
	})
}

func (b *bookie) recover(t env.Task) error {
	if err := b.openFiles(t); err != nil {
		return err
	}
	b.lastAdd = b.env.Now() - time.Second
	b.observeHoldings()
	b.startAudits()
	return b.env.Listen(b.config.Addr, func(conn env.Conn) env.Receiver {
		c := &connection{bookie: b}
		c.stream = wire.Accept(conn, MaxFrame, c)
		return throttled{c.stream, b}
	})
}

// throttled implements env.Throttled: writers wait for a checkpoint that has fallen behind.
type throttled struct {
	env.Receiver
	bookie *bookie
}

func (t throttled) Busy() bool {
	return t.bookie.checkpointing && t.bookie.storage.freshBytes >= checkpointBytes
}

type connection struct {
	bookie *bookie
	stream *wire.Stream
}

func (c *connection) Closed(error) {}

func (c *connection) Frame(frame []byte) error {
	r, err := DecodeRequest(frame)
	if err != nil {
		return err
	}
	e := c.bookie.env
	if e.Unusual("bookie/request-overtaken") {
		r.Data = slices.Clone(r.Data)
		e.After(env.Between(e.Rand(), 0, overtakenFor), func() { c.serve(r) })
	} else {
		c.serve(r)
	}
	return nil
}

// overtakenFor is how long a request may wait behind later ones, as it can among a real bookie's threads.
const overtakenFor = 80 * time.Millisecond

func (c *connection) serve(r Request) {
	b := c.bookie
	fromWriter := r.Op == Add && r.Instance == b.cookie.Instance
	if fromWriter && b.storage.mayHaveForgotten(r.Ledger) && !b.storage.isFenced(r.Ledger) {
		c.serveIfExists(r)
	} else {
		c.answer(r.ID, b.handle(&r))
	}
}

func (c *connection) answer(request int64, answer reply) {
	answer.stream, answer.response.ID = c.stream, request
	if answer.after > c.bookie.journal.Durable() {
		c.bookie.hold(answer)
	} else {
		c.bookie.send(&answer)
	}
}

func (b *bookie) handle(r *Request) reply {
	isWrite := r.Op == Add || r.Op == Restore
	switch {
	case r.Instance != b.cookie.Instance:
		b.env.Probe("bookie/wrong-instance")
		return refusal(WrongInstance)
	case r.Op == Add && b.storage.isFenced(r.Ledger):
		b.env.Probe("bookie/refused-fenced-writer")
		return refusal(Fenced)
	case isWrite && b.env.Disk().Free() < reserve+int64(len(r.Data)):
		b.env.Probe("bookie/refused-when-full")
		return refusal(Full)
	case isWrite:
		return b.write(r)
	case r.Fence:
		return b.fenceAndRead(r)
	default:
		return reply{response: b.storage.read(r)}
	}
}

func refusal(status Status) reply { return reply{response: Response{Status: status}} }

func (b *bookie) write(r *Request) reply {
	if r.Confirmed >= r.Entry {
		env.Assert(b.env, false, "entry %d of ledger %d says that %d is confirmed", r.Entry, r.Ledger, r.Confirmed)
	}
	b.store(r)
	answer := reply{after: b.journal.Next(), promise: b.promise(r.Ledger, r.Entry, r.Data)}
	if b.config.Bug.Is(bugs.AckBeforeFsync) {
		answer.after = 0
	}
	return answer
}

func (b *bookie) fenceAndRead(r *Request) reply {
	if b.config.Bug.Is(bugs.FenceNotDurable) {
		b.storage.apply(r)
	} else if !b.storage.isFenced(r.Ledger) {
		b.store(r)
	}
	return reply{
		response: b.storage.read(r),
		// Even an earlier fence may still be on its way to the disk.
		after:   b.journal.Next(),
		promise: b.promise(r.Ledger, NoEntry, nil),
	}
}

// store journals a request that changes the bookie, and applies it.
func (b *bookie) store(r *Request) {
	if r.Op == Add {
		b.lastAdd = b.env.Now()
		b.env.SetRole(RoleEnsemble, true)
	}
	b.record.Buf = b.record.Buf[:0]
	r.Encode(&b.record)
	b.journal.Append(b.record.Buf)
	r.Data = slices.Clone(r.Data)
	b.storage.apply(r)
	journalIsLong := b.journal.Next()-b.storage.replayFrom >= b.config.CheckpointEvery
	memoryIsFull := b.storage.freshBytes >= checkpointBytes
	if journalIsLong || memoryIsFull || b.env.Unusual("bookie/early-checkpoint") {
		b.startCheckpoint()
	}
}

// hold queues a reply until the journal is durable far enough. release looks only at the front of the queue.
func (b *bookie) hold(answer reply) {
	held := b.waiting.Items()
	if len(held) > 0 && answer.after < held[len(held)-1].after {
		env.Assert(b.env, false, "a reply that needs journal record %d waits behind a later one", answer.after)
	}
	b.waiting.Push(answer)
}

// release sends the replies whose records have become durable.
func (b *bookie) release() {
	for b.waiting.Len() > 0 && b.waiting.Front().after <= b.journal.Durable() {
		answer := b.waiting.Pop()
		b.send(&answer)
	}
}

func (b *bookie) send(answer *reply) {
	if answer.promise != nil {
		b.env.Observe(answer.promise)
	}
	answer.response.Encode(answer.stream.Begin())
	answer.stream.Send()
}

func (b *bookie) startCheckpoint() {
	if b.checkpointing || b.env.Disk().Free() < b.storage.freshBytes {
		return
	}
	b.checkpointing = true
	b.env.Go(func(t env.Task) {
		if err := b.storage.checkpoint(t, b.journal); err != nil {
			b.stop(t, err)
		}
		b.checkpointing = false
	})
}
