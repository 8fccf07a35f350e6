package ledger

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	"github.com/squall/squall/model/ledger/bookie"
	"github.com/squall/squall/sim/env"
)

// Placing is observed before a client lists the bookies to choose from, and
// again, with Done set, when its choice is in the metadata or never will be.
type Placing struct {
	ID   int64
	Done bool
}

// Kind implements env.Observation.
func (Placing) Kind() string { return "ledger/placing" }

func (c *Client) placing() (done func()) {
	id := c.env.Rand().Int64()
	c.env.Observe(Placing{ID: id})
	return func() { c.env.Observe(Placing{ID: id, Done: true}) }
}

func (c *Client) listBookies(t env.Task, dir string) ([]bookie.Cookie, error) {
	names, err := c.meta.Children(t, dir)
	cookies := make([]bookie.Cookie, len(names))
	for i, name := range names {
		var parseErr error
		cookies[i], parseErr = bookie.ParseCookie(name)
		err = errors.Join(err, parseErr)
	}
	return cookies, err
}

// candidates lists the available bookies, best first: those that have not failed lately, and then by load.
func (c *Client) candidates(t env.Task) ([]bookie.Cookie, error) {
	available, err := c.listBookies(t, bookie.AvailableDir)
	if c.loads == nil || c.env.Now()-c.loadsRead > 2*c.config.Timeout {
		c.readLoads(t, available)
	}
	c.env.Rand().Shuffle(len(available), func(i, j int) {
		available[i], available[j] = available[j], available[i]
	})
	const aboveAnyLoad = 1 << 62
	rank := func(b bookie.Cookie) int64 {
		if c.suspect(b) {
			return aboveAnyLoad + int64(c.failedAt[b])
		}
		return c.loads[b]
	}
	slices.SortStableFunc(available, func(a, b bookie.Cookie) int { return cmp.Compare(rank(a), rank(b)) })
	return available, err
}

func (c *Client) readLoads(t env.Task, bookies []bookie.Cookie) {
	paths := make([]string, len(bookies))
	for i, b := range bookies {
		paths[i] = bookie.CookiesDir + "/" + b.String()
	}
	loads := map[bookie.Cookie]int64{}
	for i, node := range c.meta.Stale().GetAll(t, paths) {
		loads[bookies[i]], _ = strconv.ParseInt(string(node.Data), 10, 64)
	}
	c.loads, c.loadsRead = loads, c.env.Now()
}

// charge guesses at a new ledger's size, so that a burst of them does not all go to the same bookies.
func (c *Client) charge(ensemble []bookie.Cookie) {
	for _, b := range ensemble {
		c.loads[b] += 1 + c.loads[b]/16
	}
}

// rackShare is the most bookies of one rack that an ensemble can have. With any more they would fill a write set.
func (q Quorum) rackShare() int {
	if q.SpanRacks {
		return q.Ensemble * (q.Write - 1) / q.Write
	}
	return q.Ensemble
}

// workable reports whether every write set of an ensemble can confirm an entry.
func (q Quorum) workable(ensemble []bookie.Cookie) bool {
	for entry := range int64(q.Ensemble) {
		if !q.confirms(ensemble, q.writeSet(entry)) {
			return false
		}
	}
	return true
}

// place makes a workable ensemble of the best candidates, or returns nil if there is none.
func (q Quorum) place(candidates []bookie.Cookie) []bookie.Cookie {
	ensemble := make([]bookie.Cookie, 0, q.Ensemble)
	perRack := map[string]int{}
	for _, b := range candidates {
		if len(ensemble) < q.Ensemble && perRack[b.Rack] < q.rackShare() {
			perRack[b.Rack]++
			ensemble = append(ensemble, b)
		}
	}
	switch {
	case len(ensemble) < q.Ensemble:
		return nil
	case q.workable(ensemble):
		return ensemble
	default:
		return interleave(ensemble, perRack)
	}
}

// interleave orders the bookies of several racks so that the longest run of one rack,
// around the ring, is as short as it can be. It deals them into piles, largest rack
// first, so each pile starts with that rack and ends with another.
func interleave(ensemble []bookie.Cookie, perRack map[string]int) []bookie.Cookie {
	slices.SortStableFunc(ensemble, func(a, b bookie.Cookie) int {
		return cmp.Or(cmp.Compare(perRack[b.Rack], perRack[a.Rack]), cmp.Compare(a.Rack, b.Rack))
	})
	largest := perRack[ensemble[0].Rack]
	piles := make([][]bookie.Cookie, min(largest, len(ensemble)-largest))
	for i, b := range ensemble {
		piles[i%len(piles)] = append(piles[i%len(piles)], b)
	}
	return slices.Concat(piles...)
}

// substitute gives a slot to the best spare that keeps the ensemble workable, and reports whether there is one.
func (q Quorum) substitute(ensemble []bookie.Cookie, slot int, spares []bookie.Cookie) bool {
	old := ensemble[slot]
	for _, b := range spares {
		if slices.Contains(ensemble, b) {
			continue
		}
		ensemble[slot] = b
		if q.workable(ensemble) {
			return true
		}
		ensemble[slot] = old
	}
	return false
}

// replace returns the ensemble with as many of the slots given to other bookies as it can, and which those are.
func (q Quorum) replace(
	ensemble []bookie.Cookie, slots slotSet, candidates []bookie.Cookie,
) ([]bookie.Cookie, slotSet) {
	spares := slices.DeleteFunc(slices.Clone(candidates), func(b bookie.Cookie) bool {
		return slices.Contains(ensemble, b)
	})
	changed := slices.Clone(ensemble)
	var replaced slotSet
	for slot := range slots.all {
		if q.substitute(changed, slot, spares) {
			replaced |= only(slot)
		}
	}
	if replaced == slots {
		return changed, replaced
	}
	// The racks of its neighbours can rule out every spare for a slot. Then the others have to move too.
	usable := slices.Clone(candidates)
	for slot := range slots.all {
		usable = slices.DeleteFunc(usable, func(b bookie.Cookie) bool { return b == ensemble[slot] })
	}
	fresh := q.place(usable)
	if fresh == nil {
		return changed, replaced
	}
	replaced = 0
	for slot := range fresh {
		if fresh[slot] != ensemble[slot] {
			replaced |= only(slot)
		}
	}
	return fresh, replaced
}
