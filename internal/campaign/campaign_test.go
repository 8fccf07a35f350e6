package campaign

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/squall/squall/checker"
	"github.com/squall/squall/internal/runner"
	"github.com/squall/squall/internal/toy"
	"github.com/squall/squall/internal/trace"
)

func toyConfig(t *testing.T, bug string, last uint64) Config {
	return Config{Scenarios: []*runner.Scenario{new(toy.Counter("toy", nil))}, Seeds: Seeds{1, last}, Bug: bug, NoShrink: true, Workers: 2, Out: t.TempDir()}
}

func mustRun(t *testing.T, config Config) *Summary {
	t.Helper()
	s, err := Run(t.Context(), config)
	require.NoError(t, err)
	return s
}

func shards(t *testing.T, config Config, count uint64) (dirs []string) {
	for index := range count {
		config.Shard, config.Out = Shard{index, count}, t.TempDir()
		mustRun(t, config)
		dirs = append(dirs, config.Out)
	}
	return dirs
}

func mustMerge(t *testing.T, dirs ...string) *Summary {
	t.Helper()
	out := t.TempDir()
	merged, err := Merge(dirs, out, nil)
	require.NoError(t, err)
	loaded, err := Load(out)
	require.NoError(t, err)
	assert.Equal(t, merged.Verdict, loaded.Verdict)
	return merged
}

// totals is all that must not depend on how the runs were shared out.
func totals(t *testing.T, s *Summary) string {
	copied := *s
	copied.Folder, copied.Parts, copied.Failures = "", nil, slices.Clone(s.Failures)
	for i, f := range copied.Failures {
		assert.FileExists(t, f.Trace)
		copied.Failures[i].Trace = filepath.Base(f.Trace)
	}
	content, err := json.Marshal(&copied)
	require.NoError(t, err)
	return string(content)
}

func TestShardsMergeToWhatOneMachineGives(t *testing.T) {
	config := toyConfig(t, toy.Bug, 40)
	config.Workers = 1
	whole := mustRun(t, config)
	require.Positive(t, whole.Failed)
	require.Positive(t, whole.Timings["increment"].Count)
	config.Workers = 2
	dirs := shards(t, config, 3)
	assert.JSONEq(t, totals(t, whole), totals(t, mustMerge(t, dirs[2], dirs[0], dirs[1])))

	half := t.TempDir()
	_, err := Merge(dirs[:2], half, nil)
	require.NoError(t, err)
	assert.JSONEq(t, totals(t, whole), totals(t, mustMerge(t, half, dirs[2])), "a merge can be merged")
}

func rewritten(t *testing.T, dir, old, replacement string) string {
	content, err := os.ReadFile(filepath.Join(dir, summaryName))
	require.NoError(t, err)
	require.Contains(t, string(content), old)
	changed := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(changed, summaryName), []byte(strings.ReplaceAll(string(content), old, replacement)), 0o600))
	return changed
}

func TestAnIncompleteMergeIsNamedAndNoPass(t *testing.T) {
	config := toyConfig(t, "", 9)
	d := shards(t, config, 3)
	require.Equal(t, checker.Valid, mustMerge(t, d...).Verdict)
	mustRun(t, config)
	for want, dirs := range map[string][]string{
		"shard 1/3 .* is missing":            {d[0], d[2]},
		"shard 2/3 .* is repeated":           {d[0], d[1], d[2], d[2]},
		"^toy, seeds 1..9 is repeated":       {d[0], d[1], d[2], config.Out},
		"shard 1/3 .* did not finish":        {d[0], rewritten(t, d[1], `"finished": true`, `"finished": false`), d[2]},
		"shard 0/3 .* another build, abcdef": {rewritten(t, d[0], trace.Build(), "abcdef"), d[1], d[2]},
		"shard 2/3 of toy, seeds 1..9 is mi": {d[0], d[1], rewritten(t, d[2], `"last": 9`, `"last": 90`)},
	} {
		merged := mustMerge(t, dirs...)
		assert.Equal(t, checker.Unknown, merged.Verdict, want)
		assert.Regexp(t, want, strings.Join(merged.Problems, "\n"))
		assert.LessOrEqual(t, merged.Runs, 9, want)

		out := t.TempDir()
		_, err := Merge(dirs, out, nil)
		require.NoError(t, err)
		assert.Equal(t, checker.Unknown, mustMerge(t, out).Verdict, "merged again: %s", want)
	}
	_, err := Merge([]string{rewritten(t, d[0], `"format": 1`, `"format": 2`)}, t.TempDir(), nil)
	assert.ErrorContains(t, err, "newer format 2")
}

