package bench

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/squall/squall/checker"
)

var (
	table    = flag.Bool("table", false, "measure, and print the table")
	baseline = flag.String("baseline", "", "a build of commit 8dd775b")
)

// row prints a measure beside its yardstick, in the same unit, and their ratio.
func row(measure string, ours, theirs float64, unit, beside, ratio, target string) {
	fmt.Printf("| %s | %s %s | %s: %s | %s | %s |\n", measure, figure(ours), unit, beside, figure(theirs), ratio, target)
}

// figure keeps three digits.
func figure(x float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', 2, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func times(a, b float64) string { return figure(a/b) + "×" }

// TestTable has a subtest for each group of rows, so that -run can pick some.
func TestTable(t *testing.T) {
	if !*table {
		t.Skip("run make bench")
	}
	squall := filepath.Join(t.TempDir(), "squall")
	output, err := exec.Command("go", "build", "-o", squall, "../cmd/squall").CombinedOutput()
	require.NoError(t, err, "%s", output)
	fmt.Print("| Measure | Squall | Beside | Ratio | Target |\n|---|--:|---|--:|---|\n")
	t.Run("baseline", command{squall}.besideBaseline)
	t.Run("zookeeper", command{squall}.besideZooKeeper)
	t.Run("echo", besideSynctest)
	t.Run("message", besideBareHeap)
	t.Run("workers", command{squall}.twoWorkers)
	t.Run("length", command{squall}.longRuns)
	t.Run("checking", checkingShare)
	t.Run("memory", command{squall}.memory)
	t.Run("rebuild", command{squall}.rebuild)
}

type command struct{ path string }

// measured is a command's summary, and what it and its children took.
type measured struct {
	Runs           int
	Ops            checker.Counts
	Faults, Probes map[string]int
	LeaderChanges  int `json:"leader_changes"`

	cpu, wall, peakMB float64
}

// run requires a valid verdict, since the speed of a run that failed says nothing.
func (c command) run(t *testing.T, args ...string) (m measured) {
	if args[0] == "run" {
		args = append(args, "--no-shrink")
	}
	cmd := exec.Command(c.path, append(args, "--json", "--out", t.TempDir())...)
	cmd.Stderr = os.Stderr
	start := time.Now()
	output, err := cmd.Output()
	require.NoError(t, err, "%v", args)
	require.NoError(t, json.Unmarshal(output, &m))
	state := cmd.ProcessState
	m.cpu, m.wall = (state.UserTime() + state.SystemTime()).Seconds(), time.Since(start).Seconds()
	if m.peakMB = float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1e3; runtime.GOOS == "darwin" {
		m.peakMB /= 1e3
	}
	return m
}

// live gives what a long run has over a short one, which leaves out the JVMs' start and the first election.
func (c command) live(t *testing.T, faults string) (ops, leaderChanges, cpu float64) {
	short := c.run(t, "live", "zookeeper", "--faults", faults, "--duration", "15s")
	long := c.run(t, "live", "zookeeper", "--faults", faults, "--duration", "60s")
	return float64(long.Ops.OK - short.Ops.OK), float64(long.LeaderChanges - short.LeaderChanges), long.cpu - short.cpu
}

// besideBaseline has the two builds take turns, so that both meet the same noise.
func (c command) besideBaseline(t *testing.T) {
	for _, s := range []struct {
		scenario string
		seeds    int
	}{{"coord", 100}, {"full", 40}} {
		var ok, cpu, faults [2]float64
		for round := range 4 {
			for side, build := range []command{c, {*baseline}} {
				m := build.run(t, "run", s.scenario, "--seeds", fmt.Sprint(round*s.seeds+1, "..", (round+1)*s.seeds),
					"--set", "run.ops=1500", "--set", "run.length=12s", "--workers", "1")
				ok[side] += float64(m.Ops.OK)
				cpu[side] += m.cpu
				for _, count := range m.Faults {
					faults[side] += float64(count)
				}
			}
		}
		measure := fmt.Sprintf("Checked `ok` operations, `%s` of 1,500 in 12 s, with %s the faults",
			s.scenario, times(faults[0], faults[1]))
		ours, theirs := ok[0]/cpu[0], ok[1]/cpu[1]
		row(measure, ours, theirs, "per CPU s", "8dd775b", times(ours, theirs), "2×")
	}
}

func (c command) besideZooKeeper(t *testing.T) {
	ops, _, cpu := c.live(t, "none")
	realOps := ops / cpu
	// A crash would start another JVM.
	_, changes, cpu := c.live(t, "partition,pause")
	realChanges := changes / cpu

	const beside = "`squall live zookeeper`"
	coord, full := c.run(t, "run", "coord", "--seeds", "1..400"), c.run(t, "run", "full", "--seeds", "1..150")
	coordOps, fullOps := float64(coord.Ops.OK)/coord.cpu, float64(full.Ops.OK)/full.cpu
	row("Checked `ok` operations, `coord`", coordOps, realOps, "per CPU s", beside, times(coordOps, realOps), "100×")
	row("Checked `ok` operations, `full`", fullOps, realOps, "per CPU s", beside, times(fullOps, realOps), "30×")
	changes = float64(coord.Probes["zab/new-leader"]-coord.Runs) / coord.cpu
	row("Leader changes, `coord`", changes, realChanges, "per CPU s", beside, times(changes, realChanges), "500×")
}

func (c command) twoWorkers(t *testing.T) {
	one, two := c.run(t, "run", "--seeds", "1..40", "--workers", "1"), c.run(t, "run", "--seeds", "1..40", "--workers", "2")
	row("Two workers, wall time", two.wall, one.wall, "s", "one worker", times(one.wall, two.wall)+" faster", "1.8×")
}

func (c command) longRuns(t *testing.T) {
	for _, scenario := range []string{"coord", "full"} {
		// Seed 1 would be among those that run twice.
		perRun := func(length, ops string, seeds int) float64 {
			m := c.run(t, "run", scenario, "--seeds", fmt.Sprint("2..", 1+seeds), "--set", "run.length="+length, "--set", "run.ops="+ops)
			return 1000 * m.cpu / float64(m.Runs)
		}
		short, long := perRun("12s", "1500", 30), perRun("120s", "15000", 30)
		row("A `"+scenario+"` run ten times as long", long, short, "CPU ms", "a default run", times(long, short), "at most 12×")
	}
}

// memory takes the peak of the largest process, which is a worker.
func (c command) memory(t *testing.T) {
	all := c.run(t, "run")
	row("Peak memory of a worker, default campaign", all.peakMB, 50, "MB", "the limit", times(all.peakMB, 50), "under 1×")
	few, many := c.run(t, "run", "coord", "--seeds", "1..300"), c.run(t, "run", "coord", "--seeds", "1..3000")
	row("The same at 3,000 seeds of `coord`", many.peakMB, few.peakMB, "MB", "300 seeds", times(many.peakMB, few.peakMB), "flat")
}
