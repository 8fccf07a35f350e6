package nats

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/squall/squall/nemesis"
	"github.com/squall/squall/sim"
	"github.com/squall/squall/suites/known"
)

func TestKnownBugs(t *testing.T) { known.Test(t, "TestNATS", world, bugs) }

func release(version string) []string {
	return []string{"github.com/nats-io/nats-server/v2@" + version, "github.com/nats-io/nats.go@v1.56.0"}
}

// The names are those of nats-server's issues. No release has fixed the last two.
var bugs = []known.Bug{
	{
		Name:         "6888",
		Found:        known.Trial{Require: release("v2.10.22")},
		Control:      known.Trial{Require: release("v2.10.23")},
		MoreControls: []known.Trial{{Require: release("v2.10.22"), Patches: []string{"testdata/known/6888.patch"}}},
		Shows:        newLeaderDeletesStream,
	},
	{
		Name:    "7564",
		Found:   known.Trial{Require: release("v2.12.1"), Settings: map[string]string{syncInterval.Name: "2m"}},
		Control: known.Trial{Require: release("v2.12.1")},
		Shows:   losesConfirmedMessage,
	},
	{
		Name:    "7549",
		Found:   known.Trial{Require: release("v2.12.1"), Faults: []string{"crash", "operator", "bit-rot"}},
		Control: known.Trial{Require: release("v2.12.1"), Faults: []string{"crash", "operator"}},
		Shows:   losesMessageOfRottenBlock,
	},
}

// A stream is deleted by way of a hidden name.
var removedStream = regexp.MustCompile(`^renames \S*/streams/\w+ to \.`)

// newLeaderDeletesStream wants the stream's files to go as a new meta leader takes over.
// 2.10.22 also forgets streams in power loss, but then their files stay for 30 s, as orphans.
func newLeaderDeletesStream(r *known.Run) bool {
	if !r.Failed(`forgotten .*stream not found`) || hadBadDisk(r) {
		return false
	}
	var elected time.Duration
	for _, line := range r.Log() {
		switch {
		case strings.Contains(line.Text, "Self is new JetStream cluster metadata leader"):
			elected = line.At
		case strings.Contains(line.Text, "Detected orphaned stream"):
			return false
		case line.At < elected+time.Second && removedStream.MatchString(line.Text):
			return true
		}
	}
	return false
}

// hadBadDisk reports a fault that these releases did not yet claim to survive, and that could explain any loss.
func hadBadDisk(r *known.Run) bool {
	kinds := []string{nemesis.DiskError, nemesis.DiskFull, nemesis.Loss("nats")}
	return slices.ContainsFunc(r.Result.Fired, func(f nemesis.Fired) bool { return slices.Contains(kinds, f.Fault.Kind) })
}

func losesConfirmedMessage(r *known.Run) bool {
	return r.Failed(lost+`: .*was confirmed`) && !hadBadDisk(r)
}

var rottenBlock = regexp.MustCompile(`/streams/(\w+)/msgs/\d+\.blk rots`)

// losesMessageOfRottenBlock wants the message to be missing from the very stream, and server, whose block rotted.
func losesMessageOfRottenBlock(r *known.Run) bool {
	return r.Failed(`lacks message`) && slices.ContainsFunc(r.Log(), func(line sim.LogLine) bool {
		block := rottenBlock.FindStringSubmatch(line.Text)
		return block != nil && r.Failed(line.Node+` lacks message \d+, which was at `+block[1])
	})
}
