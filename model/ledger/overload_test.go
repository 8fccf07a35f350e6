package ledger_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/squall/squall/model/ledger"
	"github.com/squall/squall/model/stack/stacktest"
)

// Like a broker, the writer takes what is left to a new ledger.
func TestABacklogThatOutlastsTheTimeOutStillDrains(t *testing.T) {
	for name, c := range map[string]struct{ entries, size int }{
		"many entries, five time-outs":    {500, 1000},
		"any three of many are too much":  {20, 40_000},
		"any three of a few are too much": {6, 40_000},
	} {
		config := stacktest.Small()
		config.Brokers, config.World.Disk.Bandwidth = 0, 100_000
		stacktest.Play(t, config, func(s *stacktest.Scene) {
			ledgers, _ := s.Ledgers(s.Env)
			left := c.entries
			for left > 0 && s.World.Now() < 2*time.Minute {
				w, err := ledgers.Create(s.Task)
				require.NoError(t, err)
				for range left {
					w.Add(make([]byte, c.size), func(_ int64, err error) {
						if err == nil {
							left--
						}
					})
				}
				require.NoError(t, w.Close(s.Task))
			}
			assert.Zero(t, left, name)
			assert.Equal(t, c.entries > 8, s.World.Probes()["ledger/bookie-overloaded"] > 0, name)
		})
	}
}

// writeSlowly makes a closed ledger of 64 entries, at a pace that any of these links keeps up with.
func writeSlowly(t *testing.T, s *stacktest.Scene) (*ledger.Client, int64) {
	ledgers, _ := s.Ledgers(s.Env)
	w, err := ledgers.Create(s.Task)
	require.NoError(t, err)
	for range 64 {
		w.Add(make([]byte, 1000), func(_ int64, err error) { assert.NoError(t, err) })
		s.Sleep(50 * time.Millisecond)
	}
	require.NoError(t, w.Close(s.Task))
	return ledgers, w.ID()
}

// On some of these links a round of copies outlasts the time-out by so little that only a few are left in flight.
func TestRepairFinishesWhenItsCopiesJustOutlastTheTimeOut(t *testing.T) {
	for bandwidth := int64(100_000); bandwidth <= 240_000; bandwidth += 10_000 {
		config := small(4)
		config.AuditGrace, config.World.Network.Bandwidth = time.Second, bandwidth
		stacktest.Play(t, config, func(s *stacktest.Scene) {
			writeSlowly(t, s)
			lost := 0
			if s.StoredBytes(lost) < 64_000 {
				lost++
			}
			s.Do(s.BookieNodes[lost].Hold)
			s.Sleep(30 * time.Second)
			assert.Positive(t, s.World.Probes()["ledger/restored-fragment"], "at %d bytes a second", bandwidth)
		})
	}
}

// On some of these links a round of reads outlasts the time-out by so little that only a few are left in flight.
func TestAReadFinishesWhenItsEntriesJustOutlastTheTimeOut(t *testing.T) {
	for bandwidth := int64(40_000); bandwidth <= 140_000; bandwidth += 10_000 {
		config := small(1)
		config.Ledger.Quorum, config.World.Network.Bandwidth = ledger.Quorum{Ensemble: 1, Write: 1, Ack: 1}, bandwidth
		stacktest.Play(t, config, func(s *stacktest.Scene) {
			ledgers, id := writeSlowly(t, s)
			r, err := ledgers.Open(s.Task, id)
			require.NoError(t, err)
			_, err = r.Read(s.Task, 0, 64)
			assert.NoError(t, err, "at %d bytes a second", bandwidth)
		})
	}
}
