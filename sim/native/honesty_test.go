//go:build linux && (amd64 || arm64)

package native_test

import (
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/squall/squall/checker"
	"github.com/squall/squall/results"
	"github.com/squall/squall/sim"
	"github.com/squall/squall/sim/native"
)

func idle(*native.World, *native.Node) {}

func TestAChildProcessMakesTheRunUnknown(t *testing.T) {
	text := fails(t, checker.Unknown, "unsimulated", script(nil, func(*native.World, *native.Node) {
		_ = exec.Command("true").Run()
	}))
	assert.Contains(t, text, "alice used what Squall does not simulate: the child process true.")
	assert.Contains(t, text, "TestAChildProcessMakesTheRunUnknown")
}

func TestAnUnknownSystemCall(t *testing.T) {
	watch := func() error {
		_, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, 0)
		return err
	}
	harmless := passes(t, nil, func(*native.World, *native.Node) { assert.ErrorIs(t, watch(), unix.ENOSYS) })
	assert.Equal(t, 1, harmless.Counts[results.NotSimulated+"the system call timerfd_create"])

	text := fails(t, checker.Unknown, "unsimulated", script(bob(func(*native.Node) { log.Fatal(watch()) }), idle))
	assert.Contains(t, text, "bob used what Squall does not simulate: the system call timerfd_create.")
	assert.Contains(t, text, "bob keeps exiting")
}

func TestARealDescriptorIsRefused(t *testing.T) {
	outside, err := os.Create(t.TempDir() + "/outside")
	require.NoError(t, err)
	result := passes(t, nil, func(*native.World, *native.Node) {
		_, err := outside.WriteString("lost")
		assert.ErrorIs(t, err, unix.EBADF)
	})
	assert.Contains(t, result.Counts, results.NotSimulated+"a file or a socket that was opened outside the nodes")
	assert.NoError(t, outside.Close())
}

// secondStart is a world whose server listens, until it is restarted and runs again instead.
func secondStart(stop func(*sim.Node), again func(), more ...func(*native.World)) func(*native.World) {
	return script(func(w *native.World) {
		w.Set("run.progress-limit", "20s")
		w.Server("bob", func(*native.Node) {
			if _, err := os.Stat("marker"); err == nil {
				again()
			}
			_, err := net.Listen("tcp", ":80")
			if errors.Join(err, os.WriteFile("marker", []byte("here"), 0o644)) != nil {
				panic("cannot start")
			}
			unix.Sync()
			select {}
		})
		for _, add := range more {
			add(w)
		}
	}, func(w *native.World, _ *native.Node) { bounce(w, "bob", stop) })
}

func TestAServerThatKeepsExitingIsNeverAPass(t *testing.T) {
	for _, life := range []time.Duration{0, 3 * time.Second} {
		text := fails(t, checker.Invalid, "progress", secondStart((*sim.Node).Kill, func() {
			_, _ = net.Listen("tcp", ":80")
			time.Sleep(life / 4)
			log.Fatal("the store is locked")
		}))
		assert.Contains(t, text, "bob keeps exiting with an error (exit status 1)")
		assert.Regexp(t, `bob printed: .* the store is locked`, text)
	}
}

func TestAServerThatIsStuckInItsStartUpIsNeverAPass(t *testing.T) {
	stuck := func() {
		fmt.Println("waiting for the lock")
		select {}
	}
	text := fails(t, checker.Unknown, "progress", secondStart((*sim.Node).Kill, stuck))
	assert.Contains(t, text, "bob seems stuck in its start-up")
	assert.Contains(t, text, "bob printed: waiting for the lock")

	text = fails(t, checker.Invalid, "progress", secondStart((*sim.Node).Kill, stuck, func(w *native.World) {
		w.Ready("bob", func(*native.Node) error {
			_, err := net.Dial("tcp", "localhost:80")
			return err
		})
	}))
	assert.Regexp(t, "bob is not ready: .*connection refused", text)
	assert.Contains(t, text, "bob printed: waiting for the lock")
}

func TestAServerThatNeverStartsAsItsPeersDoIsNeverAPass(t *testing.T) {
	text := fails(t, checker.Unknown, "progress", func(w *native.World) {
		w.Faults()
		w.Servers("s", 3, func(n *native.Node) {
			if n.Name() != "s2" {
				must(net.Listen("tcp", ":80"))
			}
			select {}
		})
	})
	assert.Contains(t, text, "s2 seems stuck in its start-up")
}

func TestAServerMayRefuseADamagedDisk(t *testing.T) {
	damage := func(node *sim.Node) {
		node.Kill()
		assert.True(t, node.Rot(false))
	}
	result := execute(t, 1, noOptions, secondStart(damage, func() { log.Fatal("corrupt") }))
	assert.Equal(t, checker.Valid, result.Verdict, "%+v", result.Violation)
}

func TestAServerMustComeBackFromTheLastPowerLoss(t *testing.T) {
	text := fails(t, checker.Invalid, "progress", func(w *native.World) {
		w.Faults()
		starts := 0
		w.Server("bob", func(*native.Node) {
			starts++
			if starts > 1 {
				log.Fatal("cannot recover")
			}
			select {}
		})
		w.Client("alice", native.Client{ReadBack: func(*native.Node, int) {}})
	})
	assert.Contains(t, text, "cannot recover")
}

func TestDamageStaysWithinWhatAGroupTolerates(t *testing.T) {
	mostDamaged := func(tolerate func(*native.World)) (most int) {
		for seed := range uint64(12) {
			result := execute(t, seed, noOptions, func(w *native.World) {
				w.Faults("bit-rot")
				w.Servers("s", 3, func(*native.Node) {
					writeSynced("f", "data")
					select {}
				})
				tolerate(w)
			})
			victims := map[string]bool{}
			for _, fired := range result.Fired {
				for _, name := range fired.Victims {
					victims[name] = true
				}
			}
			most = max(most, len(victims))
		}
		return most
	}
	assert.Equal(t, 1, mostDamaged(func(*native.World) {}))
	assert.Equal(t, 0, mostDamaged(func(w *native.World) { w.Tolerates("s", 0) }))
	assert.Equal(t, 2, mostDamaged(func(w *native.World) { w.Tolerates("s", 2) }))
}

func TestAWorldHearsWhoseDiskIsLost(t *testing.T) {
	losses := 0
	for seed := range uint64(6) {
		var heard, victims []string
		result := execute(t, seed, noOptions, func(w *native.World) {
			w.Faults("s-loss", "crash")
			w.Servers("s", 3, func(*native.Node) { select {} })
			w.OnDiskLoss(func(server string) { heard = append(heard, server) })
		})
		for _, fired := range result.Fired {
			if fired.Fault.Kind == "s-loss" {
				victims = append(victims, fired.Victims...)
			}
		}
		assert.Equal(t, victims, heard)
		losses += len(heard)
	}
	assert.Positive(t, losses)
}
