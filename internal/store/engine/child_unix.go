//go:build linux || darwin

package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/creack/pty"
	"github.com/ebitengine/purego"
	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"
)

const canEmbed = true

// detach keeps the terminal's Ctrl-C from the child, so that the parent can finish its writes first.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
}

// runChild runs clickhouse-local on three query files: one starts listening, the next is a
// pipe that blocks until it is time to stop, and the last stops listening.
func runChild(library, dir string) error {
	ctx, err := untilParentLeaves()
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() {
		time.Sleep(stopTimeout)
		os.Exit(1)
	})

	// The child of a parent that was just killed may still be stopping.
	lock := flock.New(filepath.Join(dir, "child.lock"))
	if _, err := lock.TryLockContext(ctx, 25*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()

	// Unless it is interactive and on a terminal, this build aborts on a wrong password or
	// garbage on its port (ClickHouse issue 115666).
	keyboard, terminal, err := pty.Open()
	if err != nil {
		return fmt.Errorf("open a pseudo-terminal: %w", err)
	}
	defer terminal.Close()
	if err := unix.Dup2(int(terminal.Fd()), unix.Stdin); err != nil {
		return err
	}
	blocker, release, err := os.Pipe()
	if err != nil {
		return err
	}
	defer blocker.Close()
	context.AfterFunc(ctx, func() {
		_ = keyboard.Close()
		_ = release.Close()
	})

	in := func(name string) string { return filepath.Join(dir, name) }
	return callClickHouse(library, []string{
		"clickhouse", "--config-file=" + in(serverFile), "--path=" + in("data"),
		"--log-level=warning", "--logger.log=" + in(logFile),
		"--interactive", "--disable_suggestion", "--history_file=" + in("history"),
		"--queries-file", in(upFile), fmt.Sprintf("/dev/fd/%d", blocker.Fd()), in(downFile),
	})
}

// untilParentLeaves ends when standard input closes or a signal asks to stop.
// It reads a copy of standard input, which leaves descriptor 0 free to be replaced.
func untilParentLeaves() (context.Context, error) {
	lifeline, err := unix.Dup(unix.Stdin)
	if err != nil {
		return nil, err
	}
	ctx, cancel := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	go func() {
		defer cancel()
		_, _ = io.Copy(io.Discard, os.NewFile(uintptr(lifeline), "lifeline"))
	}()
	return ctx, nil
}

func callClickHouse(library string, args []string) error {
	handle, err := purego.Dlopen(library, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return fmt.Errorf("cannot load the engine library: %w", err)
	}
	var (
		handleSignals func(enabled int32)
		commandLine   func(argc int32, argv **byte) (result uintptr)
		errorOf       func(result uintptr) string
	)
	for name, function := range map[string]any{
		"chdb_set_signal_handlers_enabled": &handleSignals,
		"chdb_query_cmdline":               &commandLine,
		"chdb_result_error":                &errorOf,
	} {
		symbol, err := purego.Dlsym(handle, name)
		if err != nil {
			return fmt.Errorf("%s is not chDB %s: %w", library, version, err)
		}
		purego.RegisterFunc(function, symbol)
	}
	argv, err := syscall.SlicePtrFromStrings(args)
	if err != nil {
		return err
	}
	runtime.LockOSThread()
	handleSignals(0)
	result := commandLine(int32(len(args)), &argv[0])
	runtime.KeepAlive(argv)
	if text := errorOf(result); text != "" {
		return errors.New(text)
	}
	return nil
}
