package trace

import (
	"fmt"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strings"
)

// Test is the Go test whose scenario made a trace.
type Test struct {
	// Package is an import path, and Tags are the build tags, joined by commas.
	Package string `json:"package"`
	Tags    string `json:"tags,omitempty"`
	// Name has any subtests after slashes. Call counts the test's calls of squall.Test, from one.
	Name string `json:"name"`
	Call int    `json:"call"`
}

// OwnTest names a test of this program.
func OwnTest(name string, call int) *Test {
	test := &Test{Name: name, Call: call, Tags: OwnTags()}
	if info, known := debug.ReadBuildInfo(); known {
		test.Package = strings.TrimSuffix(info.Path, ".test")
	}
	return test
}

// OwnTags are the build tags of this program, joined by commas.
func OwnTags() string {
	info, known := debug.ReadBuildInfo()
	if !known {
		return ""
	}
	for _, setting := range info.Settings {
		if setting.Key == "-tags" {
			return setting.Value
		}
	}
	return ""
}

var (
	importPath   = regexp.MustCompile(`^\w[\w~+-]*([./][\w~+-]+)*$`)
	buildTags    = regexp.MustCompile(`^[\w.,]*$`)
	unsafeInPath = regexp.MustCompile(`[^\pL\pN_-]`)
)

// validate keeps a file from giving the go command a flag, a pattern or a version.
func (t *Test) validate() error {
	if t != nil && (!importPath.MatchString(t.Package) || !buildTags.MatchString(t.Tags) || t.Name == "") {
		return fmt.Errorf("the test %q of the package %q, with the tags %q, is impossible", t.Name, t.Package, t.Tags)
	}
	return nil
}

// Role names a test's scenario alike in the test's process and in its workers.
func (t *Test) Role() string { return fmt.Sprint(t.Name, " ", t.Call) }

// Pattern selects the test alone, as -run.
func (t *Test) Pattern() string {
	levels := strings.Split(t.Name, "/")
	for i, level := range levels {
		levels[i] = "^" + regexp.QuoteMeta(level) + "$"
	}
	return strings.Join(levels, "/")
}

// FileName makes the name of a test or a package fit for a file.
func FileName(name string) string { return unsafeInPath.ReplaceAllString(name, "_") }

// SavedBy takes apart the path under which a test saves its traces by default: DIR/testdata/squall/TEST/FILE.
func SavedBy(path string) (dir, test string, isSaved bool) {
	path, err := filepath.Abs(path)
	folder := filepath.Dir(path)
	dir, isSaved = strings.CutSuffix(filepath.Dir(folder), filepath.FromSlash("/testdata/squall"))
	return dir, filepath.Base(folder), isSaved && err == nil
}

// Adopt makes a trace that of the test in whose folder it lies, which differs once
// the test has been renamed. A scenario that was named after the test is renamed too.
func (t *Trace) Adopt(folder string) {
	namedAfterTest := strings.HasPrefix(t.Plan.Scenario, "Test")
	if t.Test != nil {
		namedAfterTest = t.Plan.Scenario == FileName(t.Test.Name)
	}
	if namedAfterTest {
		t.Plan.Scenario = folder
	}
	if t.Test != nil && FileName(t.Test.Name) != folder {
		t.Test.Name = folder
	}
}
