package sim

import (
	"cmp"
	"io"
	"io/fs"

	"github.com/squall/squall/sim/env"
)

// file is an open handle.
type file struct {
	mount
	name   string
	inode  *inode
	closed bool
}

func (f *file) usable(op string, offset int64) error {
	switch {
	case !f.process.alive:
		return pathError(op, f.name, errDead)
	case f.closed:
		return pathError(op, f.name, fs.ErrClosed)
	case offset < 0:
		return pathError(op, f.name, fs.ErrInvalid)
	}
	return nil
}

func (f *file) Size() int64 { return int64(f.inode.size()) }

func (f *file) ReadAt(b []byte, offset int64) (int, error) {
	if err := cmp.Or(f.usable("read", offset), pathError("read", f.name, f.disk.failure(DiskRead))); err != nil {
		return 0, err
	}
	from := int(min(offset, f.Size()))
	f.disk.rotBeforeRead(namedFile{f.name, f.inode}, from, from+len(b))
	n := f.inode.read(b, from)
	if n < len(b) {
		return n, io.EOF
	}
	return n, nil
}

func (f *file) WriteAt(b []byte, offset int64) (int, error) {
	if err := cmp.Or(f.usable("write", offset), pathError("write", f.name, f.disk.failure(DiskWrite))); err != nil {
		return 0, err
	}
	growth := max(offset+int64(len(b))-f.Size(), 0)
	fits := max(len(b)-int(growth-f.disk.allot(growth)), 0)
	if fits > 0 {
		f.change(fileChange{int(offset), b[:fits]})
	}
	if fits < len(b) {
		f.disk.stats.NoSpace++
		return fits, pathError("write", f.name, env.ErrNoSpace)
	}
	return fits, nil
}

func (f *file) Truncate(size int64) error {
	err := f.usable("truncate", size)
	if err == nil {
		err = pathError("truncate", f.name, f.disk.failure(DiskTruncate))
	}
	if err == nil {
		f.change(fileChange{offset: int(size)})
	}
	return err
}

func (f *file) change(c fileChange) {
	w := f.disk.node.world
	if w.logsActions() && c.data == nil {
		f.process.Logf("cuts %s to %d bytes", f.name, c.offset)
	} else if w.logsActions() {
		f.process.Logf("writes %d bytes at %d of %s", len(c.data), c.offset, f.name)
	}
	w.digest.add(uint64(c.offset))
	w.digest.addBytes(c.data)
	f.inode.unpack()
	f.inode.cached = w.buffers.grow(f.inode.cached, c.offset+len(c.data))
	f.inode.apply(c)
	f.disk.wrote(len(c.data))
	w.signal(f.disk.node, Wrote)
}

func (f *file) Sync(done func(error)) {
	if err := f.usable("sync", 0); err != nil {
		f.process.After(0, func() { done(err) })
		return
	}
	f.disk.sync(f.process,
		syncRequest{name: f.name, file: f.inode, upTo: f.inode.flushed + len(f.inode.unsynced), done: done})
}

func (f *file) Close() error {
	err := f.usable("close", 0)
	f.closed = true
	if err == nil {
		f.inode.handles--
		f.inode.rest()
	}
	return err
}
