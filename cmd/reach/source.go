package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/squall/squall/internal/coverprofile"
)

// reason is why a block does not count.
type reason string

const (
	generated reason = "generated"
	planted   reason = "planted"
	serveOnly reason = "serve"
)

const serveConstraint = "//go:build !noserve"

type span struct{ from, to token.Pos }

// source is the parsed files, by their names from the module's root.
type source struct {
	positions *token.FileSet
	files     map[string]*ast.File
	planted   []span
}

func readSource(root string) (*source, error) {
	s := &source{positions: token.NewFileSet(), files: map[string]*ast.File{}}
	packages := map[string][]*ast.File{}
	err := filepath.WalkDir(root, func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(s.positions, name, nil, parser.ParseComments)
		name = filepath.ToSlash(name)
		s.files[name] = file
		packages[path.Dir(name)] = append(packages[path.Dir(name)], file)
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, files := range packages {
		s.findPlantedBranches(files)
		s.findPlantedFunctions(files)
	}
	return s, nil
}

func (s *source) reasonToLeaveAside(b coverprofile.Block) reason {
	file := s.files[b.File]
	switch {
	case file == nil:
		return ""
	case ast.IsGenerated(file):
		return generated
	case len(file.Comments) > 0 && file.Comments[0].List[0].Text == serveConstraint:
		return serveOnly
	case s.isPlanted(s.positionOf(file, b.Start)):
		return planted
	default:
		return ""
	}
}

func (s *source) positionOf(file *ast.File, p coverprofile.Place) token.Pos {
	return s.positions.File(file.Pos()).LineStart(p.Line) + token.Pos(p.Column-1)
}

func (s *source) isPlanted(at token.Pos) bool {
	return slices.ContainsFunc(s.planted, func(p span) bool { return p.from <= at && at < p.to })
}

func inspect(files []*ast.File, visit func(ast.Node)) {
	for _, file := range files {
		for node := range ast.Preorder(file) {
			visit(node)
		}
	}
}

func (s *source) findPlantedBranches(files []*ast.File) {
	inspect(files, func(node ast.Node) {
		switch n := node.(type) {
		case *ast.IfStmt:
			if needsBug(n.Cond) {
				s.planted = append(s.planted, span{n.Body.Pos(), n.Body.End()})
			}
		case *ast.CaseClause:
			if len(n.List) == 1 && needsBug(n.List[0]) {
				s.planted = append(s.planted, span{n.Colon, n.End()})
			}
		}
	})
}

// needsBug reports whether a condition is x.Is(bugs.Name), alone or joined to others by &&.
func needsBug(condition ast.Expr) bool {
	switch e := ast.Unparen(condition).(type) {
	case *ast.BinaryExpr:
		return e.Op == token.LAND && (needsBug(e.X) || needsBug(e.Y))
	case *ast.CallExpr:
		method, isMethod := e.Fun.(*ast.SelectorExpr)
		return isMethod && method.Sel.Name == "Is" && len(e.Args) == 1 && namesBug(e.Args[0])
	default:
		return false
	}
}

func namesBug(e ast.Expr) bool {
	selector, selects := e.(*ast.SelectorExpr)
	if !selects {
		return false
	}
	from, named := selector.X.(*ast.Ident)
	return named && from.Name == "bugs"
}

// findPlantedFunctions goes by name, so a function that shares its name with anything else in its package counts.
func (s *source) findPlantedFunctions(files []*ast.File) {
	mentions := map[string][]token.Pos{}
	inspect(files, func(node ast.Node) {
		if name, isName := node.(*ast.Ident); isName {
			mentions[name.Name] = append(mentions[name.Name], name.Pos())
		}
	})
	inspect(files, func(node ast.Node) {
		f, isFunction := node.(*ast.FuncDecl)
		if !isFunction || f.Name.IsExported() {
			return
		}
		all := mentions[f.Name.Name]
		isSoundUse := func(at token.Pos) bool { return at != f.Name.Pos() && !s.isPlanted(at) }
		if len(all) > 1 && !slices.ContainsFunc(all, isSoundUse) {
			s.planted = append(s.planted, span{f.Pos(), f.End()})
		}
	})
}
