package sim

import (
	"math/rand/v2"
	"slices"
)

// SectorSize is the unit in which unsynced writes are kept, lost or torn.
const SectorSize = 512

// inode keeps a file's bytes as the page cache has them, and how to undo the
// changes that the platter lacks. So only a fault pays for a second copy.
type inode struct {
	cached   []byte
	unsynced []undo
	// replaced holds the bytes that the undos point to, and is reused once all are settled.
	replaced []byte
	handles  int // that are open
	flushed  int // changes ever settled, so that a sync can name its point
	// unwritten has, by page number, what the platter holds in place of each page whose fsync failed.
	// The cache keeps such a page, marked clean, so no later fsync writes it unless it is changed again.
	unwritten map[int][]byte
	// packed, if set, takes the place of cached. Then nothing is unsynced or unwritten.
	packed *packed
	rested bool
	few    [1]undo // most files never have more that are unsynced
}

// fileChange writes data at offset or, if data is nil, truncates there.
type fileChange struct {
	offset int
	data   []byte
}

// undo is a change that is not synced, with what it replaced.
type undo struct {
	offset, length int // a truncation has no length
	oldSize        int
	overwritten    []byte
}

func (c fileChange) applyTo(content []byte) []byte {
	end := c.offset + len(c.data)
	if end > cap(content) {
		content = append(make([]byte, 0, largerCapacity(cap(content), end)), content...)
	}
	if size := len(content); c.data == nil || end > size {
		content = content[:end]
		clear(content[min(size, c.offset):c.offset])
	}
	copy(content[c.offset:], c.data)
	return content
}

func (n *inode) apply(c fileChange) {
	size := len(n.cached)
	u := undo{offset: c.offset, length: len(c.data), oldSize: size}
	if n.unsynced == nil {
		n.unsynced = n.few[:0]
	}
	if len(n.unsynced) == 0 {
		n.replaced = n.replaced[:0]
	} else if len(n.replaced) > SectorSize {
		n.replaced = nil // a file that is never all synced must not keep all that it ever held
	}
	if start := len(n.replaced); c.offset < size && c.data == nil {
		u.overwritten = slices.Clone(n.cached[c.offset:])
	} else if c.offset < size {
		n.replaced = append(n.replaced, n.cached[c.offset:min(size, c.offset+len(c.data))]...)
		u.overwritten = n.replaced[start:]
	}
	n.cached = c.applyTo(n.cached)
	n.unsynced = append(n.unsynced, u)
}

// recycle takes the memory of a file that has lost its last name for good.
func (w *World) recycle(n *inode) {
	if n.handles == 0 && len(n.unsynced) == 0 {
		w.buffers.free(n.cached)
		n.cached = nil
	}
}

// rewind empties the page cache, so that cached is what the platter has. It returns the changes that were not synced.
func (n *inode) rewind() []fileChange {
	n.unpack()
	changes := make([]fileChange, len(n.unsynced))
	for i, u := range slices.Backward(n.unsynced) {
		changes[i].offset = u.offset
		if u.length > 0 {
			changes[i].data = slices.Clone(n.cached[u.offset : u.offset+u.length])
		}
		n.cached = fileChange{offset: u.oldSize}.applyTo(n.cached)
		copy(n.cached[min(u.offset, u.oldSize):], u.overwritten)
	}
	n.unsynced = n.unsynced[:0]
	return changes
}

func (n *inode) redo(changes []fileChange) {
	for _, c := range changes {
		n.apply(c)
	}
}

// covered counts the unsynced changes before a sync's point.
func (n *inode) covered(upTo int) int { return max(upTo-n.flushed, 0) }

// flush settles the changes before a sync's point. They stay readable whether or not the sync succeeded.
func (n *inode) flush(upTo int, succeeded bool) {
	count := n.covered(upTo)
	if !succeeded {
		n.failWriteback(count)
	} else if len(n.unwritten) > 0 {
		n.finishWriteback(count)
	}
	n.flushed += count
	n.unsynced = slices.Delete(n.unsynced, 0, count)
}

func (n *inode) durableSize() int {
	if len(n.unsynced) > 0 {
		return n.unsynced[0].oldSize
	}
	return n.size()
}

// sectorFate says what power loss does to the unsynced writes in one sector:
// those before the cut are kept, and the rest are lost or turn to noise.
type sectorFate struct {
	cut   int
	noise bool
}

func drawFate(r *rand.Rand, keepPerMille int) sectorFate {
	switch {
	case chance(r, keepPerMille):
		return sectorFate{cut: SectorSize}
	case chance(r, 600):
		return sectorFate{}
	default:
		return sectorFate{cut: r.IntN(SectorSize), noise: r.IntN(2) == 0}
	}
}

func (n *inode) losePower(r *rand.Rand) {
	n.dropUnwritten()
	if len(n.unsynced) == 0 {
		return
	}
	// One rate for the file makes "nearly all" and "nearly none" as likely as a mix.
	keepPerMille := []int{0, 500, 900}[r.IntN(3)]
	fates, cachedSize := map[int]sectorFate{}, len(n.cached)
	for _, c := range n.rewind() {
		if c.data == nil && chance(r, keepPerMille) {
			n.cached = c.applyTo(n.cached)
		}
		for at, rest := c.offset, c.data; len(rest) > 0; {
			sector := at / SectorSize
			if _, drawn := fates[sector]; !drawn {
				fates[sector] = drawFate(r, keepPerMille)
			}
			size := min(len(rest), SectorSize-at%SectorSize)
			n.salvage(r, fates[sector], at, rest[:size])
			at, rest = at+size, rest[size:]
		}
	}
	// The new length may be on disk without the bytes, which then read as zeros.
	if cachedSize > len(n.cached) && chance(r, 250) {
		n.cached = fileChange{offset: cachedSize}.applyTo(n.cached)
	}
}

// salvage applies a write that lies within one sector, as far as its fate allows.
func (n *inode) salvage(r *rand.Rand, fate sectorFate, at int, data []byte) {
	kept := min(max(fate.cut-at%SectorSize, 0), len(data))
	for ; fate.noise && kept < len(data); kept++ {
		// Linux writes whole pages, so a byte that is written again unchanged is as safe as its neighbours.
		noise := byte(r.Uint32())
		unchanged := at+kept < len(n.cached) && n.cached[at+kept] == data[kept]
		if !unchanged {
			data[kept] = noise
		}
	}
	if kept > 0 {
		n.cached = fileChange{at, data[:kept]}.applyTo(n.cached)
	}
}
