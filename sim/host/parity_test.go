package host_test

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/squall/squall/sim/env"
)

// Every test here runs in the simulator, on pipes and on TCP.

func TestTimers(t *testing.T) {
	onEveryRig(t, func(t *testing.T, r rig) {
		run(r, "a", func(e env.Env, task env.Task) {
			start, order := e.Now(), ""
			note := func(s string) func() { return func() { order += s } }
			e.After(0, note("a"))
			e.After(-time.Second, note("b"))
			e.After(0, note("x")).Stop()
			e.After(time.Hour, note("c")).Reset(time.Millisecond)
			e.After(0, note("d")).Reset(2 * time.Millisecond)
			assert.Empty(t, order, "no callback runs inside the call that set it")
			env.Sleep(task, 5*time.Millisecond)
			assert.Equal(t, "abcd", order)
			assert.GreaterOrEqual(t, e.Now()-start, 5*time.Millisecond)
		})
	})
}

func TestTasksTakeTurns(t *testing.T) {
	onEveryRig(t, func(t *testing.T, r rig) {
		run(r, "a", func(e env.Env, task env.Task) {
			var mutex env.Mutex
			var changed env.Cond
			order := ""
			for range 3 {
				e.Go(func(task env.Task) {
					mutex.Lock(task)
					defer mutex.Unlock()
					order += "("
					env.Sleep(task, time.Millisecond)
					order += ")"
					changed.Broadcast()
				})
			}
			assert.True(t, changed.WaitFor(task, patience, func() bool { return len(order) == 6 }))
			assert.Equal(t, "()()()", order)
			assert.False(t, changed.WaitFor(task, time.Millisecond, func() bool { return false }))
			task.Wake()
			task.ParkUntil(e.Now() + time.Hour) // a wake before the park is not lost
		})
	})
}

func TestExitEndsEverything(t *testing.T) {
	onEveryRig(t, func(t *testing.T, r rig) {
		cause := errors.New("cannot go on")
		run(r, "a", func(e env.Env, task env.Task) {
			e.After(0, func() { t.Error("a timer outlived its process") })
			e.Exit(cause)
			e.Exit(errors.New("an echo"))
			assert.Error(t, e.Disk().Mkdir("late"))
			env.Sleep(task, time.Millisecond)
			t.Error("a task outlived its process")
		})
		assert.Equal(t, cause, r.exitCause("a"))
	})
}

func TestSecretsDiffer(t *testing.T) {
	onEveryRig(t, func(t *testing.T, r rig) {
		var a, b [16]byte
		run(r, "a", func(e env.Env, _ env.Task) { e.Secret(a[:]) })
		run(r, "b", func(e env.Env, _ env.Task) { e.Secret(b[:]) })
		assert.NotEqual(t, a, b)
	})
}

func TestFilesOutliveTheProcess(t *testing.T) {
	onEveryRig(t, func(t *testing.T, r rig) {
		run(r, "a", func(e env.Env, task env.Task) {
			disk := e.Disk()
			assert.NoError(t, disk.Mkdir("dir"))
			f, _ := disk.Create("dir/new")
			_, err := f.WriteAt([]byte("hello"), 2)
			assert.NoError(t, errors.Join(err, f.Truncate(6)))
			assert.NoError(t, env.Await(task, func(done func(error)) {
				f.Sync(done)
				assert.NoError(t, f.Close())
			}))
			_, errOld := disk.Create("dir/old")
			_, errKept := disk.Create("dir/kept")
			assert.NoError(t, errors.Join(errOld, errKept, disk.Rename("dir/new", "dir/old")))
			assert.NoError(t, env.Await(task, func(done func(error)) { disk.SyncDir("dir", done) }))
		})
		r.kill("a")
		run(r, "a", func(e env.Env, _ env.Task) {
			names, err := e.Disk().List("dir")
			assert.NoError(t, err)
			assert.Equal(t, []string{"kept", "old"}, names)
			f, _ := e.Disk().Open("dir/old")
			assert.EqualValues(t, 6, f.Size())
			content := make([]byte, 10)
			n, err := f.ReadAt(content, 0)
			assert.Equal(t, io.EOF, err)
			assert.Equal(t, "\x00\x00hell", string(content[:n]))
		})
	})
}

func errorOf[T any](_ T, err error) error { return err }

