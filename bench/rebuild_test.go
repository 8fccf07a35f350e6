package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// rebuild changes a line of the raft example, and has both commands build it and run no test, in turns.
func (c command) rebuild(t *testing.T) {
	module := t.TempDir()
	require.NoError(t, os.CopyFS(module, os.DirFS("../examples")))
	root, err := filepath.Abs("..")
	require.NoError(t, err)
	timed := func(args ...string) float64 {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir = module
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", output)
		return (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
	}
	timed("go", "mod", "edit", "-replace", "github.com/squall/squall="+root)
	build := func(program string) float64 {
		edited := fmt.Appendf(nil, "package raftkv\n\nfunc init() { println(%d) }\n", time.Now().UnixNano())
		require.NoError(t, os.WriteFile(filepath.Join(module, "raftkv", "edited.go"), edited, 0o600))
		return timed(program, "test", "-run", "^$", "./raftkv")
	}
	build(c.path)
	build("go")
	const rounds = 5
	var ours, theirs float64
	for range rounds {
		ours += build(c.path) / rounds
		theirs += build("go") / rounds
	}
	row("`squall test` after a one-line edit", ours, theirs, "CPU s", "`go test`", times(ours, theirs), "at most 1.3×")
}
