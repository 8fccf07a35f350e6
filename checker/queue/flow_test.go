package queue

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDeliveryStopsAtALimitAndKeepsItsPermits(t *testing.T) {
	f := Flow{Shared: true, Limits: []int{4, 100}}
	for _, size := range []int{3, 2, 1, 1} {
		f.Publish(size)
	}
	assert.Empty(t, f.TakeDue())
	f.Grant(4)
	assert.Equal(t, []Sending{{Entry: 0, Size: 3}, {Entry: 1, Size: 2}}, f.TakeDue())
	f.Grant(3)
	f.Ack(0, 2)
	assert.Empty(t, f.TakeDue(), "three are unacknowledged, which is over half of the limit")
	f.Redeliver(0, 3)
	assert.Equal(t, []Sending{{Entry: 0, Redeliveries: 1, Size: 3, Skipped: 2}, {Entry: 2, Size: 1}}, f.TakeDue())
	assert.Zero(t, f.Permits())
}

func TestAnOrderedSubscriptionTakesAllBackAndHasNoLimit(t *testing.T) {
	f := Flow{Limits: []int{1}, WholeBatches: true}
	f.Publish(2)
	f.Publish(1)
	f.Grant(10)
	both := []Sending{{Entry: 0, Size: 2}, {Entry: 1, Size: 1}}
	assert.Equal(t, both, f.TakeDue())
	f.Ack(0, 1)
	f.Redeliver(1)
	assert.Equal(t, both, f.TakeDue())
	f.Resubscribe()
	assert.Empty(t, f.TakeDue())
}
