//go:build unix

package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

func TestNodeSeesNoDifference(t *testing.T) {
	t.Parallel()
	env := []string{"PROVIDER=" + startProvider(t)}
	bare, hooked := finish(t, program(t, env, "node", "unharmed.js")), underRun(t, env, "node", "unharmed.js")
	if diff := cmp.Diff(bare.stdout+bare.state, hooked.stdout+hooked.state); diff != "" || bare.state != "exit status 7" {
		t.Errorf("%s %s\n%s%s", bare.state, diff, bare.stderr, hooked.stderr)
	}
	got := map[string]string{}
	for _, r := range hooked.Runs {
		// The provider answers under another model's name, as a gateway would.
		if slices.ContainsFunc(r.Visibility.Blind, func(spot run.BlindSpot) bool { return spot.Layer != run.GatewayLayer }) {
			t.Errorf("blind: %v", r.Visibility.Blind)
		}
		for _, call := range r.Calls {
			for _, a := range call.Attempts {
				got[a.Target.Name] = strings.Join(strings.Fields(fmt.Sprint(a.Usage != nil, " ", a.Failure, " ", a.Billing)), " ")
			}
		}
	}
	want := map[string]string{
		"whole": "true", "gpt-4.1": "true", "sent": "false", "redirected": "true", "stream": "true", "stream-iterated": "true", "stream-piped": "true", "gzip": "true",
		"endless-left": "false transient stream_cut", "endless-aborted": "false transient stream_cut", "cut": "false transient stream_cut",
		"late-error": "false transient stream_cut", "refused": "false denied",
		"reset": "false transient", "reset-http": "false transient", "reset-unhandled": "false transient",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("usage, failure and billing by model: %s", diff)
	}
}

// lineOf finds the line of a program that ends with a comment.
func lineOf(t *testing.T, program, comment string) int {
	source, err := os.ReadFile("testdata/node/" + program)
	if err != nil {
		t.Fatal(err)
	}
	return 1 + slices.IndexFunc(strings.Split(string(source), "\n"), func(line string) bool { return strings.HasSuffix(line, "// "+comment) })
}

func TestNodeKeepsAgentsApartAndNamesTheirLoops(t *testing.T) {
	t.Parallel()
	result := underRun(t, []string{"PROVIDER=" + startProvider(t)}, "--fail-on", "nested-retries", "node", "agents.mjs")
	layer := func(tries int, comment, function string) run.Layer {
		code := &run.Code{File: "agents.mjs", Line: lineOf(t, "agents.mjs", comment), Function: function}
		return run.Layer{Name: run.AppLayer, Code: code, TriesIn: tries, TriesOut: 3 * tries, Factor: 3}
	}
	want := [][]run.Layer{{layer(1, "outer", "stubbornly"), layer(3, "inner", "patiently")}, {layer(1, "tool", "getOrder")}, nil}
	for _, r := range result.Runs {
		var got [][]run.Layer
		for _, call := range r.Calls {
			got = append(got, call.Layers)
		}
		if diff := cmp.Diff(want, got); diff != "" || r.Outcome != run.Succeeded {
			t.Fatalf("a run that %s: %s", r.Outcome, diff)
		}
	}
	fix := fmt.Sprintf("Switch off those of the application's loop at agents.mjs:%d in patiently.", lineOf(t, "agents.mjs", "inner"))
	if len(result.Runs) != 20 || result.state != "exit status 1" || !strings.Contains(strings.Join(strings.Fields(result.stderr), " "), fix) {
		t.Errorf("%d runs and %s:\n%s", len(result.Runs), result.state, result.stderr)
	}
}

func TestNodeNamesTheLinesOfAPassAndALoop(t *testing.T) {
	t.Parallel()
	result := underRun(t, []string{"PROVIDER=" + startProvider(t)}, "node", "wasteful.mjs")
	for _, want := range []string{
		fmt.Sprintf("the application's loop at wasteful.mjs:%d in job started the work over once", lineOf(t, "wasteful.mjs", "pass")),
		fmt.Sprintf("set a budget on waste. The call is made at wasteful.mjs:%d in agent.", lineOf(t, "wasteful.mjs", "turn")),
		"`retrylens run --max-cost USD` ends such a run",
	} {
		if !strings.Contains(strings.Join(strings.Fields(result.stderr), " "), want) {
			t.Errorf("no %q in:\n%s", want, result.stderr)
		}
	}
}

func TestNodeFollowsChildrenAndKeepsItsOptions(t *testing.T) {
	t.Parallel()
	result := underRun(t, []string{"PROVIDER=" + startProvider(t), "NODE_OPTIONS=--require ./preload.js"}, "node", "family.js")
	if result.stdout != "main true\nchild true\nfork true\nworker true\n" || result.Totals.Runs != 4 || result.Totals.InputTokens != 4000 {
		t.Errorf("%s%s", result.stdout, result.stderr)
	}
}

func TestAKilledNodeKeepsTheRequestThatWasUnderWay(t *testing.T) {
	t.Parallel()
	result := underRun(t, []string{"PROVIDER=" + startProvider(t)}, "node", "killed.js")
	if got := result.Totals; result.state != "signal: killed" || got.ModelAttempts != 2 || got.InputTokens != 1000 || got.UsageMissingAttempts != 1 {
		t.Errorf("%s: %+v\n%s", result.state, got, result.stderr)
	}
}

