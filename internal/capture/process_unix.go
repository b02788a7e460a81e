//go:build unix

package capture

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"
)

// passedOn are the signals that would otherwise end retrylens, or that servers take as orders.
var passedOn = []os.Signal{
	syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM, syscall.SIGABRT,
}

// ignoredAtStart is read before any handler is set. Under nohup, the command must inherit that SIGHUP is ignored.
var ignoredAtStart = slices.DeleteFunc(slices.Clone(passedOn), func(s os.Signal) bool { return !signal.Ignored(s) })

// supervise runs the command in this process group, so that a terminal's job control reaches it.
func supervise(line []string, env environment) (Exit, error) {
	// The signal for a parent's death is sent when the thread that started the child ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	signals := make(chan os.Signal, 16)
	signal.Notify(signals, passedOn...)
	for _, ignored := range ignoredAtStart {
		signal.Ignore(ignored)
	}
	command := newCommand(line, env)
	command.SysProcAttr = dieWithParent()
	if err := command.Start(); err != nil {
		return Exit{}, startError(err)
	}
	// The handlers stay to the end, so that a late signal does not cut the report short.
	signal.Notify(signals, passedOn...)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	ended := make(chan struct{})
	go func() {
		_ = command.Wait() // The state says how it ended.
		close(ended)
	}()
	// A witness can end of a signal that is still in the queue.
	toGroup := map[os.Signal]bool{}
	for standing := newWitness(); ; {
		select {
		case <-ended:
			standing.end()
			return exitOf(command.ProcessState), nil
		case received := <-signals:
			time.Sleep(witnessLag)
			// The next one stands before this signal is passed on, as another may answer it at once.
			last := standing
			standing = newWitness()
			if toGroup[last.end()] = true; !toGroup[received] || !inThisGroup(command.Process.Pid) {
				_ = command.Process.Signal(received) // It may have ended meanwhile.
			}
			delete(toGroup, received)
		}
	}
}

func inThisGroup(pid int) bool {
	theirs, _ := syscall.Getpgid(pid)
	ours, _ := syscall.Getpgid(0)
	return theirs == ours
}

// witnessLag lets a signal that goes from process to process, as systemd's does, reach them all.
const witnessLag = 20 * time.Millisecond

// A witness is an idle process in this group. A signal that ends it went to the whole group, as
// Ctrl-C does, and must not be passed on: many programs take a second one as an order to stop at once.
type witness struct{ *exec.Cmd }

func newWitness() witness {
	idle := exec.Command("/bin/sh", "-c", "ulimit -c 0; exec cat") //nolint:noctx // It ends with its pipe.
	if _, err := idle.StdinPipe(); err != nil || idle.Start() != nil {
		return witness{}
	}
	return witness{idle}
}

// end ends the witness, and returns the signal that did so first.
func (w witness) end() os.Signal {
	if w.Cmd == nil {
		return nil
	}
	_ = w.Process.Kill()
	_ = w.Wait()
	return exitOf(w.ProcessState).Signal
}

func isOnlyOurs(file os.FileInfo) bool {
	stat, ok := file.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid() && file.Mode().Perm()&0o022 == 0
}

func isAlive(pid int) bool { return pid <= 0 || !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) }

// Repeat ends this process as the command ended.
func (e Exit) Repeat() {
	if e.Signal != 0 {
		// Go's runtime ignores some signals and prints its stacks at others, so a shell takes its place.
		script := fmt.Sprintf("ulimit -c 0; kill -%d $$; exit %d", e.Signal, e.Code)
		_ = syscall.Exec("/bin/sh", []string{"sh", "-c", script}, nil)
	}
	os.Exit(e.Code)
}
