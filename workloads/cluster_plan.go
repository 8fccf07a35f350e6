package workloads

import (
	"fmt"
	"strconv"

	"github.com/squall/squall"
	"github.com/squall/squall/model/broker"
	"github.com/squall/squall/model/coord/zab"
	"github.com/squall/squall/model/ledger"
	"github.com/squall/squall/model/ledger/bookie"
	"github.com/squall/squall/nemesis"
)

func planCluster(p *squall.Planner, top layer, prefix string) error {
	if err := fitSession(p); err != nil {
		return err
	}
	if p.Uses(nemesis.RackLoss) {
		p.Adjust("cluster.racks", "3")
	}
	racks := p.Int("cluster.racks")
	p.AddServers(prefix+coordGroup, coordGroup, p.Int("coord.servers"), racks, string(zab.Leading), string(zab.Leading), string(zab.Following))
	if top >= ledgerLayer {
		if err := fitBookies(p); err != nil {
			return err
		}
		p.AddServers(prefix+nemesis.BookieGroup, nemesis.BookieGroup, p.Int("ledger.bookies"), racks, bookie.RoleEnsemble, bookie.RoleEnsemble, ledger.RoleAuditor)
	}
	if top >= brokerLayer {
		p.AddServers(prefix+nemesis.BrokerGroup, nemesis.BrokerGroup, p.Int("broker.count"), racks, broker.RoleOwner)
	}
	if top >= ledgerLayer && p.Uses(nemesis.Operator) {
		r, groups := p.Rand("spare/"+prefix), []string{nemesis.BookieGroup, nemesis.BrokerGroup}[:top]
		group := groups[r.IntN(len(groups))]
		p.AddNode(nemesis.Node{Name: prefix + group + "0", Group: group, Rack: fmt.Sprint("rack", 1+r.IntN(racks)), Spare: true})
	}
	return nil
}

// fitSession makes the session time-out and the tick agree, by changing whichever is not
// pinned. The servers would clamp it in silence, and answer another question than was asked.
func fitSession(p *squall.Planner) error {
	const fewest, usual, most = 2, 10, 20
	timeout, tick := p.Duration("coord.session-timeout"), p.Duration("coord.tick")
	if fewest*tick <= timeout && timeout <= most*tick ||
		p.Adjust("coord.session-timeout", (usual*tick).String()) ||
		p.Adjust("coord.tick", min(max(timeout/usual, 20*ms), 10*second).String()) {
		return nil
	}
	return fmt.Errorf("coord.session-timeout=%v must be %d to %d times coord.tick=%v", timeout, fewest, most, tick)
}

// fitBookies makes the quorum and the number of bookies agree, by changing whichever is not pinned.
func fitBookies(p *squall.Planner) error {
	quorum := func() ledger.Quorum { return configure(p.Settings, ledgerLayer).Ledger.Quorum }
	// fitsWithout leaves out the first rack, which is the largest, or none.
	fitsWithout := func(lost string) bool {
		perRack := map[string]int{}
		for i := range p.Int("ledger.bookies") {
			perRack[strconv.Itoa(i%p.Int("cluster.racks"))]++
		}
		delete(perRack, lost)
		return holdsEnsemble(quorum(), perRack)
	}
	fits := func() bool { return fitsWithout("") }
	if spare := quorum().Ensemble + 1; p.Int("ledger.bookies") < spare {
		p.Adjust("ledger.bookies", strconv.Itoa(spare))
	}
	if p.Uses(nemesis.RackLoss) && p.Int("cluster.racks") == 3 {
		// Any two racks must hold an ensemble. Pairs that all span racks cannot go round an odd one.
		if q := quorum(); q.Write == 2 && q.Ensemble%2 == 1 {
			p.Adjust("ledger.quorum", "2/2/2")
		}
		for n := p.Int("ledger.bookies"); n < 2*quorum().Ensemble && !fitsWithout("0"); n++ {
			p.Adjust("ledger.bookies", strconv.Itoa(n+1))
		}
	}
	for _, smaller := range []string{"3/3/2", "2/2/2", "1/1/1"} {
		if !fits() {
			p.Adjust("ledger.quorum", smaller)
		}
	}
	if !fits() {
		return fmt.Errorf("ledger.quorum=%v cannot be placed on ledger.bookies=%d in cluster.racks=%d", quorum(), p.Int("ledger.bookies"), p.Int("cluster.racks"))
	}
	return nil
}
