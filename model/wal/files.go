package wal

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"github.com/squall/squall/sim/env"
)

// ErrDamaged means that bytes which had been synced are wrong or gone.
var ErrDamaged = errors.New("synced data is damaged")

// Missing is the ErrDamaged of a file that should exist.
func Missing(name string) error { return fmt.Errorf("%s is missing: %w", name, ErrDamaged) }

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checksum is CRC-32C, continued from seed.
func Checksum(seed uint32, b []byte) uint32 { return crc32.Update(seed, castagnoli, b) }

// EnsureDir makes a directory and its parents if need be. It also syncs them,
// since a process that was killed may have left changes in the page cache.
func EnsureDir(t env.Task, disk env.Disk, dir string) error {
	if dir != "." {
		if err := EnsureDir(t, disk, path.Dir(dir)); err != nil {
			return err
		}
		err := disk.Mkdir(dir)
		if err == nil {
			return syncDir(t, disk, path.Dir(dir))
		}
		if !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return syncDir(t, disk, dir)
}

func syncDir(t env.Task, disk env.Disk, dir string) error {
	return env.Await(t, func(done func(error)) { disk.SyncDir(dir, done) })
}

// SetAside renames every file in some directories, so that their owner starts
// afresh and an operator can still salvage them. It keeps only the latest of each name.
func SetAside(t env.Task, disk env.Disk, dirs ...string) error {
	const suffix = ".damaged"
	for _, dir := range dirs {
		if err := EnsureDir(t, disk, dir); err != nil {
			return err
		}
		names, err := disk.List(dir)
		for _, name := range names {
			if !strings.HasSuffix(name, suffix) {
				err = errors.Join(err, disk.Rename(dir+"/"+name, dir+"/"+name+suffix))
			}
		}
		if err = errors.Join(err, syncDir(t, disk, dir)); err != nil {
			return err
		}
	}
	return nil
}

// FileExists reports whether there is a file of the name.
func FileExists(disk env.Disk, name string) (bool, error) {
	f, err := disk.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, f.Close()
}

// RemoveFile durably removes a file, if it exists.
func RemoveFile(t env.Task, disk env.Disk, name string) error {
	if err := disk.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return syncDir(t, disk, path.Dir(name))
}

// WriteFile replaces a file atomically and durably by the parts, and appends a checksum for ReadFile.
// The files of a directory share one temporary name, so only one of them may be written at a time.
func WriteFile(t env.Task, disk env.Disk, name string, parts ...[]byte) error {
	dir := path.Dir(name)
	temporary := path.Join(dir, "incomplete")
	if err := disk.Remove(temporary); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	f, err := disk.Create(temporary)
	if err != nil {
		return err
	}
	for _, part := range append(parts, checksumOf(parts)) {
		if err == nil {
			_, err = f.WriteAt(part, f.Size())
		}
	}
	if err == nil {
		err = env.Await(t, f.Sync)
	}
	if err = errors.Join(err, f.Close()); err != nil {
		return err
	}
	if err := disk.Rename(temporary, name); err != nil {
		return err
	}
	return syncDir(t, disk, dir)
}

func checksumOf(parts [][]byte) []byte {
	sum := uint32(1)
	for _, part := range parts {
		sum = Checksum(sum, part)
	}
	return binary.BigEndian.AppendUint32(nil, sum)
}

// ReadFile returns what WriteFile wrote, or an error that wraps ErrDamaged or fs.ErrNotExist.
func ReadFile(disk env.Disk, name string) ([]byte, error) {
	sealed, err := readNamed(disk, name)
	if err != nil {
		return nil, err
	}
	end := len(sealed) - crc32.Size
	// A file that is cut to the four bytes of the number 1 would pass for an empty one with its checksum.
	if end <= 0 || binary.BigEndian.Uint32(sealed[end:]) != Checksum(1, sealed[:end]) {
		return nil, fmt.Errorf("%s is cut short or corrupt: %w", name, ErrDamaged)
	}
	return sealed[:end], nil
}

func readNamed(disk env.Disk, name string) ([]byte, error) {
	f, err := disk.Open(name)
	if err != nil {
		return nil, err
	}
	content, err := readAll(f)
	return content, errors.Join(err, f.Close())
}

func readAll(f env.File) ([]byte, error) {
	content := make([]byte, f.Size())
	_, err := f.ReadAt(content, 0)
	return content, err
}

// Series is a family of numbered files in one directory, such as segments or snapshots.
type Series struct {
	Dir, Suffix string
}

// Path names the file of a number. Names sort as their numbers do.
func (s Series) Path(number int64) string {
	digits := hex.AppendEncode(make([]byte, 0, 16), binary.BigEndian.AppendUint64(make([]byte, 0, 8), uint64(number)))
	return s.Dir + "/" + string(digits) + s.Suffix
}

// List returns the numbers that have a file, in rising order. A missing directory has none.
func (s Series) List(disk env.Disk) ([]int64, error) {
	names, err := disk.List(s.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var numbers []int64
	for _, name := range names {
		digits, hasSuffix := strings.CutSuffix(name, s.Suffix)
		number, parseErr := strconv.ParseInt(digits, 16, 64)
		if hasSuffix && parseErr == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers, err
}
