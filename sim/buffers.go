package sim

import "math/bits"

const (
	// Buffers of 1<<smallestBuffer to 1<<largestBuffer bytes are kept, up to mostKept bytes of each power of two.
	smallestBuffer, largestBuffer = 7, 17
	mostKept                      = 256 << 10
)

// buffers has the memory of deleted files and of drained connections, for new ones. A run goes through thousands.
type buffers [largestBuffer + 1][][]byte

// grow returns the same bytes with room for size. It may move them, and then takes their old memory.
func (b *buffers) grow(content []byte, size int) []byte {
	if size <= cap(content) {
		return content
	}
	var larger []byte
	switch power := max(bits.Len(uint(size-1)), smallestBuffer); {
	case power > largestBuffer:
		larger = make([]byte, 0, largerCapacity(cap(content), size))
	case len(b[power]) == 0:
		larger = make([]byte, 0, 1<<power)
	default:
		last := len(b[power]) - 1
		larger, b[power] = b[power][last], b[power][:last]
	}
	larger = append(larger, content...)
	b.free(content)
	return larger
}

// largerCapacity has room for a little more than size, or for as much again in what keeps growing.
func largerCapacity(capacity, size int) int { return max(2*capacity, size+size/8+64) }

// free takes memory that nothing refers to any longer.
func (b *buffers) free(content []byte) {
	power := bits.Len(uint(cap(content))) - 1
	if smallestBuffer <= power && power <= largestBuffer && len(b[power])<<power < mostKept {
		b[power] = append(b[power], content[:0])
	}
}
