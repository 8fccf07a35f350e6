package workloads

import (
	"errors"
	"fmt"
	"time"

	"github.com/squall/squall"
	"github.com/squall/squall/model/ledger"
	"github.com/squall/squall/sim/env"
)

func unrulyWriting() []squall.Mix {
	return []squall.Mix{
		{Kind: "restart", Weight: 2},
		{Kind: "race-close", Weight: 2},
		{Kind: "read-own", Weight: 3},
		{Kind: "bad-request", Weight: 1},
	}
}

// crashDelay is how far a client gets with its last call.
const crashDelay = perArg(60 * time.Microsecond)

// restart crashes in the middle of a call, and then takes its last ledger back by recovery.
func (k *ledgerClient) restart(t env.Task, op squall.Op) {
	if !k.restarts.allow(t.Now(), restartGap*k.cluster.slowness) {
		return
	}
	old := k.writer
	how, rest := oneOf(crashes, op.Arg)
	lastCall, _ := oneOf([]func(env.Task, squall.Op){k.add, k.close, k.recover}, rest)
	k.life.Go(func(t env.Task) { lastCall(t, op) })
	env.Sleep(t, crashDelay.chosen(op.Arg))
	k.life = k.life.crash(how)
	k.client, _ = k.cluster.Ledgers(k.life)
	k.writer, k.pending = nil, 0
	if old != nil {
		_ = k.look(t, old.ID(), k.client.Recover, tailEntries)
	}
}

// raceClose goes on adding to a ledger that it is closing, and then closes or recovers it as well.
func (k *ledgerClient) raceClose(t env.Task, op squall.Op) {
	writer := k.writer
	if writer == nil {
		return
	}
	k.writer = nil
	closing := true
	k.env.Go(func(t env.Task) {
		k.closeWriter(t, writer)
		closing = false
		k.settled.Broadcast()
	})
	env.Sleep(t, time.Microsecond)
	if writer.Err() == nil {
		k.addTo(writer, op.Arg)
	}
	if recovers, _ := oneOf([]bool{false, true}, op.Arg); recovers {
		_ = k.look(t, writer.ID(), k.client.Recover, tailEntries)
	} else {
		k.closeWriter(t, writer)
	}
	k.settled.Wait(t, func() bool { return !closing })
	k.expectRefusedAdd(t, writer, []byte("late"), writer.Err())
}

// readOwn reads through the writer, which knows of more entries than the bookies do.
func (k *ledgerClient) readOwn(t env.Task, _ squall.Op) {
	if writer := k.writer; writer != nil {
		own := func(env.Task, int64) (*ledger.Reader, error) { return writer.Reader(), nil }
		_ = k.look(t, writer.ID(), own, tailEntries)
	}
}

// oversizeEntry is never read. Outside the heap, it takes no memory and does not count towards the next collection.
var oversizeEntry [ledger.MaxEntry + 1]byte

// badRequest must be refused, and leave the writer as it was.
func (k *ledgerClient) badRequest(t env.Task, op squall.Op) {
	k.cluster.garbleToBookie(k.env, diceOf(op))
	writer := k.writer
	if writer == nil {
		return
	}
	k.expectRefusedAdd(t, writer, oversizeEntry[:], ledger.ErrTooLarge)
	reader := writer.Reader()
	first, _ := oneOf([]int64{-1, reader.Len()}, op.Arg)
	_, err := reader.Read(t, first, 1)
	request := fmt.Sprintf("a read of entry %d of %d", first, reader.Len())
	k.cluster.expect(k.env, k.env.Name(), request, refusedAs(err != nil, err), refused)
}

func (k *ledgerClient) expectRefusedAdd(t env.Task, writer *ledger.Writer, payload []byte, cause error) {
	err := env.Await(t, func(done func(error)) { writer.Add(payload, func(_ int64, err error) { done(err) }) })
	request := fmt.Sprintf("an add to ledger %d that should fail with %q", writer.ID(), fmt.Sprint(cause))
	k.cluster.expect(k.env, k.env.Name(), request, refusedAs(err != nil && errors.Is(err, cause), err), refused)
}
