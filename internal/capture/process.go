package capture

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"syscall"
)

// The exit codes of shells.
const (
	notRunnable = 126
	notFound    = 127
	bySignal    = 128
)

// Exit is how a command ended.
type Exit struct {
	// Code is as a shell would give it.
	Code int
	// Signal is 0 unless one ended the command.
	Signal syscall.Signal
}

// StartError says that the command could not be started.
type StartError struct {
	error
	Exit Exit
}

// newCommand hands over the standard streams themselves, so that a terminal stays one.
func newCommand(line []string, env environment) *exec.Cmd {
	command := exec.Command(line[0], line[1:]...) //nolint:noctx // It ends when it ends.
	if errors.Is(command.Err, exec.ErrDot) {
		command.Err = nil // Their PATH says so, and their shell would run it.
	}
	command.Env, command.Stdin, command.Stdout, command.Stderr = env, os.Stdin, os.Stdout, os.Stderr
	return command
}

func startError(err error) StartError {
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return StartError{err, Exit{Code: notFound}}
	}
	return StartError{err, Exit{Code: notRunnable}}
}

func exitOf(state *os.ProcessState) Exit {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return Exit{bySignal + int(status.Signal()), status.Signal()}
	}
	return Exit{Code: state.ExitCode()}
}
