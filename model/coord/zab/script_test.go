package zab

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/squall/squall/model/wire"
	"github.com/squall/squall/sim"
	"github.com/squall/squall/sim/env"
)

// A script runs one real peer, with id 0, and plays all the others by hand.
// It spells the peer's messages as the event log does, with zxids as epoch.counter.

const tick = time.Second

func zxid(epoch, counter int) Zxid { return Zxid(epoch)<<32 | Zxid(counter) }

func spell(z Zxid) string { return fmt.Sprintf("%d.%d", z.epoch(), z.counter()) }

// journal is a state machine that lists the zxids that it has applied, and the syncs among them.
type journal struct{ applied string }

func (j *journal) note(step string)                 { j.applied = strings.TrimSpace(j.applied + " " + step) }
func (j *journal) Apply(z Zxid, _ []byte)           { j.note(spell(z)) }
func (j *journal) AppendSnapshot(buf []byte) []byte { return append(buf, j.applied...) }
func (j *journal) RoleChanged(Role)                 {}
func (j *journal) Gossip() []byte                   { return nil }
func (j *journal) Hear([]byte)                      {}
func (j *journal) Synced(token int64)               { j.note(fmt.Sprint("sync-", token)) }

func (j *journal) Restore(_ Zxid, snapshot []byte) error {
	j.applied = string(snapshot)
	return nil
}

type script struct {
	*testing.T
	*journal
	world  *sim.World
	node   *sim.Node
	peer   *Peer
	config Config
	others env.Env

	// ballot is the peer's latest, and joining is its latest connection to a leader.
	ballot  ballot
	joining *line
	// serving has the answer of each other peer to the question of who leads.
	serving map[int]message
}

func newScript(t *testing.T, peers int) *script {
	s := &script{T: t, world: sim.New(sim.Config{Seed: 1}), serving: map[int]message{}}
	t.Cleanup(s.world.Close)
	s.world.OnObservation(func(_ *sim.Node, fact env.Observation) {
		if broken, ok := fact.(env.Broken); ok {
			t.Error(broken.Text)
		}
	})
	s.config = Config{Peers: []string{"peer:1"}, Tick: tick, Dir: "zab"}
	s.config.SnapshotEvery, s.config.Retain, s.config.SegmentBytes = 1000, 3, 1<<20
	s.world.AddNode("others", "rack").Boot(func(e env.Env) { s.others = e })
	s.world.RunFor(0)
	for id := 1; id < peers; id++ {
		s.config.Peers = append(s.config.Peers, fmt.Sprint("others:", id))
		require.NoError(t, s.others.Listen(s.config.Peers[id], func(conn env.Conn) env.Receiver {
			l := &line{script: s, id: id}
			l.stream = wire.Accept(conn, maxFrame, l)
			return l.stream
		}))
	}
	s.node = s.world.AddNode("peer", "rack")
	s.node.Boot(func(e env.Env) {
		s.journal = &journal{}
		s.peer = Start(e, s.config, s.journal)
	})
	s.settle()
	return s
}

// settle lets messages and fsyncs finish. It is too short for a time-out.
func (s *script) settle() { s.world.RunFor(tick / 5) }

func (s *script) await(what string, done func() bool) {
	s.Helper()
	require.True(s, s.world.RunUntil(10*tick, done), "waiting for %s: %v", what, s.world.Err())
}

func (s *script) powerCycle() {
	s.node.PowerOff()
	s.node.Restart()
	s.settle()
}

func (s *script) expectApplied(zxids string) {
	s.Helper()
	s.settle()
	require.Equal(s, zxids, s.applied)
}

// line is a connection between the peer and another.
type line struct {
	*script
	id       int
	stream   *wire.Stream
	received []string
	closed   bool
}

func (s *script) dial(id int) *line {
	l := &line{script: s, id: id}
	l.stream = wire.Dial(s.others, s.config.Peers[0], maxFrame, l)
	return l
}

func (l *line) Closed(error) { l.closed = true }

