package tree

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/squall/squall/model/coord/proto"
)

// Write runs create, delete, setData, setACL or multi, and keeps the request's ACL. It copies Data,
// which would hold a whole transaction in memory. Where several errors apply, the order of the tests is ZooKeeper's.
// The Steps of a multi's response are valid until the next write.
func (t *Tree) Write(c *Caller, r *proto.Request) proto.Response {
	response := proto.Response{Op: r.Op}
	var n *node
	switch r.Op {
	case proto.OpCreate, proto.OpCreate2, proto.OpCreateContainer:
		n, response.Code = t.create(c, r)
		if n != nil {
			response.Path = n.path
		}
	case proto.OpDelete:
		response.Code = t.delete(c, r)
	case proto.OpSetData:
		n, response.Code = t.setData(c, r)
	case proto.OpSetACL:
		n, response.Code = t.setACL(c, r)
	case proto.OpCheck:
		_, response.Code = t.claim(c, r, proto.PermRead)
	case proto.OpMulti:
		response.Steps, response.Code = t.multi(c, r.Steps)
	default:
		response.Code = proto.Unimplemented
	}
	if n != nil {
		response.Stat = n.publicStat()
	}
	return response
}

func plausiblePath(path string) bool {
	return strings.Contains(path, "/") && !strings.ContainsRune(path, 0)
}

// parentFor finds the parent of a path, and checks the caller's permission on it.
func (t *Tree) parentFor(c *Caller, path string, needed proto.Perms) (*node, proto.Code) {
	parentPath, _ := proto.Split(path)
	parent := t.nodes[parentPath]
	switch {
	case parent == nil:
		return nil, proto.NoNode
	case !permits(parent.acl, needed, c.Identities):
		return nil, proto.NoAuth
	default:
		return parent, proto.OK
	}
}

func (t *Tree) create(c *Caller, r *proto.Request) (*node, proto.Code) {
	if r.Mode == proto.PersistentWithTTL || r.Mode == proto.PersistentSequentialWithTTL {
		return nil, proto.Unimplemented
	}
	if r.Mode < proto.Persistent || r.Mode > proto.Container || !plausiblePath(r.Path) {
		return nil, proto.BadArguments
	}
	acl, valid := resolveACL(r.ACL, c.Identities)
	if !valid {
		return nil, proto.InvalidACL
	}
	parent, code := t.parentFor(c, r.Path, proto.PermCreate)
	if code != proto.OK {
		return nil, code
	}
	path := r.Path
	if r.Mode.IsSequential() {
		path = fmt.Sprintf("%s%010d", path, parent.stat.Cversion)
	}
	switch {
	case !proto.ValidPath(path):
		return nil, proto.BadArguments
	case t.nodes[path] != nil:
		return nil, proto.NodeExists
	case parent.stat.EphemeralOwner != 0:
		return nil, proto.NoChildrenForEphemerals
	}
	n := &node{
		path: path, parent: parent, data: bytes.Clone(r.Data), acl: acl, container: r.Mode == proto.Container,
		stat: proto.Stat{Czxid: c.Zxid, Mzxid: c.Zxid, Pzxid: c.Zxid, Ctime: c.Time, Mtime: c.Time},
	}
	if r.Mode.IsEphemeral() {
		n.stat.EphemeralOwner = c.Session
	}
	t.remember(parent, changed)
	t.remember(n, attached)
	t.attach(n)
	parent.stat.Cversion++
	t.childrenChanged(n, proto.EventCreated, c.Zxid)
	return n, proto.OK
}

func (t *Tree) delete(c *Caller, r *proto.Request) proto.Code {
	if !plausiblePath(r.Path) || slices.Contains(reservedPaths, r.Path) {
		return proto.BadArguments
	}
	if _, code := t.parentFor(c, r.Path, proto.PermDelete); code != proto.OK {
		return code
	}
	n := t.nodes[r.Path]
	switch {
	case n == nil:
		return proto.NoNode
	case !versionMatches(r.Version, n.stat.Version):
		return proto.BadVersion
	case n.children.len() > 0:
		return proto.NotEmpty
	default:
		t.remove(n, c.Zxid)
		return proto.OK
	}
}

func (t *Tree) remove(n *node, zxid int64) {
	t.remember(n.parent, changed)
	t.remember(n, detached)
	t.detach(n)
	t.childrenChanged(n, proto.EventDeleted, zxid)
}

func (t *Tree) childrenChanged(child *node, how proto.EventType, zxid int64) {
	child.parent.stat.Pzxid = zxid
	t.announce(how, child)
	t.announce(proto.EventChildrenChanged, child.parent)
}

func versionMatches(expected, actual int32) bool {
	return expected == proto.AnyVersion || expected == actual
}

// claim finds the node of a conditional operation, and checks permission and version.
func (t *Tree) claim(c *Caller, r *proto.Request, needed proto.Perms) (*node, proto.Code) {
	n := t.nodes[r.Path]
	switch {
	case n == nil && !proto.ValidPath(r.Path):
		return nil, proto.BadArguments
	case n == nil:
		return nil, proto.NoNode
	case !permits(n.acl, needed, c.Identities):
		return nil, proto.NoAuth
	}
	version := n.stat.Version
	if r.Op == proto.OpSetACL {
		version = n.stat.Aversion
	}
	if !versionMatches(r.Version, version) {
		return nil, proto.BadVersion
	}
	return n, proto.OK
}

func (t *Tree) setData(c *Caller, r *proto.Request) (*node, proto.Code) {
	n, code := t.claim(c, r, proto.PermWrite)
	if code == proto.OK {
		t.remember(n, changed)
		n.data = bytes.Clone(r.Data)
		n.stat.Mzxid, n.stat.Mtime = c.Zxid, c.Time
		n.stat.Version++
		t.announce(proto.EventDataChanged, n)
	}
	return n, code
}

func (t *Tree) setACL(c *Caller, r *proto.Request) (*node, proto.Code) {
	acl, valid := resolveACL(r.ACL, c.Identities)
	if !valid && proto.ValidPath(r.Path) {
		return nil, proto.InvalidACL
	}
	n, code := t.claim(c, r, proto.PermAdmin)
	if code == proto.OK {
		n.acl = acl
		n.stat.Aversion++
	}
	return n, code
}

func (n *node) spent() bool { return n.children.len() == 0 && n.stat.Cversion > 0 }

// SpentContainers lists the containers that have had children and have none now.
func (t *Tree) SpentContainers() []string {
	paths := slices.Sorted(maps.Keys(t.containers))
	return slices.DeleteFunc(paths, func(path string) bool { return !t.containers[path].spent() })
}

// DeleteContainer deletes a container, if it is still spent.
func (t *Tree) DeleteContainer(path string, zxid int64) {
	if n := t.containers[path]; n != nil && n.spent() {
		t.remove(n, zxid)
	}
}
