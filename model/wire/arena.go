package wire

import "bytes"

const arenaBlock = 2 << 10

// Arena copies small byte strings into shared blocks, which saves an allocation for each. A block lives
// as long as any of its strings, so it suits those that are dropped in order. The zero value is ready.
type Arena struct{ block []byte }

// Copy is bytes.Clone.
func (a *Arena) Copy(b []byte) []byte {
	if len(b) == 0 || len(b) > arenaBlock/4 {
		return bytes.Clone(b)
	}
	if len(b) > len(a.block) {
		a.block = make([]byte, arenaBlock)
	}
	n := copy(a.block, b)
	kept := a.block[:n:n]
	a.block = a.block[n:]
	return kept
}
