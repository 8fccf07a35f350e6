package squall_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/squall/squall"
	"github.com/squall/squall/sim/env"
	"github.com/squall/squall/sim/rpc"
)

// counter is a server that keeps a number in memory, two clients, a fault and a check.
func counter() squall.Scenario {
	return squall.Scenario{
		Name: "counter", Faults: []string{"partition"},
		Plan: func(p *squall.Planner) error {
			p.AddServers("server", "server", 1, 1)
			p.AddClients("client", 2, "add", "read")
			return nil
		},
		Start: func(t *squall.Trial) error {
			history := t.Record("counter")
			t.Clients(func(e env.Env) squall.Client {
				send := func(task env.Task, f string, amount int) {
					call := history.Invoke(e.Name(), f, nil, amount)
					if total, err := rpc.Call[int](e, task, "server1:80", amount, 50*time.Millisecond); err == nil {
						call.OK(total)
					}
				}
				return squall.Client{Ops: map[string]func(env.Task, squall.Op){
					"add":  func(task env.Task, _ squall.Op) { send(task, "add", 1) },
					"read": func(task env.Task, _ squall.Op) { send(task, "read", 0) },
				}}
			})
			return t.Servers("server", 1, func(e env.Env) {
				total := 0
				rpc.Serve(e, ":80", func(_ env.Task, amount int) int {
					total += amount
					return total
				})
			})
		},
	}
}

// The counter survives partitions.
func Example() {
	summary, err := squall.Run(context.Background(), counter(), squall.Options{Settings: map[string]string{"run.ops": "100"}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(summary.Verdict, "in", summary.Runs, "runs")
	// Output: valid in 20 runs
}
