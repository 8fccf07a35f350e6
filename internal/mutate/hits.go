package mutate

import (
	"os"

	"github.com/squall/squall/sim/mutant"
)

// Hits learns which mutants would make a difference to a program that has none switched on.
type Hits struct {
	file  *os.File
	flags []byte
}

// NewHits makes the file that one program at a time reports to.
func (p *Program) NewHits() (*Hits, error) {
	file, err := os.CreateTemp(p.dir, "hits")
	if err != nil {
		return nil, err
	}
	h := &Hits{file: file, flags: make([]byte, len(p.Mutants)+1)}
	return h, file.Truncate(int64(len(h.flags)))
}

// Environment has the program report here.
func (h *Hits) Environment() []string {
	return []string{mutant.SwitchVariable + "=0", mutant.HitsVariable + "=" + h.file.Name()}
}

// Take returns the numbers of the mutants that would have made a difference since its last call.
func (h *Hits) Take() (numbers []int, err error) {
	if _, err := h.file.ReadAt(h.flags, 0); err != nil {
		return nil, err
	}
	for number, flag := range h.flags {
		if flag != 0 {
			numbers = append(numbers, number)
		}
	}
	clear(h.flags)
	_, err = h.file.WriteAt(h.flags, 0)
	return numbers, err
}

// Close ends its use.
func (h *Hits) Close() error { return h.file.Close() }
