package broker

import (
	"errors"
	"slices"

	"github.com/squall/squall/sim/env"
)

var errIdle = errors.New("nobody has used the topic for a while")

// slowLoadGrace is for how many times as long as a slow load took the topic is then kept.
const slowLoadGrace = 8

// use keeps the topic from idling while a request waits to be admitted, however long that takes.
func (tp *topic) use() (done func()) {
	tp.requests++
	return func() {
		tp.requests--
		tp.restartIdleTimer()
	}
}

// restartIdleTimer must follow any change that may leave the topic without clients.
func (tp *topic) restartIdleTimer() {
	config := &tp.broker.config
	if config.IdleAfter == 0 || !tp.serving() || tp.hasClients() {
		return
	}
	wait := config.IdleAfter
	if slices.ContainsFunc(tp.subscriptions, func(s *subscription) bool { return s.awaitingReader }) {
		wait += tp.broker.readerGrace() // a reader that has sought is on its way back, unless it has died
	}
	if tp.loadTime > config.KeepAlive {
		// Its client may have given up, and would find it unloaded again each time that it came back.
		wait += slowLoadGrace * tp.loadTime
	}
	if tp.idleTimer == nil {
		tp.idleTimer = tp.broker.env.After(wait, tp.closeIfIdle)
	} else {
		tp.idleTimer.Reset(wait)
	}
}

func (tp *topic) hasClients() bool {
	hasConsumers := func(s *subscription) bool { return len(s.consumers) > 0 }
	return tp.requests > 0 || len(tp.producers) > 0 || slices.ContainsFunc(tp.subscriptions, hasConsumers)
}

// hasChores reports whether the broker still has something to do for the topic, with no client to ask for it.
func (tp *topic) hasChores() bool {
	hasBacklog := func(s *subscription) bool { return s.cursor.Durable() && s.cursor.Floor() < tp.log.End() }
	mustExpire := tp.policy.TTL > 0 && slices.ContainsFunc(tp.subscriptions, hasBacklog)
	mustTrim := tp.policy.Retention.Time > 0 && tp.log.Retains()
	return mustExpire || mustTrim || len(tp.replicators) > 0 || tp.debts.Len() > 0
}

func (tp *topic) closeIfIdle() {
	b := tp.broker
	b.env.Go(func(t env.Task) {
		switch {
		case !tp.serving() || tp.hasClients():
		case tp.hasChores():
			tp.idleTimer.Reset(max(b.config.IdleAfter, b.config.UpkeepEvery))
		default:
			b.env.Probe("broker/unloaded-idle-topic")
			tp.auditUnload()
			tp.close(t, errIdle)
		}
	})
}
