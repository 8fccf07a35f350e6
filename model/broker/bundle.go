package broker

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/squall/squall/model/broker/protocol"
	"github.com/squall/squall/model/bugs"
	"github.com/squall/squall/model/coord/client"
	"github.com/squall/squall/model/coord/metastore"
	"github.com/squall/squall/model/coord/proto"
	"github.com/squall/squall/model/wire"
	"github.com/squall/squall/sim/env"
)

// startsPath lists the hashes at which bundles start. Bundles never merge, so each
// is known by its start, and only its owner, by splitting it, can change its end.
const startsPath = "/broker/bundles"

const ownersDir = "/broker/owners"

func ownerPath(first uint32) string { return fmt.Sprintf("%s/%08x", ownersDir, first) }

var (
	errSessionEnded = errors.New("the broker's session has ended")
	errMoving       = errors.New("the topic's bundle is changing hands")
)

// bundle is a range of hashes, both ends included, that this broker owns under one session.
type bundle struct {
	first, last uint32
	session     *client.Client
	releasing   bool
	topics      map[string]*topic
	// traffic counts the entries published and delivered since the last balancing, and load is what that found.
	traffic, load int
}

func (u *bundle) live() bool { return u.session.State() != client.Ended }

func (u *bundle) admits(hash uint32) bool {
	return u.first <= hash && hash <= u.last && !u.releasing && u.live()
}

// serving finds the bundle that admits requests for a hash, or returns nil.
func (b *broker) serving(hash uint32) *bundle {
	for _, u := range b.bundles {
		if u.admits(hash) {
			return u
		}
	}
	return nil
}

func encodeStarts(starts []uint32) []byte {
	var e wire.Encoder
	e.Count(len(starts))
	for _, start := range starts {
		e.Int32(int32(start))
	}
	return e.Buf
}

func (b *broker) readStarts(t env.Task, from *metastore.Store) (starts []uint32, version int32, err error) {
	data, version, err := from.Get(t, startsPath)
	if errors.Is(err, proto.NoNode) {
		return b.createStarts(t)
	}
	d := wire.NewDecoder(data)
	starts = wire.List(d, 4, func(d *wire.Decoder) uint32 { return uint32(d.Int32()) })
	return starts, version, errors.Join(err, d.Err())
}

// createStarts divides a new cluster's hashes evenly.
func (b *broker) createStarts(t env.Task) (starts []uint32, version int32, err error) {
	count := uint64(b.config.Bundles)
	for i := range count {
		starts = append(starts, uint32((i<<32)/count))
	}
	err = b.meta.Create(t, startsPath, encodeStarts(starts))
	if errors.Is(err, proto.NodeExists) {
		return b.readStarts(t, b.meta)
	}
	return starts, 0, err
}

// rangeOf gives the bundle that a hash falls in.
func rangeOf(starts []uint32, hash uint32) (first, last uint32) {
	i, found := slices.BinarySearch(starts, hash)
	if found {
		i++
	}
	if i == len(starts) {
		return starts[i-1], math.MaxUint32
	}
	return starts[i-1], starts[i] - 1
}

// acquire tries to own the bundle that starts at first, and returns the owner's URL.
func (b *broker) acquire(t env.Task, first uint32) (string, error) {
	b.claiming.Lock(t)
	defer b.claiming.Unlock()
	if slices.ContainsFunc(b.bundles, func(u *bundle) bool { return u.first == first && u.live() }) {
		return b.url, nil
	}
	if b.stopping {
		return "", errStopping
	}
	holder, session, err := b.meta.Claim(t, ownerPath(first), []byte(b.url))
	if session == nil {
		return string(holder), err
	}
	// The last owner may have split it.
	starts, _, err := b.readStarts(t, b.meta)
	if err != nil {
		return "", err
	}
	if session.State() == client.Ended {
		return "", errSessionEnded // its other bundles have been released already, and nothing would release this one
	}
	u := &bundle{first: first, session: session, topics: map[string]*topic{}}
	_, u.last = rangeOf(starts, first)
	overlaps := b.serving(u.first) != nil || b.serving(u.last) != nil
	env.Assert(b.env, !overlaps, "the bundle %08x-%08x overlaps one that is being served", u.first, u.last)
	b.bundles = append(b.bundles, u)
	b.observeBundle(u)
	b.releaseWhenEnded(session)
	return b.url, nil
}

func (b *broker) releaseWhenEnded(session *client.Client) {
	if b.watched == session {
		return
	}
	b.watched = session
	b.env.Go(func(t env.Task) {
		session.WaitEnded(t)
		for _, u := range b.bundles {
			if u.session == session {
				b.env.Probe("broker/lost-session")
				b.env.Go(func(t env.Task) { b.release(t, u, errSessionEnded) })
			}
		}
	})
}

// closeTopics closes a bundle's topics that lie outside what it admits.
func (b *broker) closeTopics(t env.Task, u *bundle, cause error) {
	var closed env.Cond
	closing := 0
	for _, name := range slices.Sorted(maps.Keys(u.topics)) {
		stays := !u.releasing && protocol.TopicHash(name) <= u.last
		if stays {
			continue
		}
		tp := u.topics[name]
		if !u.live() {
			tp.dismissClients() // another broker may be serving it already
		}
		closing++
		b.env.Go(func(t env.Task) {
			tp.close(t, cause)
			closing--
			closed.Broadcast()
		})
	}
	closed.Wait(t, func() bool { return closing == 0 })
}

// release gives a bundle up, for the next lookup to assign.
func (b *broker) release(t env.Task, u *bundle, cause error) {
	if u.releasing {
		return
	}
	u.releasing = true
	b.observeBundle(u)
	b.closeTopics(t, u, cause)
	b.claiming.Lock(t)
	defer b.claiming.Unlock()
	session := u.session
	if b.bug.Is(bugs.OldUnloadReleasesLock) {
		session = b.meta.Session()
	}
	if err := metastore.Release(t, session, ownerPath(u.first)); err != nil {
		b.env.Exit(err)
	}
	b.bundles = slices.DeleteFunc(b.bundles, func(other *bundle) bool { return other == u })
}

// split keeps the lower half of a bundle, and leaves the upper for the next lookup to assign.
func (b *broker) split(t env.Task, u *bundle) error {
	starts, _, err := b.readStarts(t, b.meta)
	canSplit := len(starts) < b.config.MaxBundles && u.first < u.last && !u.releasing
	if err != nil || !canSplit {
		return err
	}
	b.env.Probe("broker/split-bundle")
	u.last = u.first + (u.last-u.first)/2
	b.observeBundle(u)
	b.closeTopics(t, u, errMoving)
	for u.live() {
		starts, version, err := b.readStarts(t, b.meta)
		i, done := slices.BinarySearch(starts, u.last+1)
		if done || err != nil {
			return err
		}
		starts = slices.Insert(starts, i, u.last+1)
		// Written in the owner's session, so that it cannot take effect once another broker has the bundle.
		u.session.Call(t, proto.SetData(startsPath, encodeStarts(starts), version))
	}
	return nil
}
