package workloads

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	queuespec "github.com/squall/squall/checker/queue"
	"github.com/squall/squall/model/broker"
	"github.com/squall/squall/model/broker/protocol"
	"github.com/squall/squall/model/broker/topiclog"
	"github.com/squall/squall/model/coord"
	"github.com/squall/squall/model/coord/proto"
	"github.com/squall/squall/model/wire"
	"github.com/squall/squall/sim"
)

// The brokers' nodes in the coordination service.
const (
	// A lock is named by the first hash of its bundle.
	bundleLocksDir = "/broker/owners/"
	// bundlesNode lists the bundles' first hashes, and brokersDir has a node for each broker, named by its URL.
	bundlesNode, brokersDir = "/broker/bundles", "/broker/available/"
	// A topic is SHARD/NAME. Its children are its list of ledgers, and its cursors by their names.
	topicsDir = "/broker/topics/"
	chainNode = "ledgers"
	// ownCursors starts the names of the cursors that a broker keeps for itself.
	ownCursors = "pulsar."
)

// topicNode is a topic's own node, or a child of it.
type topicNode struct {
	topic, child string
	// cursor is set if the child is one.
	cursor string
}

func parseTopicNode(path string) (node topicNode, isTopics bool) {
	rest, isTopics := strings.CutPrefix(path, topicsDir)
	if !isTopics {
		return node, false
	}
	_, rest, _ = strings.Cut(rest, "/")
	rest, node.child, _ = strings.Cut(rest, "/")
	node.topic, isTopics = topiclog.FromNodeName(rest)
	if name, isCursor := topiclog.FromNodeName(node.child); isCursor {
		node.cursor = name
	}
	return node, isTopics
}

// commitBrokerNode shows the checks a change to a broker's, a bundle's or a topic's node. It ignores other nodes.
func (c *cluster) commitBrokerNode(server *sim.Node, change *coord.NodeChange) {
	if digits, isLock := strings.CutPrefix(change.Path, bundleLocksDir); isLock {
		first, _ := strconv.ParseUint(digits, 16, 32)
		switch change.Type {
		case proto.EventCreated:
			c.owners.Locked(uint32(first), change.Owner)
		case proto.EventDeleted:
			c.owners.Unlocked(server.Name(), uint32(first), c.trial.World.Now())
		default:
		}
		return
	}
	node, isTopics := parseTopicNode(change.Path)
	name, isBrokers := strings.CutPrefix(change.Path, brokersDir)
	switch {
	case change.Path == bundlesNode:
		c.bundles = int(wire.NewDecoder(change.Data).Int32())
	case isBrokers && change.Type == proto.EventCreated:
		url, _ := topiclog.FromNodeName(name)
		c.noteRegistration(protocol.Addr(url), change.Owner)
	case !isTopics:
	case node.child == "" && change.Type == proto.EventDataChanged:
		c.storage.Loaded(node.topic)
	case node.child == chainNode:
		c.storage.Listed(server.Name(), node.topic, decodeChain(change.Data))
	case node.cursor != "" && change.Type == proto.EventDeleted:
		c.storage.CursorDeleted(node.topic, node.cursor)
	case node.cursor != "":
		d := wire.NewDecoder(change.Data)
		if id := d.Int64(); id != 0 {
			c.storage.CursorInLedger(server.Name(), node.topic, node.cursor, id)
		} else {
			c.storage.CursorInline(node.topic, node.cursor, decodeSavedAcks(d.Rest()))
		}
	}
}

func decodeChain(data []byte) []queuespec.Link {
	const linkSize = 40
	return wire.List(wire.NewDecoder(data), linkSize, func(d *wire.Decoder) queuespec.Link {
		return queuespec.Link{Ledger: d.Int64(), First: d.Int64(), Before: decodeStamp(d)}
	})
}

func decodeStamp(d *wire.Decoder) queuespec.Stamp {
	arrived := d.Int64()
	d.Int64() // by the producers' clocks
	return queuespec.Stamp{Arrived: arrived, Bytes: d.Int64()}
}

// decodeSavedAcks reads [floor][ranges][batches]. An increment has [-1][the entry of its snapshot] before that.
func decodeSavedAcks(record []byte) queuespec.SavedAcks {
	d := wire.NewDecoder(record)
	acks := queuespec.SavedAcks{Floor: d.Int64()}
	if acks.Floor < 0 {
		d.Int64()
		acks.Increment, acks.Floor = true, d.Int64()
	}
	acks.Ranges = wire.List(d, 16, func(d *wire.Decoder) queuespec.SavedRange {
		return queuespec.SavedRange{First: d.Int64(), End: d.Int64()}
	})
	acks.Batches = wire.List(d, 12, func(d *wire.Decoder) queuespec.SavedBatch {
		return queuespec.SavedBatch{Offset: d.Int64(), Unacked: wire.List(d, 8, (*wire.Decoder).Int64)}
	})
	return acks
}

// brokerTap is a client's connection to a broker.
type brokerTap struct {
	*cluster
	broker *sim.Node
	// cursors has each durable consumer's, by its id. acks and seeks have those that wait for an answer, by request.
	cursors map[uint64]topicNode
	acks    map[uint64]queuespec.PendingAck
	seeks   map[uint64]queuespec.PendingSeek
}

func (c *cluster) tapBroker(_, server *sim.Node) (toServer, toClient sim.Tap) {
	b := &brokerTap{
		cluster: c, broker: server, cursors: map[uint64]topicNode{},
		acks: map[uint64]queuespec.PendingAck{}, seeks: map[uint64]queuespec.PendingSeek{},
	}
	return sim.Tap{Sent: frames(b.fromClient)}, sim.Tap{Sent: frames(b.fromBroker)}
}

