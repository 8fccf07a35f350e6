package sim

import (
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/squall/squall/sim/env"
)

var (
	errDead           = errors.New("the process has crashed")
	errIsDirectory    = errors.New("is a directory")
	errNotEmpty       = errors.New("directory not empty")
	errOtherDirectory = errors.New("cannot rename into another directory")
)

// mount is one process's view of its node's disk.
type mount struct {
	process *process
	disk    *disk
}

func pathError(op, name string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: name, Err: err}
}

func (m mount) directory(name string) (*directory, error) {
	if name == "." && m.process.alive {
		return m.disk.root, nil
	}
	_, entry, err := m.locate(name)
	if err == nil && entry.dir == nil {
		err = fs.ErrNotExist
	}
	return entry.dir, err
}

// locate finds the directory that holds a name, and what the name stands for there, if anything.
func (m mount) locate(name string) (*directory, dirEntry, error) {
	if !m.process.alive {
		return nil, dirEntry{}, errDead
	}
	if !fs.ValidPath(name) || name == "." {
		return nil, dirEntry{}, fs.ErrInvalid
	}
	for dir := m.disk.root; dir != nil; {
		part, rest, deeper := strings.Cut(name, "/")
		if !deeper {
			return dir, dir.cached[part], nil
		}
		dir, name = dir.cached[part].dir, rest
	}
	return nil, dirEntry{}, fs.ErrNotExist
}

func (m mount) locateFile(name string) (*directory, dirEntry, error) {
	dir, entry, err := m.locate(name)
	switch {
	case err == nil && entry.dir != nil:
		err = errIsDirectory
	case err == nil && entry.file == nil:
		err = fs.ErrNotExist
	}
	return dir, entry, err
}

func (m mount) add(name string, entry dirEntry) error {
	dir, existing, err := m.locate(name)
	if err == nil && existing.exists() {
		err = fs.ErrExist
	}
	if err == nil {
		err = m.disk.failure(DiskOpen)
	}
	if err == nil {
		m.logChange("creates", name)
		m.change(dir, dirChange{add: path.Base(name), entry: entry})
	}
	return pathError("create", name, err)
}

func (m mount) change(dir *directory, c dirChange) {
	dir.change(c)
	m.disk.node.world.signal(m.disk.node, NameChanged)
}

func (m mount) Create(name string) (env.File, error) {
	created := &inode{}
	if err := m.add(name, dirEntry{file: created}); err != nil {
		return nil, err
	}
	return m.handle(name, created), nil
}

func (m mount) Mkdir(name string) error { return m.add(name, dirEntry{dir: newDirectory()}) }

func (m mount) Open(name string) (env.File, error) {
	_, entry, err := m.locateFile(name)
	if err == nil {
		err = m.disk.failure(DiskOpen)
	}
	if err != nil {
		return nil, pathError("open", name, err)
	}
	return m.handle(name, entry.file), nil
}

func (m mount) handle(name string, n *inode) *file {
	n.handles++
	return &file{mount: m, name: name, inode: n}
}

func (m mount) List(name string) ([]string, error) {
	dir, err := m.directory(name)
	if err == nil {
		err = m.disk.failure(DiskList)
	}
	if err != nil {
		return nil, pathError("list", name, err)
	}
	return dir.names(), nil
}

func (m mount) Rename(from, to string) error {
	dir, entry, err := m.locateFile(from)
	if err != nil {
		return pathError("rename", from, err)
	}
	toDir, replaced, err := m.locate(to)
	switch {
	case err != nil:
	case toDir != dir:
		err = errOtherDirectory
	case replaced.dir != nil:
		err = errIsDirectory
	default:
		err = m.disk.failure(DiskRename)
	}
	if err == nil {
		m.logChange("renames", from, to)
		m.change(dir, dirChange{remove: path.Base(from), add: path.Base(to), entry: entry})
	}
	return pathError("rename", to, err)
}

func (m mount) Remove(name string) error {
	dir, entry, err := m.locate(name)
	switch {
	case err != nil:
	case !entry.exists():
		err = fs.ErrNotExist
	case entry.dir != nil && len(entry.dir.cached) > 0:
		err = errNotEmpty
	default:
		err = m.disk.failure(DiskRemove)
	}
	if err == nil {
		m.logChange("removes", name)
		m.change(dir, dirChange{remove: path.Base(name), entry: entry})
	}
	return pathError("remove", name, err)
}

func (m mount) SyncDir(name string, done func(error)) {
	dir, err := m.directory(name)
	if err != nil {
		m.process.After(0, func() { done(pathError("sync", name, err)) })
		return
	}
	m.disk.sync(m.process, syncRequest{name: name, dir: dir, upTo: dir.flushed + len(dir.unsynced), done: done})
}
