package cli

import (
	"errors"
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/squall/squall/sim/plans"
)

const (
	scriptFormat = 1
	maxSteps     = 10_000
)

// script is a plan as a person writes it.
type script struct {
	Format   int       `yaml:"format"`
	Scenario string    `yaml:"scenario"`
	Settings yaml.Node `yaml:"settings"`
	Limits   yaml.Node `yaml:"limits,omitempty"`
	// Reach names probes that some run must reach.
	Reach []string     `yaml:"reach,omitempty"`
	Steps []plans.Step `yaml:"steps"`

	settings map[string]string
}

func parseScript(content []byte) (*script, error) {
	var header struct{ Format int }
	if yaml.Unmarshal(content[:min(len(content), 1<<20)], &header) == nil && header.Format > scriptFormat {
		return nil, fmt.Errorf("the plan has the newer format %d, and this build reads up to %d: upgrade Squall",
			header.Format, scriptFormat)
	}
	s := &script{settings: map[string]string{}}
	switch err := decodeYAML(content, s); {
	case err != nil:
		return nil, err
	case s.Steps == nil:
		return nil, errors.New("the plan has no steps: write `steps: []` for none")
	case len(s.Steps) > maxSteps:
		return nil, fmt.Errorf("a plan has at most %d steps, and this one has %d", maxSteps, len(s.Steps))
	}
	return s, errors.Join(s.take(&s.Settings, ""), s.take(&s.Limits, limitsKey))
}

// take adds a section, which may be absent or empty, to the settings.
func (s *script) take(section *yaml.Node, prefix string) error {
	if section.IsZero() || section.Tag == "!!null" {
		return nil
	}
	return flatten(section, prefix, s.settings)
}
