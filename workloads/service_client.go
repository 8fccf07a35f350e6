package workloads

import (
	"fmt"
	"slices"
	"time"

	"github.com/squall/squall"
	"github.com/squall/squall/checker"
	queuespec "github.com/squall/squall/checker/queue"
	"github.com/squall/squall/model/queues"
	"github.com/squall/squall/sim/env"
)

// The application acts for three services. The first owns a queue, the second
// reads the bus from the start, and the third reads its history at the very end.
const (
	queueOwner, earlyReader, lateReader = "billing", "mail", "audit"
	// serviceWindow is how many operations it has under way. One that finds no room is dropped.
	serviceWindow = 3
	// clockAhead allows for a delay that was set by a clock a minute ahead.
	clockAhead = 65 * second
	// longLease is enough for the application to acknowledge a message at once.
	longLease = 5 * second
)

// The choices of the application's operations.
const (
	strayPod           oneIn = 11
	usesBus            oneIn = 5
	messagesToEnqueue  upTo  = 3
	promisesMore       oneIn = 2
	messagesToProcess  upTo  = 8
	messagesToPostpone upTo  = 2
	garbles            oneIn = 4
	trespassPublishes  oneIn = 2
)

// delayOf is the delay that an operation asks for. It is never zero.
func delayOf(arg int) time.Duration { return time.Duration(1+arg) * ms }

const (
	// consumeWait is how long an operation's consume waits for messages.
	consumeWait = 100 * ms
	// A dawdler often outstays its shortLease, and the others seldom their usualLease.
	shortLease, usualLease = 150 * ms, second
	// podTurn is for how long the application keeps to one pod.
	podTurn = 3 * second
)

var (
	ownQueue = queues.Request{Service: queueOwner, Owner: queueOwner, Name: "jobs"}
	earlyBus = queues.Request{Service: earlyReader, Name: "news"}
	lateBus  = queues.Request{Service: lateReader, Name: "news"}
)

// owedMessage is one service's copy of a message.
type owedMessage struct{ service, body string }

type application struct {
	env      env.Env
	cluster  *cluster
	recorder *checker.Recorder
	history  *queuespec.ServiceHistory
	pods     []*queues.Client
	sent     int
	busy     int
	// owed has, for each service, the confirmed messages that it has not tried to acknowledge.
	owed map[string]map[string]bool
	// tried has the converse, since an ack may come before its publish is confirmed.
	tried map[owedMessage]bool
}

func newApplication(e env.Env, c *cluster, h *queuespec.ServiceHistory) *application {
	a := &application{
		env: e, cluster: c, recorder: c.trial.History, history: h,
		owed:  map[string]map[string]bool{queueOwner: {}, earlyReader: {}, lateReader: {}},
		tried: map[owedMessage]bool{},
	}
	for _, name := range c.trial.Nodes(podGroup) {
		a.pods = append(a.pods, &queues.Client{Network: e, Addr: name + podPort, Timeout: 4 * c.Broker.KeepAlive})
	}
	return a
}

// visit is the calls of one operation, which go to one pod about one topic.
type visit struct {
	*application
	task  env.Task
	pod   *queues.Client
	topic queues.Request
}

func (a *application) client() squall.Client {
	return squall.Client{Finish: a.finish, ReadBack: a.readBack, Ops: map[string]func(env.Task, squall.Op){
		"enqueue":         a.background(visit.enqueue),
		"enqueue-delayed": a.background(visit.enqueueDelayed),
		"process":         a.background(visit.process),
		"postpone":        a.background(visit.postpone),
		"dawdle":          a.background(visit.dawdle),
		"trespass":        a.background(visit.trespass),
		"bad-request":     a.background(visit.badRequest),
	}}
}

func (v visit) enqueue(arg int) {
	v.publish(messagesToEnqueue.chosen(arg), 0, promisesMore.chosen(arg))
}

func (v visit) enqueueDelayed(arg int) { v.publish(1, delayOf(arg), false) }

func (v visit) process(arg int) {
	got := v.consume(messagesToProcess.chosen(arg), consumeWait, usualLease)
	v.settle(queues.Ack, got, 0)
}

func (v visit) postpone(arg int) {
	got := v.consume(messagesToPostpone.chosen(arg), consumeWait, usualLease)
	v.settle(queues.Postpone, got, delayOf(arg))
}

func (v visit) dawdle(arg int) {
	got := v.consume(2, consumeWait, shortLease)
	env.Sleep(v.task, delayOf(arg)/3)
	v.settle(queues.Ack, got, 0)
}

// trespass uses the queue as a service that does not own it.
func (v visit) trespass(arg int) {
	v.topic = ownQueue
	v.topic.Service = earlyReader
	if trespassPublishes.chosen(arg) {
		v.publish(1, 0, false)
	} else {
		v.consume(1, consumeWait, usualLease)
	}
}

