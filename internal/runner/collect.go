package runner

import (
	"runtime"
	"runtime/metrics"
)

// collectEvery is how many bytes a worker allocates from one collection to the next, if its runs are small.
const collectEvery = 12 << 20

// collector has a worker's garbage collected between runs. Then almost nothing is
// live, and the next runs use the same memory again while the processor's cache has it.
type collector struct{ allocatedBefore uint64 }

func (c *collector) collectIfDue() {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	allocated := sample[0].Value.Uint64()
	if allocated-c.allocatedBefore >= collectEvery {
		runtime.GC()
		c.allocatedBefore = allocated
	}
}
