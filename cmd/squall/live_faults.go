package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/squall/squall/nemesis"
)

// firedFault is a fault that struck. Its times are on the history's clock.
type firedFault struct {
	Kind string `json:"kind"`
	// victim is nil for a fault of the user's.
	*victim
	At   nemesis.Duration `json:"at"`
	Span nemesis.Duration `json:"span"`
}

type victim struct {
	Server int  `json:"server"`
	Leader bool `json:"leader"`
}

// faultLog is where a nemesis tells of its faults.
type faultLog struct {
	origin time.Time
	stderr io.Writer
	fired  []firedFault
}

func (l *faultLog) now() time.Duration { return time.Since(l.origin).Round(time.Millisecond) }

func (l *faultLog) say(format string, args ...any) {
	fmt.Fprintf(l.stderr, "%6.1fs %s\n", l.now().Seconds(), fmt.Sprintf(format, args...))
}

// ended records a fault that began at a time and lasted until now.
func (l *faultLog) ended(kind string, hit *victim, at time.Duration) {
	l.fired = append(l.fired, firedFault{kind, hit, nemesis.Duration(at), nemesis.Duration(l.now() - at)})
}

// sleep reports whether all of the time passed.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
