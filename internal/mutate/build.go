package mutate

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/squall/squall/sim/mutant"
)

// Program is a binary with mutants in it. Close it after use.
type Program struct {
	Path    string
	Mutants []*Mutant
	dir     string
}

// Build numbers the mutants, and compiles them into one program. The arguments are those of a go command that takes -o.
func Build(goCommand Go, mutants []*Mutant, verb string, args ...string) (*Program, error) {
	dir, err := os.MkdirTemp("", "squall-mutants-")
	if err != nil {
		return nil, err
	}
	p := &Program{Path: filepath.Join(dir, "program"), Mutants: mutants, dir: dir}
	cmd, err := goCommand(verb, append([]string{"-o", p.Path}, args...)...)
	if err == nil {
		err = p.addOverlay(cmd)
	}
	if err == nil {
		_, err = run(cmd)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Close removes the program.
func (p *Program) Close() { _ = os.RemoveAll(p.dir) }

// addOverlay gives the command the mutated files, besides those of any overlay that it has.
func (p *Program) addOverlay(cmd *exec.Cmd) error {
	overlay := struct{ Replace map[string]string }{map[string]string{}}
	if i := slices.Index(cmd.Args, "-overlay"); i >= 0 {
		text, err := os.ReadFile(cmd.Args[i+1])
		if err == nil {
			err = json.Unmarshal(text, &overlay)
		}
		if err != nil {
			return err
		}
		cmd.Args = slices.Delete(cmd.Args, i, i+2)
	}
	byFile := map[string][]*Mutant{}
	for i, m := range p.Mutants {
		m.Number = i + 1
		byFile[m.Path] = append(byFile[m.Path], m)
	}
	for path, mutants := range byFile {
		overlay.Replace[path] = filepath.Join(p.dir, fmt.Sprint(mutants[0].Number, ".go"))
		if err := os.WriteFile(overlay.Replace[path], rewrite(mutants), 0o600); err != nil {
			return err
		}
	}
	text, err := json.Marshal(overlay)
	if err != nil {
		return err
	}
	path := filepath.Join(p.dir, "overlay.json")
	cmd.Args = slices.Insert(cmd.Args, 2, "-overlay", path)
	return os.WriteFile(path, text, 0o600)
}

// rewrite puts mutants into the file that they share. Every line keeps its number.
func rewrite(mutants []*Mutant) []byte {
	type placedEdit struct {
		edit
		// rank orders the edits at one place: what closes comes first, from the inside out, and then what opens.
		rank int
	}
	s := mutants[0].source
	header := s.tree.Name.End()
	edits := []placedEdit{{edit: edit{
		from: header, to: header, text: "; import " + alias + ` "github.com/squall/squall/sim/mutant"`,
	}}}
	for _, m := range mutants {
		for _, e := range m.edits {
			e.text = strings.ReplaceAll(e.text, "%d", strconv.Itoa(m.Number))
			rank := m.order + 1
			if e.closes {
				rank = -rank
			}
			edits = append(edits, placedEdit{e, rank})
		}
	}
	slices.SortFunc(edits, func(a, b placedEdit) int {
		return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.rank, b.rank))
	})
	var rewritten bytes.Buffer
	copied := 0
	for _, e := range edits {
		rewritten.Write(s.text[copied:s.file.Offset(e.from)])
		rewritten.WriteString(e.text)
		copied = s.file.Offset(e.to)
	}
	rewritten.Write(s.text[copied:])
	return rewritten.Bytes()
}

// Environment switches the mutant on.
func (m *Mutant) Environment() []string {
	return []string{fmt.Sprint(mutant.SwitchVariable, "=", m.Number)}
}
