package known

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// String gives the version of the system, the patches and the pins.
func (t Trial) String() string {
	words := []string{"current"}
	if len(t.Require) > 0 {
		_, words[0], _ = strings.Cut(t.Require[0], "@")
	}
	for _, patch := range t.Patches {
		words = append(words, "+"+filepath.Base(patch))
	}
	for _, name := range slices.Sorted(maps.Keys(t.Settings)) {
		words = append(words, name+"="+t.Settings[name])
	}
	if t.Faults != nil {
		words = append(words, "faults="+cmp.Or(strings.Join(t.Faults, ","), "none"))
	}
	return strings.Join(words, " ")
}

// ModFile writes the go.mod of a trial of the suite in dir, and returns its path in the user's cache folder.
// Pass that to the go command as -modfile, with -mod=mod.
func (t Trial) ModFile(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	folder, err := cacheFolder(filepath.Base(dir), dir, t.Require, t.Patches)
	if err != nil {
		return "", err
	}
	m := modFile{suite: dir, path: filepath.Join(folder, "go.mod")}
	err = os.MkdirAll(folder, 0o777)
	if err == nil {
		err = errors.Join(copyFile(dir, folder, "go.mod"), copyFile(dir, folder, "go.sum"))
	}
	if err == nil && len(t.Require) > 0 {
		err = m.requireOnly(t.Require)
	}
	if err == nil {
		err = m.patch(t.Patches)
	}
	return m.path, err
}

// cacheFolder depends only on its key, since the go command builds a package anew when its folder changes.
func cacheFolder(name string, key ...any) (string, error) {
	cache, err := os.UserCacheDir()
	hash := sha256.Sum256(fmt.Appendf(nil, "%q", key))
	return filepath.Join(cache, "squall", "releases", fmt.Sprintf("%s-%x", name, hash[:6])), err
}

func copyFile(from, to, name string) error {
	content, err := os.ReadFile(filepath.Join(from, name))
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(to, name), content, 0o666)
}