func TestOnlyTheShardsOfOneTestMustShareABuild(t *testing.T) {
	config := toyConfig(t, "", 4)
	config.Name = "lock.TestLock"
	lock := shards(t, config, 2)
	config.Name = "queue.TestQueue"
	queue := shards(t, config, 2)
	other := []string{rewritten(t, queue[0], trace.Build(), "abcdef"), rewritten(t, queue[1], trace.Build(), "abcdef")}
	assert.Empty(t, mustMerge(t, lock[0], lock[1], other[0], other[1]).Problems)

	mixed := mustMerge(t, lock[0], lock[1], queue[0], other[1])
	require.Len(t, mixed.Problems, 1)
	assert.Regexp(t, "shard 1/2 of queue.TestQueue .* another build, abcdef", mixed.Problems[0])
}

func TestARequiredProbeIsTheWholeCampaigns(t *testing.T) {
	config := toyConfig(t, "", 4)
	config.Require = []string{toy.Probe, toy.RareProbe}
	want := []string{"no run reached the required probe " + toy.RareProbe}
	assert.Equal(t, want, mustRun(t, config).Problems)
	dirs := shards(t, config, 2)
	shard, err := Load(dirs[0])
	require.NoError(t, err)
	assert.Equal(t, checker.Valid, shard.Verdict)
	assert.Equal(t, want, mustMerge(t, dirs...).Problems)
}

func TestAFloodKeepsTheLowestSeeds(t *testing.T) {
	config := toyConfig(t, "", 1)
	folder, err := Create(config)
	require.NoError(t, err)
	plan := &runner.Plan{Scenario: "toy"}
	for seed := uint64(maxKept + 5); seed > 0; seed-- {
		require.NoError(t, folder.Record(seed, plan, &runner.Result{Verdict: checker.Invalid, Violation: &runner.Violation{Check: "flood"}}))
	}
	require.NoError(t, folder.Record(1000, plan, &runner.Result{Verdict: checker.Invalid, Violation: &runner.Violation{Check: "flood"}}))
	require.NoError(t, folder.Record(1001, plan, &runner.Result{Verdict: checker.Invalid, Violation: &runner.Violation{Check: "rare"}}))
	// It is read before Finish, as after a kill.
	s, err := Load(config.Out)
	require.NoError(t, err)
	assert.Equal(t, maxKept+7, s.Failed)
	assert.EqualValues(t, maxKept, s.Failures[maxKept-1].Seed)
	assert.NotEmpty(t, s.Problems)
	traces, _ := filepath.Glob(filepath.Join(config.Out, "toy-*"))
	assert.Len(t, traces, maxKept+1)
	assert.Len(t, s.Failures, maxKept+1)
}

func TestACampaignOfNoRunsIsRefused(t *testing.T) {
	config := toyConfig(t, "", 2)
	for _, config.Shard = range []Shard{{Index: 2, Count: 2}, {Index: 2}} {
		_, err := Run(t.Context(), config)
		assert.ErrorContains(t, err, "no shard 2")
	}
	config.Shard, config.Scenarios = Shard{}, nil
	_, err := Run(t.Context(), config)
	assert.ErrorContains(t, err, "no scenario")
}

