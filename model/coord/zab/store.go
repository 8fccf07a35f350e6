package zab

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/squall/squall/model/bugs"
	"github.com/squall/squall/model/wal"
	"github.com/squall/squall/model/wire"
	"github.com/squall/squall/sim/env"
)

// Replayed is observed when a peer has read its disk. First and Last are zero
// if the log had nothing after the snapshot.
type Replayed struct {
	Snapshot, First, Last Zxid
	// Damaged is set if the peer has lost its history, and waits for a leader's.
	Damaged bool
}

// Kind implements env.Observation.
func (Replayed) Kind() string { return "zab/replayed" }

// store is a peer's durable state: two epochs, the latest snapshot and the log after it.
type store struct {
	history
	env     env.Env
	config  Config
	machine StateMachine
	log     *wal.Log
	record  wire.Encoder

	// acceptedEpoch is a promise to help no older leader.
	acceptedEpoch int32
	// currentEpoch names the last leader whose whole history reached this disk.
	currentEpoch int32
	// damaged is set from when synced data is found to be wrong until a leader has replaced it all.
	damaged bool

	snapshots      wal.Series
	snapshotLock   env.Mutex
	snapshotBuffer []byte
	snapshotting   bool
	sinceSnapshot  int
	// snapshotDebt is how many more bytes must be logged before another snapshot is worth its cost.
	snapshotDebt int
}

func openStore(t env.Task, e env.Env, config Config, machine StateMachine, onDurable func()) (*store, error) {
	s := &store{env: e, config: config, machine: machine, snapshots: wal.Series{Dir: config.Dir + "/snapshots", Suffix: ".snap"}}
	logConfig := wal.Config{Dir: config.Dir + "/log", SegmentBytes: config.SegmentBytes, OnDurable: onDurable}
	err := errors.Join(wal.EnsureDir(t, e.Disk(), s.snapshots.Dir), s.loadDamageMark())
	if err == nil && s.damaged {
		err = wal.SetAside(t, e.Disk(), s.snapshots.Dir, logConfig.Dir)
	} else if err == nil {
		err = errors.Join(s.loadEpochs(), s.loadSnapshot())
	}
	if err == nil {
		s.log, err = wal.Open(t, e, logConfig, s.baseIndex, func(record []byte) {
			d := wire.NewDecoder(record)
			s.txns = append(s.txns, transaction{zxid: Zxid(d.Int64()), data: d.Rest()})
		})
	}
	if errors.Is(err, wal.ErrDamaged) {
		err = errors.Join(err, s.markDamaged(t))
	}
	if err != nil {
		return nil, err
	}
	if int32(s.last()>>32) > s.currentEpoch && config.Bug.Is(bugs.BootRejectsNewerData) {
		return nil, fmt.Errorf("the data reaches zxid %v, but the current epoch is %d", s.last(), s.currentEpoch)
	}
	replayed := Replayed{Snapshot: s.base, Damaged: s.damaged}
	if len(s.txns) > 0 {
		replayed.First, replayed.Last = s.txns[0].zxid, s.last()
	}
	e.Observe(replayed)
	return s, nil
}

func (s *store) candidate() candidate { return candidate{s.currentEpoch, s.last(), s.config.ID} }

func (s *store) epochsPath() string { return s.config.Dir + "/epochs" }

func (s *store) loadEpochs() error {
	content, err := wal.ReadFile(s.env.Disk(), s.epochsPath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	d := wire.NewDecoder(content)
	s.acceptedEpoch, s.currentEpoch = d.Int32(), d.Int32()
	return d.Err()
}

func (s *store) saveEpochs(t env.Task, accepted, current int32) error {
	var e wire.Encoder
	e.Int32(accepted)
	e.Int32(current)
	if err := wal.WriteFile(t, s.env.Disk(), s.epochsPath(), e.Buf); err != nil {
		return err
	}
	s.acceptedEpoch, s.currentEpoch = accepted, current
	return nil
}

// protocolError ends an attempt in a way that correct peers never cause.
func (s *store) protocolError(format string, args ...any) error {
	env.Assert(s.env, false, "gave up its leader: "+format, args...)
	return retryError(fmt.Sprintf(format, args...))
}

// extend appends a leader's transactions, each of which must be the next in its epoch or the first of a later one.
func (s *store) extend(txns ...transaction) error {
	for _, txn := range txns {
		if last := s.last(); txn.zxid != last+1 && (uint32(txn.zxid) != 1 || txn.zxid < last) {
			return s.protocolError("transaction %v would follow %v", txn.zxid, last)
		}
		s.append(txn)
	}
	return nil
}

func (s *store) append(txn transaction) {
	s.push(txn)
	s.record.Buf = s.record.Buf[:0]
	s.record.Int64(int64(txn.zxid))
	s.record.Raw(txn.data)
	s.log.Append(s.record.Buf)
}

// durableCount counts the txns that are on disk.
func (s *store) durableCount() int { return int(s.log.Durable() - s.baseIndex) }

func (s *store) durable() Zxid { return s.zxidAfter(s.durableCount()) }

// commit applies the transactions up to zxid.
func (s *store) commit(zxid Zxid) {
	for s.applied < len(s.txns) && s.txns[s.applied].zxid <= zxid {
		txn := s.txns[s.applied]
		s.applied++
		s.sinceSnapshot += 1 + len(txn.data)/(8<<10)
		s.snapshotDebt = max(s.snapshotDebt-len(txn.data), 0)
		if !txn.hidden {
			s.machine.Apply(txn.zxid, txn.data)
		}
	}
	s.forget(max(min(s.applied-s.config.Retain, s.durableCount()), 0))
	if !s.snapshotting && (s.sinceSnapshot >= s.config.SnapshotEvery && s.snapshotDebt == 0 || s.sinceSnapshot%8 == 1 && s.env.Unusual("zab/early-snapshot")) {
		s.snapshotting = true
		s.env.Go(s.takeSnapshot)
	}
}

// truncate drops the transactions after zxid.
func (s *store) truncate(t env.Task, zxid Zxid) error {
	keep := s.countUpTo(zxid)
	if keep < s.applied || s.zxidAfter(keep) != zxid {
		return s.protocolError("told to cut the log at %v, but %v is committed and the nearest is %v", zxid, s.committed(), s.zxidAfter(keep))
	}
	s.txns = s.txns[:keep]
	return s.log.Truncate(t, s.baseIndex+int64(keep))
}
