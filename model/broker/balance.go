package broker

import (
	"errors"
	"slices"
	"strconv"

	"github.com/squall/squall/model/broker/topiclog"
	"github.com/squall/squall/model/coord/proto"
	"github.com/squall/squall/sim/env"
)

// availableDir has an ephemeral node for each broker, with its load in decimal.
const availableDir = "/broker/available"

// topicLoad is what a loaded topic weighs, in entries a second.
const topicLoad = 30

// balance publishes the broker's load, and sheds some when another broker has much less.
func (b *broker) balance(t env.Task) error {
	published := -1
	for {
		if b.env.Unusual("broker/session-ended-early") {
			b.meta.Session().Close(t) // as if it had expired
		}
		b.moving.Lock(t)
		load := b.weigh()
		err := b.publishLoad(t, load, load != published)
		published = load
		if err == nil {
			err = b.shed(t, load)
		}
		b.moving.Unlock()
		err = errors.Join(err, b.wakeReplicated(t))
		if err != nil {
			return err
		}
		period := b.config.UpkeepEvery
		env.Sleep(t, env.Between(b.env.Rand(), period/2, period*3/2))
	}
}

// publishLoad registers the broker, if its session has not yet, and updates its load.
func (b *broker) publishLoad(t env.Task, load int, changed bool) error {
	path := availableDir + "/" + topiclog.NodeName(b.url)
	data := []byte(strconv.Itoa(load))
	_, err := b.meta.Hold(t, path, data)
	if err != nil || !changed {
		return err
	}
	err = b.meta.Swap(t, path, data, proto.AnyVersion)
	if errors.Is(err, proto.NoNode) {
		return nil // the session has ended, and the next round registers again
	}
	return err
}

// weigh updates each bundle's load, and returns their sum.
func (b *broker) weigh() (load int) {
	periodMS := int(max(b.config.UpkeepEvery.Milliseconds(), 1))
	for _, u := range b.bundles {
		perSecond := u.traffic * 1000 / periodMS
		// A moving average, so that one burst moves no bundle.
		u.load = (u.load + perSecond + topicLoad*len(u.topics)) / 2
		u.traffic = 0
		load += u.load
	}
	return load
}

// shed splits or releases at most one bundle.
func (b *broker) shed(t env.Task, load int) error {
	var busy []*bundle
	for _, u := range b.bundles {
		if len(u.topics) > 0 && !u.releasing {
			busy = append(busy, u)
		}
	}
	for _, u := range busy {
		overloaded := len(u.topics) > 1 && u.load > b.config.SplitLoad
		if overloaded || b.env.Unusual("broker/needless-split") {
			return b.split(t, u)
		}
		if b.env.Unusual("broker/needless-unload") {
			b.release(t, u, errMoving)
			return nil
		}
	}
	if len(busy) < 2 {
		return nil
	}
	idlest, least, err := b.leastLoaded(t)
	if err != nil || idlest == b.url {
		return err
	}
	lightest := slices.MinFunc(busy, func(x, y *bundle) int { return x.load - y.load })
	// If the move made the other broker the busier, that one would move the bundle back.
	staysBusier := load-least >= 2*lightest.load
	if staysBusier && load > 2*least {
		b.env.Probe("broker/moved-bundle")
		b.release(t, lightest, errMoving)
	}
	return nil
}

// leastLoaded picks among the brokers with the lowest load at random. With none registered, it is this one.
func (b *broker) leastLoaded(t env.Task) (url string, least int, err error) {
	names, err := b.meta.Stale().Children(t, availableDir)
	b.env.Rand().Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = availableDir + "/" + name
	}
	url, least = b.url, -1
	for i, node := range b.meta.Stale().GetAll(t, paths) {
		load, parseErr := strconv.Atoi(string(node.Data))
		lowestSoFar := least < 0 || load < least
		if parseErr == nil && lowestSoFar {
			url, _ = topiclog.FromNodeName(names[i])
			least = load
		}
	}
	return url, least, err
}
