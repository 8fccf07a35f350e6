package workloads

import (
	"path"
	"slices"

	"github.com/squall/squall/checker"
	coordspec "github.com/squall/squall/checker/coord"
	"github.com/squall/squall/model/coord/client"
	"github.com/squall/squall/model/coord/proto"
	"github.com/squall/squall/sim/env"
)

// privilegedLogin may write to a node whose ACL is locked.
const privilegedLogin = "admin:squall"

// session is one client of the coordination service. It records what it asks and what it is told.
type session struct {
	*coordRun
	env        env.Env
	privileged bool

	client     *client.Client
	connection int
	leaving    *client.Client // the last session that it ended itself
	inFlight   int
	answered   env.Cond
	written    int

	// versions has the nodes that it believes to exist, and children the items that it knows in each queue.
	versions map[string]int32
	children map[string][]string
}

// connect blocks until it has a connection, in a new session if the last has ended.
func (s *session) connect(t env.Task) {
	for s.client == nil || !s.client.WaitConnected(t) {
		s.start(client.Ticket{})
	}
}

func (s *session) start(resume client.Ticket) {
	config := s.session
	config.Resume, config.OnState, config.OnEvent = resume, s.onState, s.onEvent
	if s.privileged {
		config.Credentials = []string{privilegedLogin}
	}
	s.client = client.Connect(s.env, config)
}

func (s *session) onState(state client.State) {
	if state == client.Connected {
		s.connection++
	} else if state == client.Ended && s.leaving != s.client {
		expiry := &coordspec.Expiry{Span: s.recorder.Moment(s.env.Name()), Session: s.client.Session()}
		s.expiries = append(s.expiries, expiry)
	}
}

func (s *session) onEvent(event proto.Event) {
	s.events = append(s.events, &coordspec.WatchEvent{
		Span: s.recorder.Moment(s.env.Name()), Session: s.client.Session(), Connection: s.connection,
		Kind: eventKinds[event.Type], Path: event.Path,
	})
}

// ready blocks until another request may go out.
func (s *session) ready(t env.Task) {
	s.answered.Wait(t, func() bool { return s.inFlight < s.pipeline })
	s.connect(t)
}

func (s *session) drain(t env.Task) { s.answered.Wait(t, func() bool { return s.inFlight == 0 }) }

// send makes a write, or with several steps a multi.
func (s *session) send(steps ...coordspec.Step) *coordspec.Op {
	return s.submit(&coordspec.Op{Steps: steps})
}

func (s *session) submit(op *coordspec.Op) *coordspec.Op {
	op.Span = s.recorder.Invoke(s.env.Name())
	op.Session = s.client.Session()
	op.Connection = s.connection
	op.Privileged = s.privileged
	s.ops = append(s.ops, op)
	var request proto.Request
	if len(op.Steps) == 1 {
		request = toRequest(&op.Steps[0])
	} else {
		request = proto.Multi(make([]proto.Request, len(op.Steps))...)
		for i := range op.Steps {
			request.Steps[i] = toRequest(&op.Steps[i])
		}
	}
	for i := range op.Steps {
		s.expect(&op.Steps[i])
	}
	if op.Synced {
		s.client.Send(proto.Sync(), func(proto.Response) {})
	}
	var onEvent func(proto.Event)
	if op.Watch {
		onEvent = func(proto.Event) {} // s.onEvent sees it first
	}
	s.inFlight++
	s.client.SendWatch(request, onEvent, func(response proto.Response) {
		s.recorder.Complete(&op.Span, s.complete(op, &response))
		s.inFlight--
		s.answered.Broadcast()
	})
	return op
}

