package tree

import (
	"fmt"
	"time"

	"github.com/squall/squall/model/coord/proto"
	"github.com/squall/squall/model/wire"
)

// AppendSnapshot encodes the whole state as of one moment.
func (t *Tree) AppendSnapshot(buf []byte) []byte {
	e := &wire.Encoder{Buf: buf}
	e.Count(len(t.sessions))
	for _, s := range t.sessions {
		e.Int64(s.ID)
		e.Int64(int64(s.Timeout))
		e.Bytes(s.Password)
		e.Int64(s.Connection)
	}
	e.Count(len(t.nodes))
	walk(t.nodes["/"], func(n *node) {
		e.Text(n.path)
		e.Bytes(n.data)
		proto.EncodeACLs(e, n.acl)
		e.Bool(n.container)
		n.stat.Encode(e)
	})
	return e.Buf
}

// The fewest bytes that an encoded session and node take.
const (
	minSessionSize = 28
	minNodeSize    = 81
)

// Restore rebuilds the tree that AppendSnapshot encoded.
func Restore(snapshot []byte) (*Tree, error) {
	t, d := empty(), wire.NewDecoder(snapshot)
	for range d.Count(minSessionSize) {
		t.OpenSession(&Session{
			ID:         d.Int64(),
			Timeout:    time.Duration(d.Int64()),
			Password:   d.Bytes(),
			Connection: d.Int64(),
		})
	}
	count := d.Count(minNodeSize)
	t.nodes = make(map[string]*node, count)
	for range count {
		n := &node{
			path:      d.Text(),
			data:      d.Bytes(),
			acl:       proto.DecodeACLs(d),
			container: d.Bool(),
			stat:      proto.DecodeStat(d),
		}
		parent, _ := proto.Split(n.path)
		n.parent = t.nodes[parent]
		if !t.canAttach(n) {
			return nil, fmt.Errorf("snapshot: node %q: %w", n.path, wire.ErrMalformed)
		}
		t.attach(n)
	}
	if d.Err() != nil || t.nodes["/"] == nil {
		return nil, fmt.Errorf("snapshot: %w", wire.ErrMalformed)
	}
	return t, nil
}

func (t *Tree) canAttach(n *node) bool {
	owner := n.stat.EphemeralOwner
	isNew := t.nodes[n.path] == nil
	hasParent := n.path == "/" || n.parent != nil
	ownerLives := owner == 0 || t.Session(owner) != nil
	return isNew && hasParent && ownerLives
}
