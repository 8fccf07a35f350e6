package program

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/squall/squall/internal/overlay"
	"github.com/squall/squall/internal/runner"
	"github.com/squall/squall/internal/subprocess"
)

// Built is a program in a temporary folder. Remove it after use.
type Built struct {
	*Source
	folder string
	// covdata is the path of the go tool that reads a command's coverage counters.
	covdata string
}

// Build compiles the program, under the overlay if it needs that. It counts
// how often each statement runs in the packages that the patterns in cover match.
func (s *Source) Build(ctx context.Context, cover []string) (*Built, error) {
	folder, err := os.MkdirTemp("", "squall-program-")
	if err != nil {
		return nil, err
	}
	b := &Built{Source: s, folder: folder}
	if err := b.compile(ctx, cover); err != nil {
		b.Remove()
		return nil, fmt.Errorf("building %s: %w", s.Package(), err)
	}
	return b, nil
}

func (b *Built) path() string { return filepath.Join(b.folder, "program") }

func (b *Built) compile(ctx context.Context, cover []string) error {
	verb, args := "build", append(b.tagFlags(cover != nil), "-o", b.path())
	if b.Test != nil {
		verb, args = "test", append(args, "-c", "-vet=off")
	}
	if cover != nil {
		// A command writes its counters only if its main package has some.
		args = append(args, "-covermode=count", "-coverpkg="+strings.Join(cover, ",")+","+b.Package())
	}
	build, err := b.goCommand(ctx, verb, append(args, b.Package()))
	if err != nil {
		return err
	}
	if _, err := subprocess.Output(build); err != nil || cover == nil || b.Test != nil {
		return err
	}
	tool, err := subprocess.Output(exec.CommandContext(ctx, "go", "tool", "-n", "covdata"))
	b.covdata = strings.TrimSpace(string(tool))
	return err
}

func (b *Built) goCommand(ctx context.Context, verb string, args []string) (*exec.Cmd, error) {
	if b.Dir(nativePackage) != "" {
		return overlay.Command(ctx, b.dir, verb, args)
	}
	cmd := exec.CommandContext(ctx, "go", append([]string{verb}, args...)...)
	cmd.Dir = b.dir
	return cmd, nil
}

// Remove deletes the program.
func (b *Built) Remove() { _ = os.RemoveAll(b.folder) } // at worst a temporary folder stays

// Worker starts the program so that it makes runs. What it prints goes to output.
func (b *Built) Worker(output io.Writer) runner.Program {
	if b.Test == nil {
		return runner.Program{Path: b.path(), Role: "command", Output: output}
	}
	return runner.Program{
		Path: b.path(), Dir: b.own.Dir, Args: []string{"-test.run=" + b.Test.Pattern()}, Role: b.Test.Role(),
		Output: output,
	}
}

// Counting starts a program that was built with counters, so that it makes runs.
func (b *Built) Counting() runner.Program {
	worker := b.Worker(io.Discard)
	worker.Environment = []string{"GOCOVERDIR=" + b.folder}
	return worker
}

// Profile makes one run in a process of its own, and returns it with Go's coverage profile of that process.
// The program must have been built with counters. A run that never ends has no profile.
func (b *Built) Profile(ctx context.Context, request runner.Request) (run runner.Run, profile []byte) {
	run.Request = request
	dir, err := os.MkdirTemp(b.folder, "run-")
	if err != nil {
		run.Err = err
		return run, nil
	}
	defer func() { _ = os.RemoveAll(dir) }()
	path := filepath.Join(dir, "profile")
	worker := b.Worker(io.Discard)
	worker.Environment = []string{"GOCOVERDIR=" + dir}
	if b.Test != nil {
		worker.Args = slices.Concat(worker.Args, []string{"-test.coverprofile=" + path, "-test.gocoverdir=" + dir})
	}
	pool := runner.NewPool(worker, 1)
	run.Result, run.Err = pool.Run(request, nil)
	_ = pool.Close() // a test that fails in other ways still writes its profile
	if run.Err != nil || run.Result.Unfinished() {
		return run, nil
	}
	if b.Test == nil {
		_, run.Err = subprocess.Output(exec.CommandContext(ctx, b.covdata, "textfmt", "-i", dir, "-o", path))
	}
	if run.Err == nil {
		profile, run.Err = os.ReadFile(path)
	}
	return run, profile
}
