package ledger

import (
	"time"

	"github.com/squall/squall/model/ledger/bookie"
)

// window limits the requests in flight to a bookie that has been overloaded.
//
// A bookie still carries out the requests that its client has given up on. Without a limit, a client whose
// backlog takes longer than the time-out sends all of it again after each one, the bookie falls ever further
// behind, and nothing is confirmed again even when the load has gone. The zero value sets no limit.
type window struct {
	size int
	// pressure rises with each time-out, and falls with answers. A bookie syncs all that it has been sent
	// at once, so on a slow disk even a few large entries may time out together, again and again.
	pressure int
}

const (
	smallestWindow = 8
	// largestWindow is the size at which the limit is lifted.
	largestWindow = 4096
	// queueTimeouts is how many time-outs a request may take in all, with its wait for the window.
	queueTimeouts = 8
	// A time-out adds timeoutPressure. The second allows half of smallestWindow, and the fourth one request.
	timeoutPressure = 8
	mostPressure    = 4 * timeoutPressure
)

func (c *Client) overloaded(b bookie.Cookie) bool {
	w := c.windows[b.Addr]
	return w != nil && w.size > 0
}

func (w *window) admits(inFlight int) bool {
	if halvings := w.pressure/timeoutPressure - 1; halvings > 0 {
		return inFlight < smallestWindow>>halvings
	}
	return w.size == 0 || inFlight < w.size
}

// timedOut reports whether the bookie may be overloaded, given the requests that were in flight
// at any time while the late one was. With few of them, it is just away.
func (w *window) timedOut(competing int) (overloaded bool) {
	w.pressure = min(w.pressure+timeoutPressure, mostPressure)
	overloaded = w.size > 0 || competing > smallestWindow
	if overloaded {
		w.size = smallestWindow
	}
	return overloaded
}

// answered steers the size, so that answers take between a quarter and half of the time-out at most.
func (w *window) answered(took, timeout time.Duration) {
	relief := 1
	if took < timeout/4 {
		relief = timeoutPressure
	}
	w.pressure = max(w.pressure-relief, 0)
	switch {
	case w.size == 0:
	case took < timeout/4:
		w.size = (w.size + 1) % largestWindow
	case took > timeout/2:
		w.size = max(w.size-1, smallestWindow)
	}
}
