// Package mutate makes one-line mutations of Go packages, to measure how many of them a test notices.
//
// It changes no file. All the mutants of a sample go into one binary through go's -overlay, each behind a switch
// in sim/mutant.
package mutate

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/squall/squall/internal/subprocess"
)

// Go makes a go command, such as list or build.
type Go func(verb string, args ...string) (*exec.Cmd, error)

// Package is what `go list` says of one.
type Package struct {
	ImportPath, Dir, Export string
	GoFiles                 []string
	DepOnly                 bool
	Module                  *struct{ Main bool }
}

// List describes the packages that the arguments of `go list` name.
func List(goCommand Go, args ...string) ([]Package, error) {
	cmd, err := goCommand("list", append([]string{"-json=ImportPath,Dir,Export,GoFiles,DepOnly,Module"}, args...)...)
	if err != nil {
		return nil, err
	}
	output, err := run(cmd)
	var packages []Package
	for decoder := json.NewDecoder(bytes.NewReader(output)); err == nil && decoder.More(); {
		var p Package
		err = decoder.Decode(&p)
		packages = append(packages, p)
	}
	return packages, err
}

// run returns what a go command prints.
func run(cmd *exec.Cmd) ([]byte, error) {
	output, err := subprocess.Output(cmd)
	if err != nil {
		return nil, fmt.Errorf("go %s: %w", cmd.Args[1], err)
	}
	return output, nil
}

// Find lists every mutant of the packages that the arguments of `go list` name.
// It passes over tests, generated files and files that use C.
func Find(goCommand Go, args ...string) ([]*Mutant, error) {
	packages, err := List(goCommand, append([]string{"-export", "-deps"}, args...)...)
	if err != nil {
		return nil, err
	}
	exports := map[string]string{}
	for _, p := range packages {
		exports[p.ImportPath] = p.Export
	}
	files := token.NewFileSet()
	imports := importer.ForCompiler(files, "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	var mutants []*Mutant
	for _, p := range packages {
		if p.DepOnly {
			continue
		}
		if p.Module == nil || !p.Module.Main {
			return nil, fmt.Errorf("%s is not in the main module, so it cannot be mutated", p.ImportPath)
		}
		found, err := p.mutants(files, imports)
		if err != nil {
			return nil, err
		}
		mutants = append(mutants, found...)
	}
	return mutants, nil
}

func (p *Package) mutants(files *token.FileSet, imports types.Importer) ([]*Mutant, error) {
	var sources []*source
	var trees []*ast.File
	for _, name := range p.GoFiles {
		path := filepath.Join(p.Dir, name)
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		tree, err := parser.ParseFile(files, path, text, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		trees = append(trees, tree)
		sources = append(sources, &source{text: text, tree: tree, file: files.File(tree.Pos())})
	}
	info := &types.Info{Types: map[ast.Expr]types.TypeAndValue{}, Uses: map[*ast.Ident]types.Object{}}
	// The package compiles, so an error here comes from its C. An expression whose type is not known is left alone.
	config := types.Config{Importer: imports, Error: func(error) {}}
	_, _ = config.Check(p.ImportPath, files, trees, info)
	var mutants []*Mutant
	for _, s := range sources {
		if !ast.IsGenerated(s.tree) {
			f := finder{source: s, info: info}
			ast.Inspect(s.tree, f.visit)
			mutants = append(mutants, f.found...)
		}
	}
	return mutants, nil
}

// source is one parsed file.
type source struct {
	text []byte
	tree *ast.File
	file *token.File
}

func (s *source) textOf(node ast.Node) string {
	return string(s.text[s.file.Offset(node.Pos()):s.file.Offset(node.End())])
}
