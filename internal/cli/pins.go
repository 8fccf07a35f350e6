package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/squall/squall/internal/campaign"
	"github.com/squall/squall/internal/runner"
	"github.com/squall/squall/sim/plans"
)

// pinFlags are the flags that fix parts of every plan.
type pinFlags struct {
	config  string
	profile string
	set     []string
	faults  string
	force   bool
	wide    bool
}

func (f *pinFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.config, "config", "", "pin the settings in a YAML `file`")
	cmd.Flags().StringArrayVar(&f.set, "set", nil, "pin a setting, as `KEY=VALUE`; repeat for more")
	cmd.Flags().BoolVar(&f.wide, "wide", false, "draw the settings that are not pinned from their whole ranges")
	cmd.Flags().StringVar(&f.profile, "profile", "",
		"whose promises the systems keep: squall, or `upstream` for the originals' weaker defaults")
	cmd.Flags().StringVar(&f.faults, "faults", "",
		"use exactly these `kinds` of fault, as A,B, or all, or none (default: a random few in each plan)")
	cmd.Flags().BoolVar(&f.force, "force", false, "fire faults even if the system does not promise to survive them")
}

// resolve lays the flags over the file of settings, and that over the plan, if there is one.
func (f *pinFlags) resolve(cmd *cobra.Command, scenarios []runner.Scenario, plan *script) (pins plans.Pins, err error) {
	pins.Settings = map[string]string{}
	pins.Force = f.force
	pins.Wide = f.wide
	if plan != nil {
		pins.Settings, pins.Steps = plan.settings, plan.Steps
	}
	if cmd.Flags().Changed("config") {
		settings, err := ReadSettings(f.config)
		if err != nil {
			return pins, err
		}
		maps.Copy(pins.Settings, settings)
	}
	for _, pair := range f.set {
		key, value, found := strings.Cut(pair, "=")
		if !found {
			return pins, fmt.Errorf("--set %s: write KEY=VALUE", pair)
		}
		pins.Settings[key] = value
	}
	if cmd.Flags().Changed("profile") {
		pins.Settings[campaign.ProfileSetting] = f.profile
	}
	pins.Limits, err = takeLimits(pins.Settings, scenarios)
	if err == nil && cmd.Flags().Changed("faults") {
		pins.Faults, err = parseFaults(f.faults, scenarios)
	}
	return pins, err
}

func parseFaults(list string, scenarios []runner.Scenario) ([]string, error) {
	known := []string{}
	for _, outline := range runner.Outlines(scenarios) {
		known = append(known, outline.Faults.Names()...)
	}
	slices.Sort(known)
	known = slices.Compact(known)
	switch list {
	case plans.AllFaults:
		return []string{plans.AllFaults}, nil
	case "none":
		return []string{}, nil
	}
	kinds := strings.Split(list, ",")
	for _, kind := range kinds {
		if !slices.Contains(known, kind) {
			return nil, fmt.Errorf("unknown fault %q for these scenarios: choose from %s, or say all or none", kind,
				strings.Join(known, ", "))
		}
	}
	return kinds, nil
}
