package mutate

import (
	"cmp"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// At keeps the mutants in some places, each a FILE or a FILE:LINE. With no places it keeps them all.
func At(mutants []*Mutant, places []string) []*Mutant {
	return slices.DeleteFunc(slices.Clone(mutants), func(m *Mutant) bool {
		return len(places) > 0 && !slices.ContainsFunc(places, m.isAt)
	})
}

func (m *Mutant) isAt(place string) bool {
	file, line, hasLine := strings.Cut(place, ":")
	absolute, _ := filepath.Abs(file)
	inFile := m.Path == absolute || strings.HasSuffix(m.Path, "/"+file)
	return inFile && (!hasLine || line == strconv.Itoa(m.Line))
}

// Sample draws up to count mutants, each as likely as any other, and lists them in the order of the source.
func Sample(mutants []*Mutant, seed uint64, count int) []*Mutant {
	order := rand.New(rand.NewPCG(seed, 0)).Perm(len(mutants))
	var sample []*Mutant
	for _, i := range order[:min(count, len(order))] {
		sample = append(sample, mutants[i])
	}
	slices.SortFunc(sample, func(a, b *Mutant) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Line, b.Line), cmp.Compare(a.order, b.order))
	})
	return sample
}
