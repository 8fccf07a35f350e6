package main

import (
	"context"

	"github.com/squall/squall/sim/env"
	"github.com/squall/squall/sim/host"
)

// process runs the models' code on real sockets and files. Only its own loop may use env.
type process struct {
	*host.Process
	env env.Env
}

func startProcess(group *host.Group, config host.Config, main func(env.Env)) (p *process, err error) {
	p = &process{}
	p.Process, err = group.Start(config, func(e env.Env) {
		p.env = e
		main(e)
	})
	return p, err
}

// await runs a task until it or the context ends.
func (p *process) await(ctx context.Context, task func(env.Task) error) error {
	done := make(chan error, 1)
	p.Do(func() {
		p.env.Go(func(t env.Task) { done <- task(t) })
	})
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
