package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// process is a process id, read through Linux's /proc.
type process int

func procFile(format string, args ...any) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/"+format, args...)) // A process that is gone fails the load itself.
	return string(text)
}

// number reads the nth word of text, from 0.
func number(text string, nth int) (value float64) {
	if words := strings.Fields(text); nth < len(words) {
		value, _ = strconv.ParseFloat(words[nth], 64)
	}
	return value
}

// cpu is user plus system time, in seconds.
func (p process) cpu() float64 {
	const ticksPerSecond, userField, systemField = 100, 11, 12
	_, stat, _ := strings.Cut(procFile("%d/stat", p), ") ")
	return (number(stat, userField) + number(stat, systemField)) / ticksPerSecond
}

// peakMB is the most resident memory so far.
func (p process) peakMB() float64 {
	_, rest, _ := strings.Cut(procFile("%d/status", p), "VmHWM:")
	return number(rest, 0) * 1024 / 1e6
}

func (p process) child() (process, error) {
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", p))
	for _, thread := range threads {
		if id := number(procFile("%d/task/%s/children", p, thread.Name()), 0); id > 0 {
			return process(id), nil
		}
	}
	return 0, fmt.Errorf("process %d has no child", p)
}

func loadAverage() float64 { return number(procFile("loadavg"), 0) }

// launch starts a side's server, with its output in the side's folder, and waits until it listens.
func (s *side) launch(ctx context.Context, env []string, program string, args ...string) error {
	output, err := os.Create(filepath.Join(s.dir, "output.log"))
	if err != nil {
		return err
	}
	defer output.Close()
	ctx, cancel := context.WithCancel(ctx)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = append(os.Environ(), env...), output, output, 30*time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	if err := cmd.Start(); err != nil {
		cancel()
		return err
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // Any exit before stop shows as a failed load.
		close(exited)
	}()
	s.server = process(cmd.Process.Pid)
	s.closers = append(s.closers, func() error {
		cancel()
		<-exited
		return nil
	})
	return until(ctx, func() (bool, error) {
		select {
		case <-exited:
			text, err := os.ReadFile(output.Name())
			return false, errors.Join(fmt.Errorf("%s stopped: %s", s.name, text), err)
		default:
		}
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", s.otlp)
		return err == nil && conn.Close() == nil, nil
	})
}

// until polls ever less often, as each look costs the side that is measured.
func until(ctx context.Context, done func() (bool, error)) error {
	for pause := 50 * time.Millisecond; ; pause = min(pause*5/4, time.Second) {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
	return ctx.Err()
}

func freeAddress(ctx context.Context) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}
