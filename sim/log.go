package sim

import (
	"fmt"
	"time"
)

// LogLine is one line of the event log.
type LogLine struct {
	At   time.Duration
	Node string
	Text string
	// Event numbers the event that wrote the line, and Digest is the world's just then.
	Event, Digest uint64
	// From is set on the arrival of a message: it names the sender, and Sent says when it left.
	From string
	Sent time.Duration
	// Operation is set on the call of an operation, and with Returns on its return. It is the place of the call
	// in the history.
	Operation int64
	Returns   bool
	// Cause is set with LogActions. It numbers the event that set this one's timer, began its fsync or woke its
	// task. Events that wrote no line are passed over.
	Cause uint64
	// Calls names the source lines that were running, if the receiver of the log looked them up.
	Calls string
}

func (l LogLine) String() string {
	text := fmt.Sprintf("%4d.%06d %-10s %s", l.At/time.Second, l.At%time.Second/time.Microsecond, l.Node, l.Text)
	if l.Calls != "" {
		text += "  [" + l.Calls + "]"
	}
	return text
}

// Logf adds a line to the event log under the given source, if a log is kept.
func (w *World) Logf(source, format string, args ...any) {
	if w.config.Log != nil {
		w.config.Log(LogLine{At: w.now, Node: source, Text: fmt.Sprintf(format, args...), Event: w.events,
			Digest: w.Digest()})
	}
}
