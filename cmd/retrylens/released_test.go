package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"

	"github.com/retrylens/retrylens/internal/otlp/otlptest"
	"github.com/retrylens/retrylens/internal/store"
	"github.com/retrylens/retrylens/internal/store/engine/enginetest"
)

// Each folder here holds a data folder and a backup as a release wrote them, what its API answered,
// and the names that programs could use.
const releasedData = "testdata/released"

var newRelease = flag.String("write-released", "", "write a data set of this version to "+releasedData+"/NAME")

// keepLong holds off retention, which counts from the day on which a data set was written.
var keepLong = []string{"--evidence-days=3650", "--run-days=3650"}

func releases(t *testing.T) []string {
	pattern, _ := filepath.Abs(filepath.Join(releasedData, "*"))
	folders, err := filepath.Glob(pattern)
	if len(folders) == 0 {
		t.Fatalf("no releases (%v)", err)
	}
	return folders
}

func TestTheDataOfEveryReleaseOpensWhole(t *testing.T) {
	t.Parallel()
	for _, folder := range releases(t) {
		t.Run(filepath.Base(folder)+"/data folder", func(t *testing.T) {
			i := install(t)
			i.must(exec.Command("tar", "-xzf", filepath.Join(folder, "data.tar.gz"), "-C", i.dir).Run())
			i.killWhileMigrating()
			i.serve(keepLong...)
			defer i.stop()
			i.expectAnswers(folder)
			i.expectUpgraded("")

			// The old channel's address was kept too, though no page shows it.
			s := i.database("")
			defer s.Close()
			if triggers, err := s.Triggers(t.Context()); err != nil || !strings.HasSuffix(triggers[0].Notify[0].Access.URL, "/hook") {
				t.Errorf("the budget's channel is lost (%v)", err)
			}
			before := i.totals().Runs
			i.post(i.otlp+"/v1/traces", "application/x-protobuf", otlptest.Proto(otlptest.Runs(0, 1)))
			i.must(i.command("reaudit").Run())
			i.waitAudited()
			if runs := i.totals().Runs; runs != before+1 {
				t.Errorf("%d runs became %d with one more and a new audit", before, runs)
			}
		})
		t.Run(filepath.Base(folder)+"/backup, on shards", func(t *testing.T) {
			i, dsn := install(t), enginetest.Cluster(t, 2)[0]
			i.must(i.command("restore", filepath.Join(folder, "backup.zip"), "--clickhouse", dsn).Run())
			i.serve(append([]string{"--clickhouse", dsn}, keepLong...)...)
			defer i.stop()
			i.expectAnswers(folder)
			i.expectUpgraded(dsn)
		})
	}
}

// killWhileMigrating starts serve, and kills it at its first change to the definition of the runs.
func (i *installation) killWhileMigrating() {
	definitions, _ := filepath.Glob(filepath.Join(i.dir, "data/data/store/*/*/runs.sql"))
	released, err := os.ReadFile(definitions[0])
	i.must(err)
	server := i.command(append([]string{"serve"}, keepLong...)...)
	i.must(server.Start())
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		if now, _ := os.ReadFile(definitions[0]); !bytes.Equal(now, released) {
			break
		}
	}
	i.must(server.Process.Kill())
	_ = server.Wait() // It was killed.
}

// expectUpgraded holds the columns that format 1 lacks against the runs' totals.
func (i *installation) expectUpgraded(dsn string) {
	i.t.Helper()
	s := i.database(dsn)
	defer s.Close()
	var old, retries, withLayer int64
	i.must(s.Conn.QueryRow(i.t.Context(), `SELECT toInt64(countIf(format = 1)), sum(retries),
		toInt64(sum(arrayCount(layer -> layer != '', `+store.EveryAttempt("layer")+`))) FROM runs FINAL`).Scan(&old, &retries, &withLayer))
	if old > 0 || retries == 0 || withLayer != retries {
		i.t.Errorf("%d runs are not upgraded, and %d of %d retries have a layer", old, withLayer, retries)
	}
}

func (i *installation) expectAnswers(folder string) {
	i.t.Helper()
	packed, err := os.ReadFile(filepath.Join(folder, "answers.json.zst"))
	i.must(err)
	text, err := zstd.DecodeTo(nil, packed)
	i.must(err)
	var want map[string]string
	i.must(json.Unmarshal(text, &want))
	for path, answer := range i.snapshot(slices.Collect(maps.Keys(want))...) {
		old := i.values(want[path])
		if diff := cmp.Diff(old, withoutNewFields(i.values(answer), old)); diff != "" {
			i.t.Errorf("GET %s (-released +now):\n%.2000s", path, diff)
		}
	}
}

