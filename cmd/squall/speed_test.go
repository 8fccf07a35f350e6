package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/squall/squall/cmd/squall/servetest"
)

func reportCPU(b *testing.B, ended *os.ProcessState) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric((ended.UserTime() + ended.SystemTime()).Seconds(), "cpu-s")
}

func finish(b *testing.B, dir string, want int, args string) *os.ProcessState {
	cmd := exec.Command(servetest.Binary, strings.Fields(args)...)
	cmd.Dir = dir
	output, _ := cmd.CombinedOutput()
	require.Equal(b, want, cmd.ProcessState.ExitCode(), "%s: %s", args, output)
	return cmd.ProcessState
}

func timeCommand(b *testing.B, name, dir string, want int, args string) {
	b.Run(name, func(b *testing.B) { reportCPU(b, finish(b, dir, want, args)) })
}

func BenchmarkTraceCommands(b *testing.B) {
	for _, size := range []struct{ ops, seconds int }{{1500, 12}, {15_000, 120}} {
		b.Run(fmt.Sprint(size.ops, "-operations"), func(b *testing.B) {
			dir := b.TempDir()
			finish(b, dir, 1, fmt.Sprintf("run queue --bug cursor-skips-hole --fail-fast --no-shrink --out found "+
				"--set run.ops=%d --set run.length=%ds", size.ops, size.seconds))
			traces, err := filepath.Glob(filepath.Join(dir, "found", "queue-*.json"))
			require.NoError(b, err)
			timeCommand(b, "replay", dir, 1, "replay "+traces[0])
			timeCommand(b, "report", dir, 0, "report --out run.html "+traces[0])
			timeCommand(b, "shrink", dir, 1, "shrink --out small.json "+traces[0])
			timeCommand(b, "pinpoint", dir, 1, "replay --pinpoint "+traces[0])
		})
	}
}

func BenchmarkCampaignCommands(b *testing.B) {
	for _, runs := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(runs, "-runs"), func(b *testing.B) {
			dir := b.TempDir()
			for shard := range 2 {
				finish(b, dir, 0, fmt.Sprintf("run coord --set run.ops=10 --set run.length=1s --set coord.explorer=off "+
					"--seeds 1..%d --shard %d/2 --out shard%[2]d", runs, shard))
			}
			timeCommand(b, "merge", dir, 0, "merge shard0 shard1 --out merged")
			timeCommand(b, "report", dir, 0, "report merged --out campaign.html")
			timeCommand(b, "compare", dir, 0, "compare merged merged --report compared.html")
		})
	}
}
