package bookie

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"slices"

	"github.com/squall/squall/model/wal"
	"github.com/squall/squall/model/wire"
	"github.com/squall/squall/sim/env"
)

// A table file is [entry count][index][checksum of both][entries]. Start-up reads
// only the index. The entries carry their writer's checksum, which every read verifies.
const (
	countSize    = 4
	indexRowSize = 28
)

// table is an immutable file of entries.
type table struct {
	number  int64
	path    string
	entries []*entry
	// bytes counts all its entries, and liveBytes those that are not dead.
	bytes, liveBytes int64
}

func (s *storage) writeTable(t env.Task, entries []*entry) error {
	if len(entries) == 0 {
		return nil
	}
	size := countSize + indexRowSize*len(entries) + crc32.Size
	for _, e := range entries {
		size += int(e.size)
	}
	file := wire.Encoder{Buf: make([]byte, 0, size)}
	file.Count(len(entries))
	for _, e := range entries {
		file.Int64(e.ledger)
		file.Int64(e.id)
		file.Int64(e.confirmed)
		file.Int32(e.size)
	}
	file.Int32(int32(wal.Checksum(1, file.Buf)))
	start := int64(len(file.Buf))
	for _, e := range entries {
		data, err := s.content(e)
		if err != nil {
			return err
		}
		file.Raw(data)
	}
	if err := wal.WriteFile(t, s.env.Disk(), s.series.Path(s.nextTable), file.Buf); err != nil {
		return err
	}
	s.addTable(s.nextTable, entries, start)
	return nil
}

func (s *storage) addTable(number int64, entries []*entry, offset int64) {
	added := &table{number: number, path: s.series.Path(number), entries: entries}
	for _, e := range entries {
		e.data = nil
		e.table, e.offset = added, offset
		offset += int64(e.size)
		added.bytes += int64(e.size)
		if !e.dead {
			added.liveBytes += int64(e.size)
		}
	}
	s.tables = append(s.tables, added)
	s.nextTable = number + 1
}

func (s *storage) loadTable(number int64) error {
	path := s.series.Path(number)
	count, err := s.readAt(path, 0, countSize)
	if err != nil {
		return err
	}
	rows := int64(uint32(wire.NewDecoder(count).Int32()))
	head, err := s.readAt(path, 0, countSize+rows*indexRowSize+crc32.Size)
	if err != nil {
		return err
	}
	d := wire.NewDecoder(head)
	entries := wire.List(d, indexRowSize, func(d *wire.Decoder) *entry {
		return &entry{ledger: d.Int64(), id: d.Int64(), confirmed: d.Int64(), size: d.Int32()}
	})
	if uint32(d.Int32()) != wal.Checksum(1, head[:len(head)-crc32.Size]) {
		return fmt.Errorf("%s: bad index checksum: %w", path, wal.ErrDamaged)
	}
	end := int64(len(head))
	for _, e := range entries {
		s.index(e)
		end += int64(e.size)
	}
	// The checksum that wal.WriteFile puts last is read only to see that the file is all there.
	if _, err := s.readAt(path, end, crc32.Size); err != nil {
		return err
	}
	s.addTable(number, entries, int64(len(head)))
	return nil
}

func (s *storage) content(e *entry) ([]byte, error) {
	if e.table == nil {
		return e.data, nil
	}
	data, err := s.readAt(e.table.path, e.offset, int64(e.size))
	if err != nil {
		return data, err
	}
	_, sound := Unseal(e.ledger, e.id, data)
	if !sound {
		return nil, fmt.Errorf("%s: entry %d of ledger %d: bad checksum: %w",
			e.table.path, e.id, e.ledger, wal.ErrDamaged)
	}
	return data, nil
}

// openTable is the table that was read last. Reads come in runs, and opening a file costs more than reading an entry.
type openTable struct {
	path string
	file env.File // nil if there is none
}

func (o *openTable) open(disk env.Disk, path string) error {
	if o.file != nil && o.path == path {
		return nil
	}
	if err := o.close(); err != nil {
		return err
	}
	file, err := disk.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return wal.Missing(path)
	}
	o.path, o.file = path, file
	return err
}

func (o *openTable) close() error {
	file := o.file
	if file == nil {
		return nil
	}
	o.file = nil
	return file.Close()
}

func (s *storage) readAt(path string, offset, size int64) ([]byte, error) {
	if err := s.reading.open(s.env.Disk(), path); err != nil {
		return nil, err
	}
	if offset+size > s.reading.file.Size() {
		return nil, fmt.Errorf("%s is cut short: %w", path, wal.ErrDamaged)
	}
	data := make([]byte, size)
	_, err := s.reading.file.ReadAt(data, offset)
	return data, err
}

// sparseTables lists the tables of which less than half is still wanted, until their survivors would fill a table.
func (s *storage) sparseTables() []*table {
	var sparse []*table
	var survivors int64
	for _, candidate := range s.tables {
		mostlyDead := 2*candidate.liveBytes < candidate.bytes
		fits := candidate.liveBytes == 0 || survivors < checkpointBytes
		if mostlyDead && fits {
			sparse = append(sparse, candidate)
			survivors += candidate.liveBytes
		}
	}
	return sparse
}

func (s *storage) removeTables(tables []*table) error {
	// An open file would keep its space.
	err := s.reading.close()
	for _, old := range tables {
		isNeeded := slices.ContainsFunc(old.entries, func(e *entry) bool { return !e.dead && e.table == old })
		env.Assert(s.env, !isNeeded, "removes %s, which has the only copy of a live entry", old.path)
		err = errors.Join(err, s.env.Disk().Remove(old.path))
		s.env.Probe("bookie/freed-table")
	}
	return err
}
