package coord

import (
	"crypto/subtle"
	"fmt"

	"github.com/squall/squall/model/bugs"
	"github.com/squall/squall/model/coord/proto"
	"github.com/squall/squall/model/coord/tree"
	"github.com/squall/squall/model/coord/zab"
	"github.com/squall/squall/model/wire"
	"github.com/squall/squall/sim/env"
)

// Transactions that are no client's request.
const (
	opConnect         proto.Op = -10 // the body is a handshake
	opExpire          proto.Op = -12
	opDeleteContainer proto.Op = 20 // the body is the path
)

// txn is a request as it arrived, with all that is needed to evaluate it anywhere.
type txn struct {
	op         proto.Op
	session    int64
	conn       int64 // zero if the leader made it
	time       int64
	identities []byte // as encodeIdentities gives them
	body       []byte
}

func (s *server) submit(x *txn) {
	e := &s.submitted
	e.Buf = e.Buf[:0]
	e.Int32(int32(x.op))
	e.Int64(x.session)
	e.Int64(x.conn)
	e.Int64(s.env.Wall().UnixMilli())
	e.Bytes(x.identities)
	e.Raw(x.body)
	s.peer.Submit(e.Buf)
}

func decodeTxn(data []byte) (txn, error) {
	d := wire.NewDecoder(data)
	x := txn{
		op:         proto.Op(d.Int32()),
		session:    d.Int64(),
		conn:       d.Int64(),
		time:       d.Int64(),
		identities: d.View(),
		body:       d.Rest(),
	}
	return x, d.Err()
}

func encodeIdentities(identities []proto.Identity) []byte {
	var e wire.Encoder
	e.Count(len(identities))
	for _, id := range identities {
		id.Encode(&e)
	}
	return e.Buf
}

// decodeIdentities remembers the last few lists, since every write of a connection carries the same.
func (s *server) decodeIdentities(encoded []byte) []proto.Identity {
	const remembered = 64
	identities, known := s.identities[string(encoded)]
	if !known {
		if len(s.identities) >= remembered {
			clear(s.identities)
		}
		identities = wire.List(wire.NewDecoder(encoded), 8, proto.DecodeIdentity)
		s.identities[string(encoded)] = identities
	}
	return identities
}

// decode reads a request whose Op is set. A multi's steps are valid until the next call.
func (s *server) decode(r *proto.Request, d *wire.Decoder) error {
	if r.Op != proto.OpMulti {
		return r.Decode(d)
	}
	clear(s.steps)
	r.Steps = s.steps[:0]
	err := r.Decode(d)
	s.steps = r.Steps
	return err
}

func mustDecode(zxid zab.Zxid, err error) {
	if err != nil {
		panic(fmt.Sprintf("coord: committed transaction %v: %v", zxid, err))
	}
}

func (s *server) Apply(zxid zab.Zxid, data []byte) {
	x, err := decodeTxn(data)
	mustDecode(zxid, err)
	previous := s.applied
	if zxid <= previous {
		env.Assert(s.env, false, "applies transaction %v after %v", zxid, previous)
	}
	s.applied = zxid
	response := s.evaluate(&x)
	response.Op, response.Zxid = x.op, int64(zxid)
	events := s.tree.TakeEvents()
	s.observeApplied(int64(previous), &x, &response, events)

	// A watch fires before its client can read what changed.
	for _, event := range events {
		s.watches.fire(event)
	}
	c := s.conns[x.conn]
	if c == nil {
		return // its client is on another server, or has gone
	}
	if x.op == opConnect {
		c.finishHandshake(x.session, response.Code)
	} else {
		c.finishWrite(&response)
	}
}

func (s *server) evaluate(x *txn) proto.Response {
	zxid := int64(s.applied)
	session := s.tree.Session(x.session)
	switch {
	case x.op == opConnect:
		return proto.Response{Code: s.connect(x, session)}
	case x.op == opDeleteContainer:
		s.tree.DeleteContainer(string(x.body), zxid)
		return proto.Response{}
	case session == nil && x.op == proto.OpCreate2 && s.config.Bug.Is(bugs.EphemeralAfterClose):
		// The planted bug lets the create through.
	case session == nil:
		return proto.Response{Code: proto.SessionExpired}
	case x.op != opExpire && x.conn != session.Connection:
		s.env.Probe("coord/superseded-request")
		return proto.Response{Code: proto.SessionMoved}
	case x.op == opExpire || x.op == proto.OpCloseSession:
		s.tree.CloseSession(session, zxid)
		s.leases.forget(session.ID)
		s.dismiss(session.Connection, x)
		return proto.Response{}
	}
	request := proto.Request{Op: x.op}
	mustDecode(s.applied, s.decode(&request, wire.NewDecoder(x.body)))
	// A sync in a stored log is refused here, which changes nothing either.
	caller := tree.Caller{Session: x.session, Identities: s.decodeIdentities(x.identities), Zxid: zxid, Time: x.time}
	response := s.tree.Write(&caller, &request)
	if response.Path == "" {
		response.Path = request.Path
	}
	return response
}

// connect opens a session, or moves one to a new connection. Because a move is
// ordered like any write, the old connection's writes all fall before it or are refused.
func (s *server) connect(x *txn, session *tree.Session) proto.Code {
	var h proto.Handshake
	mustDecode(s.applied, h.DecodeRequest(wire.NewDecoder(x.body)))
	switch {
	case x.session == 0:
		x.session = int64(s.applied)
		s.tree.OpenSession(&tree.Session{ID: x.session, Timeout: h.Timeout, Password: h.Password, Connection: x.conn})
	case session == nil || subtle.ConstantTimeCompare(session.Password, h.Password) != 1:
		return proto.SessionExpired
	default:
		s.env.Probe("coord/session-moved")
		s.dismiss(session.Connection, x)
		session.Connection, session.Timeout = x.conn, h.Timeout
	}
	s.touch(x.session)
	return proto.OK
}

// dismiss closes a session's connection, if it is on this server and is not the one that asked.
func (s *server) dismiss(id int64, cause *txn) {
	c := s.conns[id]
	if c != nil && id != cause.conn {
		c.close()
	}
}
