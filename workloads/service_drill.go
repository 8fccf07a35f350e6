package workloads

import (
	"fmt"
	"slices"

	"github.com/squall/squall"
	"github.com/squall/squall/model/queues"
	"github.com/squall/squall/sim/env"
)

var serviceExplorer = sometimes("service.explorer",
	"Whether the application also goes through long polls, leases and receipts on a queue of its own, after the faults.")

// longPoll is far more than a message needs to reach a consumer that waits, and less than the default lease.
const longPoll = 5 * second

// suitsServiceDrill reports whether a healthy cluster can get through the script without a time-out, and soon. The
// service promises no latency, so on slow hardware the script's waits would ask too much.
func suitsServiceDrill(s squall.Settings) bool {
	const mostPartitions = 2
	hasCosts := s.MessageCost(gib) > 0 || s.WriteCost(gib) > 0
	return !hasCosts && slowness(s) == 1 && servicePartitions.Get(s) <= mostPartitions
}

// serviceDrill is a script on a new queue, in which each answer is known. The service may be slow, or deliver a
// message twice, so a wrong answer proves nothing. But on a healthy cluster the script must sooner or later go right.
type serviceDrill struct {
	*application
	task  env.Task
	pod   *queues.Client
	queue queues.Request
	// wrong is the first thing that went wrong. From then on the calls do nothing.
	wrong string
}

// drill repeats the script until it goes right.
func (a *application) drill(t env.Task) {
	trial := a.cluster.trial
	if !serviceExplorer.Get(trial.Settings) || !waitsFreely(trial) || !suitsServiceDrill(trial.Settings) {
		return
	}
	repeatUntilRight(t, trial, func(attempt int) string {
		pods := a.runningPods()
		d := &serviceDrill{application: a, task: t, pod: pods[0], queue: ownQueue}
		d.queue.Name = fmt.Sprint("drill", attempt)
		d.open()
		d.longPolls()
		d.leases()
		d.hangUp()
		d.idleness(pods[len(pods)-1])
		return d.wrong
	})
}

// runningPods lists those that are, or else all.
func (a *application) runningPods() (running []*queues.Client) {
	for i, node := range a.cluster.group(podGroup) {
		if node.Running() {
			running = append(running, a.pods[i])
		}
	}
	if running == nil {
		return a.pods
	}
	return running
}

func (d *serviceDrill) require(right bool, format string, args ...any) {
	if !right && d.wrong == "" {
		d.wrong = "in the drill of the queue service, " + fmt.Sprintf(format, args...)
	}
}

func (d *serviceDrill) call(op queues.Op, args queues.Args) queues.Response {
	if d.wrong != "" {
		return queues.Response{}
	}
	r := d.queue
	r.Op, r.Args = op, args
	response := d.pod.Call(d.task, r)
	d.require(response.Error == nil, "a %s fails with %+v", op, response.Error)
	return response
}

func (d *serviceDrill) publish(bodies ...string) {
	var args queues.Args
	for _, body := range bodies {
		args.Messages = append(args.Messages, queues.Message{Body: body})
	}
	d.call(queues.Publish, args)
}

// consume expects some messages, and well before its wait is over. It returns a receipt for each.
func (d *serviceDrill) consume(args queues.Args, want ...string) []string {
	if len(want) > 0 {
		args.WaitMS = longPoll.Milliseconds()
	}
	began := d.task.Now()
	var bodies, receipts []string
	for _, m := range d.call(queues.Consume, args).Messages {
		bodies, receipts = append(bodies, m.Body), append(receipts, m.Receipt)
	}
	d.require(slices.Equal(bodies, want), "a consume of up to %d gets %q, and not %q", args.Max, bodies, want)
	d.require(d.task.Now()-began < longPoll, "a consume gets %q only when its wait is over", want)
	if d.wrong != "" {
		return make([]string, len(want))
	}
	return receipts
}

func (d *serviceDrill) settle(op queues.Op, args queues.Args, wantLost ...string) {
	lost := d.call(op, args).Lost
	d.require(slices.Equal(lost, wantLost), "of %d receipts to %s, %d are lost, and not %d",
		len(args.Receipts), op, len(lost), len(wantLost))
}

func (d *serviceDrill) ack(receipts ...string) { d.settle(queues.Ack, queues.Args{Receipts: receipts}) }

func (d *serviceDrill) ackInVain(receipt string) {
	d.settle(queues.Ack, queues.Args{Receipts: []string{receipt}}, receipt)
}

// open uses the queue for the first time, which may outlast a call. It leaves the queue empty.
func (d *serviceDrill) open() {
	d.ackInVain("never given")
	r, attempts := d.queue, 0
	r.Op = queues.Publish
	awaitTrue(d.task, func() bool {
		attempts++
		r.Messages = []queues.Message{{Body: fmt.Sprint("first ", attempts)}}
		return d.pod.Call(d.task, r).Error == nil
	})
	isLast := func(m queues.Leased) bool { return m.Body == r.Messages[0].Body }
	awaitTrue(d.task, func() bool {
		got := d.call(queues.Consume, queues.Args{Max: attempts, WaitMS: second.Milliseconds()}).Messages
		for _, m := range got {
			d.ack(m.Receipt)
		}
		return d.wrong != "" || slices.ContainsFunc(got, isLast)
	})
}

// longPolls has messages come for a consumer that waits, and then wait for one that takes fewer.
func (d *serviceDrill) longPolls() {
	for range 2 {
		published := false
		d.env.Go(func(t env.Task) {
			env.Sleep(t, poll)
			other := *d
			other.task = t
			other.publish("a", "b", "c")
			published = true
		})
		receipts := d.consume(queues.Args{Max: 2}, "a", "b")
		d.ack(append(receipts, d.consume(queues.Args{Max: 2}, "c")...)...)
		awaitTrue(d.task, func() bool { return published })
	}
}

// leases lets one run out, and then postpones its message.
func (d *serviceDrill) leases() {
	d.publish("leased", "other")
	began := d.task.Now()
	expired := d.consume(queues.Args{LeaseMS: shortLease.Milliseconds()}, "leased")
	other := d.consume(queues.Args{}, "other")
	renewed := d.consume(queues.Args{}, "leased")
	// The pod's clock may run faster than this one.
	d.require(d.task.Now()-began > shortLease/2, "a message comes again before its lease has run out")
	d.ackInVain(expired[0])
	d.consume(queues.Args{})
	d.settle(queues.Postpone, queues.Args{Receipts: renewed, DelayMS: 1})
	d.ack(other...) // first, since the broker may allow only one message unacknowledged
	d.ack(d.consume(queues.Args{}, "leased")...)
	d.ackInVain(other[0])
}

// hangUp leaves a consume waiting, which must then take nothing.
func (d *serviceDrill) hangUp() {
	if d.wrong != "" {
		return
	}
	r := d.queue
	r.Op, r.WaitMS = queues.Consume, queues.MaxWait.Milliseconds()
	impatient := &queues.Client{Network: d.env, Addr: d.pod.Addr, Timeout: poll - queues.MaxWait}
	impatient.Call(d.task, r)
	d.publish("abandoned")
	d.ack(d.consume(queues.Args{}, "abandoned")...)
}

// idleness has a pod fetch a message ahead that nobody comes for. It must give that up to another pod.
func (d *serviceDrill) idleness(other *queues.Client) {
	d.publish("fetched ahead")
	if other == d.pod && d.wrong == "" {
		env.Sleep(d.task, podIdle+second) // so that the same pod has to subscribe again
	}
	d.pod = other
	d.ack(d.consume(queues.Args{}, "fetched ahead")...)
}
