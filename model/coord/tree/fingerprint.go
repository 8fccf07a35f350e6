package tree

import (
	"encoding/binary"
	"math/bits"
	"strconv"

	"github.com/squall/squall/model/coord/proto"
)

// Item is one node or session, reduced to a number that changes with any of its
// fields. It is computed apart from the snapshot, so a field that snapshots lose shows up.
type Item struct {
	Key string
	// Fingerprint is zero for an item that does not exist.
	Fingerprint uint64
}

// fingerprint is a running hash of words. Each step is a bijection, so a change to any one word shows.
type fingerprint uint64

func (f fingerprint) with(word int64) fingerprint {
	return fingerprint(bits.RotateLeft64((uint64(f)^uint64(word))*0x9e3779b97f4a7c15, 29))
}

func (f fingerprint) withPair(a, b int32) fingerprint { return f.with(int64(a)<<32 | int64(uint32(b))) }

func (f fingerprint) withFlag(on bool) fingerprint {
	if on {
		return f.with(1)
	}
	return f.with(0)
}

func (f fingerprint) withBytes(b []byte) fingerprint {
	f = f.with(int64(len(b)))
	for len(b) >= 8 {
		f = f.with(int64(binary.BigEndian.Uint64(b)))
		b = b[8:]
	}
	var rest int64
	for _, c := range b {
		rest = rest<<8 | int64(c)
	}
	return f.with(rest)
}

// NodeItem describes the node at a path.
func (t *Tree) NodeItem(path string) Item {
	n := t.nodes[path]
	if n == nil {
		return Item{Key: path}
	}
	return n.item()
}

func (n *node) item() Item {
	s := &n.stat
	f := fingerprint(1).with(s.Czxid).with(s.Mzxid).with(s.Pzxid)
	f = f.with(s.Ctime).with(s.Mtime).with(s.EphemeralOwner)
	f = f.withPair(s.Version, s.Cversion).withPair(s.Aversion, int32(n.children.len()))
	f = f.withFlag(n.container).withFlag(n.data == nil).withBytes(n.data)
	if !proto.IsOpen(n.acl) {
		f = f.with(int64(len(n.acl)))
		for _, acl := range n.acl {
			f = f.with(int64(acl.Perms)).withBytes([]byte(acl.Scheme)).withBytes([]byte(acl.ID))
		}
	}
	return Item{n.path, max(uint64(f), 1)}
}

// SessionItem describes a session.
func (t *Tree) SessionItem(id int64) Item {
	item := Item{Key: "session 0x" + strconv.FormatInt(id, 16)}
	if s := t.Session(id); s != nil {
		f := fingerprint(1).with(int64(s.Timeout)).with(s.Connection).withBytes(s.Password)
		item.Fingerprint = max(uint64(f), 1)
	}
	return item
}

// Items describes every node and session.
func (t *Tree) Items() []Item {
	items := make([]Item, 0, len(t.nodes)+len(t.sessions))
	walk(t.nodes["/"], func(n *node) { items = append(items, n.item()) })
	for _, s := range t.sessions {
		items = append(items, t.SessionItem(s.ID))
	}
	return items
}