func toRequest(step *coordspec.Step) proto.Request {
	switch step.Kind {
	case coordspec.Create:
		mode := proto.Persistent
		if step.Ephemeral {
			mode = proto.Ephemeral
		}
		if step.Sequential {
			mode += proto.PersistentSequential
		}
		return proto.Create(step.Path, []byte(step.Value), mode)
	case coordspec.Set:
		return proto.SetData(step.Path, []byte(step.Value), step.Version)
	case coordspec.Delete:
		return proto.Delete(step.Path, step.Version)
	case coordspec.Check:
		return proto.Check(step.Path, step.Version)
	case coordspec.SetACL:
		acl := proto.OpenACL()
		if step.Locks {
			acl[0].Perms &^= proto.PermWrite
			acl = append(acl, proto.ACL{Perms: proto.PermAll, Identity: proto.DigestIdentity(privilegedLogin)})
		}
		return proto.Request{Op: proto.OpSetACL, Path: step.Path, ACL: acl, Version: proto.AnyVersion}
	case coordspec.Exists:
		return proto.Exists(step.Path)
	case coordspec.Children:
		return proto.GetChildren(step.Path)
	default:
		return proto.GetData(step.Path)
	}
}

// expect assumes that a step will succeed, so that the requests behind it can build on it.
func (s *session) expect(step *coordspec.Step) {
	switch {
	case step.Kind == coordspec.Create && !step.Sequential:
		s.versions[step.Path] = 0
		if !s.listed[step.Path] {
			s.listed[step.Path] = true
			s.paths = append(s.paths, step.Path)
		}
	case step.Kind == coordspec.Set:
		s.versions[step.Path]++
	case step.Kind == coordspec.Delete:
		delete(s.versions, step.Path)
	}
}

var answerOf = map[proto.Code]coordspec.Answer{
	proto.OK: coordspec.Done, proto.NoNode: coordspec.NoNode, proto.NodeExists: coordspec.NodeExists,
	proto.BadVersion: coordspec.BadVersion, proto.NotEmpty: coordspec.NotEmpty, proto.NoAuth: coordspec.NoAuth,
}

func (s *session) complete(op *coordspec.Op, response *proto.Response) checker.Outcome {
	isWrite := response.Op.Ordered()
	switch response.Code {
	case proto.ConnectionLoss:
		if isWrite {
			return checker.Info
		}
		return checker.Fail
	case proto.NotSent, proto.SessionExpired, proto.SessionMoved:
		return checker.Fail
	case proto.OK:
	default:
		expected := answerOf[response.Code] != coordspec.NoAnswer
		env.Assert(s.env, expected, "a sound request was answered with %q", response.Code)
	}
	op.Zxid = response.Zxid
	if len(op.Steps) == 1 {
		s.learn(&op.Steps[0], response)
	}
	for i := range response.Steps {
		// Of a multi that failed, only the failing step says anything.
		if response.Steps[i].Code == response.Code {
			s.learn(&op.Steps[i], &response.Steps[i])
		}
	}
	if isWrite && response.Code != proto.OK {
		return checker.Fail
	}
	return checker.OK
}

func (s *session) learn(step *coordspec.Step, response *proto.Response) {
	stat := &response.Stat
	step.Answer, step.Children = answerOf[response.Code], response.Children
	step.Stat = coordspec.Stat{Czxid: stat.Czxid, Mzxid: stat.Mzxid, Version: stat.Version, Owner: stat.EphemeralOwner}
	if *stat != (proto.Stat{}) {
		step.Details = &coordspec.Details{
			Ctime: stat.Ctime, Mtime: stat.Mtime, Cversion: stat.Cversion, Aversion: stat.Aversion,
			DataLength: stat.DataLength, NumChildren: stat.NumChildren, Pzxid: stat.Pzxid,
		}
	}
	switch {
	case step.Answer == coordspec.NoNode && step.Sequential:
		delete(s.versions, path.Dir(step.Path))
	case step.Answer == coordspec.NoNode:
		delete(s.versions, step.Path)
	case step.Answer != coordspec.Done:
	case step.Sequential:
		queue := path.Dir(step.Path)
		step.Created = response.Path
		s.children[queue] = append(s.children[queue], path.Base(response.Path))
	case step.Kind == coordspec.Create:
		step.Created = response.Path
	case step.Kind == coordspec.Get:
		step.Value = string(response.Data)
	case step.Kind == coordspec.Children:
		s.children[step.Path] = slices.Clone(response.Children)
		slices.Sort(s.children[step.Path])
	}
	if stat.Czxid != 0 && !step.Sequential {
		s.versions[step.Path] = stat.Version
	}
}
