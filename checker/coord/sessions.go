package coord

import (
	"slices"
	"time"

	"github.com/squall/squall/checker"
)

// Sessions checks, as the servers run, two promises that no client can verify: that a session expires only after
// its leader has had no sign of it for its whole time-out, and that a sync consults a quorum.
type Sessions struct {
	now     func() time.Duration
	servers []*Leases
	// timeouts has the shortest that each session was ever granted.
	timeouts map[int64]time.Duration
	// connects has the session of each transaction that opens or moves one, by zxid.
	connects map[int64]int64
	examined int
	found    *checker.Finding
}

// NewSessions takes the times for its witnesses from now.
func NewSessions(now func() time.Duration) *Sessions {
	return &Sessions{now: now, timeouts: map[int64]time.Duration{}, connects: map[int64]int64{}}
}

// Result is the verdict so far.
func (s *Sessions) Result() checker.Result { return s.found.Result(s.examined) }

// Granted records a leader's proposal to open or move a session, with its time-out.
func (s *Sessions) Granted(zxid, session int64, timeout time.Duration) {
	s.connects[zxid] = session
	if earlier, known := s.timeouts[session]; !known || timeout < earlier {
		s.timeouts[session] = timeout
	}
}

// Synced checks the reply to a sync. committed is the last zxid that was when the client sent it, at a time.
func (s *Sessions) Synced(server, client string, sent time.Duration, committed, replied int64) {
	s.examined++
	consulted := func(leader *Leases) bool { return 2*(1+leader.followersSince(sent)) > len(s.servers) }
	switch {
	case s.found != nil:
		return
	case replied < committed:
		s.found = checker.Violation("%s answered a sync from a state that lacks an earlier commit.", server)
	case !slices.ContainsFunc(s.servers, consulted):
		s.found = checker.Violation("%s answered a sync although no leader had heard from a quorum since it was sent.",
			server)
	default:
		return
	}
	s.found.AddMoment(client, sent, "sends a sync, when zxid %#x is committed", committed)
	s.found.AddMoment(server, s.now(), "answers it at zxid %#x", replied)
}

// Leases is what one server has heard of the sessions since it took its present role.
type Leases struct {
	sessions *Sessions
	server   string
	clock    func() time.Duration
	since    sign
	heard    map[int64]sign
	// unreported has the sessions whose requests have come since its last reply to a heartbeat.
	unreported map[int64]struct{}
	// id is its place among the servers. followed has, by id, when each sent the last word of support that it has read.
	id       int
	followed []time.Duration
}

// sign is a moment by the server's own clock, and by the world's.
type sign struct{ local, at time.Duration }

// Server starts the record of a server, whose time-outs go by its own clock.
func (s *Sessions) Server(name string, clock func() time.Duration) *Leases {
	l := &Leases{
		sessions: s, server: name, clock: clock, id: len(s.servers),
		heard: map[int64]sign{}, unreported: map[int64]struct{}{},
	}
	s.servers = append(s.servers, l)
	return l
}

func (l *Leases) sign() sign { return sign{l.clock(), l.sessions.now()} }

// RoleChanged restarts every session's timer.
func (l *Leases) RoleChanged() {
	l.since = l.sign()
	clear(l.heard)
	clear(l.unreported)
}

// Requested records that the server has read a request of a session.
func (l *Leases) Requested(session int64) {
	l.heard[session] = l.sign()
	l.unreported[session] = struct{}{}
}

// Applied records that the server has carried out a transaction. One that opens or moves a session is a sign of it.
func (l *Leases) Applied(zxid int64) {
	if session, connects := l.sessions.connects[zxid]; connects {
		l.heard[session] = l.sign()
	}
}

// Report returns, in any order, the sessions for which a follower's reply to a heartbeat must vouch.
func (l *Leases) Report() []int64 {
	sessions := make([]int64, 0, len(l.unreported))
	for session := range l.unreported {
		sessions = append(sessions, session)
	}
	clear(l.unreported)
	return sessions
}

// Reported records that a leader has read such a reply.
func (l *Leases) Reported(sessions []int64) {
	now := l.sign()
	for _, session := range sessions {
		l.heard[session] = now
	}
}

// Followed records that a leader has read a message which shows that a server still followed it at some time.
func (l *Leases) Followed(by *Leases, at time.Duration) {
	for len(l.followed) <= by.id {
		l.followed = append(l.followed, -1)
	}
	l.followed[by.id] = max(l.followed[by.id], at)
}

func (l *Leases) followersSince(since time.Duration) (count int) {
	for _, at := range l.followed {
		if at >= since {
			count++
		}
	}
	return count
}

// Expires checks a leader's proposal to end a session.
func (l *Leases) Expires(session int64) {
	s := l.sessions
	s.examined++
	last, what := l.since, "begins to lead"
	if heard, has := l.heard[session]; has {
		last, what = heard, "hears of the session"
	}
	silence := l.clock() - last.local
	if silence >= s.timeouts[session] || s.found != nil {
		return
	}
	s.found = checker.Violation("%s expires session %#x after %v of silence by its own clock, but the time-out is %v.",
		l.server, session, silence.Round(time.Microsecond), s.timeouts[session])
	s.found.AddMoment(l.server, last.at, "%s", what)
	s.found.AddMoment(l.server, s.now(), "proposes its expiry")
}
