package wire_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/squall/squall/model/wire"
)

func TestAnArenasCopiesShareNoBytes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var arena wire.Arena
		var copies, want [][]byte
		for i, size := range rapid.SliceOf(rapid.IntRange(0, 700)).Draw(t, "sizes") {
			source := bytes.Repeat([]byte{byte(i)}, size)
			copies, want = append(copies, arena.Copy(source)), append(want, bytes.Clone(source))
			clear(source)
		}
		for _, c := range copies {
			_ = append(c, 0xff)
		}
		require.Equal(t, want, copies)
	})
}
