package bookie

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/squall/squall/model/wal"
	"github.com/squall/squall/sim/env"
)

// storage indexes every entry, whether it is still in memory or in a table.
type storage struct {
	env          env.Env
	manifestPath string
	series       wal.Series

	ledgers    map[int64]*ledgerState
	fresh      []*entry // in the journal and in memory, but in no table yet
	freshBytes int64
	fenced     map[int64]struct{}
	tables     []*table
	nextTable  int64
	reading    openTable
	liveBytes  int64
	// horizon is the highest ledger whose fence has been forgotten. It is saved with the fences that are left.
	horizon int64
	// replayFrom is the journal index of the last checkpoint.
	replayFrom int64
	// tablesUnlisted is set if the manifest that was read is of format 1.
	tablesUnlisted bool
	// damage is set once a stored entry has been found to be wrong.
	damage error
}

type ledgerState struct {
	confirmed int64
	entries   []*entry // by id. A map would take more memory than a short ledger's entries.
	// cleared is set once it is known that no fence of this ledger has been forgotten. It is not saved.
	cleared bool
}

// search finds the place of an entry, or where it belongs.
func (l *ledgerState) search(id int64) (place int, found bool) {
	if n := len(l.entries); n == 0 || l.entries[n-1].id < id {
		return n, false
	}
	return slices.BinarySearchFunc(l.entries, id, func(e *entry, id int64) int { return cmp.Compare(e.id, id) })
}

// entry returns nil if there is none.
func (l *ledgerState) entry(id int64) *entry {
	place, found := l.search(id)
	if !found {
		return nil
	}
	return l.entries[place]
}

type entry struct {
	ledger, id int64
	confirmed  int64
	size       int32
	dead       bool // replaced by a later copy, or its ledger deleted

	data   []byte // nil once it is in a table
	table  *table
	offset int64
}