// readIfKind decodes a command only if it is of some kinds, since decoding them all would slow every run.
func readIfKind(frame []byte, kinds ...protocol.Command_Kind) *protocol.Command {
	const kindAt = 5 // after the command's size and the field's tag
	if len(frame) <= kindAt || !slices.Contains(kinds, protocol.Command_Kind(frame[kindAt])) {
		return nil
	}
	_, command, _, err := protocol.Read(frame)
	if err != nil {
		return nil
	}
	return command
}

func (b *brokerTap) fromClient(frame []byte) {
	command := readIfKind(frame, protocol.Command_SUBSCRIBE, protocol.Command_ACK, protocol.Command_SEEK)
	if s := command.GetSubscribe(); s != nil {
		delete(b.cursors, s.GetConsumer())
		topic, refusal := protocol.ShortName(s.GetTopic())
		if refusal == nil && s.GetDurable() {
			b.cursors[s.GetConsumer()] = topicNode{topic: topic, cursor: s.GetSubscription()}
		} else {
			b.browsed[topic] = true
		}
	}
	if seek := command.GetSeek(); seek != nil {
		if node, isDurable := b.cursors[seek.GetConsumer()]; isDurable {
			b.seeks[seek.GetRequest()] = b.storage.Seeking(node.topic, node.cursor)
		}
	}
	if ack := command.GetAck(); ack != nil {
		b.acking(ack)
	}
}

func (b *brokerTap) acking(ack *protocol.Ack) {
	node, isDurable := b.cursors[ack.GetConsumer()]
	if !isDurable {
		return
	}
	b.storage.Advancing(node.topic, node.cursor)
	// Upstream's receipt for an ack does not say that it is saved.
	if ack.Request == nil || b.Broker.LaxityOf(node.topic).SaveEvery > 0 {
		return
	}
	entries := make([]queuespec.AckedEntry, len(ack.Ids))
	for i, id := range ack.Ids {
		entries[i] = queuespec.AckedEntry{Ledger: int64(id.GetLedger()), Entry: int64(id.GetEntry()), Unacked: id.Unacked}
	}
	b.acks[ack.GetRequest()] = b.storage.Acking(node.topic, node.cursor, entries, ack.GetCumulative())
}

// answerToSeek looks for the answer to a seek that waits.
func (b *brokerTap) answerToSeek(frame []byte) {
	command := readIfKind(frame, protocol.Command_SUCCESS, protocol.Command_ERROR)
	if failure := command.GetFailure(); failure != nil {
		delete(b.seeks, failure.GetRequest())
	}
	success := command.GetSuccess()
	if seek, asked := b.seeks[success.GetRequest()]; asked && success != nil {
		delete(b.seeks, success.GetRequest())
		b.storage.SeekAnswered(b.broker.Name(), seek)
	}
}

func (b *brokerTap) fromBroker(frame []byte) {
	if len(b.seeks) > 0 {
		b.answerToSeek(frame)
	}
	command := readIfKind(frame, protocol.Command_SEND_RECEIPT, protocol.Command_ACK_RESPONSE)
	id := command.GetSendReceipt().GetId()
	if isStored := id != nil && int64(id.GetLedger()) >= 0; isStored {
		b.storage.Receipted(b.broker.Name(), int64(id.GetLedger()), int64(id.GetEntry()))
	}
	response := command.GetAckResponse()
	if response == nil {
		return
	}
	ack, asked := b.acks[response.GetRequest()]
	delete(b.acks, response.GetRequest())
	if asked && response.Code == nil {
		b.storage.AckReceipted(b.broker.Name(), ack)
	}
}

// topicLoading is a broker that has loaded a topic, and in which of its epochs.
type topicLoading struct {
	broker *sim.Node
	epoch  int32
}

func (c *cluster) topicServed(node *sim.Node, fact broker.Serving) {
	if !fact.Stopped {
		c.loadedOn[fact.Topic] = topicLoading{node, fact.Epoch}
		c.noteStir(node, "loads a topic")
	} else if c.loadedOn[fact.Topic].broker == node {
		delete(c.loadedOn, fact.Topic)
	}
}

// overdue is a goal of the progress phase: the TTL, the quota and the retention of each loaded topic have been applied.
func (c *cluster) overdue() string {
	for _, topic := range slices.Sorted(maps.Keys(c.loadedOn)) {
		owner, epoch := c.loadedOn[topic].broker, c.loadedOn[topic].epoch
		if slices.Contains(c.guard.out, owner) || !protocol.IsPersistent(topic) {
			continue
		}
		// Messages keep ageing between two rounds of upkeep.
		by := owner.Wall().Add(-4 * c.Broker.UpkeepEvery)
		if missed := c.storage.Overdue(topic, epoch, c.dutiesOf(topic), by); missed != "" {
			return missed
		}
	}
	return ""
}

func (c *cluster) dutiesOf(topic string) queuespec.Policy {
	policy := c.Broker.Policy(protocol.Parent(topic))
	// A reader's cursor holds a trim back, and is stored nowhere. A limit in bytes is applied only now and then.
	trimsByTime := policy.Retention == topiclog.Retention{} || policy.Retention.Time > 0
	duties := queuespec.Policy{
		TTL: policy.TTL, Trims: trimsByTime && !c.browsed[topic], RetainFor: policy.Retention.Time,
		IsSubscription: func(cursor string) bool { return !strings.HasPrefix(cursor, ownCursors) },
	}
	if policy.QuotaDrops {
		duties.DropBeyond = policy.QuotaBytes
	}
	return duties
}
