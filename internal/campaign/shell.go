package campaign

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/squall/squall/results"
)

var plainWord = regexp.MustCompile(`^[\w./:=,@%+-]+$`)

// ShellCommand joins words so that a shell reads them back as they are.
func ShellCommand(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// Command runs a failure again.
func Command(f results.Failure, program string) string {
	return cmp.Or(f.Repeat, ShellCommand(program, "replay", f.Trace))
}