// readStorage indexes the tables, and changes nothing on disk.
func readStorage(e env.Env, config Config) (*storage, error) {
	s := &storage{
		env:          e,
		manifestPath: config.manifestPath(),
		series:       wal.Series{Dir: config.Dir + tablesDir, Suffix: ".table"},
		ledgers:      map[int64]*ledgerState{},
		fenced:       map[int64]struct{}{},
	}
	m, err := readManifest(e.Disk(), s.manifestPath)
	if err != nil {
		return nil, err
	}
	s.replayFrom, s.horizon, s.tablesUnlisted = m.replayFrom, m.horizon, m.tablesUnlisted
	for _, id := range m.fenced {
		s.fence(id)
	}
	// A crash in a checkpoint leaves more tables than are listed, which only repeat entries.
	numbers, err := s.series.List(e.Disk())
	if err != nil {
		return nil, err
	}
	numbers = append(numbers, m.tables...)
	slices.Sort(numbers)
	for _, number := range slices.Compact(numbers) {
		if err := errors.Join(s.loadTable(number), s.reading.close()); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// replay takes in a record of the journal.
func (s *storage) replay(record []byte) {
	r, err := DecodeRequest(record)
	if err != nil {
		s.damage = fmt.Errorf("a record of the journal: %w", err)
		return
	}
	s.apply(&r)
}

func (s *storage) ledger(id int64) *ledgerState {
	if s.ledgers[id] == nil {
		s.ledgers[id] = &ledgerState{confirmed: NoEntry}
	}
	return s.ledgers[id]
}

func (s *storage) fence(id int64) {
	s.ledger(id)
	s.fenced[id] = struct{}{}
}

func (s *storage) isFenced(id int64) bool {
	_, fenced := s.fenced[id]
	return fenced
}

func (s *storage) ledgerIDs() []int64 { return slices.Sorted(maps.Keys(s.ledgers)) }
func (s *storage) fencedIDs() []int64 { return slices.Sorted(maps.Keys(s.fenced)) }

// apply takes in a journalled request, and keeps its Data.
func (s *storage) apply(r *Request) {
	if r.Op != Add && r.Op != Restore {
		s.fence(r.Ledger)
		return
	}
	e := &entry{ledger: r.Ledger, id: r.Entry, confirmed: r.Confirmed, size: int32(len(r.Data)), data: r.Data}
	s.index(e)
	s.fresh = append(s.fresh, e)
	s.freshBytes += int64(e.size) + indexRowSize
}

func (s *storage) index(e *entry) {
	ledger := s.ledger(e.ledger)
	place, found := ledger.search(e.id)
	if found {
		earlier := ledger.entries[place]
		// An entry is sent again after a time-out or by recovery, but it never changes.
		if earlier.size != e.size {
			env.Assert(s.env, false, "entry %d of ledger %d changes from %d to %d bytes",
				e.id, e.ledger, earlier.size, e.size)
		}
		s.discard(earlier)
		ledger.entries[place] = e
	} else {
		ledger.entries = slices.Insert(ledger.entries, place, e)
	}
	ledger.confirmed = max(ledger.confirmed, e.confirmed)
	s.liveBytes += int64(e.size)
}

func (s *storage) discard(e *entry) {
	e.dead = true
	s.liveBytes -= int64(e.size)
	if e.table != nil {
		e.table.liveBytes -= int64(e.size)
	}
}

// drop forgets a deleted ledger. The horizon must cover its fence, or the old writer could start the ledger again.
func (s *storage) drop(id int64, raiseHorizon bool) {
	for _, e := range s.ledger(id).entries {
		s.discard(e)
	}
	delete(s.ledgers, id)
	if s.isFenced(id) && raiseHorizon {
		s.env.Probe("bookie/forgot-fence")
		s.horizon = max(s.horizon, id)
	}
	delete(s.fenced, id)
}

func (s *storage) read(r *Request) Response {
	response := Response{Confirmed: NoEntry}
	var e *entry
	if ledger := s.ledgers[r.Ledger]; ledger != nil {
		response.Confirmed, e = ledger.confirmed, ledger.entry(r.Entry)
	}
	if r.Op == ReadConfirmed {
		return response
	}
	if e == nil {
		response.Status = Absent
		return response
	}
	data, err := s.content(e)
	response.Data = data
	if err != nil {
		response.Status = Unreadable
	}
	if errors.Is(err, wal.ErrDamaged) {
		s.damage = err
	}
	return response
}

// checkpoint writes the fresh entries to a table, together with the survivors
// of tables that are mostly dead. Only then may those tables and the journal go.
func (s *storage) checkpoint(t env.Task, journal *wal.Log) error {
	m := manifest{replayFrom: journal.Next(), horizon: s.horizon, fenced: s.fencedIDs()}
	entries, sparse := s.fresh, s.sparseTables()
	s.fresh, s.freshBytes = nil, 0
	for _, old := range sparse {
		entries = append(entries, old.entries...)
	}
	live := slices.DeleteFunc(entries, func(e *entry) bool { return e.dead })
	if err := s.writeTable(t, live); err != nil {
		return err
	}
	// The manifest must not point past the durable end of the journal. Also, an entry
	// that was left out because a later copy replaced it now exists only in the journal.
	journal.Flush(t)
	s.tables = slices.DeleteFunc(s.tables, func(candidate *table) bool { return slices.Contains(sparse, candidate) })
	if err := s.saveManifest(t, m); err != nil {
		return err
	}
	s.replayFrom = m.replayFrom
	journal.Purge(m.replayFrom)
	s.env.Probe("bookie/checkpoint")
	return s.removeTables(sparse)
}

// saveManifest writes the manifest with the present tables.
func (s *storage) saveManifest(t env.Task, m manifest) error {
	for _, kept := range s.tables {
		m.tables = append(m.tables, kept.number)
	}
	return wal.WriteFile(t, s.env.Disk(), s.manifestPath, m.encode())
}
