package solo_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/squall/squall/checker/coord/solo"
)

func newTree(logins ...string) *solo.Tree {
	tree := solo.New(1)
	tree.Attach(7, "host", logins)
	return tree
}

func create(path string, mode solo.Mode) solo.Request {
	return solo.Request{Op: solo.Create, Path: path, Mode: mode, ACL: solo.Open()}
}

func remove(path string) solo.Request {
	return solo.Request{Op: solo.Delete, Path: path, Version: solo.AnyVersion}
}

func TestAFailedMultiChangesNothingAndFiresNoWatch(t *testing.T) {
	tree := newTree()
	tree.Apply(solo.Request{Op: solo.Exists, Path: "/a", Watch: true}, 1)
	steps := []solo.Request{create("/a", solo.Ephemeral), create("/a/x", solo.Persistent), remove("/a")}
	reply := tree.Apply(solo.Request{Op: solo.Multi, Steps: steps}, 2)
	assert.Equal(t, "NoChildrenForEphemerals [ok NoChildrenForEphemerals RuntimeInconsistency]", reply.String())
	assert.Empty(t, tree.TakeEvents())
	assert.Equal(t, "/a0000000000", tree.Apply(create("/a", solo.Sequential), 3).Path)
	tree.Apply(create("/a", solo.Persistent), 4)
	assert.Equal(t, []solo.Event{{Type: solo.Created, Path: "/a"}}, tree.TakeEvents())
}

func TestARecursiveWatchLastsAndSeesOnlyWhatTheClientMayRead(t *testing.T) {
	tree := newTree("ann:secret")
	tree.Apply(solo.Request{Op: solo.AddWatch, Path: "/", Selector: 1}, 1)
	for _, user := range []string{"ann", "bob"} {
		acl := []solo.Grant{{Perms: solo.MayRead, Scheme: "digest", ID: solo.Digest(user + ":secret")}}
		tree.Apply(solo.Request{Op: solo.Create, Path: "/" + user, ACL: acl}, 2)
		tree.Apply(remove("/"+user), 3)
	}
	want := []solo.Event{{Type: solo.Created, Path: "/ann"}, {Type: solo.Deleted, Path: "/ann"}}
	assert.Equal(t, want, tree.TakeEvents())
}

func TestOnlyAContainerThatHasLostItsLastChildMayBeReaped(t *testing.T) {
	tree := newTree()
	tree.Apply(create("/c", solo.Container), 2)
	assert.False(t, tree.Reap("/c", 3))
	tree.Apply(create("/c/x", solo.Ephemeral), 4)
	assert.False(t, tree.Reap("/c", 5))
	tree.Apply(solo.Request{Op: solo.CloseSession}, 6)
	assert.True(t, tree.Reap("/c", 7))
	assert.Equal(t, solo.Stat{Czxid: 1, Mzxid: 1, Pzxid: 7, Cversion: 2}, tree.Stat("/"))
}

func TestRepliesAreEqualOnlyIfEveryFieldIs(t *testing.T) {
	replies := []solo.Reply{
		{}, {Code: solo.NoNode}, {Path: "/a"}, {Data: []byte{}}, {Data: []byte("x")}, {Stat: solo.Stat{Pzxid: 1}},
		{Names: []string{"a"}}, {ACL: solo.Open()}, {Count: 1}, {Steps: []solo.Reply{{}}}, {Steps: []solo.Reply{{Count: 1}}},
	}
	for i, a := range replies {
		for j, b := range replies {
			assert.Equal(t, i == j, a.Equal(b), "%v and %v", a, b)
		}
	}
}