func TestDiskErrors(t *testing.T) {
	onEveryRig(t, func(t *testing.T, r rig) {
		run(r, "a", func(e env.Env, task env.Task) {
			disk := e.Disk()
			assert.NoError(t, disk.Mkdir("dir"))
			f, _ := disk.Create("dir/file")
			assert.NoError(t, f.Close())
			for expected, actual := range map[error][]error{
				fs.ErrExist:  {disk.Mkdir("dir"), errorOf(disk.Create("dir/file"))},
				fs.ErrClosed: {f.Close(), f.Truncate(0), errorOf(f.WriteAt([]byte{1}, 0)), env.Await(task, f.Sync)},
				fs.ErrNotExist: {
					errorOf(disk.Open("none")), errorOf(disk.Create("none/file")), errorOf(disk.List("none")),
					disk.Remove("none"), disk.Rename("none", "other"),
					env.Await(task, func(done func(error)) { disk.SyncDir("none", done) }),
				},
			} {
				for _, err := range actual {
					assert.ErrorIs(t, err, expected)
				}
			}
			for _, err := range []error{disk.Remove("dir"), errorOf(disk.Open("dir")), errorOf(disk.Create("../out")), disk.Mkdir("/out")} {
				assert.Error(t, err)
			}
		})
	})
}

func TestCloseComesAfterAllThatWasWritten(t *testing.T) {
	onEveryRig(t, func(t *testing.T, r rig) {
		message := bytes.Repeat([]byte("0123456789"), 300_000)
		addr := serve(t, r, func(conn env.Conn) env.Receiver {
			echo := &receiver{}
			echo.onData = func(b []byte) {
				if conn.Write(b); len(echo.got) == len(message) {
					conn.Close()
					conn.Write([]byte("too late"))
				}
			}
			return echo
		})
		run(r, "client", func(e env.Env, task env.Task) {
			answer, scratch := &receiver{}, bytes.Clone(message)
			e.Dial(addr, answer).Write(scratch)
			clear(scratch)
			assert.Equal(t, io.EOF, answer.waitClosed(task))
			assert.True(t, bytes.Equal(message, answer.got))
		})
	})
}

func TestTheCloserHearsNothingMore(t *testing.T) {
	onEveryRig(t, func(t *testing.T, r rig) {
		addr := serve(t, r, func(conn env.Conn) env.Receiver {
			conn.Write([]byte("hello"))
			conn.Close()
			return &receiver{}
		})
		run(r, "client", func(e env.Env, task env.Task) {
			deaf, later := &receiver{}, &receiver{}
			e.Dial(addr, deaf).Close()
			e.Dial("nowhere:1", deaf).Close()
			e.Dial(addr, later)
			assert.Equal(t, io.EOF, later.waitClosed(task))
			env.Sleep(task, 20*time.Millisecond)
			assert.Equal(t, &receiver{}, deaf)
		})
	})
}

func TestAKilledServerHangsUpThenRefuses(t *testing.T) {
	onEveryRig(t, func(t *testing.T, r rig) {
		accepted, closed, heard := make(chan struct{}), make(chan struct{}), &receiver{}
		addr := serve(t, r, func(env.Conn) env.Receiver {
			close(accepted)
			return &receiver{}
		})
		run(r, "client", func(e env.Env, _ env.Task) {
			e.Dial(addr, heard)
			e.Go(func(task env.Task) {
				assert.Equal(t, io.EOF, heard.waitClosed(task))
				close(closed)
			})
		})
		r.wait(accepted)
		r.kill("server")
		r.wait(closed)
		run(r, "other", func(e env.Env, task env.Task) {
			for addr, expected := range map[string]error{addr: env.ErrRefused, "nowhere:1": env.ErrUnknownHost} {
				heard := &receiver{}
				e.Dial(addr, heard)
				assert.ErrorIs(t, heard.waitClosed(task), expected)
			}
		})
	})
}

func TestANilReceiverTurnsAConnectionAway(t *testing.T) {
	onEveryRig(t, func(t *testing.T, r rig) {
		addr := serve(t, r, func(env.Conn) env.Receiver { return nil })
		run(r, "client", func(e env.Env, task env.Task) {
			heard := &receiver{}
			e.Dial(addr, heard).Write([]byte("hello"))
			// The kernel has accepted a TCP connection by then, so the error differs from rig to rig.
			assert.Error(t, heard.waitClosed(task))
		})
	})
}

func TestListenRefusesATakenOrForeignAddress(t *testing.T) {
	onEveryRig(t, func(t *testing.T, r rig) {
		run(r, "a", func(e env.Env, _ env.Task) {
			accept := func(env.Conn) env.Receiver { return &receiver{} }
			assert.NoError(t, e.Listen("a:1", accept))
			assert.ErrorIs(t, e.Listen(":1", accept), env.ErrAddressInUse)
			assert.Error(t, e.Listen("b:2", accept))
			assert.Error(t, e.Listen("no port", accept))
		})
	})
}
