package zab

import (
	"time"

	"github.com/squall/squall/model/wire"
	"github.com/squall/squall/sim/env"
)

// maxFrame has to hold a whole snapshot.
const maxFrame = 1 << 30

type messageKind byte

// The comments name the fields that each kind uses.
const (
	msgVote          messageKind = iota + 1 // from; epoch and zxid are the candidate's; data is the rest of the ballot
	msgFollowerInfo                         // from; epoch is the accepted one
	msgNewEpoch                             // epoch
	msgAckEpoch                             // epoch is the current one; zxid is the last logged
	msgAckEpochAgain                        // as msgAckEpoch, but this epoch had been promised before
	msgDiff                                 //
	msgTrunc                                // zxid is the last to keep
	msgSnap                                 // zxid, data
	msgPropose                              // zxid, data
	msgNewLeader                            // zxid is the last that is not an open proposal
	msgAckNewLeader                         //
	msgUpToDate                             // zxid is the last committed
	msgAck                                  // zxid, and all before it
	msgCommit                               // zxid, and all before it
	msgForward                              // data
	msgPing                                 //
	msgPong                                 // data is gossip
	msgWhoLeads                             // from
	msgServing                              // from is the leader; epoch
	msgSync                                 // zxid is the follower's token
	msgConfirm                              // zxid counts the leader's syncs so far
	msgConfirmed                            // zxid is that count
	msgSynced                               // zxid is the token
)

type message struct {
	kind  messageKind
	from  int
	epoch int32
	zxid  Zxid
	data  []byte
}

func send(s *wire.Stream, m message) {
	e := s.Begin()
	e.Byte(byte(m.kind))
	e.Byte(byte(m.from))
	e.Int32(m.epoch)
	e.Int64(int64(m.zxid))
	e.Bytes(m.data)
	s.Send()
}

// decodeMessage leaves the data in the frame.
func decodeMessage(frame []byte) (message, error) {
	d := wire.NewDecoder(frame)
	m := message{
		kind:  messageKind(d.Byte()),
		from:  int(d.Byte()),
		epoch: d.Int32(),
		zxid:  Zxid(d.Int64()),
		data:  d.View(),
	}
	return m, d.Err()
}

// inbound is a connection from another peer: either its votes, or its attempt to follow this one.
type inbound struct {
	peer    *Peer
	stream  *wire.Stream
	learner *learner
}

func (p *Peer) accept(conn env.Conn) env.Receiver {
	in := &inbound{peer: p}
	in.stream = wire.Accept(conn, maxFrame, in)
	p.batch.Gather(in.stream)
	return in.stream
}

func (in *inbound) Frame(frame []byte) error {
	m, err := decodeMessage(frame)
	p := in.peer
	switch {
	case err != nil:
		return err
	case in.learner != nil:
		return in.learner.receive(m)
	case m.from >= len(p.config.Peers) || m.from == p.config.ID:
		return wire.ErrMalformed
	case p.store.damaged:
		return retryError("damaged")
	case m.kind == msgWhoLeads && p.role != Looking:
		send(in.stream, message{kind: msgServing, from: p.election.sitting, epoch: p.store.acceptedEpoch})
		return nil
	case m.kind == msgVote:
		return p.election.receive(m)
	case m.kind == msgFollowerInfo && p.leader != nil:
		in.learner = p.leader.admit(in.stream, m)
		return nil
	}
	return retryError("not leading")
}

func (in *inbound) Closed(error) {
	if in.learner != nil {
		in.learner.drop()
	}
}

// silentFor reports whether more than limit has passed since a reading of the clock.
func silentFor(c env.Clock, since, limit time.Duration) bool { return c.Now()-since > limit }
