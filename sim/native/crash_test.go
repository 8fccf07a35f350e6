package native_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"log"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/squall/squall"
	"github.com/squall/squall/checker"
	"github.com/squall/squall/nemesis"
	"github.com/squall/squall/sim"
	"github.com/squall/squall/sim/native"
)

func bounce(w *native.World, name string, stop func(*sim.Node)) {
	w.Do(func(world *sim.World) {
		stop(world.Node(name))
		world.Node(name).Restart()
	})
	time.Sleep(time.Second)
}

func TestACrashRunsNoDefersAndNoTimers(t *testing.T) {
	var events []string
	passes(t, bob(func(*native.Node) {
		events = append(events, "start")
		defer func() { events = append(events, "defer") }()
		if len(events) == 1 {
			time.AfterFunc(3*time.Second, func() { events = append(events, "timer") })
		}
		select {}
	}), func(w *native.World, _ *native.Node) {
		bounce(w, "bob", (*sim.Node).Kill)
		time.Sleep(10 * time.Second)
	})
	assert.Equal(t, []string{"start", "start"}, events)
}

func TestExitingEndsOneNode(t *testing.T) {
	for name, exit := range map[string]func(){"os.Exit": func() { os.Exit(0) }, "log.Fatal": func() { log.Fatal("cannot go on") }, "return": func() {}} {
		t.Run(name, func(t *testing.T) {
			starts := 0
			passes(t, bob(func(*native.Node) {
				if starts++; starts > 3 {
					select {}
				}
				exit()
			}), func(*native.World, *native.Node) { time.Sleep(time.Second) })
			assert.GreaterOrEqual(t, starts, 4)
		})
	}
}

func TestAServerThatExitsInTheSetupRestartsThoughAFaultFollowsAtOnce(t *testing.T) {
	native.Require(t)
	slowSetup := func(*native.Node) { time.Sleep(100 * time.Millisecond) }
	for life, setup := range map[time.Duration]func(*native.Node){0: nil, 50 * time.Millisecond: slowSetup} {
		var starts, startsAtFinish int
		scenario := native.Scenario("test", func(w *native.World) {
			w.Server("bob", func(*native.Node) {
				if starts++; starts > 1 {
					select {}
				}
				time.Sleep(life)
			})
			w.Client("alice", native.Client{Setup: setup, Finish: func(*native.Node) { startsAtFinish = starts }})
		})
		plan, err := scenario.Draw(1, squall.Pins{Faults: []string{nemesis.Clock}})
		require.NoError(t, err)
		plan.Faults[0].At, plan.Faults[0].Trigger = 0, nemesis.Trigger{}
		result, err := scenario.Execute(plan, squall.RunOptions{})
		require.NoError(t, err)
		require.NotEmpty(t, result.Fired)
		require.Equal(t, 2, startsAtFinish, "after a life of %v", life)
	}
}

func TestWaitingForASignalIsHarmless(t *testing.T) {
	passes(t, bob(func(n *native.Node) {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
		defer stop()
		<-ctx.Done()
		n.Assert(false, "a signal came")
	}), func(*native.World, *native.Node) { time.Sleep(time.Second) })
}

func TestOutputGoesToTheEventLog(t *testing.T) {
	var lines []string
	world := script(nil, func(*native.World, *native.Node) {
		host, _ := os.Hostname()
		fmt.Println("I am", host)
		log.Print("logged")
	})
	logged := execute(t, 1, squall.RunOptions{Log: func(line sim.LogLine) { lines = append(lines, line.Node+": "+line.Text) }}, world)
	assert.Contains(t, lines, "alice: I am alice")
	assert.Regexp(t, `alice: 202[34]/\d\d/\d\d [\d:]+ logged`, fmt.Sprint(lines))
	assert.Equal(t, execute(t, 1, squall.RunOptions{}, world).Digest, logged.Digest)
}

func TestFailuresOfTheProgram(t *testing.T) {
	for want, client := range map[string]func(*native.World, *native.Node){
		"panic on alice: runtime error: index out of range": func(_ *native.World, n *native.Node) { _ = n.Peers()[1] },
		"panic on alice: sync: unlock of unlocked mutex":    func(*native.World, *native.Node) { new(sync.Mutex).Unlock() },
		"The client alice exited with status 3":             func(*native.World, *native.Node) { os.Exit(3) },
	} {
		text := fails(t, checker.Invalid, "progress", script(nil, client))
		assert.Contains(t, text, want)
		assert.Contains(t, text, "crash_test.go")
	}
}

func TestOnlyThePanicsOfAFailStopAreExits(t *testing.T) {
	starts := 0
	// Each process of bob takes the next step, and the one after the last lives on.
	takes := func(steps ...func()) func(*native.World) {
		starts = 0
		return func(w *native.World) {
			w.Server("bob", func(*native.Node) {
				starts++
				if starts <= len(steps) {
					steps[starts-1]()
				}
				select {}
			})
			w.FailStop("bob", regexp.MustCompile(`^panic: .*bad disk`))
		}
	}
	named := func() { panic("a bad disk") }
	announced := func() {
		fmt.Println("panic: cannot save to a bad disk")
		panic("cannot save")
	}
	other := func() { panic("a bug") }
	wait := func(*native.World, *native.Node) { time.Sleep(time.Second) }

	passes(t, takes(named, announced), wait)
	assert.GreaterOrEqual(t, starts, 3)
	text := fails(t, checker.Invalid, "progress", script(takes(announced, other), wait))
	assert.Contains(t, text, "panic on bob: a bug")
}

