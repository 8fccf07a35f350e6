// Package program builds, from its source, the program that holds a trace's scenario: a Go test, or a command.
// What it builds is started as the worker processes of a [runner.Pool].
package program

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/squall/squall/internal/runner"
	"github.com/squall/squall/internal/subprocess"
	"github.com/squall/squall/internal/trace"
)

const (
	squallModule     = "github.com/squall/squall"
	nativePackage    = squallModule + "/sim/native"
	workloadsPackage = squallModule + "/workloads"
)

// Source is a package that makes a program, with all that it imports.
type Source struct {
	// Test is nil if the package is a command.
	Test *trace.Test

	own goPackage
	// dir is where the go command finds the package.
	dir      string
	tags     string
	packages map[string]goPackage
}

// goPackage is as `go list` prints it.
type goPackage struct {
	ImportPath, Dir, ForTest string
	DepOnly                  bool
	Module                   struct {
		Path string
		Main bool
	}
	GoFiles, TestImports, XTestImports []string
}

// FindTest looks for a test's package from each of some folders in turn. If the test names none, it is the folder's.
func FindTest(ctx context.Context, test *trace.Test, dirs ...string) (*Source, error) {
	var first error
	for _, dir := range dirs {
		source, err := find(ctx, &Source{Test: test, dir: dir, tags: test.Tags}, cmp.Or(test.Package, "."))
		if err == nil {
			return source, nil
		}
		first = cmp.Or(first, err)
	}
	return nil, fmt.Errorf("the test %s is needed, so run this in its module: %w", test.Name, first)
}

// FindSelf looks for the source of this program from the working folder.
func FindSelf(ctx context.Context) (*Source, error) {
	info, known := debug.ReadBuildInfo()
	if !known {
		return nil, errors.New("this program does not know its own package")
	}
	source, err := find(ctx, &Source{tags: trace.OwnTags()}, info.Path)
	if err != nil {
		return nil, fmt.Errorf("the source of %s is needed, so run this in its module: %w", info.Path, err)
	}
	return source, nil
}

// find fills in a source's packages.
func find(ctx context.Context, s *Source, name string) (*Source, error) {
	s.packages = map[string]goPackage{}
	args := []string{"list", "-deps", "-json=ImportPath,Dir,ForTest,DepOnly,Module,GoFiles,TestImports,XTestImports"}
	if s.Test != nil {
		args = append(args, "-test")
	}
	list := exec.CommandContext(ctx, "go", slices.Concat(args, s.tagFlags(false), []string{name})...)
	list.Dir = s.dir
	listed, err := subprocess.Output(list)
	if err != nil {
		return nil, err
	}
	for decoder := json.NewDecoder(bytes.NewReader(listed)); ; {
		var p goPackage
		if err := decoder.Decode(&p); errors.Is(err, io.EOF) {
			return s, nil
		} else if err != nil {
			return nil, err
		}
		// Besides each package, go lists its variants for the test, and the test's own main package.
		if p.ForTest == "" && !strings.HasSuffix(p.ImportPath, ".test") {
			s.packages[p.ImportPath] = p
			if !p.DepOnly {
				s.own = p
			}
		} else if name, _, _ := strings.Cut(p.ImportPath, " "); p.DepOnly && p.ForTest != "" {
			p.ImportPath = name
			s.packages[name] = p
		}
	}
}

func (s *Source) tagFlags(counted bool) []string {
	tags := s.tags
	if counted {
		tags += "," + runner.CoverageTag
	}
	if tags == "" {
		return nil
	}
	return []string{"-tags=" + strings.TrimPrefix(tags, ",")}
}

// Package is the import path of the test or the command.
func (s *Source) Package() string { return s.own.ImportPath }

// Dir is the folder of one of the program's packages, or "".
func (s *Source) Dir(importPath string) string { return s.packages[importPath].Dir }

// System lists the packages of the program's own module that are under test, and not part of Squall's harness.
func (s *Source) System() (paths []string) {
	for path, p := range s.packages {
		if p.Module.Main && p.GoFiles != nil && !runner.IsHarness(path) && path != workloadsPackage {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// Imported has a pattern for each other module that a test imports itself, but for Squall and logging libraries.
func (s *Source) Imported() (patterns []string) {
	for _, path := range slices.Concat(s.own.TestImports, s.own.XTestImports) {
		module := s.packages[path].Module
		if module.Path != "" && module.Path != squallModule && !module.Main && !runner.IsLogger(path) {
			patterns = append(patterns, module.Path+"/...")
		}
	}
	slices.Sort(patterns)
	return slices.Compact(patterns)
}
