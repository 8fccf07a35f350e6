package etcd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/squall/squall"
	"github.com/squall/squall/sim/native"
)

// admin compacts, defragments and changes the members. At the end it compares them.
type admin struct {
	*client
	members []*etcdserverpb.Member
	// A change of members is repeated until the list shows it, since a request that timed out may yet take effect.
	joining string
	leaving uint64
	joins   int
}

func (c *cluster) newAdmin() native.Client {
	a := &admin{}
	return native.Client{
		Setup: func(n *native.Node) { a.setUp(c, n) },
		Ops:   native.Ops{"compact": a.compact, "defragment": a.defragment, "reconfigure": a.reconfigure},
		Mix: []squall.Mix{
			{Kind: "compact", Weight: 10}, {Kind: "defragment", Weight: 4}, {Kind: "reconfigure", Weight: 2},
		},
		Finish: func(*native.Node) {
			a.use(c.voters...)
			c.await(a.removeLost)
		},
		ReadBack:  a.readBack,
		Essential: true,
	}
}

func (a *admin) setUp(c *cluster, n *native.Node) {
	a.client = c.connect(n, "", c.voters...)
	a.patient = true
	for _, host := range c.voters {
		a.use(host)
		c.await(func() bool { return a.readAll().revision > 0 })
	}
	if c.auth {
		must(a.try("enable auth", a.enableAuth))
	}
	a.reconnect()
	c.isOpen = true
}

func (a *admin) reconnect() {
	must(a.etcd.Close())
	a.client = a.connect(a.node, "root", a.voters...)
}

// enableAuth makes root, and a user who may use only the test's keys.
func (a *admin) enableAuth(ctx context.Context) error {
	var errs []error
	note := func(_ any, err error) { errs = append(errs, err) }
	for _, name := range []string{"root", "user"} {
		note(a.etcd.RoleAdd(ctx, name))
		note(a.etcd.UserAdd(ctx, name, name))
		note(a.etcd.UserGrantRole(ctx, name, name))
	}
	readWrite := clientv3.PermissionType(clientv3.PermReadWrite)
	note(a.etcd.RoleGrantPermission(ctx, "user", keyName(0), keyName(keyCount), readWrite))
	note(a.etcd.AuthEnable(ctx))
	return errors.Join(errs...)
}

func (a *admin) compact(_ *native.Node, op squall.Op) {
	lags := []int64{0, 0, 1, 3, 10, 30}
	at := a.history.timeline.last() - lags[op.Arg%len(lags)]
	if !a.compacts || at < 2 || slices.Contains(a.history.compactions, at) {
		return
	}
	a.history.compactions = append(a.history.compactions, at)
	a.attempt("compact", func(ctx context.Context) error { return errorOf(a.etcd.Compact(ctx, at)) })
}

func (a *admin) defragment(_ *native.Node, op squall.Op) {
	a.attempt("defragment", func(ctx context.Context) error {
		return errorOf(a.etcd.Defragment(ctx, clientURL(a.voters[op.Arg%len(a.voters)])))
	})
}

// reconfigure takes the next step in replacing a member: it adds a learner, promotes it, or removes a voter.
// A cluster of one stays so, since etcd's manual calls it unsafe to go back from two.
func (a *admin) reconfigure(_ *native.Node, op squall.Op) {
	if a.size == 1 || !a.removeLost() {
		return
	}
	learner := slices.IndexFunc(a.members, (*etcdserverpb.Member).GetIsLearner)
	switch {
	case learner >= 0:
		a.attempt("promote", func(ctx context.Context) error {
			return errorOf(a.etcd.MemberPromote(ctx, a.members[learner].ID))
		})
	case len(a.members) > a.size:
		a.leaving = cmp.Or(a.leaving, a.members[op.Arg%len(a.members)].ID)
		a.remove(a.leaving)
	default:
		free := slices.IndexFunc(a.hosts, func(host string) bool { return a.seats[host].peerURL == "" })
		if a.joining == "" {
			a.joins++
			a.joining = peerURL(a.hosts[free], a.joins)
		}
		a.attempt("add", func(ctx context.Context) error {
			return errorOf(a.etcd.MemberAddAsLearner(ctx, []string{a.joining}))
		})
	}
	a.listMembers()
}

func (a *admin) remove(id uint64) {
	a.attempt("remove", func(ctx context.Context) error { return errorOf(a.etcd.MemberRemove(ctx, id)) })
}

// removeLost reports whether the list of members is fresh, and has none whose disk is gone.
func (a *admin) removeLost() bool {
	if !a.listMembers() {
		return false
	}
	lost := slices.IndexFunc(a.members, func(m *etcdserverpb.Member) bool { return a.lost[m.PeerURLs[0]] })
	if lost >= 0 {
		a.remove(a.members[lost].ID)
	}
	return lost < 0
}

// listMembers asks who the members are, and starts and stops machines to match.
func (a *admin) listMembers() bool {
	err := a.try("list members", func(ctx context.Context) error {
		list, err := a.etcd.MemberList(ctx)
		if err == nil {
			a.members = list.Members
		}
		return err
	})
	if err != nil {
		return false
	}
	var peers, voters []string
	for _, member := range a.members {
		peers = append(peers, member.PeerURLs[0])
		if !member.IsLearner {
			voters = append(voters, hostOf(member.PeerURLs[0]))
		}
	}
	a.seats, a.voters = seatsFor(peers, "existing"), voters
	if slices.Contains(peers, a.joining) {
		a.joining = ""
	}
	if !slices.ContainsFunc(a.members, func(m *etcdserverpb.Member) bool { return m.ID == a.leaving }) {
		a.leaving = 0
	}
	return true
}

func (a *admin) readAll() *call {
	return a.do(request{Then: []step{{Kind: "range", Keys: allKeys}}}, false)
}

// readBack waits for the leases to expire, and then reads every voter. The checks hold each read to the timeline.
func (a *admin) readBack(_ *native.Node, round int) {
	a.reconnect() // the clients of old releases may be left with a token that they never renew
	a.patient = true
	a.await(a.listMembers)
	a.use(a.voters...)
	a.await(func() bool {
		read := a.readAll()
		isLeased := func(e entry) bool { return e.Lease != 0 }
		return read.revision > 0 && !slices.ContainsFunc(read.response.Entries[0], isLeased)
	})
	// In the second turn, a member that is behind the others fails the check of real time.
	for _, host := range slices.Repeat(a.voters, 2) {
		a.use(host)
		a.await(func() bool { return a.readAll().revision > 0 })
	}
	a.compareHashes()
	a.await(func() bool { return a.history.timeline.last() >= a.history.newest })
	a.roundsRead = round
}

// compareHashes also covers the old revisions that the members keep.
func (a *admin) compareHashes() {
	type extent struct{ compacted, revision int64 }
	hashes := map[extent]uint32{}
	for _, host := range a.voters {
		a.await(func() bool {
			return nil == a.try("hash", func(ctx context.Context) error {
				r, err := a.etcd.HashKV(ctx, clientURL(host), 0)
				if err != nil {
					return err
				}
				covered := extent{r.CompactRevision, r.Header.Revision}
				hashes[covered] = cmp.Or(hashes[covered], r.Hash)
				if hashes[covered] != r.Hash {
					a.disagreement = fmt.Errorf("%s has another hash than a member before it, for revisions %d to %d",
						host, covered.compacted, covered.revision)
				}
				return nil
			})
		})
	}
}
