package workloads

import (
	"github.com/squall/squall"
	"github.com/squall/squall/sim/env"
)

// repeatUntilRight runs a script until it names nothing that went wrong. A run that stalls reports what it last named.
func repeatUntilRight(t env.Task, trial *squall.Trial, script func(attempt int) (wrong string)) {
	wrong, attempts := "", 0
	trial.DescribeStuck(func() []string {
		if wrong == "" {
			return nil
		}
		return []string{wrong}
	})
	awaitTrue(t, func() bool {
		attempts++
		wrong = script(attempts)
		return wrong == ""
	})
	trial.Advanced()
}
