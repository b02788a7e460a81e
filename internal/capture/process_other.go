//go:build !unix

package capture

import "os"

// supervise passes no signal on, as a console sends Ctrl-C to all of its processes.
func supervise(line []string, env environment) (Exit, error) {
	command := newCommand(line, env)
	if err := command.Start(); err != nil {
		return Exit{}, startError(err)
	}
	_ = command.Wait() // The state says how it ended.
	return exitOf(command.ProcessState), nil
}

// isAlive leaves the spans of a dead process open until the command ends.
func isAlive(int) bool { return true }

// Repeat ends this process as the command ended.
func (e Exit) Repeat() { os.Exit(e.Code) }

func isOnlyOurs(os.FileInfo) bool { return true }
