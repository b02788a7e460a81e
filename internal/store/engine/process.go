package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
)

const (
	// childFlag looks like a flag so that a binary that forgot RunIfChild refuses it and
	// does not start children of its own.
	childFlag = "--run-as-engine-child"
	// readyTimeout allows for loading many parts from a slow disk.
	readyTimeout = 5 * time.Minute
	// stopTimeout is well above the 5 s that ClickHouse gives open connections.
	stopTimeout = 15 * time.Second
)

var (
	errPortTaken = errors.New("the port is taken")
	exception    = regexp.MustCompile(`Code: \d+\. .*`)
)

// RunIfChild runs the engine and exits if Start started this process. Otherwise it returns at once.
func RunIfChild() {
	if len(os.Args) != 4 || os.Args[1] != childFlag {
		return
	}
	if err := runChild(os.Args[2], os.Args[3]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// process is one life of the child.
type process struct {
	cmd *exec.Cmd
	// lifeline is the child's standard input. The child stops when it closes, which the
	// kernel sees to however this process ends.
	lifeline io.Closer
	exited   chan struct{}
}

func spawn(library, dir string) (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	// A file, since a pipe would break the child's clean stop once the parent is gone.
	output, err := os.Create(filepath.Join(dir, outputFile))
	if err != nil {
		return nil, err
	}
	defer output.Close()

	cmd := exec.Command(self, childFlag, library, dir) //nolint:noctx // The lifeline ends it.
	cmd.Dir = dir
	cmd.Env = []string{"HOME=" + dir, "AWS_EC2_METADATA_DISABLED=true"}
	cmd.Stdout, cmd.Stderr = output, output
	detach(cmd)
	p := &process{cmd: cmd, exited: make(chan struct{})}
	if p.lifeline, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // The status is read from ProcessState.
		close(p.exited)
	}()
	return p, nil
}

// awaitReady waits for an authenticated ping. Nothing less will do: the child exits with 0
// on a start-up error, and stays alive when its port is taken.
func (p *process) awaitReady(ctx context.Context, dsn string) error {
	options, err := clickhouse.ParseDSN(dsn)
	if err != nil {
		return err
	}
	options.DialTimeout = 2 * time.Second
	conn, err := clickhouse.Open(options)
	if err != nil {
		return err
	}
	defer conn.Close()

	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	for conn.Ping(ctx) != nil {
		if strings.HasPrefix(p.complaint(), "Code: 210.") {
			return errPortTaken
		}
		select {
		case <-p.exited:
			return fmt.Errorf("it stopped (%s): %s", p.cmd.ProcessState, p.complaint())
		case <-ctx.Done():
			return fmt.Errorf("no answer (see %s): %w", filepath.Join(p.cmd.Dir, logFile), ctx.Err())
		case <-time.After(25 * time.Millisecond):
		}
	}
	return nil
}

// complaint is the first ClickHouse exception in the child's output, else its first line.
func (p *process) complaint() string {
	output, err := os.ReadFile(filepath.Join(p.cmd.Dir, outputFile))
	if err != nil {
		return err.Error()
	}
	if found := exception.Find(output); found != nil {
		return string(found)
	}
	line, _, _ := strings.Cut(strings.TrimSpace(string(output)), "\n")
	return line
}

func (p *process) stop() {
	_ = p.lifeline.Close() // Already closed if the child has exited.
	select {
	case <-p.exited:
	case <-time.After(stopTimeout):
		_ = p.cmd.Process.Kill() // Fails only if it has just exited.
		<-p.exited
	}
}
