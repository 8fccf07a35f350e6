package sim

import "time"

const (
	million = 1_000_000
	// wallOrigin is the time of day when every world begins: 2024-01-01 UTC.
	wallOrigin = 1_704_067_200 * time.Second
)

// clock maps true time to one node's time.
type clock struct {
	trueAnchor  time.Duration // when the drift last changed
	localAnchor time.Duration // what the clock read then
	driftPPM    int64
	wallOffset  time.Duration
}

func (c *clock) read(now time.Duration) time.Duration {
	if c.driftPPM == 0 {
		return c.localAnchor + now - c.trueAnchor
	}
	return c.localAnchor + scale(now-c.trueAnchor, million+c.driftPPM, million)
}

// trueSpan is a true duration in which this clock advances by at least d.
func (c *clock) trueSpan(d time.Duration) time.Duration {
	if d <= 0 || c.driftPPM == 0 {
		return max(d, 0)
	}
	return scale(d+1, million, million+c.driftPPM) + 1
}

// scale is d*times/per, rounded down, without overflow on long durations.
func scale(d time.Duration, times, per int64) time.Duration {
	return time.Duration(int64(d)/per*times + int64(d)%per*times/per)
}

// SetDrift makes the node's clocks run fast, or if negative slow, by parts per
// million. Timers that are already set keep their true deadline.
func (n *Node) SetDrift(ppm int64) {
	if ppm <= -million {
		panic("sim: a drift of -1,000,000 ppm or less would stop the clock")
	}
	now := n.world.now
	n.clock.localAnchor, n.clock.trueAnchor, n.clock.driftPPM = n.clock.read(now), now, ppm
}

// JumpWallClock moves the node's time of day, and leaves its monotonic clock alone.
func (n *Node) JumpWallClock(by time.Duration) { n.clock.wallOffset += by }
