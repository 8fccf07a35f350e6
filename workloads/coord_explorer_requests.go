package workloads

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/squall/squall/checker/answers"
	"github.com/squall/squall/checker/coord/solo"
	"github.com/squall/squall/model/coord/proto"
	"github.com/squall/squall/sim/env"
)

const annsLogin, bobsLogin = "ann:first", "bob:second"

// longestLogin is the most bytes of credentials that a server takes.
const longestLogin = 1024

// anyPath is mostly a node that exists, and otherwise a possible child of one.
func (x *treeExplorer) anyPath(d dice) string {
	if d.oneIn(4) {
		return x.anyChild(d)
	}
	return pick(d, x.spec.Paths()...)
}

// anyChild has few names, one of which starts another.
func (x *treeExplorer) anyChild(d dice) string {
	parent := pick(d, x.spec.Paths()...)
	if d.oneIn(12) {
		parent = path.Join(parent, "a")
	}
	return path.Join(parent, pick(d, "a", "a", "ab", "é"))
}

func (x *treeExplorer) anyBelowRoot(d dice) string {
	if at := x.anyPath(d); at != "/" {
		return at
	}
	return "/a"
}

func anyVersion(d dice, present int32) int32 {
	return pick(d, solo.AnyVersion, solo.AnyVersion, present, present, present, present+1, max(present-1, 0))
}

func anyData(d dice) []byte { return pick(d, nil, []byte{}, fmt.Append(nil, d.IntN(100_000))) }

func anyACL(d dice) (acl []solo.Grant) {
	for range pick(d, 0, 1, 1, 1, 1, 2, 2, 2, 3) {
		g := pick(d,
			solo.Grant{Scheme: "world", ID: "anyone"}, solo.Grant{Scheme: "world", ID: "anyone"},
			solo.Grant{Scheme: "digest", ID: solo.Digest(annsLogin)},
			solo.Grant{Scheme: "digest", ID: solo.Digest(bobsLogin)},
			solo.Grant{Scheme: "auth"}, solo.Grant{Scheme: "ip", ID: pick(d, "192.0.2.1", "192.0.2.0/24")},
		)
		if d.oneIn(16) {
			g = solo.Grant{Scheme: pick(d, "world", "digest", "ip", "unknown"), ID: "someone"}
		}
		g.Perms = solo.MayAll &^ pick(d, 0, solo.MayRead, solo.MayWrite, solo.MayCreate, solo.MayDelete, solo.MayAdmin)
		acl = append(acl, g)
		if d.oneIn(8) {
			acl = append(acl, g)
		}
	}
	return acl
}

func (x *treeExplorer) anyCreate(d dice) solo.Request {
	r := solo.Request{Op: pick(d, solo.Create, solo.Create2), Path: x.anyChild(d), Data: anyData(d), ACL: solo.Open()}
	r.Mode = pick(d, solo.Persistent, solo.Persistent, solo.Container, solo.Container,
		solo.Ephemeral, solo.Sequential, solo.Ephemeral|solo.Sequential)
	if r.Mode == solo.Container {
		r.Op = solo.CreateContainer
	}
	if d.oneIn(4) {
		r.ACL = anyACL(d)
	}
	return r
}

// anyStep is a write that a multi may have.
func (x *treeExplorer) anyStep(d dice) solo.Request {
	r := solo.Request{Op: pick(d, solo.Create, solo.Create, solo.Delete, solo.Delete, solo.SetData)}
	switch r.Op {
	case solo.Create:
		return x.anyCreate(d)
	case solo.Delete:
		r.Path = x.anyBelowRoot(d)
	default:
		r.Path, r.Data = x.anyPath(d), anyData(d)
	}
	r.Version = anyVersion(d, x.spec.Stat(r.Path).Version)
	return r
}

func (x *treeExplorer) anyWrite(d dice) solo.Request {
	if !d.oneIn(6) {
		return x.anyStep(d)
	}
	at := x.anyBelowRoot(d)
	return solo.Request{Op: solo.SetACL, Path: at, ACL: anyACL(d), Version: anyVersion(d, x.spec.Stat(at).Aversion)}
}

// anyMulti often has steps that depend on the one before them.
func (x *treeExplorer) anyMulti(d dice) solo.Request {
	multi := solo.Request{Op: solo.Multi}
	for i := range pick(d, 0, 1, 2, 2, 2, 3, 3, 4) {
		step := x.anyStep(d)
		if d.oneIn(5) {
			at := x.anyPath(d)
			step = solo.Request{Op: solo.Check, Path: at, Version: anyVersion(d, x.spec.Stat(at).Version)}
		}
		if i > 0 && d.oneIn(2) && multi.Steps[i-1].Path != "/" {
			step.Path = multi.Steps[i-1].Path + pick(d, "", "", "/a")
		}
		multi.Steps = append(multi.Steps, step)
	}
	return multi
}

func (x *treeExplorer) anyRead(d dice) solo.Request {
	if d.oneIn(3) {
		op := pick(d, solo.GetACL, solo.GetACL, solo.CountDescendants, solo.GetEphemerals, solo.WhoAmI, solo.Sync)
		return solo.Request{Op: op, Path: x.anyPath(d)}
	}
	op := pick(d, solo.Exists, solo.GetData, solo.GetChildren, solo.GetChildren2)
	return solo.Request{Op: op, Path: x.anyPath(d), Watch: d.oneIn(2)}
}