func packageFile(t *testing.T, name string) string {
	path, err := filepath.Abs("../../sdk/node/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTheNodePackageExportsByItself(t *testing.T) {
	t.Parallel()
	server, address := startCollector(t)
	env := []string{"PROVIDER=" + startProvider(t), "PACKAGE=" + packageFile(t, "index.js")}
	const printed = "2\nRangeError: no\n"
	exporting := append([]string{"RETRYLENS_SERVER=" + address, "RETRYLENS_INGEST_TOKEN=secret"}, env...)
	refused := append([]string{"RETRYLENS_SERVER=" + address}, env...)
	wrapped := underRun(t, env, "node", "packaged.mjs")
	for name, env := range map[string][]string{"exporting": exporting, "refused": refused, "switched off": env} {
		if result := finish(t, program(t, env, "node", "packaged.mjs")); result.stdout != printed || result.stderr != "" {
			t.Errorf("%s: %s%s", name, result.stdout, result.stderr)
		}
	}
	for _, runs := range [][]*run.Run{server.report().Runs, wrapped.Runs} {
		var got []string
		for _, r := range runs {
			got = append(got, fmt.Sprint(r.Name, " ", r.Task, " ", r.Outcome, " ", r.ModelAttempts))
		}
		if diff := cmp.Diff([]string{"support T-1 succeeded 2", "broken  failed 1"}, got); diff != "" {
			t.Error(diff)
		}
	}
	if !strings.Contains(server.sent.String(), "retrylens.label.tenant") {
		t.Error("the label was not sent")
	}
}

func TestOnLambdaARunIsSentBeforeItResolves(t *testing.T) {
	t.Parallel()
	server, address := startCollector(t)
	env := []string{"PROVIDER=" + startProvider(t), "RETRYLENS_SERVER=" + address, "RETRYLENS_INGEST_TOKEN=secret", "AWS_LAMBDA_FUNCTION_NAME=support"}
	// To a process, being frozen for good is being killed.
	const handler = `require(process.argv[1]).run("job", () => require("./ask.js").ask("whole").then((answer) => answer.text()))
		.then(() => process.kill(process.pid, "SIGKILL"))`
	result := finish(t, program(t, env, "node", "-e", handler, packageFile(t, "index.js")))
	if runs := server.report().Runs; result.state != "signal: killed" || len(runs) != 1 || runs[0].Service != "support" || runs[0].InputTokens != 1000 {
		t.Errorf("%s, and the server has %+v", result.state, runs)
	}
}

func TestNodeSendsNoPromptOrCredential(t *testing.T) {
	t.Parallel()
	server, address := startCollector(t)
	env := []string{"PROVIDER=" + startProvider(t), "RETRYLENS_SERVER=" + address, "RETRYLENS_INGEST_TOKEN=secret"}
	finish(t, program(t, env, "node", "--require", packageFile(t, "index.js"), "unharmed.js"))
	if runs := server.report().Runs; len(runs) == 0 {
		t.Fatal("nothing was sent")
	}
	for _, private := range []string{"Marzipan", "Thistledown", "Zebracorn", "testdata"} {
		if strings.Contains(server.sent.String(), private) {
			t.Errorf("%s left the process", private)
		}
	}
}

func TestNodeDropsWhatItCannotHoldAndSaysSo(t *testing.T) {
	t.Parallel()
	// The loop never yields, so no batch can leave before the queue is full.
	const flood = `const { run } = require(process.env.PACKAGE);
		for (let i = 0; i < 200; i++) run("filler", { task: "x".repeat(60000) }, () => {});
		run("last", () => require("./ask.js").ask("whole").then((answer) => answer.text()))`
	result := underRun(t, []string{"PROVIDER=" + startProvider(t), "PACKAGE=" + packageFile(t, "index.js")}, "node", "-e", flood)
	// 138 of the 200 spans fit into 8 MiB.
	if result.state != "exit status 0" || !strings.Contains(result.stderr, "the hooks dropped 62 records") || len(result.Runs[0].Visibility.Blind) == 0 {
		t.Errorf("%s: %s", result.state, result.stderr)
	}
}

func TestNodeStepsAsideForALibraryThatItDoesNotKnow(t *testing.T) {
	t.Parallel()
	library := filepath.Join(t.TempDir(), "node_modules/@langchain/core/dist/tools/index.cjs")
	if err := errors.Join(os.MkdirAll(filepath.Dir(library), 0o700), os.WriteFile(library, []byte("class StructuredTool {}\nexports.works = true"), 0o600)); err != nil {
		t.Fatal(err)
	}
	const use = `console.log(require(process.argv[1]).works); require("./ask.js").ask("whole").then((answer) => answer.text())`
	result := underRun(t, []string{"PROVIDER=" + startProvider(t)}, "node", "-e", use, library)
	if result.stdout != "true\n" || len(result.Runs) != 1 || !strings.Contains(fmt.Sprint(result.Runs[0].Visibility.Blind), "could not watch @langchain/core") {
		t.Errorf("%s%s", result.stdout, result.stderr)
	}
}

func TestNodeHasTheListsOfTheGoSide(t *testing.T) {
	t.Parallel()
	paths, err := os.ReadFile("../../internal/audit/wire/kept_paths.txt")
	if err != nil {
		t.Fatal(err)
	}
	lists := map[string]string{
		`require("./lib/answer.js").KEPT_PATHS`: string(paths),
		`require("./lib/prompt.js").COMPLAINTS`: strings.Join(evidence.Complaints, "\n") + "\n",
	}
	for _, list := range slices.Sorted(maps.Keys(lists)) {
		command := program(t, nil, "node", "-p", list+`.join("\n")`)
		command.Dir = packageFile(t, "")
		if diff := cmp.Diff(lists[list], finish(t, command).stdout); diff != "" {
			t.Errorf("%s: %s", list, diff)
		}
	}
}
