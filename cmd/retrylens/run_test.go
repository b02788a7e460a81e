//go:build unix

package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/audit/price"
	"github.com/retrylens/retrylens/internal/otlp"
	"github.com/retrylens/retrylens/internal/report"
)

// program is a command in testdata/node, with a home of its own.
func program(t *testing.T, env []string, words ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	command := exec.CommandContext(ctx, words[0], words[1:]...)
	command.Dir = "testdata/node"
	command.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}, env...)
	return command
}

type ended struct {
	stdout, stderr, state string
	report.Report
}

func finish(t *testing.T, command *exec.Cmd) ended {
	t.Helper()
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil {
		t.Fatal(err)
	}
	return ended{stdout: stdout.String(), stderr: stderr.String(), state: strings.TrimSuffix(command.ProcessState.String(), " (core dumped)")}
}

// underRun runs `retrylens run ARGS`, and reads its report.
func underRun(t *testing.T, env []string, args ...string) ended {
	t.Helper()
	file := filepath.Join(t.TempDir(), "report.json")
	result := finish(t, program(t, env, append([]string{"retrylens", "run", "--report", file}, args...)...))
	written, _ := os.ReadFile(file)
	if err := json.Unmarshal(written, &result.Report); err != nil {
		t.Fatalf("the report: %v\n%s", err, result.stderr)
	}
	return result
}

// A collector stands for a server's OTLP port.
type collector struct {
	mu     sync.Mutex
	export otlp.Export
	sent   bytes.Buffer
}

// startCollector wants the token "secret".
func startCollector(t *testing.T) (*collector, string) {
	c := &collector{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		c.mu.Lock()
		defer c.mu.Unlock()
		if r.URL.Path != "/v1/traces" || r.Header.Get("Authorization") != "Bearer secret" {
			w.WriteHeader(http.StatusUnauthorized)
		} else if c.sent.Write(body); c.export.DecodeJSON(otlp.Traces, body) != nil {
			t.Errorf("no OTLP: %s", body)
		}
	}))
	t.Cleanup(server.Close)
	return c, server.URL
}

func (c *collector) report() *report.Report {
	c.mu.Lock()
	defer c.mu.Unlock()
	return report.New(audit.All(c.export.Records, audit.Settings{Prices: price.New(nil)}))
}

func TestRunEndsAsItsCommandDoes(t *testing.T) {
	t.Parallel()
	for _, script := range []string{
		"cat; echo out; exit 0", "exit 3", "kill -TERM $$", "kill -KILL $$", "ulimit -c 0; kill -SEGV $$", "kill -USR1 $$",
		"echo extra >&3", `trap "" HUP INT; exec "$@" sh -c 'kill -HUP $$; kill -INT $$; echo survived'`,
	} {
		start := func(wrapper ...string) ended {
			words := slices.Concat(wrapper, []string{"sh", "-c", script})
			if strings.HasPrefix(script, "trap") {
				words = append([]string{"sh", "-c", script, "sh"}, wrapper...)
			}
			command := program(t, nil, append([]string{"sh", "-c", `exec "$@" 3>&1`, "sh"}, words...)...)
			command.Stdin = strings.NewReader("in\n")
			return finish(t, command)
		}
		if bare, wrapped := start(), start("retrylens", "run", "--"); wrapped.stdout != bare.stdout || wrapped.state != bare.state {
			t.Errorf("%s: %q and %s, want %q and %s", script, wrapped.stdout, wrapped.state, bare.stdout, bare.state)
		}
	}
}

// counter names each signal that it gets, and ends at a line of input.
const counter = `for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(name, () => console.log(name));
process.stdin.on("data", () => process.exit(5));
console.log("terminal", Boolean(process.stdin.isTTY && process.stdout.isTTY && process.stderr.isTTY));`

func TestEachSignalArrivesOnce(t *testing.T) {
	t.Parallel()
	command := program(t, nil, "retrylens", "run", "--", "node", "-e", counter)
	terminal, err := pty.Start(command)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = terminal.Close() }()
	lines := bufio.NewScanner(terminal)
	expect := func(want string) {
		t.Helper()
		if lines.Scan(); strings.TrimPrefix(lines.Text(), "^C") != want {
			t.Fatalf("the terminal shows %q, want %q", lines.Text(), want)
		}
	}
	expect("terminal true")
	// A signal that was passed on as well would show before the next.
	_, _ = terminal.WriteString("\x03")
	expect("SIGINT")
	_ = command.Process.Signal(syscall.SIGHUP)
	expect("SIGHUP")
	_ = syscall.Kill(-command.Process.Pid, syscall.SIGTERM)
	expect("SIGTERM")
	_ = command.Process.Signal(syscall.SIGINT)
	expect("SIGINT")
	_, _ = terminal.WriteString("\n")
	expect("")
	if _ = command.Wait(); command.ProcessState.ExitCode() != 5 {
		t.Errorf("it ended with %s", command.ProcessState)
	}
}

func TestRunSendsToItsServerOrSaysWhatWasLost(t *testing.T) {
	t.Parallel()
	env := []string{"PROVIDER=" + startProvider(t)}
	const once = `require("./ask.js").ask("whole").then((answer) => answer.text())`
	server, address := startCollector(t)
	sent := finish(t, program(t, append(env, "RETRYLENS_INGEST_TOKEN=secret"), "retrylens", "run", "--server", address, "--service", "shop", "node", "-e", once))
	if runs := server.report().Runs; len(runs) != 1 || runs[0].Service != "shop" || runs[0].InputTokens != 1000 || sent.stderr != "" {
		t.Errorf("the server has %+v, and the user was told %q", runs, sent.stderr)
	}

	stalled := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	t.Cleanup(stalled.Close)
	for address, reason := range map[string]string{address: "RETRYLENS_INGEST_TOKEN", stalled.URL: "deadline exceeded"} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			lost := underRun(t, env, "--server", address, "node", "-e", once)
			if lost.state != "exit status 0" || lost.Totals.Runs != 1 || !strings.Contains(lost.stderr, "records did not reach "+address) || !strings.Contains(lost.stderr, reason) {
				t.Errorf("%s with %d runs: %s", lost.state, lost.Totals.Runs, lost.stderr)
			}
		})
	}
}

func TestThePrivateTapCountsOnceBesideTheHooks(t *testing.T) {
	t.Parallel()
	const ask = `fetch(process.env.OPENAI_BASE_URL + "/chat/completions", {method: "POST", body: require("./ask.js").bodyFor(process.argv[1])}).then((answer) => answer.text())`
	both := `node -e "$0" whole-hooked && NODE_OPTIONS= node -e "$0" whole-unhooked`
	result := underRun(t, nil, "--tap", "openai="+startProvider(t), "--service", "shop", "--", "sh", "-c", both, ask)
	if got := result.Totals; got.Runs != 2 || got.ModelAttempts != 2 || got.InputTokens != 2000 || got.UnloggedCalls != 0 || result.Runs[1].Service != "shop" {
		t.Errorf("%+v\n%s", got, result.stderr)
	}
}
