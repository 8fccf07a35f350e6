package tree

import (
	"cmp"
	"strings"

	"github.com/squall/squall/model/coord/proto"
)

// forReading finds a node. ZooKeeper lets readers call the root "" as well.
func (t *Tree) forReading(path string) *node { return t.nodes[cmp.Or(path, "/")] }

// Stat describes a node, whoever asks.
func (t *Tree) Stat(path string) (proto.Stat, bool) {
	if n := t.forReading(path); n != nil {
		return n.publicStat(), true
	}
	return proto.Stat{}, false
}

// Data is a node's content, whoever asks. The caller must not change it.
func (t *Tree) Data(path string) []byte {
	if n := t.forReading(path); n != nil {
		return n.data
	}
	return nil
}

// Read answers exists, getData, getChildren, getAllChildrenNumber and getACL.
func (t *Tree) Read(identities []proto.Identity, r *proto.Request) proto.Response {
	response := proto.Response{Op: r.Op}
	needed := proto.PermRead
	if r.Op == proto.OpGetACL {
		needed |= proto.PermAdmin
	}
	n := t.forReading(r.Path)
	switch {
	case r.Op == proto.OpExists && strings.ContainsRune(r.Path, 0):
		response.Code = proto.BadArguments
	case n == nil:
		response.Code = proto.NoNode
	case r.Op != proto.OpExists && !permits(n.acl, needed, identities):
		response.Code = proto.NoAuth
	}
	if response.Code != proto.OK {
		return response
	}
	response.Stat = n.publicStat()
	switch r.Op {
	case proto.OpGetData:
		response.Data = n.data
	case proto.OpCountDescendants:
		walk(n, func(*node) { response.Descendants++ })
		response.Descendants--
	case proto.OpGetACL:
		response.ACL = n.acl
		if !permits(n.acl, proto.PermAdmin, identities) {
			response.ACL = withoutDigests(n.acl)
		}
	case proto.OpGetChildren, proto.OpGetChildren2:
		response.Children = n.children.names()
	default:
	}
	return response
}
