// Package metastore is how the ledger store and the brokers use the coordination
// service. Its calls block until they have a definite answer: they retry through
// lost connections and expired sessions, and find out whether a write whose
// reply was lost took effect. Its reads are linearizable, unless they go through [Store.Stale].
package metastore

import (
	"bytes"
	"errors"
	"slices"

	"github.com/squall/squall/model/coord/client"
	"github.com/squall/squall/model/coord/proto"
	"github.com/squall/squall/sim/env"
)

// refusedWrite has an impossible version, so it changes nothing. A quorum must still order it, which
// ZooKeeper's sync does not need.
var refusedWrite = proto.SetData("/", nil, -2)

// Store keeps one session at a time, and opens another when it ends.
type Store struct {
	*connection
	// staleView is the Store itself if its reads need no quorum.
	staleView *Store
}

// connection is what a Store shares with its stale view.
type connection struct {
	env     env.Env
	config  client.Config
	session *client.Client
	// barrier goes before a read, which is then never stale.
	barrier proto.Request
	// A request that is repeated holds one of the lanes. A server still carries out what was in flight on a lost
	// connection, so to repeat a whole backlog at once could make the next connection time out too, for ever.
	lanes    [retryLanes]env.Mutex
	nextLane int
}

const retryLanes = 16

// Open connects on first use.
func Open(e env.Env, config client.Config) *Store {
	stale := &Store{connection: &connection{env: e, config: config, barrier: refusedWrite}}
	stale.staleView = stale
	return &Store{connection: stale.connection, staleView: stale}
}

// TrustSync says that the service's sync consults a quorum, which spares every server a write to its log for each read.
func (s *Store) TrustSync() { s.barrier = proto.Sync() }

// Stale is the same store with reads that the server answers by itself, without waiting for a
// quorum. They see all that this store has written or read, but may miss what others have done lately.
func (s *Store) Stale() *Store { return s.staleView }

// beforeRead must be followed by a read on the same session, which then succeeds only after the barrier.
func (s *Store) beforeRead(session *client.Client) {
	if s != s.staleView {
		session.Send(s.barrier, func(proto.Response) {})
	}
}

// Session is the present session.
func (s *Store) Session() *client.Client {
	if s.session == nil || s.session.State() == client.Ended {
		s.session = client.Connect(s.env, s.config)
	}
	return s.session
}

// Indefinite reports whether a code says nothing about the node, only about the connection.
func Indefinite(code proto.Code) bool {
	switch code {
	case proto.ConnectionLoss, proto.NotSent, proto.SessionExpired, proto.SessionMoved:
		return true
	default:
		return false
	}
}

// call repeats a request until a server answers it, and reports whether an earlier attempt may have taken effect.
func (s *Store) call(t env.Task, r proto.Request) (response proto.Response, repeated bool) {
	return s.callWatch(t, r, nil)
}

// Watch makes any read, and leaves a watch if onEvent is set.
func (s *Store) Watch(t env.Task, read proto.Request, onEvent func(proto.Event)) proto.Response {
	response, _ := s.callWatch(t, read, onEvent)
	return response
}

func (s *Store) callWatch(t env.Task, r proto.Request, onEvent func(proto.Event)) (proto.Response, bool) {
	if r.Op.Ordered() && s.env.Unusual("metastore/slow-write") {
		env.Sleep(t, env.Between(s.env.Rand(), 0, s.config.Timeout/2))
	}
	response := s.attempt(t, r, onEvent)
	if !Indefinite(response.Code) {
		return response, false
	}
	lane := &s.lanes[s.nextLane]
	s.nextLane = (s.nextLane + 1) % retryLanes
	lane.Lock(t)
	defer lane.Unlock()
	repeated := false
	for Indefinite(response.Code) {
		repeated = repeated || response.Code == proto.ConnectionLoss
		response = s.attempt(t, r, onEvent)
	}
	return response, repeated
}

func (s *Store) attempt(t env.Task, r proto.Request, onEvent func(proto.Event)) proto.Response {
	session := s.Session()
	if !r.Op.Ordered() {
		s.beforeRead(session)
	}
	return session.CallWatch(t, r, onEvent)
}

// Get reads a node's content and version.
func (s *Store) Get(t env.Task, path string) (data []byte, version int32, err error) {
	response, _ := s.call(t, proto.GetData(path))
	return response.Data, response.Stat.Version, response.Code.Err()
}

// GetAll reads many nodes in one round trip.
func (s *Store) GetAll(t env.Task, paths []string) []proto.Response {
	return s.ReadAll(t, proto.GetData, paths)
}

// ReadAll is GetAll for any kind of read.
func (s *Store) ReadAll(t env.Task, read func(path string) proto.Request, paths []string) []proto.Response {
	responses := make([]proto.Response, len(paths))
	if len(paths) == 0 {
		return responses
	}
	last := len(paths) - 1
	for {
		session := s.Session()
		s.beforeRead(session)
		for i, path := range paths[:last] {
			session.Send(read(path), func(r proto.Response) { responses[i] = r })
		}
		responses[last] = session.Call(t, read(paths[last]))
		if !Indefinite(responses[last].Code) {
			break
		}
	}
	// Replies come in order, so if the last read was answered then all were.
	unanswered := slices.ContainsFunc(responses, func(r proto.Response) bool { return Indefinite(r.Code) })
	env.Assert(s.env, !unanswered, "a read was lost, but a later one on its connection was answered")
	return responses
}

