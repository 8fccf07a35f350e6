// Package tree is the coordination service's replicated state: the nodes and
// the sessions. It does no I/O, and the same calls always give the same state.
package tree

import "github.com/squall/squall/model/coord/proto"

// Caller says who makes a request and, for a write, where it falls in the order.
type Caller struct {
	Session    int64
	Identities []proto.Identity
	Zxid       int64
	// Time is in milliseconds since 1970.
	Time int64
}

type node struct {
	path, name string
	parent     *node
	children   children
	data       []byte
	acl        []proto.ACL
	container  bool
	// stat.Cversion counts only creations here, and so numbers sequential
	// children. publicStat derives the public one, and the two lengths.
	stat proto.Stat
}

func (n *node) publicStat() proto.Stat {
	stat := n.stat
	stat.DataLength, stat.NumChildren = int32(len(n.data)), int32(n.children.len())
	stat.Cversion = 2*stat.Cversion - stat.NumChildren
	return stat
}

// Event is a change, with the ACL that its node had at the time.
type Event struct {
	proto.Event
	acl []proto.ACL
}

// VisibleTo reports whether a watcher may hear of the change. Without this, a
// recursive watch would give away the names under a node that it cannot read.
func (e Event) VisibleTo(identities []proto.Identity) bool {
	return permits(e.acl, proto.PermRead, identities)
}

// Tree holds the nodes and the sessions.
type Tree struct {
	nodes      map[string]*node
	sessions   []*Session // by id
	containers map[string]*node
	events     []Event
	inMulti    bool
	undo       []undoStep
	results    []proto.Response
}

// reservedPaths exist from the start, as in ZooKeeper, and cannot be deleted.
var reservedPaths = []string{"/", "/zookeeper", "/zookeeper/config", "/zookeeper/quota"}

func empty() *Tree { return &Tree{nodes: map[string]*node{}, containers: map[string]*node{}} }

// New makes the tree of a new ensemble.
func New() *Tree {
	t := empty()
	for _, path := range reservedPaths {
		parent, _ := proto.Split(path)
		t.attach(&node{path: path, parent: t.nodes[parent], data: []byte{}, acl: proto.OpenACL()})
	}
	t.nodes["/zookeeper/config"].acl[0].Perms = proto.PermRead
	return t
}

// Len counts the nodes.
func (t *Tree) Len() int { return len(t.nodes) }

// TakeEvents returns the changes since the last call, in order. The slice is valid until the next write.
func (t *Tree) TakeEvents() []Event {
	events := t.events
	t.events = t.events[:0]
	return events
}

func (t *Tree) announce(how proto.EventType, n *node) {
	t.events = append(t.events, Event{proto.Event{Type: how, Path: n.path}, n.acl})
}

// attach links a node into every index. Its parent must be set.
func (t *Tree) attach(n *node) {
	t.nodes[n.path] = n
	if n.path == "/" {
		return
	}
	_, n.name = proto.Split(n.path)
	n.parent.children.add(n)
	if n.container {
		t.containers[n.path] = n
	}
	if owner := t.Session(n.stat.EphemeralOwner); owner != nil {
		owner.ephemerals[n.path] = n
	}
}

func (t *Tree) detach(n *node) {
	delete(t.nodes, n.path)
	if n.container {
		delete(t.containers, n.path)
	}
	n.parent.children.remove(n)
	if owner := t.Session(n.stat.EphemeralOwner); owner != nil {
		delete(owner.ephemerals, n.path)
	}
}

// walk visits a subtree, parents first, in order of name.
func walk(n *node, visit func(*node)) {
	visit(n)
	for _, child := range n.children.all {
		walk(child, visit)
	}
}
