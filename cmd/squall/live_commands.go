package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/squall/squall/internal/cli"
	"github.com/squall/squall/nemesis"
)

const (
	defaultFaultCalm    = 5 * time.Second
	defaultFaultSpan    = 5 * time.Second
	defaultFaultTimeout = time.Minute
	longestFaultTime    = 24 * time.Hour
	endAttempts         = 3
	nemesisLogName      = "nemesis.log"
)

// commandFault is a fault that the user's own commands start and end.
type commandFault struct {
	Name  string    `yaml:"name"`
	Start arguments `yaml:"start"`
	End   arguments `yaml:"end"`
	// After is the calm before it, For how long it lasts, and Timeout how long each command may take.
	After   *nemesis.Duration `yaml:"after"`
	For     *nemesis.Duration `yaml:"for"`
	Timeout *nemesis.Duration `yaml:"timeout"`
}

// commandNemesis takes its faults in turn, one at a time. With none it only waits.
type commandNemesis struct {
	Faults []commandFault `yaml:"faults"`
	// dir is where the commands' output goes.
	dir string
}

// load refuses a file with a fault that could be started but not ended.
func (n *commandNemesis) load(path string) error {
	if err := cli.ReadYAML(path, n); err != nil {
		return err
	}
	if len(n.Faults) == 0 {
		return fmt.Errorf("%s lists no faults", path)
	}
	for i := range n.Faults {
		if err := n.Faults[i].complete(); err != nil {
			return fmt.Errorf("%s: fault %d: %w", path, i+1, err)
		}
	}
	return nil
}

// complete checks a fault, and fills in the defaults.
func (f *commandFault) complete() error {
	f.After = cmp.Or(f.After, new(nemesis.Duration(defaultFaultCalm)))
	f.For = cmp.Or(f.For, new(nemesis.Duration(defaultFaultSpan)))
	f.Timeout = cmp.Or(f.Timeout, new(nemesis.Duration(defaultFaultTimeout)))
	isOutOfRange := func(d nemesis.Duration) bool { return d < 0 || time.Duration(d) > longestFaultTime }
	switch {
	case f.Name == "":
		return errors.New("it has no name")
	case len(f.Start) == 0:
		return errors.New("it has no start command")
	case len(f.End) == 0:
		return errors.New("it has no end command; if it ends by itself, write `end: [\"true\"]`")
	case slices.ContainsFunc([]nemesis.Duration{*f.After, *f.For, *f.Timeout}, isOutOfRange) || *f.Timeout == 0:
		return fmt.Errorf("its times must be from 0s to %v, and its timeout above 0s", longestFaultTime)
	}
	_, startErr := exec.LookPath(f.Start[0])
	_, endErr := exec.LookPath(f.End[0])
	return cmp.Or(startErr, endErr)
}

// round is how long all faults take once, without their commands.
func (n *commandNemesis) round() (total time.Duration) {
	for _, fault := range n.Faults {
		total += time.Duration(*fault.After + *fault.For)
	}
	return total
}

func (n *commandNemesis) run(work context.Context, log *faultLog) error {
	if len(n.Faults) == 0 {
		<-work.Done()
		return nil
	}
	// A file, unlike a pipe, lets a command leave a server running behind it.
	output, err := os.OpenFile(filepath.Join(n.dir, nemesisLogName), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = output.Close() }()
	turn := 0
	for ; sleep(work, time.Duration(*n.Faults[turn%len(n.Faults)].After)); turn++ {
		if err := n.Faults[turn%len(n.Faults)].inject(work, log, output); err != nil {
			return fmt.Errorf("%w; its output is in %s", err, output.Name())
		}
	}
	if turn < len(n.Faults) && errors.Is(work.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("the time was up before the fault %q ran: raise --duration", n.Faults[turn].Name)
	}
	return nil
}

// inject ends the fault even if its start failed, since that may have got part of the way.
func (f *commandFault) inject(work context.Context, log *faultLog, output *os.File) error {
	// A second Ctrl-C would otherwise end us while the start is running, and the end could then overtake it.
	held := make(chan os.Signal, 1)
	signal.Notify(held, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(held)

	end, err := arm(f.End, output)
	if err != nil {
		return err
	}
	at := log.now()
	log.say("start %s", f.Name)
	fmt.Fprintf(output, "== %v: %q\n", at, f.Start)
	startErr := f.start(output)
	if startErr == nil {
		sleep(work, time.Duration(*f.For))
	}
	log.say("end %s", f.Name)
	fmt.Fprintf(output, "== %v: %q\n", log.now(), f.End)
	endErr := f.end(end, output)
	log.ended(f.Name, nil, at)
	switch {
	case endErr != nil:
		log.say("THE FAULT %q MAY STILL BE IN FORCE: end it by hand", f.Name)
		return fmt.Errorf("the end command of %q failed %d times: %w", f.Name, endAttempts, endErr)
	case startErr != nil:
		return fmt.Errorf("the start command of %q failed: %w", f.Name, startErr)
	}
	return nil
}

func (f *commandFault) start(output *os.File) error {
	start, err := arm(f.Start, output)
	if err != nil {
		return err
	}
	return start.fire(time.Duration(*f.Timeout))
}

func (f *commandFault) end(armed *armedCommand, output *os.File) error {
	err := armed.fire(time.Duration(*f.Timeout))
	for attempt := 1; err != nil && attempt < endAttempts; attempt++ {
		time.Sleep(time.Second)
		armed, err = arm(f.End, output)
		if err == nil {
			err = armed.fire(time.Duration(*f.Timeout))
		}
	}
	return err
}

// arguments are a command's. Each is taken as it is written, also one that YAML would read as a number or as null.
type arguments []string

// UnmarshalYAML implements yaml.Unmarshaler.
func (a *arguments) UnmarshalYAML(node *yaml.Node) error {
	notAList := fmt.Errorf("line %d: a command is a list of arguments, such as [ssh, zk1, reboot]", node.Line)
	if node.Kind != yaml.SequenceNode {
		return notAList
	}
	for _, item := range node.Content {
		item = cmp.Or(item.Alias, item)
		if item.Kind != yaml.ScalarNode {
			return notAList
		}
		*a = append(*a, item.Value)
	}
	return nil
}
