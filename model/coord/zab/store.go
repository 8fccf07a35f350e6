package zab

import (
	"errors"
	"fmt"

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
	// history mirrors the log's end: baseIndex+len(txns) == log.Next().
	history
	// epochs are as on disk, except that a damaged peer adopts an accepted epoch without saving it.
	epochs
	env     env.Env
	config  Config
	machine StateMachine
	log     *wal.Log
	record  wire.Encoder
	arena   wire.Arena

	// damaged is set from when synced data is found to be wrong until a leader has replaced it all.
	damaged bool

	// latestSnapshot is on disk, and holds only committed transactions.
	latestSnapshot Zxid
	snapshotLock   env.Mutex
	snapshotBuffer []byte
	snapshotBytes  int // of the last one taken
	snapshotting   bool
	sinceSnapshot  int
	// snapshotDebt is how many more bytes must be logged before another snapshot is worth its cost.
	snapshotDebt int
}

func openStore(t env.Task, e env.Env, config Config, machine StateMachine, onDurable func()) (*store, error) {
	s := &store{env: e, config: config, machine: machine}
	err := s.load(t)
	if err == nil {
		err = s.openLog(t, onDurable)
	}
	if errors.Is(err, wal.ErrDamaged) {
		e.Probe("zab/found-damage")
		err = errors.Join(err, MarkDamaged(t, e.Disk(), config))
	}
	if err != nil {
		return nil, err
	}
	if s.last().epoch() > s.currentEpoch && config.Bug.Is(bugs.BootRejectsNewerData) {
		return nil, fmt.Errorf("the data reaches zxid %v, but the current epoch is %d", s.last(), s.currentEpoch)
	}
	replayed := Replayed{Snapshot: s.base, Damaged: s.damaged}
	if len(s.txns) > 0 {
		replayed.First, replayed.Last = s.txns[0].zxid, s.last()
	}
	e.Observe(replayed)
	return s, nil
}

// load reads the epochs and the snapshot. A new or damaged peer starts with neither.
func (s *store) load(t env.Task) error {
	disk := s.env.Disk()
	err := wal.EnsureDir(t, disk, s.config.snapshots().Dir)
	if err != nil {
		return err
	}
	s.damaged, err = AwaitsRepair(disk, s.config)
	if err != nil {
		return err
	}
	if s.damaged {
		return s.setFilesAside(t)
	}
	var latest snapshot
	s.epochs, latest, err = readFiles(disk, s.config)
	if errors.Is(err, ErrBlank) {
		return s.saveEpochs(t, 0, 0)
	}
	if err != nil || latest.state == nil {
		return err
	}
	s.history = history{base: latest.zxid, baseIndex: latest.replayFrom}
	s.latestSnapshot = latest.zxid
	s.env.Probe("zab/loaded-snapshot")
	return s.machine.Restore(latest.zxid, latest.state)
}

func (s *store) openLog(t env.Task, onDurable func()) (err error) {
	config := s.config.log(s.epochs)
	config.OnDurable = onDurable
	s.log, err = wal.Open(t, s.env, config, s.baseIndex, func(record []byte) {
		s.txns = append(s.txns, decodeRecord(record))
	})
	return err
}

// decodeRecord reads what append has put in the log. The data points into the record.
func decodeRecord(record []byte) transaction {
	d := wire.NewDecoder(record)
	return transaction{zxid: Zxid(d.Int64()), data: d.Rest()}
}

func (s *store) candidate() candidate { return candidate{s.currentEpoch, s.last(), s.config.ID} }

func (s *store) saveEpochs(t env.Task, accepted, current int32) error {
	inOrder := s.acceptedEpoch <= accepted && s.currentEpoch <= current && current <= accepted
	env.Assert(s.env, inOrder, "accepted and current epochs go from %d and %d to %d and %d",
		s.acceptedEpoch, s.currentEpoch, accepted, current)
	next := epochs{acceptedEpoch: accepted, currentEpoch: current, neededSnapshot: s.latestSnapshot}
	if err := wal.WriteFile(t, s.env.Disk(), s.config.epochsPath(), next.encode()); err != nil {
		return err
	}
	s.epochs = next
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
		if !txn.zxid.canFollow(s.last()) {
			return s.protocolError("transaction %v would follow %v", txn.zxid, s.last())
		}
		s.append(txn)
	}
	return nil
}

// append copies the transaction's data.
func (s *store) append(txn transaction) {
	txn.data = s.arena.Copy(txn.data)
	s.push(txn)
	s.record.Buf = s.record.Buf[:0]
	s.record.Int64(int64(txn.zxid))
	s.record.Raw(txn.data)
	index := s.log.Append(s.record.Buf)
	if index != s.baseIndex+int64(len(s.txns)-1) {
		env.Assert(s.env, false, "transaction %v is record %d of the log, but not in memory", txn.zxid, index)
	}
}

// assertDurable checks that the whole log is on disk, at a step where other peers rely on that.
func (s *store) assertDurable(step string) {
	env.Assert(s.env, s.durable() == s.last(), "%s with %v logged, but only %v synced", step, s.last(), s.durable())
}

// durableCount counts the txns that are on disk.
func (s *store) durableCount() int { return int(s.log.Durable() - s.baseIndex) }

func (s *store) durable() Zxid { return s.zxidAfter(s.durableCount()) }

// commit applies the transactions up to zxid.
func (s *store) commit(zxid Zxid) {
	for s.applied < len(s.txns) && s.txns[s.applied].zxid <= zxid {
		txn := s.txns[s.applied]
		s.applied++
		s.sinceSnapshot += 1 + len(txn.data)/bytesPerExtraCount
		s.snapshotDebt = max(s.snapshotDebt-len(txn.data), 0)
		if !txn.hidden {
			s.machine.Apply(txn.zxid, txn.data)
		}
	}
	unneeded := min(s.applied-s.config.Retain, s.durableCount())
	s.forget(max(unneeded, 0))
	if !s.snapshotting && s.snapshotIsDue() {
		s.snapshotting = true
		s.env.Go(s.takeSnapshot)
	}
}

// truncate drops the transactions after zxid.
func (s *store) truncate(t env.Task, zxid Zxid) error {
	keep := s.countUpTo(zxid)
	if keep < s.applied || s.zxidAfter(keep) != zxid {
		return s.protocolError("told to cut the log at %v, but %v is committed and the nearest is %v",
			zxid, s.committed(), s.zxidAfter(keep))
	}
	s.txns = s.txns[:keep]
	return s.log.Truncate(t, s.baseIndex+int64(keep))
}