// Waiters that were killed must leave every queue, or they would swallow what is meant for the living.
func TestKilledGoroutinesLeaveWhatTheyShared(t *testing.T) {
	var lock sync.Mutex
	cond, in, out := sync.NewCond(new(sync.Mutex)), make(chan int), make(chan int)
	lock.Lock()
	locks, wakes, starts := 0, 0, 0
	passes(t, func(w *native.World) {
		w.Set("native.stall-limit", "5m") // the test's lock is first waited for in real time
		w.Servers("bob", 2, func(*native.Node) {
			starts++
			for life, i := starts, 0; i < 3; i++ {
				go func() { <-in }()
				go func() {
					select {
					case out <- life:
					case <-time.After(time.Hour):
					}
				}()
				go func() {
					lock.Lock()
					defer lock.Unlock()
					locks++
				}()
				go func() {
					cond.L.Lock()
					defer cond.L.Unlock()
					cond.Wait()
					wakes++
				}()
			}
			select {}
		})
	}, func(w *native.World, _ *native.Node) {
		bounce(w, "bob2", (*sim.Node).Kill)
		bounce(w, "bob1", (*sim.Node).Kill)
		for range 6 {
			in <- 1
			assert.Greater(t, <-out, 2)
		}
		select {
		case in <- 1:
			t.Error("a dead goroutine received")
		default:
		}
		lock.Unlock()
		cond.Broadcast()
		time.Sleep(time.Second)
	})
	assert.Equal(t, []int{6, 6}, []int{locks, wakes})
}

func TestMemoryStaysFlat(t *testing.T) {
	world := script(bob(func(*native.Node) {
		var all sync.WaitGroup
		never, ballast := make(chan int), make([]byte, 1<<20)
		all.Add(1)
		for range 20 {
			go func() { ballast[<-never]++ }()
			go all.Wait()
			go time.Sleep(time.Hour)
			next, _ := iter.Pull(func(yield func([]byte) bool) { yield(ballast) })
			next()
		}
		select {}
	}), func(w *native.World, _ *native.Node) { bounce(w, "bob", (*sim.Node).PowerOff) })
	measure := func(runs int) (goroutines int, bytes uint64) {
		for seed := range uint64(runs) {
			execute(t, seed, squall.RunOptions{}, world)
		}
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return runtime.NumGoroutine(), stats.HeapAlloc + stats.StackInuse
	}
	goroutines, bytes := measure(5)
	laterGoroutines, laterBytes := measure(200)
	assert.InDelta(t, goroutines, laterGoroutines, 5)
	assert.Less(t, laterBytes, bytes+2<<20)
}

func TestOnlyWhatWasSyncedSurvivesPowerLoss(t *testing.T) {
	kept := map[string]int{}
	for seed := range uint64(20) {
		execute(t, seed, squall.RunOptions{}, script(bob(func(n *native.Node) {
			f, err := n.Disk().OpenFile("log", os.O_CREATE|os.O_EXCL|os.O_APPEND)
			if errors.Is(err, fs.ErrExist) {
				content, err := n.Disk().ReadFile("log")
				assert.NoError(t, err)
				assert.Equal(t, "synced", string(content[:6]))
				kept[string(content)]++
				select {}
			}
			_, err = io.WriteString(f, "synced")
			assert.NoError(t, errors.Join(err, f.Sync(), n.Disk().SyncDir(".")))
			_, err = io.WriteString(f, " and not")
			assert.NoError(t, err)
			select {}
		}), func(w *native.World, _ *native.Node) { bounce(w, "bob", (*sim.Node).PowerOff) }))
	}
	assert.Positive(t, kept["synced"])
	assert.Positive(t, kept["synced and not"])
}

func TestFilesBehaveAsRealOnes(t *testing.T) {
	exercise := func(f native.File) (seen []any) {
		note := func(results ...any) { seen = append(seen, results...) }
		b := make([]byte, 8)
		note(f.Write([]byte("hello world")))
		note(f.Seek(-5, io.SeekEnd))
		note(f.Read(b))
		note(f.Read(b))
		note(f.WriteAt([]byte("J"), 0))
		note(f.Truncate(4), f.Sync())
		note(f.ReadAt(b, 0))
		_, err := f.Seek(-1, io.SeekStart)
		return append(seen, string(b), err != nil, f.Close(), errors.Is(f.Close(), fs.ErrClosed))
	}
	genuine, err := os.Create(t.TempDir() + "/a")
	assert.NoError(t, err)
	want := exercise(genuine)
	passes(t, nil, func(_ *native.World, n *native.Node) {
		disk := n.Disk()
		assert.NoError(t, disk.Mkdir("d"))
		f, err := disk.OpenFile("d/a", os.O_CREATE)
		assert.NoError(t, err)
		assert.Equal(t, want, exercise(f))
		assert.NoError(t, disk.Rename("d/a", "d/b"))
		_, err = disk.OpenFile("d/b", os.O_CREATE|os.O_TRUNC)
		assert.NoError(t, err)
		content, _ := disk.ReadFile("d/b")
		names, _ := disk.List("d")
		assert.Empty(t, content)
		assert.Equal(t, []string{"b"}, names)
		assert.NoError(t, disk.Remove("d/b"))
		_, err = disk.ReadFile("d/b")
		assert.ErrorIs(t, err, fs.ErrNotExist)
	})
}
