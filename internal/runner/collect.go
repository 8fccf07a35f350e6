package runner

import (
	"runtime"
	"runtime/metrics"
)

const (
	// usualHeap holds all that most runs allocate. With 16 MB, full took 6% more CPU time.
	usualHeap = 28 << 20
	// A run that keeps more than this is left to the runtime, whose collections are rarer.
	mostPaced = 32 << 20
	// eventsPerLook allocate about half a megabyte.
	eventsPerLook = 1024
)

// collector paces a worker's garbage collection. It prefers the time between runs, when almost nothing is live.
type collector struct {
	// ballast is the part of the heap that takes no memory.
	ballast uint64
	// These are what had been allocated when the last run began, and at the last collection between runs.
	beforeRun, atCollection uint64
}

type heapSizes struct{ total, live, allocated uint64 }

func (c *collector) measure() heapSizes {
	samples := []metrics.Sample{
		{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/gc/heap/live:bytes"}, {Name: "/gc/heap/allocs:bytes"},
	}
	metrics.Read(samples)
	withoutBallast := func(s metrics.Sample) uint64 { return max(s.Value.Uint64(), c.ballast) - c.ballast }
	return heapSizes{withoutBallast(samples[0]), withoutBallast(samples[1]), samples[2].Value.Uint64()}
}

// betweenRuns collects unless there is ample room for a run twice as large as the last.
func (c *collector) betweenRuns() {
	allocated := c.measure().allocated
	garbage, lastRun := allocated-c.atCollection, allocated-c.beforeRun
	c.beforeRun = allocated
	if garbage+2*lastRun >= usualHeap*2/3 {
		runtime.GC()
		c.atCollection = allocated
	}
}

// beforeEvent does nothing on a nil collector.
func (c *collector) beforeEvent(event uint64) {
	if c == nil || event%eventsPerLook != 0 {
		return
	}
	if heap := c.measure(); heap.live < mostPaced && heap.total >= max(usualHeap, heap.live*3/2) {
		runtime.GC()
	}
}
