package tree

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

// Session is a client's replicated lease.
type Session struct {
	// ID is the zxid that opened the session, which no other can share.
	ID       int64
	Timeout  time.Duration
	Password []byte
	// Connection is the only one whose writes count. Those still in flight from an earlier one are refused.
	Connection int64

	ephemerals map[string]*node
}

func (t *Tree) sessionIndex(id int64) (int, bool) {
	return slices.BinarySearchFunc(t.sessions, id, func(s *Session, id int64) int { return cmp.Compare(s.ID, id) })
}

// Session finds a live session, or returns nil.
func (t *Tree) Session(id int64) *Session {
	if id == 0 {
		return nil // the owner of most nodes
	}
	if i, found := t.sessionIndex(id); found {
		return t.sessions[i]
	}
	return nil
}

// Sessions lists the live sessions by id. The slice is valid until the next write.
func (t *Tree) Sessions() []*Session { return t.sessions }

// OpenSession adds a session with a higher id than any before.
func (t *Tree) OpenSession(s *Session) {
	s.ephemerals = map[string]*node{}
	t.sessions = append(t.sessions, s)
}

// Ephemerals lists the session's nodes whose paths start with prefix, in order.
func (s *Session) Ephemerals(prefix string) []string {
	paths := slices.Sorted(maps.Keys(s.ephemerals))
	return slices.DeleteFunc(paths, func(path string) bool { return !strings.HasPrefix(path, prefix) })
}

// CloseSession ends a live session and deletes its ephemeral nodes.
func (t *Tree) CloseSession(s *Session, zxid int64) {
	for _, path := range s.Ephemerals("/") {
		t.remove(s.ephemerals[path], zxid)
	}
	i, _ := t.sessionIndex(s.ID)
	t.sessions = slices.Delete(t.sessions, i, i+1)
}