func (x *treeExplorer) anyWatch(d dice) solo.Request {
	op := pick(d, solo.AddWatch, solo.AddWatch, solo.CheckWatches, solo.RemoveWatches)
	r := solo.Request{Op: op, Path: x.anyPath(d)}
	r.Selector = pick[int32](d, 0, 1, 2, 3, 3, 4, 5)
	if r.Op == solo.AddWatch {
		r.Selector = pick[int32](d, 0, 0, 0, 1, 1, 1, 2)
	}
	return r
}

// badRequest makes one that is refused in any state.
func (x *treeExplorer) badRequest(t env.Task, d dice) {
	type refusal struct {
		proto.Request
		code solo.Code
	}
	good := x.toWirePath("/a")
	bad := pick(d, x.toWirePath("/."), x.toWirePath("/.."), x.toWirePath("/a\x01"), x.toWirePath("/a\x00"), "relative")
	tooLong := make([]byte, longestLogin+1)
	refusals := []refusal{
		{proto.Create(bad, nil, proto.Persistent), solo.BadArguments},
		{proto.SetData(pick(d, bad, good+"/", good+"//a"), nil, proto.AnyVersion), solo.BadArguments},
		{proto.Request{Op: proto.OpSetACL, Path: bad, Version: proto.AnyVersion}, solo.BadArguments},
		{proto.Delete(pick(d, "relative", good+"\x00"), proto.AnyVersion), solo.BadArguments},
		{proto.Exists(good + "\x00"), solo.BadArguments},
		{proto.Create(good, nil, pick[proto.Mode](d, -1, 7)), solo.BadArguments},
		{proto.Create(good, nil, pick(d, proto.PersistentWithTTL, proto.PersistentSequentialWithTTL)), solo.Unimplemented},
		{proto.Check(good, 0), solo.Unimplemented},
		{proto.Multi(proto.GetData(good)), solo.Unimplemented},
		{proto.Request{Op: 77}, solo.Unimplemented},
		{proto.Request{Op: proto.OpAuth, Scheme: "unknown"}, solo.AuthFailed},
		{proto.Request{Op: proto.OpAuth, Scheme: proto.SchemeDigest, Data: tooLong}, solo.AuthFailed},
	}
	if x.prefix != "" {
		reserved := pick(d, "/", "/zookeeper", "/zookeeper/quota")
		refusals = append(refusals,
			refusal{proto.Delete(reserved, proto.AnyVersion), solo.BadArguments},
			refusal{proto.SetData("/zookeeper/config", nil, proto.AnyVersion), solo.NoAuth})
	}
	r := pick(d, refusals...)
	text := fmt.Sprintf("operation %d on %q, mode %d", r.Op, r.Path, r.Mode)
	x.exchange(t, answers.Text(text), r.Request, func(int64) solo.Reply { return solo.Reply{Code: r.code} })
}

func (x *treeExplorer) toWirePath(at string) string {
	return cmp.Or(x.prefix+strings.TrimSuffix(at, "/"), "/")
}

func (x *treeExplorer) fromWirePath(at string) string {
	if x.prefix == "" || at == "" {
		return at
	}
	return x.inSubtree(at)
}

func (x *treeExplorer) inSubtree(absolute string) string {
	return cmp.Or(strings.TrimPrefix(absolute, x.root), "/")
}

func (x *treeExplorer) toWire(r solo.Request) proto.Request {
	request := proto.Request{
		Op: proto.Op(r.Op), Path: x.toWirePath(r.Path), Data: r.Data, Version: r.Version, Mode: proto.Mode(r.Mode),
		Watch: r.Watch, Selector: proto.WatchSelector(r.Selector),
	}
	for _, g := range r.ACL {
		identity := proto.Identity{Scheme: g.Scheme, ID: g.ID}
		request.ACL = append(request.ACL, proto.ACL{Perms: proto.Perms(g.Perms), Identity: identity})
	}
	for _, step := range r.Steps {
		request.Steps = append(request.Steps, x.toWire(step))
	}
	return request
}

func (x *treeExplorer) fromWire(r *proto.Response) solo.Reply {
	s := &r.Stat
	reply := solo.Reply{
		Code: solo.Code(r.Code), Path: x.fromWirePath(r.Path), Data: r.Data, Count: r.Descendants,
		Names: r.Children,
		Stat: solo.Stat{
			Czxid: s.Czxid, Mzxid: s.Mzxid, Pzxid: s.Pzxid, Owner: s.EphemeralOwner, Version: s.Version,
			Cversion: s.Cversion, Aversion: s.Aversion, DataLength: s.DataLength, NumChildren: s.NumChildren,
		},
	}
	slices.Sort(reply.Names)
	if r.Op == proto.OpGetEphemerals {
		for i, at := range reply.Names {
			reply.Names[i] = x.fromWirePath(at)
		}
	}
	for _, user := range r.Users {
		reply.Names = append(reply.Names, user.Scheme+":"+user.ID)
	}
	for _, acl := range r.ACL {
		reply.ACL = append(reply.ACL, solo.Grant{Perms: solo.Perms(acl.Perms), Scheme: acl.Scheme, ID: acl.ID})
	}
	for i := range r.Steps {
		reply.Steps = append(reply.Steps, x.fromWire(&r.Steps[i]))
	}
	return reply
}
