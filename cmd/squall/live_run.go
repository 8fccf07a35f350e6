package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/squall/squall/checker"
	"github.com/squall/squall/sim/env"
	"github.com/squall/squall/sim/host"
	"github.com/squall/squall/workloads"
)

// liveStartLimit is how long the clients get to connect.
const liveStartLimit = time.Minute

var (
	errInterrupted = errors.New("interrupted")
	errNoProgress  = errors.New("the clients did not finish")
)

// liveRun is one run on real servers.
type liveRun struct {
	*liveOptions
	system, dir string
	workload    workloads.Live
	// nemesis returns once work has ended, or on an error, and leaves no fault in force.
	nemesis func(work context.Context, log *faultLog) error
	// ifStuck is the verdict if the clients cannot finish. Only servers that we run are known to be healed.
	ifStuck checker.Verdict

	faults faultLog
	// throughput is nil if the load never began.
	throughput *workloads.Throughput
}

// newRun makes the run's folder, which must be empty.
func (o *liveOptions) newRun(command *cobra.Command) (*liveRun, error) {
	dir := o.out
	if dir == "" {
		dir = filepath.Join("results", "runs", time.Now().UTC().Format("20060102-150405.000-live"))
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if len(entries) > 0 {
		return nil, fmt.Errorf("%s is not empty: remove it, or choose another folder", dir)
	}
	run := &liveRun{liveOptions: o, system: command.Name(), dir: dir, ifStuck: checker.Unknown}
	run.faults.stderr = command.ErrOrStderr()
	return run, err
}

// startClients starts a process for the workload's clients to run in.
func (r *liveRun) startClients() (*process, error) {
	config := host.Config{Name: "squall live", Dir: r.dir, DNS: true}
	return startProcess(new(host.Group), config, func(env.Env) {})
}

// play runs the load under the faults, and then the read-back. It leaves no client running.
func (r *liveRun) play(ctx context.Context) (err error) {
	defer func() {
		if ctx.Err() != nil && (err == nil || errors.Is(err, context.Cause(ctx))) {
			err = errInterrupted
		}
	}()
	r.faults.origin = time.Now()
	clients, err := r.startClients()
	if err != nil {
		return err
	}
	defer clients.Stop()

	refused := fmt.Errorf("the servers did not admit %d clients within %v", r.load.Clients, liveStartLimit)
	starting, cancel := context.WithTimeoutCause(ctx, liveStartLimit, refused)
	defer cancel()
	err = clients.await(starting, func(t env.Task) error { return r.workload.Start(clients.env, t) })
	if err != nil {
		return err
	}

	work, cancel := context.WithTimeout(ctx, r.duration)
	defer cancel()
	// The load stops on time, even if the last fault takes a while to end.
	stopped := make(chan struct{})
	context.AfterFunc(work, func() {
		clients.Do(func() { r.throughput = new(r.workload.Stop()) })
		close(stopped)
	})
	err = r.nemesis(work, &r.faults)
	cancel()
	<-stopped
	if err != nil || ctx.Err() != nil {
		return err
	}

	stuck := fmt.Errorf("%w within the %v of --recovery", errNoProgress, r.recovery)
	finishing, cancel := context.WithTimeoutCause(ctx, r.recovery, stuck)
	defer cancel()
	return clients.await(finishing, func(t env.Task) error {
		r.workload.Finish(t)
		return nil
	})
}

// cleanUp goes on after Ctrl-C. Its clients are new, so that the history shows nothing of it.
func (r *liveRun) cleanUp() error {
	clients, err := r.startClients()
	if err != nil {
		return err
	}
	defer clients.Stop()
	const worthMentioning = 3 * time.Second
	slow := time.AfterFunc(worthMentioning, func() {
		fmt.Fprintf(r.faults.stderr, "cleaning up %s, for at most %v\n", r.workload.Place(), r.recovery)
	})
	defer slow.Stop()
	left := fmt.Errorf("could not clean up within %v: remove %s by hand", r.recovery, r.workload.Place())
	ctx, cancel := context.WithTimeoutCause(context.Background(), r.recovery, left)
	defer cancel()
	return clients.await(ctx, func(t env.Task) error {
		r.workload.CleanUp(clients.env, t)
		return nil
	})
}
