package runner

import (
	"fmt"
	"slices"
	"time"

	"github.com/squall/squall/checker"
	"github.com/squall/squall/checker/history"
	"github.com/squall/squall/sim"
)

// Story is what a person needs of a run, beyond its verdict. All its times are the world's.
type Story struct {
	// Notes mark the phases, and the processes that stopped themselves.
	Notes []Note
	// Paths are the visits to those probes that had only a few.
	Paths []Note
	Roles []Tenure
	// Headlines, if a scenario sets them, are the only roles whose changes a short account mentions.
	Headlines []string
	// Steps are the plan's operations as the clients went through them.
	Steps  []*history.Op
	Charts []Chart
	// Search is a page that shows how far the search for a legal order got.
	Search string
}

// Note is a moment in a story. Node is empty for the start of a phase.
type Note struct {
	At         time.Duration
	Node, Text string
}

// Tenure is a stretch in which a node held a role.
type Tenure struct {
	Node, Role string
	From, To   time.Duration
}

// Chart shows some counts over time.
type Chart struct {
	Title string
	Lines []Line
}

// Line has the value Values[i] from Times[i] on.
type Line struct {
	Name   string
	Times  []time.Duration
	Values []int
}

// Plot adds a line to a chart.
func (s *Story) Plot(title, name string, times []time.Duration, values []int) {
	i := slices.IndexFunc(s.Charts, func(c Chart) bool { return c.Title == title })
	if i < 0 {
		i, s.Charts = len(s.Charts), append(s.Charts, Chart{Title: title})
	}
	s.Charts[i].Lines = append(s.Charts[i].Lines, Line{name, times, values})
}

// AfterRun calls fn with the result once the checks have run, so that the scenario can add its own figures.
func (t *Trial) AfterRun(fn func(*Result)) { t.afterRun = append(t.afterRun, fn) }

// Time adds a sample to a timing, whose percentiles the summary reports.
func (r *Result) Time(name string, sample time.Duration) {
	if r.Timings == nil {
		r.Timings = map[string][]time.Duration{}
	}
	r.Timings[name] = append(r.Timings[name], sample)
}

const fewVisits = 2

// follow keeps the story from now on. end closes the tenures that are still open.
func (t *Trial) follow() (end func()) {
	t.story = &Story{}
	w, s, open := t.World, t.story, map[*sim.Node][]int{}
	settle := func(node *sim.Node, held []string) {
		open[node] = slices.DeleteFunc(open[node], func(i int) bool {
			s.Roles[i].To = w.Now()
			at := slices.Index(held, s.Roles[i].Role)
			if at >= 0 {
				held = slices.Delete(held, at, at+1)
			}
			return at < 0
		})
		for _, role := range held {
			open[node], s.Roles = append(open[node], len(s.Roles)), append(s.Roles, Tenure{node.Name(), role, w.Now(), w.Now()})
		}
	}
	w.OnSignal(func(node *sim.Node, signal sim.Signal) {
		if signal == sim.RoleChanged || signal == sim.Stopped {
			settle(node, node.Roles())
		} else if signal == sim.Exited && node.ExitCause() != nil {
			s.Notes = append(s.Notes, Note{w.Now(), node.Name(), fmt.Sprint("stops itself: ", node.ExitCause())})
		}
	})
	w.OnProbe(func(node *sim.Node, probe string) {
		if w.Probes()[probe] <= fewVisits {
			s.Paths = append(s.Paths, Note{w.Now(), node.Name(), probe})
		}
	})
	return func() {
		s.Paths = slices.DeleteFunc(s.Paths, func(visit Note) bool { return w.Probes()[visit.Text] > fewVisits })
		for _, node := range w.Nodes() {
			settle(node, nil)
		}
	}
}

// announce marks the start of a phase, in the log and in the story.
func (t *Trial) announce(text string) {
	t.World.Logf("runner", "%s", text)
	if t.story != nil {
		t.story.Notes = append(t.story.Notes, Note{At: t.World.Now(), Text: text})
	}
}

func (t *Trial) noteStep(op *Op) (done func()) {
	step := &history.Op{Span: checker.Span{Process: op.Client, Start: t.World.Now(), Returned: checker.Never}, F: op.Kind}
	step.Text = fmt.Sprintf("%s: operation %d, %s, key %d, arg %d", op.Client, op.ID, op.Kind, op.Key, op.Arg)
	t.story.Steps = append(t.story.Steps, step)
	return func() { step.End, step.Outcome, step.Returned = t.World.Now(), checker.OK, 0 }
}
