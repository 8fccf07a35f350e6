// Package parallel spreads the work of the project's own tools over the cores.
package parallel

import "iter"

// Map does the work for up to so many items at a time, and yields each item with its result, in the order of the
// items. It starts work only while the caller waits for a result, so none once the caller has stopped. What is then
// under way is not waited for.
func Map[T, R any](workers int, items []T, work func(T) R) iter.Seq2[T, R] {
	return func(yield func(T, R) bool) {
		results := make([]R, len(items))
		ready := make([]bool, len(items))
		finished := make(chan int, len(items))
		started, running := 0, 0
		for i, item := range items {
			for !ready[i] {
				for started < len(items) && running < max(workers, 1) {
					go func(index int) {
						results[index] = work(items[index])
						finished <- index
					}(started)
					started++
					running++
				}
				ready[<-finished] = true
				running--
			}
			if !yield(item, results[i]) {
				return
			}
		}
	}
}
