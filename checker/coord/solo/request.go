// Package solo is the sequential specification of ZooKeeper's whole client protocol, for one client in a subtree that
// nobody else writes to. There every request has exactly one right reply, and one right list of watch events.
//
// It shares no code with the system. Its constants have ZooKeeper's own numbers, and its paths start at the subtree.
package solo

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

// Op is a kind of request.
type Op int32

// The requests.
const (
	Create           Op = 1
	Delete           Op = 2
	Exists           Op = 3
	GetData          Op = 4
	SetData          Op = 5
	GetACL           Op = 6
	SetACL           Op = 7
	GetChildren      Op = 8
	Sync             Op = 9
	GetChildren2     Op = 12
	Check            Op = 13
	Multi            Op = 14
	Create2          Op = 15
	CheckWatches     Op = 17
	RemoveWatches    Op = 18
	CreateContainer  Op = 19
	GetEphemerals    Op = 103
	CountDescendants Op = 104
	AddWatch         Op = 106
	WhoAmI           Op = 107
	CloseSession     Op = -11
)

var opNames = map[Op]string{
	Create: "create", Delete: "delete", Exists: "exists", GetData: "getData", SetData: "setData", GetACL: "getACL",
	SetACL: "setACL", GetChildren: "getChildren", Sync: "sync", GetChildren2: "getChildren2", Check: "check",
	Multi: "multi", Create2: "create2", CheckWatches: "checkWatches", RemoveWatches: "removeWatches",
	CreateContainer: "createContainer", GetEphemerals: "getEphemerals", CountDescendants: "getAllChildrenNumber",
	AddWatch: "addWatch", WhoAmI: "whoAmI", CloseSession: "closeSession",
}

// Code is how a request ended.
type Code int32

// The codes.
const (
	OK                      Code = 0
	NotAttempted            Code = -2
	Unimplemented           Code = -6
	BadArguments            Code = -8
	NoNode                  Code = -101
	NoAuth                  Code = -102
	BadVersion              Code = -103
	NoChildrenForEphemerals Code = -108
	NodeExists              Code = -110
	NotEmpty                Code = -111
	InvalidACL              Code = -114
	AuthFailed              Code = -115
	NoWatcher               Code = -121
)

var codeNames = map[Code]string{
	OK: "ok", NotAttempted: "RuntimeInconsistency", Unimplemented: "Unimplemented", BadArguments: "BadArguments",
	NoNode: "NoNode", NoAuth: "NoAuth", BadVersion: "BadVersion", NoChildrenForEphemerals: "NoChildrenForEphemerals",
	NodeExists: "NodeExists", NotEmpty: "NotEmpty", InvalidACL: "InvalidACL", AuthFailed: "AuthFailed",
	NoWatcher: "NoWatcher",
}

func nameOf[T ~int32](names map[T]string, value T) string {
	if name, known := names[value]; known {
		return name
	}
	return fmt.Sprint("number ", int32(value))
}

// Mode is a kind of node. Ephemeral and Sequential may be combined.
type Mode int32

// The modes.
const (
	Persistent Mode = 0
	Ephemeral  Mode = 1
	Sequential Mode = 2
	Container  Mode = 4
)

// AnyVersion makes a write unconditional.
const AnyVersion = -1

// Request is any request. Each uses only the fields that it has in the protocol.
type Request struct {
	Op      Op
	Path    string
	Data    []byte // nil differs from empty
	Version int32
	Mode    Mode
	ACL     []Grant
	Watch   bool
	// Selector is the mode of an addWatch, or the type of watch to check or remove.
	Selector int32
	Steps    []Request
}

// Stat is ZooKeeper's, without its times.
type Stat struct {
	Czxid, Mzxid, Pzxid, Owner                           int64
	Version, Cversion, Aversion, DataLength, NumChildren int32
}

// Reply is any reply.
type Reply struct {
	Code Code
	Path string
	Data []byte
	Stat Stat
	// Names are those of children, ephemeral nodes or users, in order.
	Names []string
	ACL   []Grant
	Count int32
	Steps []Reply
}

// Equal reports whether two replies say the same. No data differs from empty data.
func (r Reply) Equal(other Reply) bool {
	sameData := (r.Data == nil) == (other.Data == nil) && bytes.Equal(r.Data, other.Data)
	sameLists := slices.Equal(r.Names, other.Names) && slices.Equal(r.ACL, other.ACL) &&
		slices.EqualFunc(r.Steps, other.Steps, Reply.Equal)
	return sameData && sameLists &&
		r.Code == other.Code && r.Path == other.Path && r.Stat == other.Stat && r.Count == other.Count
}

// words builds a text of the fields that are set.
type words []string

func (w *words) add(set bool, format string, args ...any) {
	if set {
		*w = append(*w, fmt.Sprintf(format, args...))
	}
}

func (r Request) String() string {
	w := words{nameOf(opNames, r.Op)}
	w.add(r.Path != "", "%q", r.Path)
	w.add(r.Data != nil, "data=%q", r.Data)
	takesVersion := r.Op == Delete || r.Op == SetData || r.Op == SetACL || r.Op == Check
	w.add(takesVersion && r.Version != AnyVersion, "version=%d", r.Version)
	w.add(r.Mode != Persistent, "mode=%d", r.Mode)
	w.add(r.ACL != nil && !isOpen(r.ACL), "acl=%v", r.ACL)
	w.add(r.Watch, "watch")
	w.add(r.Op == AddWatch || r.Selector != 0, "type=%d", r.Selector)
	w.add(len(r.Steps) > 0, "%v", r.Steps)
	return strings.Join(w, " ")
}

func (r Reply) String() string {
	w := words{nameOf(codeNames, r.Code)}
	w.add(r.Path != "", "%q", r.Path)
	w.add(r.Data != nil, "data=%q", r.Data)
	w.add(len(r.Names) > 0, "%q", r.Names)
	w.add(len(r.ACL) > 0, "acl=%v", r.ACL)
	w.add(r.Count != 0, "count=%d", r.Count)
	w.add(r.Stat != Stat{}, "%+v", r.Stat)
	w.add(len(r.Steps) > 0, "%v", r.Steps)
	return strings.Join(w, " ")
}
