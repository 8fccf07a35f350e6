// Package coverprofile reads Go's coverage profiles. golang.org/x/tools/cover does too, but its module would raise
// the versions of x/net and x/sync in every program that is tested with Squall.
package coverprofile

import (
	"cmp"
	"fmt"
	"strings"
)

// Place is a position in a source file.
type Place struct{ Line, Column int }

// Compare orders places as they come in a file.
func (p Place) Compare(other Place) int {
	return cmp.Or(cmp.Compare(p.Line, other.Line), cmp.Compare(p.Column, other.Column))
}

// Block is a run of statements without a branch.
type Block struct {
	// File is its package's import path, and then its name.
	File       string
	Start, End Place
	Statements int
	Count      uint64
}

// Parse reads lines of the form FILE:LINE.COLUMN,LINE.COLUMN STATEMENTS COUNT.
func Parse(profile []byte) ([]Block, error) {
	var blocks []Block
	for line := range strings.Lines(string(profile)) {
		file, numbers, _ := strings.Cut(line, ":")
		if file == "mode" {
			continue
		}
		b := Block{File: file}
		_, err := fmt.Sscanf(numbers, "%d.%d,%d.%d %d %d",
			&b.Start.Line, &b.Start.Column, &b.End.Line, &b.End.Column, &b.Statements, &b.Count)
		if err != nil {
			return nil, fmt.Errorf("the coverage profile has the line %q: %w", line, err)
		}
		blocks = append(blocks, b)
	}
	return blocks, nil
}