// Children lists a node's children. A node that does not exist has none.
func (s *Store) Children(t env.Task, path string) ([]string, error) {
	response, _ := s.call(t, proto.GetChildren(path))
	if response.Code == proto.NoNode {
		return nil, nil
	}
	return response.Children, response.Code.Err()
}

// Create makes a persistent node, and any missing parents. To be recognised
// after a lost reply, data should be something that only this caller would write.
func (s *Store) Create(t env.Task, path string, data []byte) error {
	response, repeated := s.call(t, proto.Create(path, data, proto.Persistent))
	switch {
	case response.Code == proto.NoNode:
		if err := s.EnsureParent(t, path); err != nil {
			return err
		}
		return s.Create(t, path, data)
	case response.Code == proto.NodeExists && repeated && s.holds(t, path, data, 0):
		return nil
	}
	return response.Code.Err()
}

// Ensure is Create, but a node that exists is no error, and is left as it is.
func (s *Store) Ensure(t env.Task, path string, data []byte) error {
	err := s.Create(t, path, data)
	if errors.Is(err, proto.NodeExists) {
		return nil
	}
	return err
}

// EnsureParent makes the nodes above a path, where they are missing.
func (s *Store) EnsureParent(t env.Task, path string) error {
	parent, _ := proto.Split(path)
	return s.Ensure(t, parent, nil)
}

// Swap replaces a node's content if it has the version, which then rises by one.
// BadVersion does not prove that it had no effect: it may have, and been overwritten.
func (s *Store) Swap(t env.Task, path string, data []byte, version int32) error {
	response, repeated := s.call(t, proto.SetData(path, data, version))
	if response.Code == proto.BadVersion && repeated && s.holds(t, path, data, version+1) {
		return nil
	}
	return response.Code.Err()
}

func (s *Store) holds(t env.Task, path string, data []byte, version int32) bool {
	s.env.Probe("metastore/resolved-lost-reply")
	stored, storedVersion, err := s.Get(t, path)
	return err == nil && storedVersion == version && bytes.Equal(stored, data)
}

// Multi runs steps that are safe to repeat, all or none.
func (s *Store) Multi(t env.Task, steps ...proto.Request) proto.Response {
	response, _ := s.call(t, proto.Multi(steps...))
	return response
}

// Hold keeps an ephemeral node whose name only this program uses. It returns the session that has it.
func (s *Store) Hold(t env.Task, path string, data []byte) (*client.Client, error) {
	for {
		_, session, err := s.Claim(t, path, data)
		if session == nil && err == nil {
			err = s.Delete(t, path, proto.AnyVersion) // it is from an earlier run
		}
		if session != nil || err != nil {
			return session, err
		}
	}
}

// Release deletes an ephemeral node if the session owns it. The check and the delete do not
// race: the node can change hands between them only if the session ends, which fails the delete.
func Release(t env.Task, session *client.Client, path string) error {
	for session.State() != client.Ended {
		found := session.Call(t, proto.Exists(path))
		if found.Code == proto.OK && found.Stat.EphemeralOwner == session.Session() {
			found = session.Call(t, proto.Delete(path, proto.AnyVersion))
		}
		if found.Code == proto.NoNode {
			return nil
		}
		if !Indefinite(found.Code) {
			return found.Code.Err()
		}
	}
	return nil
}

// Next returns a number above zero that no other call on the same path has had or will have.
func (s *Store) Next(t env.Task, path string) (int64, error) {
	for {
		response, _ := s.call(t, proto.SetData(path, nil, proto.AnyVersion))
		if response.Code != proto.NoNode {
			return int64(uint32(response.Stat.Version)), response.Code.Err()
		}
		if err := s.Ensure(t, path, nil); err != nil {
			return 0, err
		}
	}
}

// Delete removes a node that has the version, or proto.AnyVersion. One that is gone already is no error.
func (s *Store) Delete(t env.Task, path string, version int32) error {
	response, _ := s.call(t, proto.Delete(path, version))
	if response.Code == proto.NoNode {
		return nil
	}
	return response.Code.Err()
}

// Claim makes an ephemeral node unless it exists. It returns the node's content,
// and the session if the node is this store's own; the claim lasts as long as that does.
// Another holder may have let go already.
func (s *Store) Claim(t env.Task, path string, data []byte) (holder []byte, own *client.Client, err error) {
	for {
		found, _ := s.Stale().call(t, proto.GetData(path))
		session := s.Session()
		switch {
		case found.Code == proto.OK && found.Stat.EphemeralOwner == session.Session():
			return found.Data, session, nil
		case found.Code != proto.NoNode:
			return found.Data, nil, found.Code.Err()
		}
		code := session.Call(t, proto.Create(path, data, proto.Ephemeral)).Code
		switch {
		case code == proto.OK:
			return data, session, nil
		case code == proto.NoNode:
			err = s.EnsureParent(t, path)
		case code != proto.NodeExists && !Indefinite(code):
			err = code
		}
		if err != nil {
			return nil, nil, err
		}
	}
}
