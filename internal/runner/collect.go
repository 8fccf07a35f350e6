package runner

import (
	"runtime"
	"runtime/metrics"
)

const (
	// A worker collects between runs once its heap has this much.
	heapBetweenRuns = 6 << 20
	// It collects during a run once its heap has this much, and a third more than was live.
	heapInRun = 20 << 20
	// A run that keeps more than this is left to the runtime, whose collections are rarer.
	mostPaced = 32 << 20
	// eventsPerLook allocate about half a megabyte.
	eventsPerLook = 1024
)

// collector paces a worker's garbage collection. Between runs almost nothing is live, so
// a collection costs little, and the next run uses the same memory while the processor's cache has it.
type collector struct {
	// ballast is the part of the heap that takes no memory.
	ballast uint64
}

func (c *collector) heap() (total, live uint64) {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/gc/heap/live:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() - c.ballast, max(samples[1].Value.Uint64(), c.ballast) - c.ballast
}

func (c *collector) betweenRuns() {
	if total, _ := c.heap(); total >= heapBetweenRuns {
		runtime.GC()
	}
}

// beforeEvent does nothing on a nil collector.
func (c *collector) beforeEvent(event uint64) {
	if c == nil || event%eventsPerLook != 0 {
		return
	}
	if total, live := c.heap(); live < mostPaced && total >= max(heapInRun, live+live/3) {
		runtime.GC()
	}
}
