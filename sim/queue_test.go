package sim

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestCancelledEventsLeaveTheQueueAndTheOthersKeepTheirOrder(t *testing.T) {
	var q eventQueue
	var want []queued
	r := rand.New(rand.NewPCG(1, 2))
	for i := range 20 * fewestToPurge {
		e, at := &event{}, time.Duration(r.IntN(50))*time.Millisecond
		q.schedule(e, at)
		if i%100 == 0 {
			want = append(want, queued{at, e.ticket, e})
		} else {
			e.cancel()
		}
	}
	assert.Less(t, len(q.soon.entries)+len(q.later.entries), 3*fewestToPurge)

	slices.SortStableFunc(want, func(a, b queued) int { return int(a.at - b.at) })
	var got []queued
	for next, due := q.popDue(time.Hour); due; next, due = q.popDue(time.Hour) {
		got = append(got, next)
	}
	assert.Equal(t, want, got)
}