// badRequest must be refused as invalid.
func (v visit) badRequest(arg int) {
	if garbles.chosen(arg) {
		v.cluster.garbleToPod(v.env, v.pod.Addr)
	}
	r := v.topic
	r.Op, r.Messages = queues.Publish, []queues.Message{{Body: "never published"}}
	spoil, _ := oneOf([]func(){
		func() { r.Service = "" },
		func() { r.Name = "a.b" },
		func() { r.Owner = "a/b" },
		func() { r.Op = "peek" },
		func() { r.DelayMS = 1 },
		func() { r.Messages = nil },
		func() { r.Messages[0].DelayMS = queues.MaxDelay.Milliseconds() + 1 },
		func() { r.Op, r.Max = queues.Consume, queues.MaxMessages+1 },
		func() { r.Op, r.WaitMS = queues.Consume, -1 },
		func() { r.Op, r.LeaseMS = queues.Consume, queues.MaxLease.Milliseconds()+1 },
		func() { r.Op = queues.Ack },
		func() { r.Op, r.Receipts, r.DelayMS = queues.Postpone, []string{"receipt"}, -1 },
		func() { r.Messages[0].DelayMS = -1 },
	}, arg)
	spoil()
	got := queues.Code(success)
	if refusal := v.pod.Call(v.task, r).Error; refusal != nil {
		got = refusal.Code
	}
	if got != queues.Unavailable {
		v.cluster.expect(v.env, v.pod.Addr, fmt.Sprintf("%+v", r), string(got), string(queues.Invalid))
	}
}

// background mostly keeps to one pod for a while, so that the others fall idle with messages fetched ahead.
func (a *application) background(act func(v visit, arg int)) func(env.Task, squall.Op) {
	return func(_ env.Task, op squall.Op) {
		// It rests every other second, since a call costs the world several times what a producer's does.
		resting := time.Duration(op.At)/second%2 == 1
		if resting || a.busy == serviceWindow {
			return
		}
		v := visit{application: a, topic: ownQueue}
		turn := int(time.Duration(op.At) / podTurn)
		if strayPod.chosen(op.Arg) {
			turn++
		}
		v.pod = a.pods[turn%len(a.pods)]
		if usesBus.chosen(op.Arg) {
			v.topic = earlyBus
		}
		a.busy++
		a.env.Go(func(t env.Task) {
			v.task = t
			act(v, op.Arg)
			a.cluster.trial.Advanced()
			a.busy--
		})
	}
}

func (v visit) call(
	kind queues.Op, args queues.Args, bodies []string, delay time.Duration,
) (*queuespec.ServiceOp, queues.Response) {
	r := v.topic
	r.Op, r.Args = kind, args
	op := &queuespec.ServiceOp{
		Span: v.recorder.Invoke(v.env.Name()), Call: queuespec.ServiceCall(kind), Service: r.Service, Pod: v.pod.Addr,
		Owner: r.Owner, Topic: r.Name, Bodies: bodies, Delay: delay,
	}
	v.history.Ops = append(v.history.Ops, op)
	response, outcome := v.pod.Call(v.task, r), checker.Fail
	if response.Error == nil {
		outcome = checker.OK
	} else if response.Error.Code == queues.Unavailable {
		outcome = checker.Info
	}
	v.recorder.Complete(&op.Span, outcome)
	return op, response
}

func (v visit) publish(count int, delay time.Duration, more bool) (confirmed bool) {
	args, bodies := queues.Args{More: more}, make([]string, count)
	for i := range bodies {
		v.sent++
		bodies[i] = fmt.Sprint("job.", v.sent)
		args.Messages = append(args.Messages, queues.Message{Body: bodies[i], DelayMS: delay.Milliseconds()})
	}
	op, _ := v.call(queues.Publish, args, bodies, delay)
	if op.Outcome != checker.OK {
		return false
	}
	for service, owed := range v.owed {
		readsTopic := (service == queueOwner) == (op.Owner != "")
		for _, body := range bodies {
			if readsTopic && !v.tried[owedMessage{service, body}] {
				owed[body] = true
			}
		}
	}
	return true
}

func (v visit) consume(most int, wait, lease time.Duration) []queues.Leased {
	args := queues.Args{Max: most, WaitMS: min(wait, queues.MaxWait).Milliseconds(), LeaseMS: lease.Milliseconds()}
	op, response := v.call(queues.Consume, args, nil, 0)
	for _, m := range response.Messages {
		op.Bodies = append(op.Bodies, m.Body)
	}
	return response.Messages
}

func (v visit) settle(kind queues.Op, messages []queues.Leased, delay time.Duration) (confirmed bool) {
	if len(messages) == 0 {
		return false
	}
	args := queues.Args{DelayMS: delay.Milliseconds()}
	var bodies []string
	for _, m := range messages {
		args.Receipts = append(args.Receipts, m.Receipt)
		bodies = append(bodies, m.Body)
	}
	op, response := v.call(kind, args, bodies, delay)
	op.Bodies = nil
	for _, m := range messages {
		if slices.Contains(response.Lost, m.Receipt) {
			continue
		}
		op.Bodies = append(op.Bodies, m.Body)
		if kind == queues.Ack {
			v.tried[owedMessage{op.Service, m.Body}] = true
			delete(v.owed[op.Service], m.Body)
		}
	}
	return op.Outcome == checker.OK && len(op.Bodies) > 0
}

// finish shows that some pod can take a message, hand one out and have it acknowledged.
func (a *application) finish(t env.Task) {
	awaitTrue(t, func() bool { return a.busy == 0 })
	turn := 0
	awaitTrue(t, func() bool {
		turn++
		v := visit{a, t, a.pods[turn%len(a.pods)], ownQueue}
		slowness := a.cluster.slowness
		return v.publish(1, 0, false) && v.settle(queues.Ack, v.consume(1, second*slowness, longLease*slowness), 0)
	})
}
