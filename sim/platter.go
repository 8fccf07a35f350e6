package sim

import (
	"slices"
	"strings"
)

// Platter shows a check what one folder of a node's [env.Disk] is sure to hold after a power loss: the files whose
// names are synced and have not been removed since, each with its synced bytes. Reading it changes nothing.
type Platter struct {
	disk *disk
	path string
	// dir is the folder as it was last found under root, or nil.
	root, dir *directory
	scratch   []byte
	// found has the last two files that were asked for, since a check reads a log and its mark after every fsync.
	found [2]foundFile
}

type foundFile struct {
	dir      *directory
	revision int64
	name     string
	inode    *inode
}

// Platter returns a view of a folder, which need not exist yet.
func (n *Node) Platter(folder string) *Platter { return &Platter{disk: n.disk, path: folder} }

// folder returns nil unless every name on the way to the folder is synced.
func (p *Platter) folder() *directory {
	if p.dir != nil && p.root == p.disk.root {
		return p.dir
	}
	p.root, p.dir = p.disk.root, p.disk.root
	for part := range strings.SplitSeq(p.path, "/") {
		if p.dir != nil && part != "." {
			p.dir = p.dir.durable[part].dir
		}
	}
	return p.dir
}

// Changes is a number that differs whenever a file may have come, gone or been replaced. A write does not change it.
func (p *Platter) Changes() int64 {
	dir := p.folder()
	if dir == nil {
		return 0
	}
	return 1 + dir.revision
}

// Names yields the names of the files, in no fixed order.
func (p *Platter) Names(yield func(name string) bool) {
	dir := p.folder()
	if dir == nil {
		return
	}
	for name, entry := range dir.durable {
		if entry.file != nil && !dir.isRemoving(name) && !yield(name) {
			return
		}
	}
}

// Has reports whether there is a file of the name.
func (p *Platter) Has(name string) bool { return p.file(name) != nil }

// file finds the file that a name is sure to have. One that is being replaced is still the old one.
func (p *Platter) file(name string) *inode {
	dir := p.folder()
	if dir == nil {
		return nil
	}
	for i := range p.found {
		if f := &p.found[i]; f.dir == dir && f.revision == dir.revision && f.name == name {
			return f.inode
		}
	}
	if dir.isRemoving(name) {
		return nil
	}
	file := dir.durable[name].file
	p.found[0], p.found[1] = foundFile{dir, dir.revision, name, file}, p.found[0]
	return file
}

func (d *directory) isRemoving(name string) bool {
	return slices.ContainsFunc(d.unsynced, func(c dirChange) bool { return c.remove == name })
}

// Read returns a file's synced bytes, or nil if there is no such file.
// They may not be changed, and are valid until the next call or event.
func (p *Platter) Read(name string) []byte {
	file := p.file(name)
	switch {
	case file == nil:
		return nil
	case file.onlyAppended():
		return file.cached[:file.durableSize()]
	}
	p.scratch = slices.Grow(p.scratch[:0], file.size())[:file.size()]
	file.read(p.scratch, 0)
	p.scratch = file.withoutUnsynced(p.scratch)
	return p.scratch
}

// onlyAppended reports whether the platter has just the start of what the page cache has.
func (n *inode) onlyAppended() bool {
	overwrites := func(u undo) bool { return u.offset < u.oldSize }
	return n.packed == nil && len(n.unwritten) == 0 && !slices.ContainsFunc(n.unsynced, overwrites)
}

// withoutUnsynced turns a copy of the cached bytes into what the platter has.
func (n *inode) withoutUnsynced(content []byte) []byte {
	for _, u := range slices.Backward(n.unsynced) {
		content = fileChange{offset: u.oldSize}.applyTo(content)
		copy(content[min(u.offset, u.oldSize):], u.overwritten)
	}
	for page, old := range n.unwritten {
		copy(content[min(page*PageSize, len(content)):], old)
	}
	return content
}
