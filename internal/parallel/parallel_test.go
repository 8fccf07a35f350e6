package parallel_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/squall/squall/internal/parallel"
)

func TestResultsComeInOrderFromSoManyWorkers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		finishing := func(seconds int) int {
			time.Sleep(time.Duration(seconds) * time.Second)
			return int(time.Since(began) / time.Second)
		}
		var got [][2]int
		for seconds, finished := range parallel.Map(2, []int{5, 1, 2, 3}, finishing) {
			got = append(got, [2]int{seconds, finished})
		}
		assert.Equal(t, [][2]int{{5, 5}, {1, 1}, {2, 3}, {3, 6}}, got)
	})
}

func TestNoWorkStartsAfterTheResultThatStopsTheCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var started []int
		work := func(item int) int {
			started = append(started, item)
			return item
		}
		for item := range parallel.Map(1, []int{1, 2, 3, 4}, work) {
			if item == 2 {
				break
			}
		}
		synctest.Wait()
		assert.Equal(t, []int{1, 2}, started)
	})
}
