package solo

import (
	"fmt"
	"maps"
	"path"
	"slices"
)

// write tests for errors in ZooKeeper's order.
func (t *Tree) write(r Request) Reply {
	switch r.Op {
	case Create, Create2, CreateContainer:
		return t.create(r)
	case Delete:
		return Reply{Code: t.delete(r)}
	case Check:
		return Reply{Code: t.refusal(r, MayRead, t.nodes[r.Path].stat.Version)}
	case SetData:
		return t.setData(r)
	case SetACL:
		return t.setACL(r)
	default:
		return Reply{Code: Unimplemented}
	}
}

// access gives OK if a node exists and grants a permission.
func (t *Tree) access(at string, needed Perms) Code {
	n, exists := t.nodes[at]
	switch {
	case !exists:
		return NoNode
	case !t.permits(n, needed):
		return NoAuth
	default:
		return OK
	}
}

func (r Request) accepts(version int32) bool { return r.Version == AnyVersion || r.Version == version }

func (t *Tree) refusal(r Request, needed Perms, version int32) Code {
	code := t.access(r.Path, needed)
	if code == OK && !r.accepts(version) {
		return BadVersion
	}
	return code
}

func (t *Tree) create(r Request) Reply {
	above, acl := path.Dir(r.Path), t.toStore(r.ACL)
	parent, access, at := t.nodes[above], t.access(above, MayCreate), r.Path
	if r.Mode&Sequential != 0 {
		at += fmt.Sprintf("%010d", parent.created)
	}
	_, exists := t.nodes[at]
	switch {
	case acl == nil:
		return Reply{Code: InvalidACL}
	case access != OK:
		return Reply{Code: access}
	case exists:
		return Reply{Code: NodeExists}
	case parent.stat.Owner != 0:
		return Reply{Code: NoChildrenForEphemerals}
	}
	n := node{data: r.Data, acl: acl, container: r.Mode == Container}
	n.stat = Stat{Czxid: t.zxid, Mzxid: t.zxid, Pzxid: t.zxid}
	if r.Mode&Ephemeral != 0 {
		n.stat.Owner = t.session
	}
	parent.created++
	t.nodes[at], t.nodes[above] = n, parent
	place, _ := slices.BinarySearch(t.paths, at)
	t.paths = slices.Insert(slices.Clip(t.paths), place, at)
	t.announce(Created, at)
	t.changeChildren(above)
	if r.Op == Create {
		return Reply{Path: at}
	}
	return Reply{Path: at, Stat: t.Stat(at)}
}

func (t *Tree) changeChildren(at string) {
	n := t.nodes[at]
	n.stat.Cversion++
	n.stat.Pzxid = t.zxid
	t.nodes[at] = n
	t.announce(ChildrenChanged, at)
}

func (t *Tree) delete(r Request) Code {
	n, exists := t.nodes[r.Path]
	access := t.access(path.Dir(r.Path), MayDelete)
	switch {
	case access != OK:
		return access
	case !exists:
		return NoNode
	case !r.accepts(n.stat.Version):
		return BadVersion
	case len(t.children(r.Path)) > 0:
		return NotEmpty
	default:
		t.remove(r.Path)
		return OK
	}
}

func (t *Tree) remove(at string) {
	t.announce(Deleted, at)
	delete(t.nodes, at)
	t.paths = slices.DeleteFunc(slices.Clone(t.paths), func(p string) bool { return p == at })
	t.changeChildren(path.Dir(at))
}

func (t *Tree) setData(r Request) Reply {
	n := t.nodes[r.Path]
	if code := t.refusal(r, MayWrite, n.stat.Version); code != OK {
		return Reply{Code: code}
	}
	n.data, n.stat.Mzxid = r.Data, t.zxid
	n.stat.Version++
	t.nodes[r.Path] = n
	t.announce(DataChanged, r.Path)
	return Reply{Stat: t.Stat(r.Path)}
}

func (t *Tree) setACL(r Request) Reply {
	n, acl := t.nodes[r.Path], t.toStore(r.ACL)
	if acl == nil {
		return Reply{Code: InvalidACL}
	}
	if code := t.refusal(r, MayAdmin, n.stat.Aversion); code != OK {
		return Reply{Code: code}
	}
	n.acl = acl
	n.stat.Aversion++
	t.nodes[r.Path] = n
	return Reply{Stat: t.Stat(r.Path)}
}

// multi works on a copy, which it keeps only if every step succeeds.
func (t *Tree) multi(steps []Request) Reply {
	trial := *t
	trial.nodes, trial.watches, trial.events = maps.Clone(t.nodes), maps.Clone(t.watches), slices.Clone(t.events)
	replies := make([]Reply, len(steps))
	for i, step := range steps {
		if step.Op == Create2 {
			step.Op = Create // only a container's reply has a Stat here
		}
		replies[i] = trial.write(step)
		if code := replies[i].Code; code != OK {
			clear(replies)
			replies[i].Code = code
			for later := i + 1; later < len(replies); later++ {
				replies[later].Code = NotAttempted
			}
			return Reply{Code: code, Steps: replies}
		}
	}
	*t = trial
	return Reply{Steps: replies}
}
