package coord

import (
	"testing"
	"time"

	"github.com/squall/squall/checker/internal/checktest"
)

func TestASessionExpiresOnlyAfterItsTimeOut(t *testing.T) {
	early := checktest.Rejected("after 4s of silence")
	for name, c := range map[string]struct {
		halfway func(leader, follower *Leases)
		want    checktest.Expectation
	}{
		"silence":             {func(_, _ *Leases) {}, checktest.Accepted},
		"another's request":   {func(leader, _ *Leases) { leader.Requested(2) }, checktest.Accepted},
		"a report is lost":    {func(_, follower *Leases) { follower.Requested(1); follower.Report() }, checktest.Accepted},
		"a request":           {func(leader, _ *Leases) { leader.Requested(1) }, early},
		"a reconnection":      {func(leader, _ *Leases) { leader.Applied(9) }, early},
		"the leader is fresh": {func(leader, _ *Leases) { leader.RoleChanged() }, early},
		"a report": {func(leader, follower *Leases) {
			follower.Requested(1)
			leader.Reported(follower.Report())
		}, early},
	} {
		var now time.Duration
		clock := func() time.Duration { return now }
		sessions := NewSessions(clock)
		leader, follower := sessions.Server("a", clock), sessions.Server("b", clock)
		sessions.Granted(9, 1, 6*time.Second)
		now = 4 * time.Second
		c.halfway(leader, follower)
		now = 8 * time.Second
		leader.Expires(1)
		t.Run(name, func(t *testing.T) { c.want.Assert(t, sessions.Result()) })
	}
}

func TestASyncIsAnsweredAfterAQuorumHasFollowedOneLeader(t *testing.T) {
	const sent, committed = 5, 7
	type word struct {
		leader, follower int
		at               time.Duration
	}
	unheard := checktest.Rejected("no leader had heard from a quorum")
	for name, c := range map[string]struct {
		words   []word
		replied int64
		want    checktest.Expectation
	}{
		"a quorum":             {[]word{{0, 1, 5}, {0, 4, 6}}, 7, checktest.Accepted},
		"an old state":         {[]word{{0, 1, 5}, {0, 4, 6}}, 6, checktest.Rejected("lacks an earlier commit")},
		"one follower twice":   {[]word{{0, 1, 5}, {0, 1, 6}}, 7, unheard},
		"one before the sync":  {[]word{{0, 1, 4}, {0, 4, 6}}, 8, unheard},
		"of different leaders": {[]word{{0, 1, 5}, {2, 4, 6}}, 7, unheard},
	} {
		clock := func() time.Duration { return 9 }
		sessions := NewSessions(clock)
		var servers []*Leases
		for range 5 {
			servers = append(servers, sessions.Server("a", clock))
		}
		for _, w := range c.words {
			servers[w.leader].Followed(servers[w.follower], w.at)
		}
		sessions.Synced("a", "client", sent, committed, c.replied)
		t.Run(name, func(t *testing.T) { c.want.Assert(t, sessions.Result()) })
	}
}

func TestALockRestsOnANodeOfItsHoldersSession(t *testing.T) {
	h := RecipeHistory{Ops: []*RecipeOp{call(RecipeLock, "b", 3, 4)}}
	for owner, want := range map[int64]checktest.Expectation{1: checktest.Rejected("does not own"), 2: checktest.Accepted} {
		want.Assert(t, h.Recipes(&Commits{Changes: []*NodeChange{{Zxid: 3, Kind: Create, Path: "/x", Owner: owner}}}))
	}
}

func TestAMultiMakesAllItsChangesOrNone(t *testing.T) {
	for made, want := range []checktest.Expectation{checktest.Accepted, checktest.Rejected("1 of the 2"), checktest.Accepted} {
		var multis Multis
		multis.Proposed(7, 2)
		multis.Applied("a", 6, 1, 0)
		multis.Applied("a", 7, made, 0)
		want.Assert(t, multis.Result())
	}
}
