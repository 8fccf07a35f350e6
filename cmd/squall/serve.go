package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/squall/squall/internal/cli"
	"github.com/squall/squall/sim/env"
	"github.com/squall/squall/sim/host"
)

type serveOptions struct {
	data, config   string
	pulsar, queues string
	zookeeper      []string
	verbose        bool
}

func serveCommand() *cobra.Command {
	var options serveOptions
	command := &cobra.Command{
		Use:   "serve --data DIR",
		Short: "Run the servers on real sockets and files, for development",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return serve(command.Context(), options, command.OutOrStdout(), command.ErrOrStderr())
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.data, "data", "", "`directory` for the servers' files; made if need be")
	flags.StringVar(&options.config, "config", "", "YAML `file` of settings")
	flags.StringSliceVar(&options.zookeeper, "zookeeper", []string{"127.0.0.1:2181"},
		"`addresses` for ZooKeeper clients, one for each of up to three servers; port 0 picks a free one")
	flags.StringVar(&options.pulsar, "pulsar", "127.0.0.1:6650",
		"`address` for Pulsar clients, or off to run only the ZooKeeper servers")
	flags.StringVar(&options.queues, "queues", "",
		"loopback `address` of the queue service's HTTP API "+
			"(default "+defaultQueuesAddr+", or a free port if that is taken)")
	flags.BoolVarP(&options.verbose, "verbose", "v", false, "log what the servers do")
	return command
}

func serve(ctx context.Context, options serveOptions, stdout, stderr io.Writer) error {
	if options.data == "" {
		return errors.New("serve needs --data DIR")
	}
	settings, err := loadServeSettings(options.config)
	if err != nil {
		return err
	}
	data, err := lockDataDir(options.data)
	if err != nil {
		return err
	}
	defer func() { _ = data.Close() }()

	level := slog.LevelInfo
	if options.verbose {
		level = slog.LevelDebug
	}
	log := slog.New(slog.NewTextHandler(stderr, &slog.HandlerOptions{Level: level}))
	s := &site{data: data, dir: data.path(dataFormat), log: log}
	s.life, s.fail = context.WithCancelCause(ctx)
	defer s.stop()

	err = s.startAll(settings, options)
	if err == nil {
		fmt.Fprintln(stdout, "ready")
		<-s.life.Done()
		err = cli.HarnessFault(context.Cause(s.life))
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// site is every process of one serve. Each has a directory under its own name.
// When one of them stops, the site stops, since nothing would restart it.
type site struct {
	data      dataDir
	dir       string
	log       *slog.Logger
	life      context.Context
	fail      context.CancelCauseFunc
	group     host.Group
	processes []*process
	// steward has dir itself for its disk, and checks the others' files before they start.
	steward *process
}

func (s *site) startAll(settings *serveSettings, options serveOptions) (err error) {
	s.steward, err = s.startIn(s.dir, "steward", func(env.Env) {})
	if err != nil {
		return err
	}
	if err := s.startCoord(settings.ensemble(), options.zookeeper); err != nil {
		return err
	}
	if options.pulsar == "off" {
		return nil
	}
	if err := s.startPulsar(settings.pulsarCluster(), options.pulsar); err != nil {
		return err
	}
	return s.startQueues(options.queues, settings.tokens)
}

func (s *site) start(name string, main func(env.Env)) (*process, error) {
	return s.startIn(filepath.Join(s.dir, name), name, main)
}

func (s *site) startIn(dir, name string, main func(env.Env)) (*process, error) {
	p, err := startProcess(&s.group, host.Config{Name: name, Dir: dir, Log: s.log}, main)
	if err != nil {
		return nil, err
	}
	s.processes = append(s.processes, p)
	go func() { s.fail(fmt.Errorf("the server in %s stopped: %w", dir, p.Wait())) }()
	return p, nil
}

// run waits for a task in a process, or for the end of the site.
func (s *site) run(p *process, task func(env.Task) error) error { return p.await(s.life, task) }

func listen(flag, addr string) (net.Listener, error) {
	name, number, err := net.SplitHostPort(addr)
	if err != nil {
		return nil, fmt.Errorf("--%s: %w", flag, err)
	}
	if name == "" {
		name = "127.0.0.1" // reaching further takes an explicit 0.0.0.0
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(name, number))
	if err != nil {
		return nil, fmt.Errorf("--%s: %w", flag, err)
	}
	return listener, nil
}

// publish opens a process's port to clients, and returns the address that was bound.
func (s *site) publish(p *process, port, flag, addr string) (string, error) {
	listener, err := listen(flag, addr)
	if err != nil {
		return "", err
	}
	p.Publish(port, listener)
	return listener.Addr().String(), nil
}

// stopGrace is how long the broker may take to close its topics.
const stopGrace = 5 * time.Second

// stop ends each process before those that it depends on.
func (s *site) stop() {
	for _, p := range slices.Backward(s.processes) {
		p.Terminate(stopGrace)
	}
}
