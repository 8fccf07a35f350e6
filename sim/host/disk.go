package host

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/squall/squall/sim/env"
)

// What a system stores may hold secrets, such as session passwords.
const (
	dirMode  = 0o700
	fileMode = 0o600
)

// MakeDir is os.MkdirAll for private directories whose names survive a power loss.
func MakeDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || dir == "" {
		return err
	}
	parent := filepath.Dir(filepath.Clean(dir))
	if err := MakeDir(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, dirMode); err != nil {
		return err
	}
	return syncAndClose(os.Open(parent))
}

func syncAndClose(handle *os.File, err error) error {
	if err != nil {
		return err
	}
	return errors.Join(handle.Sync(), handle.Close())
}

// disk is a directory that no path can leave. Only fsyncs run off the loop, so
// a full page cache slows the process down rather than growing its memory.
type disk struct {
	process *Process
	root    *os.Root
	open    map[*file]struct{}
	// free is what the file system said last, which holds until freeUntil.
	free      int64
	freeUntil time.Duration
}

// close reports nothing: whatever had to be durable was synced.
func (d *disk) close() {
	for f := range d.open {
		_ = f.handle.Close()
	}
	_ = d.root.Close()
}

func (d *disk) ifAlive(op func() error) error {
	if !d.process.alive() {
		return ErrStopped
	}
	return op()
}

func (d *disk) openFile(name string, flags int) (env.File, error) {
	if !d.process.alive() {
		return nil, ErrStopped
	}
	handle, err := d.root.OpenFile(name, flags, fileMode)
	if err != nil {
		return nil, err
	}
	f := &file{disk: d, handle: handle}
	d.open[f] = struct{}{}
	return f, nil
}

func (d *disk) Create(name string) (env.File, error) {
	return d.openFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL)
}

func (d *disk) Open(name string) (env.File, error) { return d.openFile(name, os.O_RDWR) }

func (d *disk) Mkdir(name string) error {
	return d.ifAlive(func() error { return d.root.Mkdir(name, dirMode) })
}

func (d *disk) Rename(from, to string) error {
	return d.ifAlive(func() error { return d.root.Rename(from, to) })
}

func (d *disk) Remove(name string) error {
	return d.ifAlive(func() error { return d.root.Remove(name) })
}

func (d *disk) List(dir string) (names []string, err error) {
	err = d.ifAlive(func() error {
		entries, err := fs.ReadDir(d.root.FS(), dir)
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		return err
	})
	return names, err
}

func (d *disk) SyncDir(dir string, done func(error)) {
	d.inBackground(func() error { return syncAndClose(d.root.Open(dir)) }, done)
}

// freeLasts spares a busy server a system call for each write.
const freeLasts = time.Millisecond

func (d *disk) Free() int64 {
	if now := d.process.now(); now >= d.freeUntil {
		d.free, d.freeUntil = freeBytes(d.root.Name()), now+freeLasts
	}
	return d.free
}

// freeBytes does not hold a writer back if the file system cannot say: the write will.
func freeBytes(dir string) int64 {
	var stat syscall.Statfs_t
	if syscall.Statfs(dir, &stat) != nil {
		return math.MaxInt64
	}
	return int64(stat.Bavail) * int64(stat.Bsize) //nolint:unconvert // the fields' types differ between systems
}

func (d *disk) inBackground(op func() error, done func(error)) {
	if p := d.process; p.alive() {
		p.helpers.Go(func() {
			err := op()
			p.Do(func() { done(err) })
		})
	}
}

type file struct {
	disk   *disk
	handle *os.File
	closed bool
	syncs  int // the handle outlives Close while any is running
}

func (f *file) ifOpen(op func() error) error {
	if f.closed {
		return &fs.PathError{Op: "use", Path: f.handle.Name(), Err: fs.ErrClosed}
	}
	return f.disk.ifAlive(op)
}

func (f *file) ReadAt(b []byte, offset int64) (n int, err error) {
	err = f.ifOpen(func() error {
		n, err = f.handle.ReadAt(b, offset)
		return err
	})
	return n, err
}

func (f *file) WriteAt(b []byte, offset int64) (n int, err error) {
	err = f.ifOpen(func() error {
		n, err = f.handle.WriteAt(b, offset)
		return err
	})
	return n, err
}

func (f *file) Truncate(size int64) error {
	return f.ifOpen(func() error { return f.handle.Truncate(size) })
}

// Size has no way to fail, and a wrong answer could cut a log short, so an error ends the process.
func (f *file) Size() int64 {
	info, err := f.handle.Stat()
	if err != nil {
		f.disk.process.end(err)
		return 0
	}
	return info.Size()
}

func (f *file) Sync(done func(error)) {
	if f.closed {
		f.disk.inBackground(func() error { return fs.ErrClosed }, done)
		return
	}
	f.syncs++
	f.disk.inBackground(f.handle.Sync, func(err error) {
		f.syncs--
		done(errors.Join(err, f.releaseIfUnused()))
	})
}

func (f *file) Close() error {
	return f.ifOpen(func() error {
		f.closed = true
		return f.releaseIfUnused()
	})
}

func (f *file) releaseIfUnused() error {
	if !f.closed || f.syncs > 0 {
		return nil
	}
	delete(f.disk.open, f)
	return f.handle.Close()
}
