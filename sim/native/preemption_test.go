//go:build linux && (amd64 || arm64)

package native_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/squall/squall"
	"github.com/squall/squall/checker"
	"github.com/squall/squall/sim"
	"github.com/squall/squall/sim/native"
)

// Each of these can give the same number twice on a real machine.
var racyCounters = map[string]func() (next func() int64){
	"mutex": func() func() int64 {
		var lock sync.Mutex
		var count int64
		return func() int64 {
			lock.Lock()
			old := count
			lock.Unlock()
			lock.Lock()
			defer lock.Unlock()
			count = old + 1
			return old
		}
	},
	"sync.Map": func() func() int64 {
		var counts sync.Map
		return func() int64 {
			old, _ := counts.LoadOrStore("count", int64(0))
			counts.Store("count", old.(int64)+1)
			return old.(int64)
		}
	},
	"atomic": func() func() int64 {
		var count atomic.Int64
		return func() int64 {
			old := count.Load()
			count.Store(old + 1)
			return old
		}
	},
}

// numbers has two goroutines draw numbers, apart by the given time.
func numbers(counter func() func() int64, apart time.Duration, more ...string) func(*native.World) {
	return func(w *native.World) {
		w.Faults()
		w.Set("run.length", "2s")
		if more != nil {
			w.Set(more[0], more[1])
		}
		given := make(chan int64, 1000)
		w.Server("bob", func(*native.Node) {
			next := counter()
			for range 100 {
				go func() { given <- next() }()
				time.Sleep(apart)
				go func() { given <- next() }()
				time.Sleep(10 * time.Millisecond)
			}
			select {}
		})
		w.Check("unique", func() error {
			seen := map[int64]bool{}
			for len(given) > 0 {
				number := <-given
				if seen[number] {
					return fmt.Errorf("%d was given twice", number)
				}
				seen[number] = true
			}
			return nil
		})
	}
}

// firstFailure returns nil if twenty seeds pass.
func firstFailure(t *testing.T, describe func(*native.World)) *squall.Result {
	for seed := range uint64(20) {
		if result := execute(t, seed, squall.RunOptions{Story: true}, describe); result.Verdict != checker.Valid {
			assert.Equal(t, result.Digest, execute(t, seed, noOptions, describe).Digest)
			return result
		}
	}
	return nil
}

func TestCheckThenActIsFound(t *testing.T) {
	for name, counter := range racyCounters {
		for _, apart := range []time.Duration{0, 2 * time.Millisecond} {
			result := firstFailure(t, numbers(counter, apart))
			if assert.NotNil(t, result, "%s, %v apart", name, apart) {
				assert.True(t, result.Fails("unique"))
				assert.Regexp(t, `a goroutine .* at preemption_\w*test.go:\d+`, fmt.Sprint(result.Story.Notes))
			}
		}
		assert.Nil(t, firstFailure(t, numbers(counter, 0, "native.preemption", "0s")))
	}
}

func TestAKillBetweenTwoWritesIsFound(t *testing.T) {
	world := func(preemption string) func(*native.World) {
		return func(w *native.World) {
			w.Faults()
			w.Set("run.length", "1s")
			w.Set("native.preemption", preemption)
			var torn error
			w.Server("bob", func(*native.Node) {
				for i := 0; ; i++ {
					if content, err := os.ReadFile("state"); err == nil && len(content) == 0 {
						torn = errors.New("the file is empty")
					}
					_ = os.WriteFile("state", fmt.Append(nil, i), 0o644)
					time.Sleep(5 * time.Millisecond)
				}
			})
			w.Server("eve", func(*native.Node) {
				for {
					time.Sleep(50 * time.Millisecond)
					w.Do(func(world *sim.World) {
						world.Node("bob").Kill()
						world.Node("bob").Restart()
					})
				}
			})
			w.Check("whole", func() error { return torn })
		}
	}
	assert.NotNil(t, firstFailure(t, world("150ms")))
	assert.Nil(t, firstFailure(t, world("0s")))
}

func TestALoopThatWaitsOnAnAtomicLetsOthersRun(t *testing.T) {
	passes(t, func(w *native.World) { w.Set("native.preemption", "1ms") }, func(*native.World, *native.Node) {
		for range 20 {
			var ready atomic.Bool
			go ready.Store(true)
			for !ready.Load() {
				continue
			}
		}
	})
}

func TestALoopThatWaitsForAStalledGoroutineLetsItGoOn(t *testing.T) {
	stalls := 0
	for seed := range uint64(10) {
		result := execute(t, seed, squall.RunOptions{Story: true}, func(w *native.World) {
			w.Faults()
			w.Set("run.length", "1s")
			w.Set("native.preemption", "150ms")
			w.Server("bob", func(*native.Node) {
				for range 20 {
					var ready atomic.Bool
					go func() { ready.Store(true) }()
					for !ready.Load() {
						continue
					}
					time.Sleep(50 * time.Millisecond)
				}
				select {}
			})
		})
		assert.Equal(t, checker.Valid, result.Verdict, "%+v", result.Violation)
		stalls += strings.Count(fmt.Sprint(result.Story.Notes), "stalls")
	}
	assert.Positive(t, stalls)
}

func TestPollingLetsTimePass(t *testing.T) {
	passes(t, nil, func(*native.World, *native.Node) {
		var ready atomic.Bool
		time.AfterFunc(time.Millisecond, func() { ready.Store(true) })
		for !ready.Load() {
			time.Sleep(0)
		}
	})
}
