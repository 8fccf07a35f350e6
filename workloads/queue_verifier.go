package workloads

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/squall/squall"
	"github.com/squall/squall/checker"
	queuespec "github.com/squall/squall/checker/queue"
	"github.com/squall/squall/model/broker/client"
	"github.com/squall/squall/sim/env"
)

// verifier reads each lasting subscription of its cluster to the end, as its only consumer.
type verifier struct {
	*producerClient
	// seeking counts its drains that have yet to see their markers.
	seeking int
}

func (run *queueRun) newVerifier(k *queueClient) squall.Client {
	v := &verifier{producerClient: &producerClient{queueClient: k}}
	_, meta := k.cluster.Ledgers(k.env)
	run.verifiers = append(run.verifiers, v)
	return squall.Client{
		Setup: func(t env.Task) {
			k.cluster.awaitBookies(t, meta)
			meta.Session().Close(t)
		},
		ReadBack: v.readBack,
	}
}

func (v *verifier) readBack(t env.Task, round int) {
	if v.routers == nil {
		v.connect(t)
	}
	unconnected := func(other *verifier) bool { return other.routers == nil }
	awaitTrue(t, func() bool { return !slices.ContainsFunc(v.verifiers, unconnected) })

	byName := func(a, b queuespec.Subscription) int { return cmp.Compare(a.String(), b.String()) }
	draining := 0
	for _, name := range slices.SortedFunc(maps.Keys(v.subscriptions), byName) {
		partition, local := strings.CutPrefix(name.Topic, v.cluster.prefix)
		if !local {
			continue
		}
		draining++
		v.seeking++
		v.env.Go(func(t env.Task) {
			v.drain(t, partition, name.Name, round)
			draining--
		})
	}
	awaitTrue(t, func() bool { return draining == 0 })
}

// drain is the reading of one subscription. It ends at a marker from every cluster, published after it began.
type drain struct {
	*verifier
	tap   *tap
	round int
	// markers has the publisher of each marker by its payload, and awaited those from whom none has come.
	markers map[string]*verifier
	awaited []*verifier

	received int
	// backlog is how many more messages may count as an advance, and advanced is when the last did.
	backlog  int
	advanced time.Duration
}

// drain never gives up on a cluster that may still have the messages. That is for the progress check to report.
func (v *verifier) drain(t env.Task, partition, subscription string, round int) {
	d := &drain{
		verifier: v, tap: v.open(partition, subscription, queuespec.Subscribe{Type: queuespec.Exclusive}),
		round: round, markers: map[string]*verifier{}, awaited: slices.Clone(v.verifiers),
		backlog: len(v.history.Publishes), advanced: t.Now(),
	}
	defer d.tap.consumer.Close()
	op := &queuespec.Drain{Span: v.recorder.Invoke(v.env.Name()), Subscription: d.tap.subscribe.Subscription}
	v.history.Drains = append(v.history.Drains, op)
	for len(d.awaited) > 0 && !op.GaveUp {
		// A policy may remove a marker, so there is another after each silence. While the consumer
		// is not attached, more would only keep a slow broker from getting to its subscribe.
		if len(d.markers) == 0 || d.tap.consumer.WaitAttached(t, 0) {
			for _, from := range d.awaited {
				d.markers[from.mark(partition)] = from
			}
		}
		d.readUntilSilence(t)
		op.GaveUp = len(d.awaited) > 0 && overdue(v.trial, t.Now()-d.advanced) &&
			slices.ContainsFunc(v.clusters, (*cluster).lostEntries)
	}
	v.recorder.Complete(&op.Span, checker.OK)
	for op.GaveUp {
		t.Park() // which the progress check reports, if nothing turns out to be lost
	}
	v.seeking--
	v.trial.Advanced()
	d.keepUnderQuota(t)
	env.Sleep(t, poll) // for the receipts
}

// keepUnderQuota takes the other drains' markers, whose backlog on this subscription would block the ones to come.
func (d *drain) keepUnderQuota(t env.Task) {
	stillSeeks := func(v *verifier) bool { return v.seeking > 0 }
	for d.blocks && slices.ContainsFunc(d.verifiers, stillSeeks) {
		if m, got := d.tap.receive(t, poll*d.cluster.slowness); got {
			d.tap.ack(m.ID)
		}
	}
}

// readUntilSilence acknowledges every other message in round 1, so that round 2 finds a cursor full of holes.
func (d *drain) readUntilSilence(t env.Task) {
	silence := second * d.cluster.slowness
	if longer := (t.Now() - d.advanced) / 8; longer > silence {
		// If two clusters' markers kept in step, one could always wait behind the other until its TTL was over.
		silence = env.Between(d.env.Rand(), longer, longer*3/2)
	}
	for len(d.awaited) > 0 {
		m, got := d.tap.receive(t, silence)
		if !got {
			return
		}
		d.received++
		if d.blocks || d.round == 1 && d.received%2 == 0 {
			d.tap.ack(m.ID)
		}
		payload := labelOf(m.Payload)
		d.awaited = slices.DeleteFunc(d.awaited, func(from *verifier) bool { return from == d.markers[payload] })
		if d.backlog > 0 && !strings.Contains(payload, verifierName) {
			d.backlog--
			d.advanced = t.Now()
			d.trial.Advanced()
		}
	}
}

func (v *verifier) mark(partition string) (payload string) {
	return v.publish(v.outboxes[partition].producer, client.Outgoing{}, plainArg, 0).Payload
}
