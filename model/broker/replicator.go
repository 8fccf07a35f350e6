package broker

import (
	"errors"

	"github.com/squall/squall/model/broker/client"
	"github.com/squall/squall/model/broker/protocol"
	"github.com/squall/squall/model/broker/topiclog"
	"github.com/squall/squall/sim/env"
)

const (
	// replicatorPrefix is followed by the remote cluster in a cursor's name, and by the source in a producer's.
	replicatorPrefix = internalPrefix + "repl."
	// replicatedDir lists the topics that must be loaded even while no client asks for them.
	replicatedDir = "/broker/replicated"
	// replicationWindow is the most entries that are on their way to one cluster.
	replicationWindow = 64
)

// replicator copies a topic's own messages to another cluster, in order. It
// resends freely: the other side deduplicates by this cluster's name and offsets.
type replicator struct {
	topic    *topic
	cursor   *topiclog.Cursor
	client   *client.Client
	producer *client.Producer
	inFlight int
}

func (tp *topic) startReplicators(t env.Task) error {
	b := tp.broker
	if len(tp.policy.Replicate) == 0 {
		return nil
	}
	if err := b.meta.Ensure(t, replicatedDir+"/"+topiclog.NodeName(tp.name), nil); err != nil {
		return err
	}
	for _, remote := range tp.policy.Replicate {
		cursor, err := tp.log.OpenCursor(t, replicatorPrefix+remote.Name, topiclog.Earliest, true)
		err = errors.Join(err, tp.err)
		if err != nil {
			return err
		}
		r := &replicator{topic: tp, cursor: cursor}
		r.client = client.New(b.env, client.Config{Brokers: remote.Brokers, Timeout: 2 * b.config.KeepAlive})
		r.producer = r.client.NewProducer(client.ProducerConfig{
			Topic: tp.name,
			Name:  replicatorPrefix + b.config.Cluster,
			// The topic's epoch puts this producer above that of any earlier owner.
			Epoch: uint64(tp.log.Epoch()) << 32,
		})
		tp.replicators = append(tp.replicators, r)
		b.env.Go(r.run)
	}
	return nil
}

func (r *replicator) run(t env.Task) {
	tp, config := r.topic, &r.topic.broker.config
	next := r.cursor.Floor()
	for {
		tp.changed.Wait(t, func() bool {
			// Skip what an earlier owner has copied, which may be trimmed once the entries before it are copied too.
			next = r.cursor.NextUnacked(next)
			canSend := next < tp.log.End() && r.inFlight < replicationWindow
			return canSend || tp.err != nil
		})
		if tp.err != nil {
			return
		}
		entries, err := tp.log.Read(t, next, config.ReadBatch)
		if err != nil {
			tp.broker.env.Logf("replicating %s: %v", tp.name, err)
			env.Sleep(t, config.UpkeepEvery)
		}
		for _, entry := range entries {
			r.forward(next, entry.Data)
			next++
		}
	}
}

func (r *replicator) forward(offset int64, sealed []byte) {
	tp := r.topic
	done := func() {
		if tp.err == nil {
			r.cursor.Add(offset)
			r.cursor.Save(func() {})
		}
	}
	metadata, payload, _ := protocol.Unseal(sealed) // it was validated before it was stored
	if metadata.ReplicatedFrom != nil {
		done() // sending a copy on would make a loop
		return
	}
	metadata.MarkReplicated(tp.broker.config.Cluster, offset)
	r.inFlight++
	r.producer.Forward(uint64(offset), protocol.Seal(metadata, payload), func(_ client.MessageID, err error) {
		if err != nil {
			tp.unload(err)
			return
		}
		tp.broker.env.Probe("broker/replicated")
		r.inFlight--
		done()
		tp.changed.Broadcast()
	})
}

// wakeReplicated loads the replicated topics that this broker owns. It takes one that has no owner only if it is the
// least loaded broker. Otherwise it would take back a bundle that it has just shed.
func (b *broker) wakeReplicated(t env.Task) error {
	if b.config.Cluster == "" {
		return nil
	}
	nodes, err := b.meta.Stale().Children(t, replicatedDir)
	for _, node := range nodes {
		name, _ := topiclog.FromNodeName(node)
		url, _, err := b.findOwner(t, name, false)
		if err != nil || url != b.url {
			continue
		}
		b.env.Go(func(t env.Task) {
			if _, refusal := b.serveTopic(t, name); refusal != nil {
				b.env.Logf("waking %s: %v", name, refusal)
			}
		})
	}
	return err
}
