package etcd

import (
	"testing"

	"github.com/squall/squall/suites/known"
)

func TestKnownBugs(t *testing.T) { known.Test(t, "TestEtcd", world, bugs) }

// release has the dependencies that it shipped with. Only golang/protobuf is newer, to build beside Squall's protobuf.
func release(version string) known.Trial {
	return known.Trial{Require: []string{"go.etcd.io/etcd/server/v3@v" + version, "github.com/golang/protobuf@v1.5.4"}}
}

// patched is an old release with only the cause of one bug removed.
func patched(version, bug string) []known.Trial {
	trial := release(version)
	trial.Patches = []string{"testdata/known/" + bug + ".patch"}
	return []known.Trial{trial}
}

// Symptoms, and lines of etcd's log.
const (
	storeFails        = `^(at-most-once|revisions|real-time|responses|members-agree):`
	losesRevision     = `were both confirmed as revision|found the store at revision`
	skipsTombstone    = `^watch-events: .* skipped k\d deleted at \d+, the revision of a compaction`
	deniesWrite       = `failed to apply request .*key:\\"k\d.*permission denied`
	defragments       = `finished defragment`
	installs          = `applied snapshot`
	resumesCompaction = `resume scheduled compaction`
)

func isAlone(r *known.Run) bool { return members.Get(r.Plan.Settings) == 1 }

// bugs are named by etcd's issues and pull requests. Each control is the release that fixed the bug.
// Several make the members diverge, so a run counts for one only if the others cannot explain it.
var bugs = []known.Bug{
	{
		Name: "14370", Found: release("3.5.4"), Control: release("3.5.5"), MoreControls: patched("3.5.4", "14370"),
		Shows: func(r *known.Run) bool {
			return isAlone(r) && r.Failed(losesRevision) && !r.Failed(`^at-most-once`) && !r.Logged(resumesCompaction)
		},
	},
	{
		Name: "14571", Found: release("3.5.5"), Control: release("3.5.6"), MoreControls: patched("3.5.5", "14571"),
		Shows: func(r *known.Run) bool {
			return auth.Get(r.Plan.Settings) && r.Failed(storeFails) && !r.Failed(`^at-most-once`) &&
				r.Logged(installs) && r.Logged(deniesWrite)
		},
	},
	{
		Name: "14685", Found: release("3.5.5"), Control: release("3.5.6"), MoreControls: patched("3.5.5", "14685"),
		Shows: func(r *known.Run) bool { return isAlone(r) && r.Failed(`took effect again`) && r.Logged(defragments) },
	},
	{
		Name: "15220", Found: release("3.5.6"), Control: release("3.5.8"), MoreControls: patched("3.5.6", "15220"),
		Shows: func(r *known.Run) bool {
			return r.Failed(`creation: true\) before it gave k\d=`) &&
				!r.Failed(storeFails) && !r.Failed(`^watch-events`)
		},
	},
	{
		Name: "15271", Found: release("3.5.6"), Control: release("3.5.8"), MoreControls: patched("3.5.6", "15271"),
		Shows: func(r *known.Run) bool {
			// Old clients also go back to a progress notification as they reconnect, and the scribe asks for none.
			const goesBack = `^watch-events: scribe's watch .* went back in time .* no change of member`
			return r.Failed(goesBack) && !r.Failed(storeFails) && r.Logged(installs)
		},
	},
	{
		Name: "18089", Found: release("3.5.8"), Control: release("3.5.16"), MoreControls: patched("3.5.8", "18089"),
		Shows: func(r *known.Run) bool {
			return r.Failed(skipsTombstone) && !r.Failed(storeFails) && !r.Logged(resumesCompaction)
		},
	},
	{
		Name: "20221", Found: release("3.5.16"), Control: release("3.5.22"), MoreControls: patched("3.5.16", "20221"),
		Shows: func(r *known.Run) bool {
			// A snapshot can also make a watch forget its start.
			return r.Failed(`which is before its start`) && !r.Failed(storeFails) && !r.Logged(installs)
		},
	},
	{
		Name: "18667", Found: release("3.5.22"), Control: release("3.7.0"), MoreControls: patched("3.5.22", "18667"),
		Shows: func(r *known.Run) bool { return r.Failed(`though it was refused: .* has been compacted`) },
	},
}
