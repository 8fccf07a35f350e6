package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// armedCommand is a process that waits for a pipe to close, and then becomes the user's command.
// The kernel closes the pipe however we die, so a fault is ended even after kill -9.
type armedCommand struct {
	*exec.Cmd
	trigger io.Closer
}

// waitThenExec passes the arguments on as they are: the shell interprets none of them.
const waitThenExec = `read -r _; exec "$@" </dev/null`

func arm(args []string, output *os.File) (*armedCommand, error) {
	command := exec.Command("/bin/sh", append([]string{"-c", waitThenExec, "squall-nemesis"}, args...)...)
	command.Stdout, command.Stderr = output, output
	// In a session of its own it gets no Ctrl-C or hang-up from our terminal, and cannot wait for a password on it.
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	trigger, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	return &armedCommand{command, trigger}, command.Start()
}

// fire runs the command. Past the limit it kills it, with all that it started.
func (c *armedCommand) fire(limit time.Duration) error {
	overdue := time.AfterFunc(limit, func() { _ = syscall.Kill(-c.Process.Pid, syscall.SIGKILL) })
	_ = c.trigger.Close()
	err := c.Wait()
	if !overdue.Stop() {
		return fmt.Errorf("it was killed after its timeout of %v", limit)
	}
	return err
}
