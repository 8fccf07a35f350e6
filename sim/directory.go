package sim

import (
	"maps"
	"math/rand/v2"
	"slices"
)

// directory keeps its names twice: as processes see them, and as the platter has them.
type directory struct {
	cached   map[string]dirEntry
	durable  map[string]dirEntry
	unsynced []dirChange
	flushed  int // changes ever settled, so that a sync can name its point
	// revision rises whenever the names that are sure to survive a power loss may have changed.
	revision int64
}

type dirEntry struct {
	file *inode
	dir  *directory
}

func (e dirEntry) exists() bool { return e != dirEntry{} }

// dirChange is atomic: a create adds a name, a delete removes one, a rename does both.
type dirChange struct {
	remove, add string
	entry       dirEntry
}

func (c dirChange) applyTo(names map[string]dirEntry) {
	if c.remove != "" && names[c.remove] == c.entry {
		delete(names, c.remove)
	}
	if c.add != "" {
		names[c.add] = c.entry
	}
}

func newDirectory() *directory {
	return &directory{cached: map[string]dirEntry{}, durable: map[string]dirEntry{}}
}

func (d *directory) change(c dirChange) {
	c.applyTo(d.cached)
	d.unsynced = append(d.unsynced, c)
	if c.remove != "" && d.durable[c.remove].exists() {
		d.revision++
	}
}

func (d *directory) flush(upTo int, deleted func(*inode)) {
	count := max(upTo-d.flushed, 0)
	for _, c := range d.unsynced[:count] {
		nameless := c.entry.file
		if c.add != "" {
			nameless = d.durable[c.add].file
		}
		if nameless != nil && (c.add == "" || nameless != c.entry.file) {
			deleted(nameless)
		}
		c.applyTo(d.durable)
		d.revision++
	}
	d.unsynced, d.flushed = slices.Delete(d.unsynced, 0, count), d.flushed+count
}

func (d *directory) names() []string {
	names := slices.AppendSeq(make([]string, 0, len(d.cached)), maps.Keys(d.cached))
	slices.Sort(names)
	return names
}

// losePower keeps or loses each unsynced change on its own: POSIX promises no order.
func (d *directory) losePower(r *rand.Rand) {
	for _, c := range d.unsynced {
		if r.IntN(2) == 0 {
			continue
		}
		// If an earlier rename was lost, the file is still under an older name.
		maps.DeleteFunc(d.durable, func(_ string, e dirEntry) bool { return e == c.entry })
		c.applyTo(d.durable)
	}
	d.flushed += len(d.unsynced)
	d.revision += int64(len(d.unsynced))
	d.unsynced, d.cached = nil, maps.Clone(d.durable)
	for _, name := range d.names() {
		if entry := d.cached[name]; entry.dir != nil {
			entry.dir.losePower(r)
		} else {
			entry.file.losePower(r)
		}
	}
}
