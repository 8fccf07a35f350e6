package coord

import (
	"errors"
	"slices"
	"time"

	"github.com/squall/squall/model/bugs"
	"github.com/squall/squall/model/coord/proto"
	"github.com/squall/squall/model/coord/zab"
	"github.com/squall/squall/model/wire"
	"github.com/squall/squall/sim/env"
)

var (
	errNotServing  = errors.New("this server has no quorum")
	errClientAhead = errors.New("the client has seen a later zxid than this server")
	errEarly       = errors.New("a request came before the session was established")
)

const (
	// These bound what one connection can add to each of its transactions.
	maxIdentities  = 64
	maxCredentials = 1024

	// A connection is not read while this much of what it sent is unanswered.
	busyRequests = 1000
	busyBytes    = 4 << 20
)

// conn is one client's connection.
type conn struct {
	server *server
	stream *wire.Stream
	// id is random, so that no connection on any server, before or after a restart, shares it.
	id                int64
	greeted           bool
	session           int64 // zero until the handshake is committed
	identities        []proto.Identity
	encodedIdentities []byte
	timeout           time.Duration
	lastHeard         time.Duration

	// pending holds the unanswered requests. The first, if any, is a write that awaits its commit, or a sync.
	pending      wire.Queue[pendingRequest]
	pendingBytes int
	watched      map[string]proto.WatchKinds
}

type pendingRequest struct {
	xid        int32
	size       int
	arrived    time.Duration
	request    proto.Request
	identities []proto.Identity
	// answer is set if it is known already and only waits for its turn.
	answer *proto.Response
}

func (p *pendingRequest) awaitsCommit() bool { return p.answer == nil && p.request.Op.Ordered() }

func (s *server) accept(raw env.Conn) env.Receiver {
	c := &conn{
		server:     s,
		id:         s.env.Rand().Int64() | 1, // never zero, which stands for no connection
		identities: []proto.Identity{{Scheme: proto.SchemeIP, ID: raw.Peer()}},
		timeout:    maxSessionTicks * s.config.Tick,
		lastHeard:  s.env.Now(),
		watched:    map[string]proto.WatchKinds{},
	}
	c.encodedIdentities = encodeIdentities(c.identities)
	c.stream = wire.Accept(raw, s.config.MaxRequest, c)
	s.peer.Batch(c.stream)
	s.conns[c.id] = c
	return &commandSniffer{conn: c, raw: raw}
}

func (c *conn) close() {
	c.stream.Close()
	c.Closed(nil)
}

func (c *conn) Closed(error) {
	delete(c.server.conns, c.id)
	c.server.watches.removeAll(c)
	c.pending.Drain()
}

func (c *conn) Frame(frame []byte) error {
	c.lastHeard = c.server.env.Now()
	d := wire.NewDecoder(frame)
	switch {
	case !c.greeted:
		return c.startHandshake(d)
	case c.session == 0:
		return errEarly
	}
	c.server.touch(c.session)
	c.server.traffic.received++
	p := pendingRequest{size: len(frame), arrived: c.lastHeard, identities: c.identities}
	p.xid = d.Int32()
	p.request.Op = proto.Op(d.Int32())
	body := d.Rest()
	err := c.server.decode(&p.request, d)
	switch {
	case d.Err() != nil:
		return d.Err()
	case err != nil:
		p.answer = &proto.Response{Code: proto.Unimplemented}
		c.enqueue(&p)
	case p.request.Op == proto.OpPing:
		c.reply(&p, &proto.Response{Zxid: int64(c.server.applied)})
	case p.request.Op == proto.OpAuth:
		c.authenticate(&p)
	case p.request.Op == proto.OpSync && c.server.answersSyncAlone():
		p.answer = &proto.Response{Op: proto.OpSync, Zxid: int64(c.server.applied), Path: p.request.Path}
		c.enqueue(&p)
	case p.request.Op == proto.OpSync:
		c.hold(p)
		c.server.peer.Sync(c.id)
	case p.request.Op.Ordered():
		c.submitWrite(&p, body)
	default:
		c.enqueue(&p)
	}
	return nil
}

func (s *server) answersSyncAlone() bool {
	allowed := s.config.LocalSync || s.config.Bug.Is(bugs.SyncWithoutQuorum)
	return allowed && s.peer.LeadsIdly()
}

// Synced answers the sync that is a connection's oldest request.
func (s *server) Synced(connection int64) {
	if c := s.conns[connection]; c != nil {
		c.finishWrite(&proto.Response{Op: proto.OpSync, Zxid: int64(s.applied), Path: c.pending.Front().request.Path})
	}
}

// submitWrite sends a request to be ordered, and keeps only what its reply needs.
func (c *conn) submitWrite(p *pendingRequest, body []byte) {
	op := p.request.Op
	c.hold(pendingRequest{xid: p.xid, size: p.size, arrived: p.arrived, request: proto.Request{Op: op}})
	c.server.submit(&txn{op: op, session: c.session, conn: c.id, identities: c.encodedIdentities, body: body})
}

