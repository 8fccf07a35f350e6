package proto

import (
	"slices"

	"github.com/squall/squall/model/wire"
)

// ReplyHeader starts every frame from a server but its handshake.
type ReplyHeader struct {
	Xid int32
	// Zxid is a write's own, or the last one applied when a read ran.
	Zxid int64
	Code Code
}

// Encode appends the header.
func (h ReplyHeader) Encode(e *wire.Encoder) {
	e.Int32(h.Xid)
	e.Int64(h.Zxid)
	e.Int32(int32(h.Code))
}

// DecodeReplyHeader reads a ReplyHeader.
func DecodeReplyHeader(d *wire.Decoder) ReplyHeader {
	return ReplyHeader{d.Int32(), d.Int64(), Code(d.Int32())}
}

// Response is the answer to any Request. Each Op fills only the fields that its record has.
type Response struct {
	Op Op
	// Code is, for a multi that failed, that of the failing step.
	Code Code
	Zxid int64
	Path string
	Data []byte
	Stat Stat
	// Children are names or, for OpGetEphemerals, paths.
	Children    []string
	ACL         []ACL
	Steps       []Response
	Descendants int32
	// Users answers OpWhoAmI.
	Users []Identity
}

// Encode appends the whole reply to request xid.
func (r *Response) Encode(e *wire.Encoder, xid int32) {
	header := ReplyHeader{xid, r.Zxid, r.Code}
	if r.Op == OpMulti && r.Steps != nil {
		header.Code = OK // the steps carry the failure
	}
	header.Encode(e)
	if header.Code == OK {
		r.encodeBody(e)
	}
}

func (r *Response) encodeBody(e *wire.Encoder) {
	switch r.Op {
	case OpCreate, OpSync:
		e.Text(r.Path)
	case OpCreate2, OpCreateContainer:
		e.Text(r.Path)
		r.Stat.Encode(e)
	case OpExists, OpSetData, OpSetACL:
		r.Stat.Encode(e)
	case OpGetData:
		e.Bytes(r.Data)
		r.Stat.Encode(e)
	case OpGetACL:
		EncodeACLs(e, r.ACL)
		r.Stat.Encode(e)
	case OpCountDescendants:
		e.Int32(r.Descendants)
	case OpWhoAmI:
		e.Count(len(r.Users))
		for _, user := range r.Users {
			user.Encode(e)
		}
	case OpGetChildren, OpGetEphemerals:
		e.Texts(r.Children)
	case OpGetChildren2:
		e.Texts(r.Children)
		r.Stat.Encode(e)
	case OpError, OpAddWatch:
		e.Int32(int32(r.Code))
	case OpMulti:
		for i := range r.Steps {
			stepHeader{op: r.Steps[i].Op, code: r.Steps[i].Code}.encode(e)
			r.Steps[i].encodeBody(e)
		}
		endOfSteps.encode(e)
	default:
	}
}

// DecodeResponse reads the rest of the reply to an operation.
func DecodeResponse(d *wire.Decoder, header ReplyHeader, op Op) (Response, error) {
	r := Response{Op: op, Code: header.Code, Zxid: header.Zxid}
	if r.Code == OK {
		r.decodeBody(d)
	}
	return r, d.Err()
}

func (r *Response) decodeBody(d *wire.Decoder) {
	switch r.Op {
	case OpCreate, OpSync:
		r.Path = d.Text()
	case OpCreate2, OpCreateContainer:
		r.Path, r.Stat = d.Text(), DecodeStat(d)
	case OpExists, OpSetData, OpSetACL:
		r.Stat = DecodeStat(d)
	case OpGetData:
		r.Data, r.Stat = d.Bytes(), DecodeStat(d)
	case OpGetACL:
		r.ACL, r.Stat = slices.Clone(DecodeACLs(d)), DecodeStat(d)
	case OpCountDescendants:
		r.Descendants = d.Int32()
	case OpWhoAmI:
		r.Users = wire.List(d, 8, DecodeIdentity)
	case OpGetChildren, OpGetEphemerals:
		r.Children = d.Texts()
	case OpGetChildren2:
		r.Children, r.Stat = d.Texts(), DecodeStat(d)
	case OpError, OpAddWatch:
		r.Code = Code(d.Int32())
	case OpMulti:
		r.decodeSteps(d)
	default:
	}
}

func (r *Response) decodeSteps(d *wire.Decoder) {
	for h := decodeStepHeader(d); !h.done && d.Err() == nil; h = decodeStepHeader(d) {
		if h.op == OpMulti {
			d.Fail()
		}
		step := Response{Op: h.op}
		step.decodeBody(d)
		r.Steps = appendStep(r.Steps, step)
		if r.Code == OK {
			r.Code = step.Code
		}
	}
}
