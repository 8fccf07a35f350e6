package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/squall/squall/internal/coverprofile"
)

// readProfile gives the blocks of model, in order, with their files named from the module's root.
func readProfile(name string) ([]coverprofile.Block, error) {
	text, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	all, err := coverprofile.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	var blocks []coverprofile.Block
	for _, b := range all {
		if _, inModel, found := strings.Cut(b.File, "/model/"); found {
			b.File = "model/" + inModel
			blocks = append(blocks, b)
		}
	}
	slices.SortFunc(blocks, func(a, b coverprofile.Block) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Start.Compare(b.Start))
	})
	return blocks, nil
}
