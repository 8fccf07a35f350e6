// Package parallel spreads the work of the project's own tools over the cores.
package parallel

import "iter"

// Map does the work for up to so many items at a time, and yields each item with its result, in the order of the
// items. Once the caller stops, no more work is started, and what is under way is not waited for.
func Map[T, R any](workers int, items []T, work func(T) R) iter.Seq2[T, R] {
	return func(yield func(T, R) bool) {
		results := make([]chan R, len(items))
		for i := range results {
			results[i] = make(chan R, 1)
		}
		stopped := make(chan struct{})
		defer close(stopped)
		go func() {
			running := make(chan struct{}, max(workers, 1))
			for i, item := range items {
				select {
				case <-stopped:
					return
				case running <- struct{}{}:
				}
				go func() {
					results[i] <- work(item)
					<-running
				}()
			}
		}()
		for i, item := range items {
			if !yield(item, <-results[i]) {
				return
			}
		}
	}
}
