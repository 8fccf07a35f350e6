package campaign

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/squall/squall/checker"
	"github.com/squall/squall/internal/trace"
	"github.com/squall/squall/results"
)

// Load reads a campaign's folder, wherever it has been moved to.
func Load(dir string) (*results.Summary, error) {
	path := filepath.Join(dir, summaryName)
	content, err := trace.ReadText(path)
	if err != nil {
		return nil, fmt.Errorf("%s holds no campaign: %w", dir, err)
	}
	s, err := parseSummary(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	s.Folder = dir
	for i := range s.Failures {
		s.Failures[i].Trace = filepath.Join(dir, filepath.Base(s.Failures[i].Trace))
	}
	return s, nil
}

func parseSummary(content []byte) (*results.Summary, error) {
	if err := trace.CheckFormat(content, "summary", Format); err != nil {
		return nil, err
	}
	s := &results.Summary{}
	if err := json.Unmarshal(content, s); err != nil {
		return nil, fmt.Errorf("not a summary: %w", err)
	}
	if !slices.Contains([]checker.Verdict{checker.Valid, checker.Invalid, checker.Unknown}, s.Verdict) {
		return nil, fmt.Errorf("not a summary: it has the verdict %q", s.Verdict)
	}
	for name, timing := range s.Timings {
		if timing == nil {
			return nil, fmt.Errorf("not a summary: the timing %q is null", name)
		}
	}
	return s, nil
}
