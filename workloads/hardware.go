package workloads

import (
	"fmt"
	"time"

	"github.com/squall/squall"
)

// The words of cluster.bottleneck.
const noBottleneck, scarceNetwork, scarceDisk, scarceCPU = "none", "network", "disk", "cpu"

var bottleneck = squall.Setting[string]{
	Name: "cluster.bottleneck",
	Description: "What a plan makes so scarce that bursts and recoveries queue up. " +
		"Unless pinned, it is none in a scripted plan and wherever a cost is pinned.",
	Range: squall.OneOf(noBottleneck, scarceNetwork, scarceDisk, scarceCPU).NotDrawn(), Default: noBottleneck,
	Weights: map[string]int{noBottleneck: 21, scarceNetwork: 1, scarceDisk: 1, scarceCPU: 1},
}

var costSettings = []squall.AnySetting{
	squall.NetworkBandwidth, squall.DiskBandwidth, squall.MessageCPU, squall.MegabyteCPU,
}

// planCosts makes one resource scarce, if the plan is to, and keeps the costs that are not pinned bearable.
func planCosts(p *squall.Planner) {
	s, r := p.Settings, p.Rand("bottleneck")
	if p.Scripted() || p.Pinned(costSettings...) {
		bottleneck.Adjust(p, noBottleneck)
	}
	switch bottleneck.Get(s) {
	case scarceNetwork:
		squall.NetworkBandwidth.Adjust(p, 30_000<<r.IntN(3))
	case scarceDisk:
		squall.DiskBandwidth.Adjust(p, 20_000<<r.IntN(3))
	case scarceCPU:
		squall.MessageCPU.Adjust(p, 250*time.Microsecond<<r.IntN(3))
	}
	// Each round halves the costs, and there are enough rounds to span their ranges.
	for range 32 {
		wait := queueing(s)
		bulk := bulkTime(s)
		messagesTooDear := wait.hop > bearableQueue || reattachTime(s) > bearableReattach || bulk.hop > bearableBulk
		writesTooDear := wait.fsync > bearableQueue || bulk.fsync > bearableBulk
		if messagesTooDear {
			squall.NetworkBandwidth.Adjust(p, doubled(squall.NetworkBandwidth.Get(s)))
			squall.MessageCPU.Adjust(p, squall.MessageCPU.Get(s)/2)
			squall.MegabyteCPU.Adjust(p, squall.MegabyteCPU.Get(s)/2)
		}
		if writesTooDear {
			squall.DiskBandwidth.Adjust(p, doubled(squall.DiskBandwidth.Get(s)))
		}
		if !messagesTooDear && !writesTooDear {
			return
		}
	}
}

// liftCosts takes away the costs that the user has not asked for.
func liftCosts(p *squall.Planner) {
	bottleneck.Adjust(p, noBottleneck)
	if bottleneck.Get(p.Settings) == noBottleneck {
		squall.NetworkBandwidth.Adjust(p, 0)
		squall.DiskBandwidth.Adjust(p, 0)
		squall.MessageCPU.Adjust(p, 0)
		squall.MegabyteCPU.Adjust(p, 0)
	}
}

func doubled(bandwidth int64) int64 { return min(2*bandwidth, 1e12) }

const (
	// bearableQueue is the longest queueing that plans draw, and longestQueue the longest that the time-outs allow for.
	bearableQueue, longestQueue = 100 * ms, second
	// bearableReattach and longestReattach are the same for reattachTime.
	bearableReattach, longestReattach = time.Minute, 10 * time.Minute
	// bearableBulk and longestBulk are the same for bulkTime.
	bearableBulk, longestBulk = second, 10 * second
	// smallMessage is the bytes of most requests and records.
	smallMessage = 100
	// entriesInLine is how many entries a message or an fsync is taken to wait behind.
	entriesInLine = 8
)

// queueing estimates how long the costs hold up a message and an fsync: behind one
// small message from each node, a few of the largest entries, and a transaction's share of a snapshot.
func queueing(s squall.Settings) speed {
	costsNothing := s.MessageCost(gib) == 0 && s.WriteCost(gib) == 0
	if costsNothing {
		return speed{}
	}
	nodes := nodeCount(s)
	bulk := int64(entriesInLine * largestEntry(s))
	ofSnapshot := treeNodes(s) * smallMessage / int64(max(valueOrZero(snapshotEvery, s), 1))
	return speed{
		hop:   time.Duration(nodes)*s.MessageCost(smallMessage) + s.MessageCost(bulk),
		fsync: s.WriteCost(int64(nodes)*smallMessage + bulk + ofSnapshot),
	}
}

