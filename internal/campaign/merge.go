package campaign

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/squall/squall/checker"
	"github.com/squall/squall/internal/atomicfile"
	"github.com/squall/squall/internal/runner"
	"github.com/squall/squall/internal/trace"
)

// CheckDied names the unknown verdict of a run that was under way when its process died.
const CheckDied = "died"

const repeated = " is repeated: "

// merger adds folders up.
type merger struct {
	*Summary
	scenarios []runner.Scenario
	// from has the folder of each part.
	from []string
	// redrawn has the traces that no folder holds, by the path that they would have had.
	redrawn map[string]*trace.Trace
}

// Merge adds up campaigns' folders in a new one. Whatever keeps them from being whole
// campaigns of one build is among the summary's problems. The scenarios serve to draw
// again the plans that a dead process was running.
func Merge(dirs []string, out string, scenarios []runner.Scenario) (*Summary, error) {
	m := &merger{Summary: NewSummary(), scenarios: scenarios, redrawn: map[string]*trace.Trace{}}
	for _, dir := range dirs {
		s, err := Load(dir)
		if err != nil {
			return nil, err
		}
		if len(s.Parts) == 0 {
			return nil, fmt.Errorf("%s does not hold a campaign of seeds", dir)
		}
		m.add(dir, s)
	}
	m.judge()
	m.Folder = out
	if err := claim(out); err != nil {
		return nil, err
	}
	if err := m.copyTraces(out); err != nil {
		return nil, saving(err)
	}
	return m.Summary, saving(m.save(out))
}

func (m *merger) add(dir string, s *Summary) {
	for _, part := range s.Parts {
		if i := slices.IndexFunc(m.Parts, func(p Part) bool { return p.overlaps(&part) }); i >= 0 {
			m.Doubt(fmt.Sprintf("%v%s%s has runs that %s has too, so it is left out", &part, repeated, dir, m.from[i]))
			m.Verdict = m.Verdict.Worse(s.Verdict)
			return
		}
	}
	for _, problem := range s.Problems {
		// The others follow from the parts, and more parts may mend them.
		if strings.Contains(problem, repeated) {
			m.Doubt(problem)
		}
	}
	if len(m.Parts) == 0 {
		m.Profile = s.Profile
	} else if !slices.Contains(strings.Split(m.Profile, "+"), s.Profile) {
		m.Profile += "+" + s.Profile
	}
	m.Parts, m.from = append(m.Parts, s.Parts...), append(m.from, slices.Repeat([]string{dir}, len(s.Parts))...)
	m.Runs, m.Starved, m.Digest = m.Runs+s.Runs, m.Starved+s.Starved, m.Digest+s.Digest
	m.addWork(s.Ops, s.Events, s.SimSeconds)
	addCounts(m.Faults, s.Faults)
	addCounts(m.Checks, s.Checks)
	addCounts(m.Probes, s.Probes)
	addCounts(m.Counts, s.Counts)
	for name, timing := range s.Timings {
		m.timing(name).merge(timing)
	}
	for _, kind := range s.Kinds {
		m.addKind(kind)
		m.Verdict = m.Verdict.Worse(kind.Verdict)
	}
	for _, f := range s.Failures {
		m.list(f)
	}
	if part := &s.Parts[0]; !part.Finished {
		for _, run := range readRunning(dir) {
			m.died(dir, part, run)
		}
	}
}

// died records a run that never ended. Only the build that drew its plan can draw it again.
func (m *merger) died(dir string, part *Part, run underWay) {
	path := filepath.Join(dir, traceName(run.scenario, run.seed))
	if slices.ContainsFunc(m.Failures, func(f Failure) bool { return f.Trace == path }) {
		return
	}
	scenario, err := runner.Find(m.scenarios, run.scenario)
	var plan *runner.Plan
	if err == nil {
		plan, err = scenario.Draw(run.seed, part.Pins)
	}
	if err != nil || part.Build != trace.Build() {
		m.Doubt(fmt.Sprintf("%s: %s seed %d was under way when the process died", dir, run.scenario, run.seed))
		return
	}
	result := &runner.Result{Verdict: checker.Unknown, Violation: &runner.Violation{
		Check: CheckDied, Message: "This run was under way when its process died. It may be the cause, or the job may have been killed.",
	}}
	m.Runs++
	m.AddFailure(NewFailure(run.seed, plan, result, path))
	m.redrawn[path] = trace.New(run.seed, plan, part.Bug, result)
}

// usualBuild is the build that most of the parts have.
func usualBuild(parts []Part) (usual string) {
	counts := map[string]int{}
	for _, part := range parts {
		if counts[part.Build]++; counts[part.Build] > counts[usual] {
			usual = part.Build
		}
	}
	return usual
}

func (m *merger) judge() {
	m.Build = usualBuild(m.Parts)
	for i, part := range m.Parts {
		if !part.Finished {
			m.Doubt(m.from[i] + ": " + unfinished(&part))
		}
		// Each test has a program of its own, so only the shards of one campaign must agree.
		usual := usualBuild(slices.DeleteFunc(slices.Clone(m.Parts), func(p Part) bool { return p.Name != part.Name }))
		if part.Build != usual && (part.Name == "" || part.Shard.Count > 1) {
			m.Doubt(fmt.Sprintf("%s: %v is from another build, %s, and not %s", m.from[i], &part, part.Build, usual))
		}
		m.requireProbes(part.Require)
	}
	for _, problem := range missingShards(m.Parts) {
		m.Doubt(problem)
	}
}

func (m *merger) copyTraces(out string) error {
	taken := map[string]bool{}
	for i := range m.Failures {
		f := &m.Failures[i]
		from, name := f.Trace, traceName(f.Scenario, f.Seed)
		for n := 2; taken[name]; n++ {
			name = fmt.Sprintf("%s-%d.%d.json", filepath.Base(f.Scenario), f.Seed, n)
		}
		taken[name], f.Trace = true, filepath.Join(out, name)
		var err error
		if redrawn := m.redrawn[from]; redrawn != nil {
			err = redrawn.Write(f.Trace)
		} else if content, readErr := os.ReadFile(from); readErr != nil {
			m.Doubt(fmt.Sprint("a trace is missing: ", readErr))
		} else {
			err = atomicfile.Write(f.Trace, content)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
