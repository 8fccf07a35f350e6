package known

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const squallModule = "github.com/squall/squall"

// modFile stands in for a suite's own go.mod.
type modFile struct{ suite, path string }

func (m modFile) goMod(verb string, args ...string) ([]byte, error) {
	cmd := exec.Command("go", append([]string{"mod", verb, "-modfile=" + m.path}, args...)...)
	cmd.Dir = m.suite
	return output(cmd)
}

// requireOnly drops the suite's requirements, so that an old release has the dependencies that it shipped with.
func (m modFile) requireOnly(modules []string) error {
	listing, err := m.goMod("edit", "-json")
	if err != nil {
		return err
	}
	var parsed struct{ Require []struct{ Path string } }
	if err := json.Unmarshal(listing, &parsed); err != nil {
		return err
	}
	var edits []string
	for _, module := range parsed.Require {
		if module.Path != squallModule {
			edits = append(edits, "-droprequire="+module.Path)
		}
	}
	for _, module := range modules {
		edits = append(edits, "-require="+module)
	}
	_, err = m.goMod("edit", edits...)
	return err
}

// patch replaces modules by patched copies, since the go command overlays nothing in its module cache.
func (m modFile) patch(files []string) error {
	patches := map[string][]string{}
	for _, file := range files {
		content, err := os.ReadFile(filepath.Join(m.suite, file))
		if err != nil {
			return err
		}
		firstLine, _, _ := strings.Cut(string(content), "\n")
		module, named := strings.CutPrefix(strings.TrimSpace(firstLine), "Module: ")
		if !named {
			return fmt.Errorf(`%s must begin with a line "Module: PATH"`, file)
		}
		patches[module] = append(patches[module], string(content))
	}
	for _, module := range slices.Sorted(maps.Keys(patches)) {
		folder, err := m.patchedCopy(module, patches[module])
		if err != nil {
			return fmt.Errorf("patching %s with %v: %w", module, files, err)
		}
		if _, err := m.goMod("edit", "-replace="+module+"="+folder); err != nil {
			return err
		}
	}
	return nil
}

func (m modFile) patchedCopy(module string, patches []string) (string, error) {
	listing, err := m.goMod("download", "-json", module)
	if err != nil {
		return "", err
	}
	var original struct{ Dir, Version string }
	if err := json.Unmarshal(listing, &original); err != nil {
		return "", err
	}
	folder, err := cacheFolder("patched", module, original.Version, patches)
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(folder); err == nil {
		return folder, nil
	}
	draft, err := os.MkdirTemp(filepath.Dir(folder), "draft-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(draft) //nolint:errcheck // at worst a draft stays in the cache
	if err := os.CopyFS(draft, os.DirFS(original.Dir)); err != nil {
		return "", err
	}
	for _, patch := range patches {
		apply := exec.Command("git", "apply")
		apply.Dir, apply.Stdin = draft, strings.NewReader(patch)
		// Inside a repository, git would skip the files without a word.
		apply.Env = append(os.Environ(), "GIT_CEILING_DIRECTORIES="+filepath.Dir(draft))
		if _, err := output(apply); err != nil {
			return "", err
		}
	}
	return folder, os.Rename(draft, folder)
}

func output(cmd *exec.Cmd) ([]byte, error) {
	var complaints strings.Builder
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%v: %w\n%s%s", cmd, err, out, &complaints)
	}
	return out, nil
}