func (c *conn) startHandshake(d *wire.Decoder) error {
	s := c.server
	var h proto.Handshake
	err := h.DecodeRequest(d)
	switch {
	case err != nil:
		return err
	case s.peer.Role() == zab.Looking:
		return errNotServing
	case h.LastZxid > int64(s.applied):
		s.env.Probe("coord/client-ahead")
		return errClientAhead
	}
	c.greeted = true
	h.Timeout = s.clampTimeout(h.Timeout)
	if h.Session == 0 {
		h.Password = make([]byte, proto.PasswordSize)
		s.env.Secret(h.Password)
	}
	var body wire.Encoder
	h.EncodeRequest(&body)
	s.submit(&txn{op: opConnect, session: h.Session, conn: c.id, body: body.Buf})
	return nil
}

func (c *conn) finishHandshake(id int64, code proto.Code) {
	answer := proto.Handshake{Password: make([]byte, proto.PasswordSize)}
	if code == proto.OK {
		session := c.server.tree.Session(id)
		c.session = id
		c.timeout = session.Timeout
		c.lastHeard = c.server.env.Now()
		answer = proto.Handshake{Timeout: session.Timeout, Session: id, Password: session.Password}
	}
	answer.EncodeResponse(c.stream.Begin())
	c.stream.Send()
	if code != proto.OK {
		c.close()
	}
}

func (c *conn) authenticate(p *pendingRequest) {
	proved := c.identities[0] // the ip scheme proves only the address, which is known
	if p.request.Scheme == proto.SchemeDigest {
		proved = proto.DigestIdentity(string(p.request.Data))
	}
	if !slices.Contains(c.identities, proved) {
		c.identities = append(c.identities, proved)
		c.encodedIdentities = encodeIdentities(c.identities)
	}
	unknownScheme := proved.Scheme != p.request.Scheme
	overLimit := len(c.identities) > maxIdentities || len(p.request.Data) > maxCredentials
	if unknownScheme || overLimit {
		c.reply(p, &proto.Response{Code: proto.AuthFailed})
		c.close()
		return
	}
	c.reply(p, &proto.Response{})
}

// enqueue runs a local request once the writes sent before it have been applied.
func (c *conn) enqueue(p *pendingRequest) {
	if c.pending.Len() == 0 {
		c.answerLocally(p)
		return
	}
	if c.server.config.Bug.Is(bugs.ReorderSession) && p.answer == nil {
		early := c.read(p)
		p.answer = &early
	}
	c.hold(*p)
}

func (c *conn) hold(p pendingRequest) {
	c.pendingBytes += p.size
	c.pending.Push(p)
}

func (c *conn) takeOldest() pendingRequest {
	c.pendingBytes -= c.pending.Front().size
	return c.pending.Pop()
}

func (c *conn) busy() bool { return c.pending.Len() >= busyRequests || c.pendingBytes >= busyBytes }

// finishWrite answers the oldest write, and the reads behind it before any later write is applied.
func (c *conn) finishWrite(response *proto.Response) {
	write := c.takeOldest()
	if write.request.Op != response.Op {
		env.Assert(c.server.env, false, "session %#x awaits the commit of operation %d, but that of %d came",
			c.session, write.request.Op, response.Op)
	}
	c.reply(&write, response)
	sessionLost := response.Code == proto.SessionMoved || response.Code == proto.SessionExpired
	if sessionLost || response.Op == proto.OpCloseSession {
		c.close()
	}
	for c.pending.Len() > 0 && !c.pending.Front().awaitsCommit() {
		p := c.takeOldest()
		c.answerLocally(&p)
	}
}

func (c *conn) answerLocally(p *pendingRequest) {
	if p.answer != nil {
		c.reply(p, p.answer)
		return
	}
	response := c.read(p)
	c.reply(p, &response)
}

func (c *conn) read(p *pendingRequest) proto.Response {
	r := &p.request
	session := c.server.tree.Session(c.session)
	if session == nil || session.Connection != c.id {
		env.Assert(c.server.env, false, "answers a read of session %#x, which has ended or moved", c.session)
		return proto.Response{Op: r.Op, Code: proto.SessionExpired}
	}
	response := proto.Response{Op: r.Op}
	switch r.Op {
	case proto.OpExists, proto.OpGetData, proto.OpGetChildren, proto.OpGetChildren2,
		proto.OpGetACL, proto.OpCountDescendants:
		response = c.server.tree.Read(p.identities, r)
		c.server.watches.add(c, r.Path, r.WatchLeft(response.Code))
	case proto.OpGetEphemerals:
		response.Children = session.Ephemerals(r.Path)
	case proto.OpWhoAmI:
		for _, id := range p.identities {
			response.Users = append(response.Users, id.User())
		}
	case proto.OpAddWatch, proto.OpCheckWatches, proto.OpRemoveWatches:
		response.Code = c.changeWatches(r)
	case proto.OpSetWatches, proto.OpSetWatches2:
		c.restoreWatches(r.Watches)
	default:
		response.Code = proto.Unimplemented
	}
	response.Zxid = int64(c.server.applied)
	return response
}

func (c *conn) reply(p *pendingRequest, response *proto.Response) {
	c.server.traffic.addReply(c.server.env.Now() - p.arrived)
	response.Encode(c.stream.Begin(), p.xid)
	c.stream.Send()
}