func TestACampaignIsNeverOverwritten(t *testing.T) {
	config := toyConfig(t, "", 2)
	first := mustRun(t, config)
	config.Seeds.Last++
	_, err := Run(t.Context(), config)
	assert.ErrorContains(t, err, "already holds a campaign")
	_, err = Merge([]string{config.Out}, config.Out, nil)
	assert.ErrorContains(t, err, "already holds a campaign")
	kept, err := Load(config.Out)
	require.NoError(t, err)
	assert.Equal(t, first.Digest, kept.Digest)
}

func TestFilesForCIKeepTextAsText(t *testing.T) {
	config := toyConfig(t, toy.Bug, 20)
	s := mustRun(t, config)
	content, err := os.ReadFile(filepath.Join(config.Out, junitName))
	require.NoError(t, err)
	var parsed struct {
		Suite junitSuite `xml:"testsuite"`
	}
	require.NoError(t, xml.Unmarshal(content, &parsed))
	assert.Equal(t, s.Failed, parsed.Suite.Failures)
	assert.Contains(t, parsed.Suite.Cases[0].Failure.Message, toy.Markup)
	assert.Contains(t, parsed.Suite.Cases[0].Failure.Text, "squall replay "+s.Failures[0].Trace)

	content, err = os.ReadFile(filepath.Join(config.Out, markdownName))
	require.NoError(t, err)
	assert.Regexp(t, `^((<pre>[^<>]*</pre>|<\w+>[^<>\n]*</\w+>)\n\n)+$`, string(content))
}

// The folder is one that a release wrote. Never regenerate it: every later release must open it.
func TestAStoredFolderStillMerges(t *testing.T) {
	merged := mustMerge(t, "testdata/format-1")
	assert.Equal(t, checker.Invalid, merged.Verdict)
	assert.Empty(t, merged.Problems)
	assert.Positive(t, merged.Timings["increment"].Percentile(50))
	_, err := trace.Read(merged.Failures[0].Trace)
	assert.NoError(t, err)
}

func TestShardsCoverEverySeedOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		last := rapid.Uint64Min(50).Draw(t, "last")
		seeds, count := Seeds{last - rapid.Uint64Max(50).Draw(t, "length"), last}, rapid.Uint64Range(1, 9).Draw(t, "count")
		var all []uint64
		for index := range count {
			all = slices.AppendSeq(all, seeds.In(Shard{index, count}))
		}
		slices.Sort(all)
		require.Len(t, slices.Compact(slices.Clone(all)), int(seeds.Last-seeds.First+1))
		require.Len(t, all, int(seeds.Last-seeds.First+1))
		require.Equal(t, seeds, Seeds{all[0], all[len(all)-1]})
	})
}

func TestPercentilesAgreeWithSorting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		samples := rapid.SliceOfN(rapid.Int64Range(0, 1<<53-1), 1, 200).Draw(t, "microseconds")
		var halves [2]Timing
		for i, sample := range samples {
			halves[i%2].Add(time.Duration(sample) * time.Microsecond)
		}
		content, err := json.Marshal(&halves[1])
		require.NoError(t, err)
		var whole Timing
		require.NoError(t, json.Unmarshal(content, &whole))
		whole.merge(&halves[0])
		slices.Sort(samples)
		for _, percent := range []int{1, 50, 99, 100} {
			exact, got := samples[(len(samples)*percent+99)/100-1], whole.Percentile(percent).Microseconds()
			require.True(t, exact <= got && got <= exact+exact/perOctave, fmt.Sprint(percent, exact, got))
		}
	})
}

func FuzzParseSummary(f *testing.F) {
	content, err := os.ReadFile("testdata/format-1/" + summaryName)
	require.NoError(f, err)
	f.Add(content)
	f.Fuzz(func(t *testing.T, content []byte) {
		if s, err := parseSummary(content); err == nil && len(s.Parts) > 0 {
			m := &merger{Summary: NewSummary()}
			m.add(t.Name(), s)
			m.judge()
			require.NotEmpty(t, slices.Concat(m.junit(), m.markdown()))
			require.False(t, m.Verdict == checker.Valid && m.Failed+m.Unknown != 0)
		}
	})
}
