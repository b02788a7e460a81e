//go:build unix

package main

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/enforce"
)

const (
	letPass = "200 undefined undefined"
	refused = "400 false retrylens_blocked"
)

func limited(t *testing.T, what string, flags ...string) ended {
	t.Helper()
	provider := startProvider(t)
	args := strings.Fields(strings.ReplaceAll(strings.Join(flags, " "), "PROVIDER", provider))
	return underRun(t, []string{"PROVIDER=" + provider, "PACKAGE=" + packageFile(t, "index.js")}, append(args, "node", "limited.js", what)...)
}

// An answer of the scripted provider costs $0.0028.
func TestEveryNodeClientGetsTheRefusalAsAnAnswer(t *testing.T) {
	t.Parallel()
	result, want := limited(t, "clients", "--max-cost", "$0.014"), ""
	for _, told := range []string{letPass, refused} {
		for _, client := range []string{"fetch", "http", "piped", "late", "polite"} {
			want += client + " " + told + "\n"
		}
	}
	if got := result.Totals; result.stdout != want || got.ModelAttempts != 5 || !strings.Contains(result.stderr, "refused 5 model requests") {
		t.Errorf("%d attempts:\n%s%s", got.ModelAttempts, result.stdout, result.stderr)
	}
}

func TestMaxCostIsSharedByChildrenAndHoldsAtTheTap(t *testing.T) {
	t.Parallel()
	for what, flags := range map[string]string{"family": "", "loop": "--tap openai=PROVIDER"} {
		result := limited(t, what, "--max-cost 0.01", flags)
		// Three answers leave $0.0016, so there is room for a fourth to begin.
		if got := result.Totals; got.CostUSD.String() != "0.0112" || got.ModelAttempts != 4 || result.state != "exit status 0" {
			t.Errorf("%s: %s with %+v\n%s", what, result.state, got, result.stderr)
		}
	}
}

func TestMaxRetriesIsSharedByModelsAndTools(t *testing.T) {
	t.Parallel()
	for what, want := range map[string]string{"storm": "503 503 400 400 400 400", "tool": "503 503 200 400 400"} {
		if result := limited(t, what, "--max-retries 1"); strings.Join(strings.Fields(result.stdout), " ") != want {
			t.Errorf("%s: %q, want %s\n%s", what, result.stdout, want, result.stderr)
		}
	}
}

func TestARequestGivenUpBeforeItsDecisionIsNoAttempt(t *testing.T) {
	t.Parallel()
	result := limited(t, "aborted", "--max-cost 0.001")
	if result.stdout != "AbortError "+letPass+"\n" || result.Totals.ModelAttempts != 1 {
		t.Errorf("%+v\n%s%s", result.Totals, result.stdout, result.stderr)
	}
}

// stopSwitch stands for a server on which a task can be stopped.
type stopSwitch struct{ isOn atomic.Bool }

func (s *stopSwitch) Ask(context.Context, enforce.Question) (state enforce.State, _ error) {
	if s.isOn.Load() {
		state.Stops = []enforce.Stop{{ID: "s1", Subject: enforce.Subject{Task: "T-1"}}}
	}
	return state, nil
}

func TestAStopOnTheServerReachesARunningCommand(t *testing.T) {
	t.Parallel()
	stop, routes := &stopSwitch{}, http.NewServeMux()
	routes.Handle(enforce.Path, enforce.Handler(stop, "secret"))
	routes.HandleFunc("/v1/traces", func(http.ResponseWriter, *http.Request) {})
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	env := []string{"PROVIDER=" + startProvider(t), "PACKAGE=" + packageFile(t, "index.js"), "RETRYLENS_INGEST_TOKEN=secret"}
	command := program(t, env, "retrylens", "run", "--server", server.URL, "node", "limited.js", "served")
	tasks, _ := command.StdinPipe()
	printed, _ := command.StdoutPipe()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(printed)
	await := func(task, want string) {
		t.Helper()
		for fmt.Fprintln(tasks, task); lines.Scan(); fmt.Fprintln(tasks, task) {
			if lines.Text() == want {
				return
			}
			time.Sleep(200 * time.Millisecond)
		}
		t.Fatalf("%s was never told %s", task, want)
	}
	await("T-1", letPass)
	stop.isOn.Store(true)
	await("T-1", refused)
	await("T-2", letPass)
	stop.isOn.Store(false)
	await("T-1", letPass)
	if _ = tasks.Close(); command.Wait() != nil {
		t.Error(command.ProcessState)
	}
}
