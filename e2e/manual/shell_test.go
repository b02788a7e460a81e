package manual

import (
	"bufio"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// A shell is a user's terminal: a folder and variables.
type shell struct {
	*testing.T
	dir string
	env []string
}

// newShell keeps retrylens's data and caches to the test, and its listeners off the usual ports.
func newShell(t *testing.T, path ...string) *shell {
	t.Helper()
	const anyPort = "127.0.0.1:0"
	return &shell{t, t.TempDir(), append(os.Environ(),
		"PATH="+strings.Join(path, ":"), "XDG_DATA_HOME="+t.TempDir(), "PYTHONDONTWRITEBYTECODE=1",
		"RETRYLENS_LISTEN="+anyPort, "RETRYLENS_OTLP_HTTP="+anyPort, "RETRYLENS_OTLP_GRPC="+anyPort)}
}

func (s *shell) command(script string) *exec.Cmd {
	cmd := exec.CommandContext(s.Context(), "/bin/sh", "-ec", script)
	cmd.Dir, cmd.Env = s.dir, s.env
	return cmd
}

// run returns all that a script printed, and ends the test if it fails.
func (s *shell) run(script string) string {
	s.Helper()
	output, err := s.command(script).CombinedOutput()
	if err != nil {
		s.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

// start runs a server until the test ends, and returns what it printed up to a line.
func (s *shell) start(line, until string) string {
	s.Helper()
	cmd := s.command("exec " + line)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	output, err := cmd.StdoutPipe()
	cmd.Stderr = cmd.Stdout
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		s.Fatal(err)
	}
	s.Cleanup(func() { _ = cmd.Wait() }) // It ends with the test's context.
	var printed strings.Builder
	for lines := bufio.NewScanner(output); lines.Scan(); {
		printed.WriteString(lines.Text() + "\n")
		if strings.Contains(lines.Text(), until) {
			return printed.String()
		}
	}
	s.Fatalf("%s ended before it printed %q:\n%s", line, until, &printed)
	return ""
}

func (s *shell) wantIn(got string, wants ...string) {
	s.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			s.Errorf("%q is not in:\n%s", want, got)
		}
	}
}