// values reads JSON, or lines of it.
func (i *installation) values(answer string) any {
	i.t.Helper()
	var all []any
	decoder := json.NewDecoder(strings.NewReader(answer))
	decoder.UseNumber()
	for {
		var value any
		err := decoder.Decode(&value)
		if errors.Is(err, io.EOF) {
			return all
		}
		i.must(err)
		all = append(all, value)
	}
}

// withoutNewFields drops what a later version has added to an answer.
func withoutNewFields(now, old any) any {
	switch now := now.(type) {
	case map[string]any:
		before, _ := old.(map[string]any)
		for name := range now {
			if was, existed := before[name]; existed {
				now[name] = withoutNewFields(now[name], was)
			} else {
				delete(now, name)
			}
		}
	case []any:
		before, _ := old.([]any)
		for at := range min(len(now), len(before)) {
			now[at] = withoutNewFields(now[at], before[at])
		}
	}
	return now
}

// TestWriteReleased adds a data set. One that was released is never written again.
func TestWriteReleased(t *testing.T) {
	if *newRelease == "" {
		t.Skip("it needs -write-released NAME")
	}
	i := install(t)
	folder, err := filepath.Abs(filepath.Join(releasedData, *newRelease))
	i.must(errors.Join(err, os.MkdirAll(releasedData, 0o750), os.Mkdir(folder, 0o750)))
	i.writeNames(folder)
	i.writeGoNames(folder)
	i.serve(keepLong...)
	paths := i.storeSomeOfEverything()
	answers, err := json.Marshal(i.snapshot(paths...))
	i.must(errors.Join(err, os.WriteFile(filepath.Join(folder, "answers.json.zst"), zstd.EncodeTo(nil, answers), 0o600)))
	i.must(i.command("backup", filepath.Join(folder, "backup.zip")).Run())
	i.stop()
	// The files beside the engine's own folder are written anew at each start.
	i.must(exec.Command("tar", "-czf", filepath.Join(folder, "data.tar.gz"), "-C", i.dir, "--owner=0", "--group=0", "data/data").Run())
}

// storeSomeOfEverything returns the API's paths that show it.
func (i *installation) storeSomeOfEverything() []string {
	i.t.Helper()
	send := func(method, path, body string) {
		i.t.Helper()
		if status, _, answer := call(i.t.Context(), method, i.pages+"/api/v1"+path, "application/json", []byte(body)); status/100 != 2 {
			i.t.Fatalf("%s %s: %d %s", method, path, status, answer)
		}
	}
	hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer hook.Close()
	send(http.MethodPost, "/budgets", `{"name":"few","metric":"retries","limit":20,"per":"run","notify":[{"type":"webhook","url":"`+hook.URL+`/hook"}]}`)
	send(http.MethodPut, "/tools/get_order", `{"effect":"read","optional":true}`)
	for _, file := range i.recordings() {
		if !strings.Contains(file, "go--nested-27") {
			continue
		}
		lines, err := os.ReadFile(file)
		i.must(err)
		for line := range bytes.Lines(lines) {
			i.post(i.otlp+"/v1/"+strings.TrimSuffix(filepath.Base(file), ".jsonl"), "application/json", line)
		}
	}
	i.eventually("the alert is delivered", func() bool {
		_, answer := i.get("/api/v1/deliveries")
		return strings.Contains(answer, `"delivered"`)
	})
	i.must(i.command(append([]string{"import"}, i.recordings()...)...).Run())
	bill, err := filepath.Abs("../../internal/bill/export/testdata/openai-usage.csv")
	i.must(errors.Join(err, i.command("bill", "import", bill).Run()))
	decided, budget := "/cases/"+i.firstID("/api/v1/cases"), "/budgets/"+i.firstID("/api/v1/budgets")
	send(http.MethodPost, decided+"/decisions", `{"state":"happened","note":"it's \\ in\tthe ledger"}`)
	send(http.MethodPost, "/mutes", `{"rule":"no-backoff","target":"get_order","reason":"known"}`)
	send(http.MethodPost, "/silences", `{"for":"1s","reason":"over at once"}`)
	i.waitAudited()

	paths := []string{
		"/totals", "/runs?limit=1000", "/evidence", "/cases", decided, "/findings", "/mutes", "/breakers", "/tools", "/tools/get_order",
		budget, "/alerts", "/bills/imports", "/bills?from=2026-01-01T00:00:00Z&to=2026-12-01T00:00:00Z",
	}
	var listed struct{ Runs []struct{ ID string } }
	_, answer := i.get("/api/v1" + paths[1])
	i.must(json.Unmarshal([]byte(answer), &listed))
	for _, r := range listed.Runs {
		paths = append(paths, "/runs/"+r.ID)
	}
	for at := range paths {
		paths[at] = "/api/v1" + paths[at]
	}
	return paths
}
