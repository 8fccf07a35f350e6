// Package subprocess runs other programs, such as the go command.
package subprocess

import (
	"errors"
	"os/exec"
	"strings"
)

// Output returns what a command prints. If it fails, the error is what it complained of, and not just its exit status.
func Output(cmd *exec.Cmd) ([]byte, error) {
	var complaints strings.Builder
	cmd.Stderr = &complaints
	printed, err := cmd.Output()
	if err != nil && complaints.Len() > 0 {
		err = errors.New(strings.TrimSpace(complaints.String()))
	}
	return printed, err
}
