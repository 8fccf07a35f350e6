package gotest

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/squall/squall/internal/campaign"
)

var unsafeInPath = regexp.MustCompile(`[^\pL\pN_-]`)

// FileName makes the name of a test or a package fit for a file.
func FileName(name string) string { return unsafeInPath.ReplaceAllString(name, "_") }

// Command runs one test alone, from any folder. The program is "go" or "squall".
func Command(t testing.TB, program string) string {
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	levels := strings.Split(t.Name(), "/")
	for i, level := range levels {
		levels[i] = "^" + regexp.QuoteMeta(level) + "$"
	}
	return campaign.ShellCommand(program, "test", "-C", dir, "-run", strings.Join(levels, "/"))
}
