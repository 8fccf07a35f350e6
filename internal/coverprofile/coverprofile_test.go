package coverprofile

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachFieldIsReadAndABadLineIsNamed(t *testing.T) {
	blocks, err := Parse([]byte("mode: count\nexample.com/x/m.go:3.14,4.33 2 70\n"))
	require.NoError(t, err)
	assert.Equal(t, []Block{{"example.com/x/m.go", Place{3, 14}, Place{4, 33}, 2, 70}}, blocks)

	_, err = Parse([]byte("m.go:3.14 2 70"))
	assert.ErrorContains(t, err, `"m.go:3.14 2 70"`)
}
