package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/squall/squall/results"
)

func grouped[T int | uint64](n T) string { return results.Grouped(float64(n)) }

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return grouped(n) + " " + noun
}

const lineWidth = 110

// printRow lists items after a label, over as many lines as they need.
func printRow(w io.Writer, label string, items ...string) {
	line := fmt.Sprintf("%-8s", label)
	for i, item := range items {
		if i < len(items)-1 {
			item += ","
		}
		if i > 0 && len(line)+1+len(item) > lineWidth {
			fmt.Fprintln(w, line)
			line = strings.Repeat(" ", 8)
		}
		line += " " + item
	}
	fmt.Fprintln(w, line)
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.4fs", max(d, 0).Seconds()) }

func printJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return HarnessFault(encoder.Encode(value))
}
