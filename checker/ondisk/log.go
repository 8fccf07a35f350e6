package ondisk

import (
	"fmt"
	"hash/crc32"
	"slices"
)

const (
	segmentSuffix = ".log"
	// A record is [length][checksum][payload].
	recordHeader = 8
	// The mark has two slots of [generation][records synced][checksum].
	markName   = "synced"
	markStride = 512
	markSize   = 20
)

// log follows a write-ahead log. A record counts once it is readable and the mark covers it.
type log struct {
	folder watched
	// from is where replay starts, next the record to read next, and marked what the mark said last.
	from, next, marked int64
	// verified is the record before which those read again need no second check.
	verified int64
	// segments has the files that hold the records from from on. The last is read up to offset.
	segments []segment
	offset   int
	// lastAt and lastHeader describe the record before next, if it is in that file.
	lastAt     int
	lastHeader int64
	// moves counts the checkpoints since obsolete was called, and earlierFrom is from before the last.
	moves       int
	earlierFrom int64
}

// segment is a file of the log, which is named by its first record.
type segment struct {
	first int64
	name  string
}

// restart forgets what has been read, and looks for the segment in which replay starts.
func (l *log) restart(from int64) {
	l.folder.changed()
	l.from, l.verified, l.segments = from, 0, l.segments[:0]
	start := from
	for _, first := range numbered(l.folder, segmentSuffix) {
		if first <= from {
			start = first
		}
	}
	l.enter(start)
}

// moveStart makes replay start at another record. The next advance visits all from there on.
func (l *log) moveStart(from int64) {
	l.moves, l.earlierFrom = l.moves+1, l.from
	if from < l.from || from > l.next {
		l.restart(from)
		return
	}
	for len(l.segments) > 1 && l.segments[1].first <= from {
		l.segments = l.segments[1:]
	}
	l.from, l.verified = from, from
	if from < l.next {
		l.segments = l.segments[:1]
		l.next, l.offset = l.segments[0].first, 0
	}
}

func (l *log) enter(first int64) {
	l.segments = append(l.segments, segment{first, fileName(first, segmentSuffix)})
	l.next, l.offset = first, 0
}

func (l *log) readTail() []byte { return l.folder.Read(l.segments[len(l.segments)-1].name) }

// advance visits the records that are new. It reports false, and visits none, if some that it had read are gone.
func (l *log) advance(visit func(payload []byte)) bool {
	l.marked = readMark(l.folder.Read(markName))
	if l.folder.changed() && !l.hasSegments() {
		return false
	}
	content := l.readTail()
	if l.offset > 0 && (l.marked < l.next || len(content) < l.offset || int64At(content, l.lastAt) != l.lastHeader) {
		return false
	}
	for l.next < l.marked {
		payload := l.record(content)
		// Damage before the start of replay does no harm: the log then goes on in a new segment.
		following := max(l.next, l.from)
		if payload == nil && l.segments[len(l.segments)-1].first == following {
			break
		}
		if payload == nil {
			l.enter(following)
			content = l.readTail()
			continue
		}
		if l.next >= l.from {
			visit(payload)
		}
		l.lastAt, l.lastHeader = l.offset, int64At(content, l.offset)
		l.offset += recordHeader + len(payload)
		l.next++
	}
	return true
}

func (l *log) hasSegments() bool {
	return !slices.ContainsFunc(l.segments, func(s segment) bool { return !l.folder.Has(s.name) })
}

// record returns the payload at the offset, or nil if there is no sound one.
func (l *log) record(content []byte) []byte {
	rest := content[l.offset:]
	if len(rest) < recordHeader {
		return nil
	}
	size := int(int32At(rest, 0))
	if size <= 0 || size > len(rest)-recordHeader {
		return nil
	}
	payload := rest[recordHeader:][:size]
	if l.next >= l.verified && uint32(int32At(rest, 4)) != crc32.Update(uint32(l.next)<<1|1, castagnoli, payload) {
		return nil
	}
	return payload
}

// flaw says why recovery would find the log damaged, or returns "".
func (l *log) flaw() string {
	switch {
	case l.marked < l.from:
		return fmt.Sprintf("replay would start at record %d of a log that has %d", l.from, l.marked)
	case max(l.next, l.from) < l.marked:
		return fmt.Sprintf("the log's mark covers %d records, but record %d is not there", l.marked, max(l.next, l.from))
	default:
		return ""
	}
}

// obsolete names a segment that the last checkpoint but one should have removed, if there is one. Call it whenever
// the server's process ends. It cannot judge unless that process made the checkpoint, and the first that it saw may
// have been an earlier one's.
func (l *log) obsolete() (name string, judged bool) {
	judged, l.moves = l.moves >= 3, 0
	if !judged {
		return "", false
	}
	if firsts := numbered(l.folder, segmentSuffix); len(firsts) > 1 && firsts[1] < l.earlierFrom {
		name = fileName(firsts[0], segmentSuffix)
	}
	return name, true
}

// readMark gives the count of the latest sound slot, or zero.
func readMark(content []byte) (records int64) {
	later, earlier := markSlot(content, 0), markSlot(content, markStride)
	if earlier != nil && int64At(earlier, 0) > int64At(later, 0) {
		later, earlier = earlier, later
	}
	for _, slot := range [][]byte{later, earlier} {
		if slot != nil && int64At(slot, 0) > 0 && unseal(slot, 0) != nil {
			return int64At(slot, 8)
		}
	}
	return 0
}

// markSlot returns nil if the file ends before the slot does.
func markSlot(content []byte, offset int) []byte {
	if len(content) < offset+markSize {
		return nil
	}
	return content[offset:][:markSize]
}
