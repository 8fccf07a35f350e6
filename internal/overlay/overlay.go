// Package overlay makes the files with which `go build -overlay` gives ordinary
// goroutines a seeded scheduler, clock and operating system. They are changed copies of some files of
// the user's own Go installation, which is only read, and a few new ones. sim/native drives the result.
//
// The changes are thin hooks: any change here makes every user compile the standard library again.
package overlay

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"go/version"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/squall/squall/internal/atomicfile"
	"github.com/squall/squall/internal/subprocess"
)

// supported has the releases of Go whose source the patches fit.
var supported = []string{"go1.26", "go1.27"}

// Toolchain is a Go installation, as `go env` describes it.
type Toolchain struct {
	GOROOT, GOVERSION, GOOS, GOMODCACHE, GOFLAGS string
}

// Find asks the go command which installation it would use in a folder.
func Find(ctx context.Context, dir string) (Toolchain, error) {
	var t Toolchain
	cmd := exec.CommandContext(ctx, "go", "env", "-json", "GOROOT", "GOVERSION", "GOOS", "GOMODCACHE", "GOFLAGS")
	cmd.Dir = dir
	out, err := subprocess.Output(cmd)
	if err != nil {
		return t, fmt.Errorf("go env: %w", err)
	}
	return t, json.Unmarshal(out, &t)
}

// release is such as "go1.26".
func (t Toolchain) release() string {
	name, _, _ := strings.Cut(t.GOVERSION, " ")
	return version.Lang(name)
}

func (t Toolchain) check() error {
	switch {
	case !slices.Contains(supported, t.release()):
		return fmt.Errorf("this Squall can overlay only %s, and the go command is %s",
			strings.Join(supported, " and "), t.GOVERSION)
	case t.GOOS != "linux" && t.GOOS != "darwin":
		return fmt.Errorf("the overlay is for Linux and macOS, and GOOS is %s", t.GOOS)
	}
	return nil
}

// InModuleCache reports whether the go command downloaded the toolchain. It refuses to overlay files there.
func (t Toolchain) InModuleCache() bool {
	return t.GOMODCACHE != "" && strings.HasPrefix(t.GOROOT, t.GOMODCACHE+string(filepath.Separator))
}

// Linked returns the same toolchain, reached through a symbolic link in cache.
// One in the module cache can be overlaid when its go command is run by that path, with GOROOT set to it.
func (t Toolchain) Linked(cache string) (Toolchain, error) {
	sum := sha256.Sum256([]byte(t.GOROOT))
	link := filepath.Join(cache, fmt.Sprintf("goroot-%x", sum[:8]))
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return t, err
	}
	if err := os.Symlink(t.GOROOT, link); err != nil && !errors.Is(err, fs.ErrExist) {
		return t, err
	}
	t.GOROOT = link
	return t, nil
}

func (t Toolchain) source(file string) string { return filepath.Join(t.GOROOT, "src", file) }

// files gives the text of each changed or added file, by its path under src. It gives none unless every patch fits.
func (t Toolchain) files() (map[string]string, error) {
	files, err := t.patched()
	if err != nil {
		return nil, fmt.Errorf("cannot overlay %s: %w", t.GOVERSION, err)
	}
	err = fs.WalkDir(sources, "added", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		code, err := sources.ReadFile(name)
		files[strings.TrimSuffix(strings.TrimPrefix(name, "added/"), ".txt")] = string(code)
		return err
	})
	if err != nil {
		return nil, err
	}
	packages, err := t.standardPackages()
	files["runtime/squall_constants.go"] = fmt.Sprintf(
		"package runtime\n\nconst squallRevision = %d\n\nconst squallStandardPackages = `%s`\n",
		Revision, strings.Join(packages, "\n"))
	return files, err
}

func (t Toolchain) patched() (map[string]string, error) {
	hunks, err := readHunks()
	if err != nil {
		return nil, err
	}
	opened := map[string]*source{}
	for _, h := range hunks {
		if version.Compare(t.release(), h.since) < 0 {
			continue
		}
		if err := t.apply(h, opened); err != nil {
			return nil, fmt.Errorf("the patch %q does not fit, so use an earlier Go or a later Squall: %w", h.patch, err)
		}
	}
	files := map[string]string{}
	for file, s := range opened {
		files[file] = s.text(filepath.Ext(file) == ".go")
	}
	return files, nil
}

// apply changes the first of the hunk's files that it fits.
func (t Toolchain) apply(h *hunk, opened map[string]*source) error {
	var misfits []error
	for _, file := range h.files {
		s := opened[file]
		if s == nil {
			text, err := os.ReadFile(t.source(file))
			if err != nil {
				misfits = append(misfits, err)
				continue
			}
			s = newSource(string(text))
		}
		err := s.apply(h)
		if err == nil {
			opened[file] = s
			return nil
		}
		misfits = append(misfits, fmt.Errorf("%s %w", t.source(file), err))
	}
	return errors.Join(misfits...)
}

// standardPackages lists the library's folders. A module may have any name, so no rule tells its packages from these.
func (t Toolchain) standardPackages() (paths []string, err error) {
	err = fs.WalkDir(os.DirFS(t.source(".")), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || !entry.IsDir():
			return err
		case name == "cmd" || entry.Name() == "testdata":
			return fs.SkipDir
		}
		paths = append(paths, name)
		return nil
	})
	return paths, err
}

// Write returns the path for -overlay, in a folder under cache that is named after its content.
// It rewrites only what is missing or damaged.
func (t Toolchain) Write(cache string) (string, error) {
	if err := t.check(); err != nil {
		return "", err
	}
	files, err := t.files()
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	for _, file := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintln(sum, t.source(file), len(files[file]), files[file])
	}
	dir := filepath.Join(cache, fmt.Sprintf("overlay-%x", sum.Sum(nil)[:8]))
	replaced := map[string]string{}
	for file, text := range files {
		replaced[t.source(file)] = filepath.Join(dir, file)
		if err := keep(filepath.Join(dir, file), text); err != nil {
			return "", err
		}
	}
	index, err := json.MarshalIndent(struct{ Replace map[string]string }{replaced}, "", " ")
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "overlay.json")
	return path, keep(path, string(index))
}

func keep(path, text string) error {
	if present, err := os.ReadFile(path); err == nil && string(present) == text {
		return nil
	}
	return atomicfile.Write(path, []byte(text))
}