// treeNodes estimates how many the clients add to the coordination service's tree.
func treeNodes(s squall.Settings) int64 {
	const perKey, perTopic = 3, 4
	nodes := perTopic * int64(valueOrZero(queueTopics, s)+valueOrZero(topicPartitions, s))
	if valueOrZero(coordClients, s) > 0 {
		keys := int64(coordKeys.Get(s)) + int64(squall.RunLength.Get(s)/second) // the window slides
		nodes += min(perKey*keys, int64(squall.RunOps.Get(s)))
	}
	return nodes
}

// bulkTime is how long the costs make it take to send, and to write, a snapshot of a large tree and a deep
// pipeline's requests. The log and the heartbeats wait behind those. queueing covers the usual few hundred records.
func bulkTime(s squall.Settings) speed {
	const usualRecords = 400
	pipelined := int64(valueOrZero(coordClients, s)) * int64(valueOrZero(coordPipeline, s))
	records := treeNodes(s) + min(pipelined, int64(squall.RunOps.Get(s)))
	if records <= usualRecords {
		return speed{}
	}
	bytes := (records - usualRecords) * smallMessage
	return speed{hop: s.MessageCost(bytes), fsync: s.WriteCost(bytes)}
}

// joinTime is ample for a follower to get and save a large snapshot, while the leader sends one to another too.
func joinTime(s squall.Settings) time.Duration {
	bulk := bulkTime(s)
	return 4 * (min(bulk.hop, longestBulk) + min(bulk.fsync, longestBulk))
}

func nodeCount(s squall.Settings) (nodes int) {
	for _, count := range []squall.Setting[int]{
		coordServers, ledgerBookies, brokerCount, servicePods,
		coordClients, recipesClients, ledgerClients, queueProducers, queueConsumers,
	} {
		nodes += valueOrZero(count, s)
	}
	return nodes
}

// reconnectTime is how long the costs keep the leader busy if every node opens a session at once.
// For each it sends a proposal and a commit to every server, and hears an ack.
func reconnectTime(s squall.Settings) time.Duration {
	perMessage := s.MessageCost(smallMessage)
	if perMessage == 0 {
		return 0
	}
	return time.Duration(3*coordServers.Get(s)) * min(time.Duration(nodeCount(s))*perMessage, longestQueue)
}

// copyingTime is ample for restoring all of a run's messages. In one large ledger that is a single step.
func copyingTime(s squall.Settings) time.Duration {
	const longest = 24 * time.Hour
	published := int64(squall.RunOps.Get(s)) * int64(valueOrZero(messageBytes, s))
	megabytes := (int64(valueOrZero(backlogBytes, s)) + published) / million
	passes := 2 * time.Duration(1+ledgerQuorum.Get(s).Write)
	each := passes * (s.MessageCost(million) + s.WriteCost(million))
	return each * min(time.Duration(megabytes), longest/max(each, 1))
}

// reattachTime is how long the costs keep the leader busy if every producer and consumer looks its topic up at
// once. A client that gets no answer for a time-out hangs up and repeats them all, so a shorter one may never be met.
func reattachTime(s squall.Settings) time.Duration {
	perMessage := s.MessageCost(smallMessage)
	topics := valueOrZero(queueTopics, s)
	if perMessage == 0 || topics == 0 {
		return 0
	}
	partitions := int64(topics - 1 + max(topicPartitions.Get(s), 1))
	clients := int64(queueProducers.Get(s) + queueConsumers.Get(s) + 2) // the verifier is both
	forService := 3 * valueOrZero(servicePods, s) * max(valueOrZero(servicePartitions, s), 1)
	attachments := partitions*clients + int64(queueSurge.Get(s)+forService)
	each := time.Duration(16*(1+coordServers.Get(s))) * perMessage
	return min(time.Duration(attachments), 2*longestReattach/each+1) * each // which cannot overflow
}

// valueOrZero reads a setting that not every scenario has.
func valueOrZero(setting squall.Setting[int], s squall.Settings) int {
	if _, has := s[setting.Name]; !has {
		return 0
	}
	return setting.Get(s)
}

// overloaded describes costs under which a sound cluster might not get through, or returns "".
func overloaded(s squall.Settings) string {
	if reattachTime(s) > longestReattach {
		return fmt.Sprintf("under %s no time-out lets all clients attach at once", s.Describe(costSettings...))
	}
	bulk := bulkTime(s)
	if max(bulk.hop, bulk.fsync) > longestBulk {
		return fmt.Sprintf("under %s a snapshot takes longer than any time-out allows for", s.Describe(costSettings...))
	}
	wait := queueing(s)
	if max(wait.hop, wait.fsync) <= longestQueue {
		return ""
	}
	return fmt.Sprintf("under %s a request may queue for %v, which no time-out allows for",
		s.Describe(costSettings...), max(wait.hop, wait.fsync).Round(ms))
}
