// Package ondisk reads the files of the built-in servers from outside, to tell what a server would still have if it
// lost power now. It follows the formats in docs/architecture.md, and shares no code with the servers.
//
// A check asks after almost every fsync, so each reader keeps its place and reads only what is new.
package ondisk

import (
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"
)

// Folder has the files of one directory that are sure to survive a power loss.
type Folder interface {
	// Names yields their names, in any order.
	Names(yield func(name string) bool)
	Has(name string) bool
	// Read returns a file's synced bytes, or nil. They are valid until the next call.
	Read(name string) []byte
	// Changes differs whenever a file may have come, gone or been replaced.
	Changes() int64
}

// watched is a folder, with how it stood when it was last looked at.
type watched struct {
	Folder
	seen int64
}

// changed reports whether the names may differ from those at its last call.
func (w *watched) changed() bool {
	before := w.seen
	w.seen = w.Changes()
	return w.seen != before
}

// numbered lists, in rising order, the numbers of the files that are named by one and a suffix.
func numbered(f Folder, suffix string) (numbers []int64) {
	for name := range f.Names {
		digits, hasSuffix := strings.CutSuffix(name, suffix)
		if !hasSuffix {
			continue
		}
		if number, err := strconv.ParseInt(digits, 16, 64); err == nil {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers
}

func fileName(number int64, suffix string) string {
	digits := hex.AppendEncode(make([]byte, 0, 16), binary.BigEndian.AppendUint64(make([]byte, 0, 8), uint64(number)))
	return string(digits) + suffix
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func int32At(b []byte, offset int) int32 { return int32(binary.BigEndian.Uint32(b[offset:])) }
func int64At(b []byte, offset int) int64 { return int64(binary.BigEndian.Uint64(b[offset:])) }

// unseal takes the checksum off the end of some bytes. It returns nil unless that is right and least bytes are left.
func unseal(sealed []byte, least int) []byte {
	end := len(sealed) - crc32.Size
	if end < least || uint32(int32At(sealed, end)) != crc32.Update(1, castagnoli, sealed[:end]) {
		return nil
	}
	return sealed[:end]
}
