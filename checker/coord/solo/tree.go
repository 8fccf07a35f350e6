package solo

import (
	"slices"
	"strings"
)

type node struct {
	data []byte
	acl  []Grant
	// stat lacks the two lengths.
	stat Stat
	// created counts the children ever created, and so numbers the sequential ones.
	created   int
	container bool
}

// Tree is the subtree, with the session that uses it.
type Tree struct {
	nodes map[string]node
	// paths has their names in order. A change replaces the slice, so a multi's copy may share it.
	paths []string
	// zxid is that of the write being applied.
	zxid int64

	session       int64
	host          string
	digests       []string
	watches       map[watch]bool
	events        []Event
	silentlyFired bool
}

// New makes a subtree whose root was created, empty and open to all, at a zxid.
func New(zxid int64) *Tree {
	root := node{acl: Open(), stat: Stat{Czxid: zxid, Mzxid: zxid, Pzxid: zxid}}
	return &Tree{nodes: map[string]node{"/": root}, paths: []string{"/"}}
}

// Attach starts a client on a host, in a new session or an old one. It has no watches, and these logins.
func (t *Tree) Attach(session int64, host string, logins []string) {
	*t = Tree{nodes: t.nodes, paths: t.paths, session: session, host: host, watches: map[watch]bool{}}
	for _, login := range logins {
		t.digests = append(t.digests, Digest(login))
	}
}

// Paths lists the nodes in order. The slice may not be changed.
func (t *Tree) Paths() []string { return t.paths }

func (t *Tree) pathsWhere(keep func(string, node) bool) (kept []string) {
	for _, p := range t.paths {
		if keep(p, t.nodes[p]) {
			kept = append(kept, p)
		}
	}
	return kept
}

func (t *Tree) children(parent string) (names []string) {
	prefix := strings.TrimSuffix(parent, "/") + "/"
	for _, p := range t.paths {
		name, isBelow := strings.CutPrefix(p, prefix)
		if isBelow && name != "" && !strings.Contains(name, "/") {
			names = append(names, name)
		}
	}
	return names
}

func (t *Tree) ephemerals(prefix string) []string {
	return t.pathsWhere(func(p string, n node) bool { return n.stat.Owner == t.session && strings.HasPrefix(p, prefix) })
}

// Stat describes a node. It is zero for one that does not exist.
func (t *Tree) Stat(at string) Stat {
	n := t.nodes[at]
	n.stat.DataLength, n.stat.NumChildren = int32(len(n.data)), int32(len(t.children(at)))
	return n.stat
}

// Apply runs a request, whose reply carries a zxid, and gives the right reply. Its paths must be well formed, and
// it must not create or delete the root.
func (t *Tree) Apply(r Request, zxid int64) Reply {
	t.zxid = zxid
	switch r.Op {
	case Exists, GetData, GetACL, GetChildren, GetChildren2, CountDescendants:
		return t.read(r)
	case Sync:
		return Reply{Path: r.Path}
	case GetEphemerals:
		return Reply{Names: t.ephemerals(r.Path)}
	case WhoAmI:
		users := []string{"ip:" + t.host}
		for _, id := range t.digests {
			users = append(users, "digest:"+userOf(id))
		}
		return Reply{Names: users}
	case AddWatch:
		return Reply{Code: t.addWatch(r)}
	case CheckWatches, RemoveWatches:
		return Reply{Code: t.findWatches(r)}
	case CloseSession:
		for _, owned := range t.ephemerals("/") {
			t.remove(owned)
		}
		return Reply{}
	case Multi:
		return t.multi(r.Steps)
	default:
		return t.write(r)
	}
}

func (t *Tree) read(r Request) Reply {
	n, exists := t.nodes[r.Path]
	allowed := r.Op == Exists || t.permits(n, MayRead) || r.Op == GetACL && t.permits(n, MayAdmin)
	if r.Watch && allowed {
		kind := onData
		if r.Op == GetChildren || r.Op == GetChildren2 {
			kind = onChildren
		}
		t.watches[watch{r.Path, kind}] = true
	}
	switch {
	case !exists:
		return Reply{Code: NoNode}
	case !allowed:
		return Reply{Code: NoAuth}
	case r.Op == GetData:
		return Reply{Data: n.data, Stat: t.Stat(r.Path)}
	case r.Op == GetACL:
		return Reply{ACL: t.shownACL(n), Stat: t.Stat(r.Path)}
	case r.Op == GetChildren:
		return Reply{Names: t.children(r.Path)}
	case r.Op == GetChildren2:
		return Reply{Names: t.children(r.Path), Stat: t.Stat(r.Path)}
	case r.Op == CountDescendants:
		below := strings.TrimSuffix(r.Path, "/") + "/"
		isBelow := func(p string, _ node) bool { return p != r.Path && strings.HasPrefix(p, below) }
		return Reply{Count: int32(len(t.pathsWhere(isBelow)))}
	default:
		return Reply{Stat: t.Stat(r.Path)}
	}
}

// Spent lists the containers that have had children and have none now. The service must delete them in the end.
func (t *Tree) Spent() []string {
	return t.pathsWhere(func(p string, n node) bool { return n.container && n.created > 0 && len(t.children(p)) == 0 })
}

// Reap applies a deletion that the service made of its own accord, and reports whether it was entitled to.
func (t *Tree) Reap(at string, zxid int64) bool {
	if !slices.Contains(t.Spent(), at) {
		return false
	}
	t.zxid = zxid
	t.remove(at)
	return true
}
