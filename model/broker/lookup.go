package broker

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/squall/squall/model/broker/protocol"
	"github.com/squall/squall/model/broker/topiclog"
	"github.com/squall/squall/model/coord/proto"
	"github.com/squall/squall/sim/env"
)

const topicsDir = "/broker/topics"

// topicPath spreads the topics over directories, which keeps each list of children short.
func topicPath(name string) string {
	return fmt.Sprintf("%s/%02x/%s", topicsDir, protocol.TopicHash(name)&0xff, topiclog.NodeName(name))
}

func partitionsPath(name string) string { return "/broker/partitions/" + topiclog.NodeName(name) }

func (c *conn) lookUp(t env.Task, query *protocol.TopicQuery) {
	response := &protocol.LookupResponse{Request: query.Request}
	if refusal := c.broker.locate(t, query, response); refusal != nil {
		response.Outcome = protocol.LookupResponse_FAILED.Enum()
		response.Code, response.Text = &refusal.Code, &refusal.Text
	}
	c.send(protocol.Command_LOOKUP_RESPONSE, &protocol.Command{LookupResponse: response})
}

// locate fills in the response to a lookup, unless it refuses.
func (b *broker) locate(t env.Task, query *protocol.TopicQuery, response *protocol.LookupResponse) *protocol.Error {
	name, refusal := protocol.ShortName(query.GetTopic())
	if refusal != nil {
		return refusal
	}
	url, redirect, err := b.findOwner(t, name, query.GetAuthoritative())
	if err != nil {
		return notReady(err)
	}
	response.Outcome = protocol.LookupResponse_CONNECT.Enum()
	if redirect {
		response.Outcome = protocol.LookupResponse_REDIRECT.Enum()
	}
	response.Url = &url
	response.Authoritative = new(true)
	response.Proxied = &b.config.Proxied
	return nil
}

// findOwner names a topic's owner. If it has none, it redirects to the broker with the least
// load, and so makes that one authoritative: it takes the bundle without asking further.
// The answer may be out of date. A client that it misleads is refused, and asks again.
func (b *broker) findOwner(t env.Task, topic string, authoritative bool) (url string, redirect bool, err error) {
	hash := protocol.TopicHash(topic)
	if b.serving(hash) != nil {
		return b.url, false, nil
	}
	l := &b.lookups
	l.waiting++
	defer func() { l.waiting-- }()
	starts, err := l.starts.do(t, b.crowded(), struct{}{}, func() ([]uint32, error) {
		starts, _, err := b.readStarts(t, b.meta.Stale())
		return starts, err
	})
	if err != nil {
		return "", false, err
	}
	first, _ := rangeOf(starts, hash)
	query := bundleQuery{first, authoritative}
	owner, err := l.owners.do(t, b.crowded(), query, func() (bundleOwner, error) { return b.findBundleOwner(t, query) })
	if owner == (bundleOwner{url: b.url}) && b.serving(hash) == nil {
		err = errMoving
	}
	return owner.url, owner.redirect, err
}

func (b *broker) findBundleOwner(t env.Task, query bundleQuery) (bundleOwner, error) {
	holder, _, err := b.meta.Stale().Get(t, ownerPath(query.first))
	if err == nil && string(holder) != b.url {
		return bundleOwner{url: string(holder)}, nil
	}
	if errors.Is(err, proto.NoNode) && !query.authoritative {
		url, _, err := b.leastLoaded(t)
		if url != b.url || err != nil {
			b.env.Probe("broker/redirected")
			return bundleOwner{url: url, redirect: true}, err
		}
	}
	url, err := b.acquire(t, query.first)
	return bundleOwner{url: url}, err
}

func (c *conn) countPartitions(t env.Task, query *protocol.TopicQuery) {
	count := 0
	name, refusal := protocol.ShortName(query.GetTopic())
	if refusal == nil && name == protocol.Parent(name) {
		var err error
		count, err = c.broker.partitions(t, name)
		refusal = notReady(err)
	}
	response := &protocol.PartitionsResponse{
		Request: query.Request, Partitions: new(uint32(count)), Failed: new(refusal != nil),
	}
	if refusal != nil {
		response.Code, response.Text = &refusal.Code, &refusal.Text
	}
	c.send(protocol.Command_PARTITIONS_RESPONSE, &protocol.Command{PartitionsResponse: response})
}

// partitions follows the policy only where that hides no messages: it never lowers
// the count, and never partitions a topic that has been used without partitions.
func (b *broker) partitions(t env.Task, topic string) (int, error) {
	wanted, path := b.config.policyOf(topic).Partitions, partitionsPath(topic)
	for {
		found := b.meta.GetAll(t, []string{path, topicPath(topic)})
		stored, _ := strconv.Atoi(string(found[0].Data))
		usedUnpartitioned := stored == 0 && found[1].Code == proto.OK
		if stored >= wanted || usedUnpartitioned {
			return stored, nil
		}
		count := []byte(strconv.Itoa(wanted))
		var err error
		if stored == 0 {
			err = b.meta.Create(t, path, count)
		} else {
			err = b.meta.Swap(t, path, count, found[0].Stat.Version)
		}
		lostRace := errors.Is(err, proto.NodeExists) || errors.Is(err, proto.BadVersion)
		if !lostRace {
			return wanted, err
		}
	}
}
