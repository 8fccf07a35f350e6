package workloads

import (
	"maps"
	"slices"
	"time"

	"github.com/squall/squall/model/queues"
	"github.com/squall/squall/sim/env"
)

// serviceDrain reads the queue and the bus to their ends.
type serviceDrain struct {
	*application
	// backlog has the messages that were owed when it began, and advanced is when the last of those came.
	backlog  map[owedMessage]bool
	advanced time.Duration
	// over is set once nothing more is to be waited for.
	over    bool
	reading int
}

// readBack drains after the power cut, so that whatever is still owed has had to survive it.
// Before the power cut it runs the drill, since no fault stays by then.
func (a *application) readBack(t env.Task, round int) {
	if round == 1 {
		a.drill(t)
		return
	}
	d := &serviceDrain{application: a, backlog: a.stillOwed(), advanced: t.Now()}
	for _, topic := range []queues.Request{ownQueue, earlyBus, lateBus} {
		d.reading++
		a.env.Go(func(t env.Task) { d.read(visit{a, t, a.pods[0], topic}) })
	}
	d.awaitEnd(t)
	d.over = true
	awaitTrue(t, func() bool { return d.reading == 0 })
}

// stillOwed has a service and a body for each message that the service has yet to acknowledge.
func (a *application) stillOwed() map[owedMessage]bool {
	all := map[owedMessage]bool{}
	for service, bodies := range a.owed {
		for body := range bodies {
			all[owedMessage{service, body}] = true
		}
	}
	return all
}

// awaitEnd returns when nothing is owed, or when what is owed is shown to be lost: it is long
// overdue, and markers that were published to every partition after that have all come through.
func (d *serviceDrain) awaitEnd(t env.Task) {
	trial := d.cluster.trial
	awaitTrue(t, func() bool {
		waited := t.Now() - d.advanced
		return len(d.backlog) == 0 || waited > clockAhead && overdue(trial, waited)
	})
	if len(d.backlog) == 0 || d.cluster.lostEntries() {
		return
	}
	for _, topic := range []queues.Request{ownQueue, earlyBus} {
		v := visit{d.application, t, d.pods[0], topic}
		for range max(servicePartitions.Get(trial.Settings), 1) {
			awaitTrue(t, func() bool { return v.publish(1, 0, false) })
			trial.Advanced()
		}
	}
	awaitTrue(t, func() bool {
		isMarker := func(message owedMessage) bool { return !d.backlog[message] }
		return !slices.ContainsFunc(slices.Collect(maps.Keys(d.stillOwed())), isMarker)
	})
}

// read goes on until nothing more comes, which gives what was acknowledged a chance to come back.
func (d *serviceDrain) read(v visit) {
	t, slowness := v.task, d.cluster.slowness
	for {
		over := d.over
		got := v.consume(queues.MaxMessages, 300*ms*slowness, longLease*slowness)
		if len(got) == 0 && over {
			break
		}
		v.settle(queues.Ack, got, 0)
		for _, m := range got {
			message := owedMessage{v.topic.Service, m.Body}
			if d.backlog[message] && d.tried[message] {
				delete(d.backlog, message)
				d.advanced = t.Now()
				d.cluster.trial.Advanced()
			}
		}
		pause(t, d.advanced)
	}
	v.history.Drained[v.topic.Name] = append(v.history.Drained[v.topic.Name], v.topic.Service)
	d.reading--
}
