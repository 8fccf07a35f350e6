package sim

import (
	"maps"
	"path"
	"slices"
)

// Loss is a way in which synced data goes missing, as after a file system check, a partial restore or a careless rm.
type Loss int

const (
	// LostFile removes a file.
	LostFile Loss = iota
	// LostTail truncates a file.
	LostTail
	// LostFolder removes a directory that holds files and no directory. Losing more than that is WipeDisk.
	LostFolder
)

// Lose powers the node off, and then takes away one file, the end of one, or one folder, chosen at random.
// It reports whether it did. A node with nothing of the kind on its disk is left running.
func (n *Node) Lose(loss Loss) bool {
	if files := n.disk.mounted; files != nil && files.CanLose(loss) {
		n.PowerOff()
		return files.Lose(loss)
	}
	if len(n.disk.root.losable(loss, ".")) == 0 {
		return false
	}
	n.PowerOff()
	candidates := n.disk.root.losable(loss, ".")
	if len(candidates) == 0 {
		return false // the power loss took it first
	}
	r := n.disk.rand
	victim := candidates[r.IntN(len(candidates))]
	name := path.Base(victim.path)
	if loss != LostTail {
		delete(victim.parent.cached, name)
		delete(victim.parent.durable, name)
		victim.parent.revision++
		n.damaged("%s goes missing", victim.path)
		return true
	}
	file := victim.parent.cached[name].file
	file.unpack()
	size := len(file.cached)
	// An empty file, and one that lacks only a few bytes, are the easiest to take for whole.
	sizes := []int{0, r.IntN(size), size - 1 - r.IntN(min(size, 32))}
	file.cached = file.cached[:sizes[r.IntN(len(sizes))]]
	n.damaged("%s is cut from %d to %d bytes", victim.path, size, len(file.cached))
	return true
}

// placedName is a path, with the directory that holds its last part.
type placedName struct {
	parent *directory
	path   string
}

// losable lists the durable names below the directory, whose path is at, that a loss can strike.
func (d *directory) losable(loss Loss, at string) []placedName {
	var found []placedName
	for _, name := range slices.Sorted(maps.Keys(d.durable)) {
		entry := d.durable[name]
		if entry.canSuffer(loss) {
			found = append(found, placedName{d, path.Join(at, name)})
		}
		if entry.dir != nil {
			found = append(found, entry.dir.losable(loss, path.Join(at, name))...)
		}
	}
	return found
}

func (e dirEntry) canSuffer(loss Loss) bool {
	switch loss {
	case LostFile:
		return e.file != nil
	case LostTail:
		return e.file != nil && e.file.durableSize() > 0
	default:
		return e.dir != nil && e.dir.holdsOnlyFiles()
	}
}

func (d *directory) holdsOnlyFiles() bool {
	for _, entry := range d.durable {
		if entry.dir != nil {
			return false
		}
	}
	return len(d.durable) > 0
}
