package proto

import "github.com/squall/squall/model/wire"

// Request is any operation. Each uses only the fields that its record has.
type Request struct {
	Op   Op
	Path string
	// Data is a node's content, where nil differs from empty, or the credentials of an OpAuth.
	Data    []byte
	Version int32
	Mode    Mode
	ACL     []ACL
	// Watch asks a read to leave a one-shot watch.
	Watch    bool
	Selector WatchSelector
	Scheme   string
	// Steps are the operations of a multi.
	Steps   []Request
	Watches *Watches
}

// Create makes a node that is open to all, and returns its Stat.
func Create(path string, data []byte, mode Mode) Request {
	op := OpCreate2
	if mode == Container {
		op = OpCreateContainer
	}
	return Request{Op: op, Path: path, Data: data, Mode: mode, ACL: OpenACL()}
}

// Delete removes a node that has the given version, or AnyVersion.
func Delete(path string, version int32) Request {
	return Request{Op: OpDelete, Path: path, Version: version}
}

// SetData replaces the content of a node that has the given version, or AnyVersion.
func SetData(path string, data []byte, version int32) Request {
	return Request{Op: OpSetData, Path: path, Data: data, Version: version}
}

// Check makes a multi fail unless a node has the given version.
func Check(path string, version int32) Request {
	return Request{Op: OpCheck, Path: path, Version: version}
}

// Multi runs all its steps or none.
func Multi(steps ...Request) Request { return Request{Op: OpMulti, Steps: steps} }

// GetData reads a node's content and Stat.
func GetData(path string) Request { return Request{Op: OpGetData, Path: path} }

// Exists reads a node's Stat.
func Exists(path string) Request { return Request{Op: OpExists, Path: path} }

// GetChildren reads a node's Stat and the names of its children.
func GetChildren(path string) Request { return Request{Op: OpGetChildren2, Path: path} }

// Sync brings the session's server up to date, for the reads that follow.
func Sync() Request { return Request{Op: OpSync, Path: "/"} }

// Encode appends the request's body: all but its id and its Op.
func (r *Request) Encode(e *wire.Encoder) {
	switch r.Op {
	case OpCreate, OpCreate2, OpCreateContainer:
		e.Text(r.Path)
		e.Bytes(r.Data)
		EncodeACLs(e, r.ACL)
		e.Int32(int32(r.Mode))
	case OpDelete, OpCheck:
		e.Text(r.Path)
		e.Int32(r.Version)
	case OpSetData:
		e.Text(r.Path)
		e.Bytes(r.Data)
		e.Int32(r.Version)
	case OpSetACL:
		e.Text(r.Path)
		EncodeACLs(e, r.ACL)
		e.Int32(r.Version)
	case OpExists, OpGetData, OpGetChildren, OpGetChildren2:
		e.Text(r.Path)
		e.Bool(r.Watch)
	case OpGetACL, OpSync, OpGetEphemerals, OpCountDescendants:
		e.Text(r.Path)
	case OpAddWatch, OpCheckWatches, OpRemoveWatches:
		e.Text(r.Path)
		e.Int32(int32(r.Selector))
	case OpAuth:
		e.Int32(0)
		e.Text(r.Scheme)
		e.Bytes(r.Data)
	case OpSetWatches, OpSetWatches2:
		e.Int64(r.Watches.Since)
		for _, paths := range r.watchLists() {
			e.Texts(paths)
		}
	case OpMulti:
		for i := range r.Steps {
			stepHeader{op: r.Steps[i].Op, code: -1}.encode(e)
			r.Steps[i].Encode(e)
		}
		endOfSteps.encode(e)
	case OpPing, OpWhoAmI, OpCloseSession, OpError:
	}
}

func (r *Request) watchLists() [][]string {
	if r.Op == OpSetWatches {
		return r.Watches.Paths[:3]
	}
	return r.Watches.Paths[:]
}

// Decode reads the body of a request whose Op is set. Data points into the
// input. The error is Unimplemented for an unknown Op, or wire.ErrMalformed.
func (r *Request) Decode(d *wire.Decoder) error {
	switch r.Op {
	case OpCreate, OpCreate2, OpCreateContainer:
		r.Path, r.Data, r.ACL, r.Mode = d.Text(), d.View(), DecodeACLs(d), Mode(d.Int32())
	case OpDelete, OpCheck:
		r.Path, r.Version = d.Text(), d.Int32()
	case OpSetData:
		r.Path, r.Data, r.Version = d.Text(), d.View(), d.Int32()
	case OpSetACL:
		r.Path, r.ACL, r.Version = d.Text(), DecodeACLs(d), d.Int32()
	case OpExists, OpGetData, OpGetChildren, OpGetChildren2:
		r.Path, r.Watch = d.Text(), d.Bool()
	case OpGetACL, OpSync, OpGetEphemerals, OpCountDescendants:
		r.Path = d.Text()
	case OpAddWatch, OpCheckWatches, OpRemoveWatches:
		r.Path, r.Selector = d.Text(), WatchSelector(d.Int32())
	case OpAuth:
		d.Int32()
		r.Scheme, r.Data = d.Text(), d.View()
	case OpSetWatches, OpSetWatches2:
		r.Watches = &Watches{Since: d.Int64()}
		for i := range r.watchLists() {
			r.Watches.Paths[i] = d.Texts()
		}
	case OpMulti:
		return r.decodeSteps(d)
	case OpPing, OpWhoAmI, OpCloseSession:
	default:
		return Unimplemented
	}
	return d.Err()
}

func (r *Request) decodeSteps(d *wire.Decoder) error {
	for h := decodeStepHeader(d); !h.done && d.Err() == nil; h = decodeStepHeader(d) {
		switch h.op {
		case OpCreate, OpCreate2, OpCreateContainer, OpDelete, OpSetData, OpCheck:
		default:
			return Unimplemented
		}
		step := Request{Op: h.op}
		if err := step.Decode(d); err != nil {
			return err
		}
		r.Steps = appendStep(r.Steps, step)
	}
	return d.Err()
}

// appendStep starts with room for two, since few multis have only one.
func appendStep[T Request | Response](steps []T, step T) []T {
	if steps == nil {
		steps = make([]T, 0, 2)
	}
	return append(steps, step)
}

// stepHeader comes before each step of a multi, and of its reply.
type stepHeader struct {
	op   Op
	done bool
	code Code
}

var endOfSteps = stepHeader{OpError, true, -1}

func (h stepHeader) encode(e *wire.Encoder) {
	e.Int32(int32(h.op))
	e.Bool(h.done)
	e.Int32(int32(h.code))
}

func decodeStepHeader(d *wire.Decoder) stepHeader {
	return stepHeader{Op(d.Int32()), d.Bool(), Code(d.Int32())}
}
