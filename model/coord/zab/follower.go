package zab

import (
	"bytes"
	"time"

	"github.com/squall/squall/model/wire"
	"github.com/squall/squall/sim/env"
)

// joinAttempts allows for a leader that finishes its own election a little later.
const joinAttempts = 3

// follower is one connection to a leader. Until it is up to date, messages
// queue for the peer's task, which waits for the disk between them.
type follower struct {
	peer   *Peer
	store  *store
	stream *wire.Stream
	stage  stage

	inbox     wire.Queue[message]
	acked     Zxid
	lastHeard time.Duration
	// reported is when it last told the leader that its history was arriving.
	reported time.Duration
	ended    error
	changed  env.Cond
}

func (p *Peer) follow(t env.Task, leaderID int) error {
	p.env.SetRole(string(Following), true)
	var err error
	for range joinAttempts {
		f := &follower{peer: p, store: p.store}
		p.follower = f
		f.stream = wire.Dial(p.env, p.config.Peers[leaderID], maxFrame, f)
		p.batch.Gather(f.stream)
		err = f.join(t)
		if err == nil {
			err = f.serve(t)
		}
		f.stream.Close()
		p.follower = nil
		turnedAway := f.stage == connected && f.ended != nil
		if !turnedAway {
			break
		}
		env.Sleep(t, p.config.Tick/4)
	}
	p.env.SetRole(string(Following), false)
	return err
}

func (f *follower) Frame(frame []byte) error {
	m, err := decodeMessage(frame)
	if err != nil {
		return err
	}
	f.lastHeard = f.peer.env.Now()
	if f.stage == broadcasting {
		return f.handle(m)
	}
	m.data = bytes.Clone(m.data)
	f.inbox.Push(m)
	f.changed.Broadcast()
	return nil
}

func (f *follower) Closed(cause error) {
	f.ended = retryError("lost the leader: " + cause.Error())
	f.changed.Broadcast()
}

func (f *follower) serve(t env.Task) error {
	p := f.peer
	p.setRole(Following)
	for !f.changed.WaitFor(t, p.config.Tick, func() bool { return f.ended != nil }) {
		if silentFor(p.env, f.lastHeard, p.ticks(syncLimit)) || p.env.Unusual("zab/follower-gave-up-early") {
			return retryError("the leader fell silent")
		}
	}
	return f.ended
}

func (f *follower) handle(m message) error {
	switch m.kind {
	case msgPropose:
		return f.store.extend(transaction{zxid: m.zxid, data: m.data})
	case msgCommit:
		return f.commit(m.zxid)
	case msgConfirm:
		send(f.stream, message{kind: msgConfirmed, zxid: m.zxid})
		return nil
	case msgSynced:
		f.peer.machine.Synced(int64(m.zxid))
		return nil
	case msgPing:
		send(f.stream, message{kind: msgPong, data: f.peer.machine.Gossip()})
		return nil
	default:
		return f.store.protocolError("message %d during broadcast", m.kind)
	}
}

func (f *follower) commit(zxid Zxid) error {
	if zxid > f.store.last() {
		return f.store.protocolError("commit of %v, but the log ends at %v", zxid, f.store.last())
	}
	f.store.commit(zxid)
	return nil
}

// acknowledge reports how far the log is on disk. One ack covers a whole group commit.
func (f *follower) acknowledge() {
	if f.stage >= synced && f.store.durable() > f.acked {
		f.acked = f.store.durable()
		send(f.stream, message{kind: msgAck, zxid: f.acked})
	}
}
