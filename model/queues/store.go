package queues

import (
	"errors"

	"github.com/squall/squall/model/broker/client"
	"github.com/squall/squall/sim/env"
)

// Store keeps topics of messages. After an error it is unknown whether a call took effect.
type Store interface {
	// Publish returns once the messages are stored. With more set, it may wait a moment for others to join them.
	Publish(t env.Task, topic string, messages []Message, more bool) error
	// Subscribe joins those who share the subscription of that name. A new one starts at the oldest message kept.
	// arrived is called when there may be something to take.
	Subscribe(t env.Task, topic, name string, arrived func()) (Subscription, error)
}

// Subscription holds the messages that it takes until they are acknowledged, or it loses
// them. No other is given a message that it holds.
type Subscription interface {
	// Take returns a message whose delay is over, if one has arrived.
	Take() (Held, bool)
	// Lost reports that a message is known to be held no longer.
	Lost(Held) bool
	// Confirm succeeds only if each message was still held at some time during the call.
	Confirm(env.Task, []Held) error
	// Ack removes held messages from the subscription for good.
	Ack(env.Task, []Held) error
	// Close loses all that it holds.
	Close()
}

var errLost = errors.New("the message is no longer held")

// Held is a message that was taken. Only its Subscription knows what the private fields mean.
type Held struct {
	Body             string
	partition, round int
	id               client.MessageID
}