func (l *line) Frame(frame []byte) error {
	m, err := decodeMessage(frame)
	require.NoError(l, err)
	switch m.kind {
	case msgPing:
		return nil
	case msgVote:
		l.ballot, err = decodeBallot(m)
		return err
	case msgWhoLeads:
		if answer, serves := l.serving[l.id]; serves {
			l.send(answer)
		}
		return nil
	case msgFollowerInfo:
		l.joining = l
	}
	text := messageNames[m.kind]
	if m.epoch != 0 {
		text += fmt.Sprint(" epoch=", m.epoch)
	}
	if m.kind >= msgSync {
		text += fmt.Sprint(" ", int64(m.zxid))
	} else if m.zxid != 0 {
		text += " " + spell(m.zxid)
	}
	l.received = append(l.received, text)
	return nil
}

func (l *line) send(m message) { send(l.stream, m) }

func (l *line) say(kind messageKind, z Zxid) { l.send(message{kind: kind, zxid: z}) }

func (l *line) propose(zxids ...Zxid) {
	for _, z := range zxids {
		l.say(msgPropose, z)
	}
}

// expect requires that the peer has sent exactly these messages since the last call.
func (l *line) expect(messages ...string) {
	l.Helper()
	l.settle()
	require.Equal(l, messages, l.received)
	l.received = nil
}

func (l *line) expectNothing() {
	l.Helper()
	l.expect()
}

func (l *line) expectHangUp() {
	l.Helper()
	l.expectNothing()
	require.True(l, l.closed, "the connection is still open")
}

func (l *line) hangUp() {
	l.stream.Close()
	l.settle()
}

func (s *script) vote(from int, b ballot) {
	s.dial(from).send(b.message(from))
	s.settle()
}

// elect has a quorum vote for the peer.
func (s *script) elect() {
	s.Helper()
	for id := 1; id < s.peer.quorum(); id++ {
		s.vote(id, s.ballot)
	}
	s.await("the peer to lead", func() bool { return s.peer.leader != nil })
}

// connect starts discovery as a follower that has accepted an epoch.
func (s *script) connect(id int, accepted int32) *line {
	l := s.dial(id)
	l.send(message{kind: msgFollowerInfo, from: id, epoch: accepted})
	return l
}

// promise accepts the new epoch, as a follower with the given history.
func (l *line) promise(current int32, last Zxid) {
	l.settle()
	l.received = nil
	l.send(message{kind: msgAckEpoch, epoch: current, zxid: last})
}

// establish elects the peer, and brings a bare quorum of empty followers up to date.
func (s *script) establish() (followers []*line) {
	s.Helper()
	s.elect()
	for id := 1; id < s.peer.quorum(); id++ {
		followers = append(followers, s.connect(id, 0))
	}
	for _, f := range followers {
		f.promise(0, 0)
	}
	s.settle()
	for _, f := range followers {
		f.say(msgAckNewLeader, 0)
	}
	s.settle()
	require.Equal(s, Leading, s.peer.Role())
	for _, f := range followers {
		f.received = nil
	}
	return followers
}

// lead says that server 1 leads, and returns the connection that the peer makes to it.
func (s *script) lead() *line {
	s.Helper()
	s.joining = nil
	s.vote(1, ballot{choice: candidate{id: 1}, decided: true})
	s.await("the peer to join", func() bool { return s.joining != nil })
	return s.joining
}

// leadEpoch is lead, followed by discovery.
func (s *script) leadEpoch(epoch int32) *line {
	leader := s.lead()
	leader.send(message{kind: msgNewEpoch, epoch: epoch})
	s.settle()
	leader.received = nil
	return leader
}

// broadcastEpoch is leadEpoch, followed by a DIFF that is committed.
func (s *script) broadcastEpoch(epoch int32, diff ...Zxid) *line {
	s.Helper()
	leader := s.leadEpoch(epoch)
	leader.say(msgDiff, 0)
	leader.propose(diff...)
	last := s.peer.store.last()
	if len(diff) > 0 {
		last = diff[len(diff)-1]
	}
	leader.say(msgNewLeader, last)
	leader.say(msgUpToDate, last)
	s.settle()
	require.Equal(s, Following, s.peer.Role())
	leader.received = nil
	return leader
}
