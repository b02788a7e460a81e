package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/otlp/otlptest"
	"github.com/retrylens/retrylens/internal/store"
	"github.com/retrylens/retrylens/internal/store/engine/enginetest"
)

// Each folder here holds a data folder and a backup as a release wrote them, what its API answered,
// and the names that programs could use.
const releasedData = "testdata/released"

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
	for at, folder := range releases(t) {
		t.Run(filepath.Base(folder)+"/data folder", func(t *testing.T) {
			i := install(t)
			i.must(exec.Command("tar", "-xzf", filepath.Join(folder, "data.tar.gz"), "-C", i.dir).Run())
			i.killWhileMigrating()
			i.serve(keepLong...)
			defer i.stop()
			i.expectAnswers(folder)
			i.expectViews(folder, "")
			i.expectUpgraded("")

			// The old channel's address was kept too, though no page shows it.
			s := i.database("")
			defer s.Close()
			if triggers, err := s.Triggers(t.Context()); err != nil || !slices.ContainsFunc(triggers, hasHook) {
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
		t.Run(filepath.Base(folder)+"/backup", func(t *testing.T) {
			i, dsn := install(t), enginetest.DSN(t)
			if at == 0 {
				// Shards are slow to set up, and the oldest data takes them through every migration.
				dsn = enginetest.Cluster(t, 2)[0]
			}
			i.must(i.command("restore", filepath.Join(folder, "backup.zip"), "--clickhouse", dsn).Run())
			i.serve(append([]string{"--clickhouse", dsn}, keepLong...)...)
			defer i.stop()
			i.expectAnswers(folder)
			i.expectViews(folder, dsn)
			i.expectUpgraded(dsn)
		})
	}
}

func hasHook(t alert.Trigger) bool {
	return len(t.Notify) > 0 && strings.HasSuffix(t.Notify[0].Access.URL, "/hook")
}

// killWhileMigrating starts serve, and kills it at its first change to the definition of the runs,
// or once it is ready if it makes none.
func (i *installation) killWhileMigrating() {
	definitions, _ := filepath.Glob(filepath.Join(i.dir, "data/data/store/*/*/runs.sql"))
	released, err := os.ReadFile(definitions[0])
	i.must(err)
	server := i.command(append([]string{"serve"}, keepLong...)...)
	var ready seen
	server.Stdout = &ready
	i.must(server.Start())
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline) && !ready.Load(); time.Sleep(2 * time.Millisecond) {
		if now, _ := os.ReadFile(definitions[0]); !bytes.Equal(now, released) {
			break
		}
	}
	i.must(server.Process.Kill())
	_ = server.Wait() // It was killed.
}

// seen notes that something was written.
type seen struct{ atomic.Bool }

func (s *seen) Write(text []byte) (int, error) {
	s.Store(true)
	return len(text), nil
}

// expectViews asks for the columns that each view had in the release. Format 1 had no views.
func (i *installation) expectViews(folder, dsn string) {
	i.t.Helper()
	files, _ := filepath.Glob(filepath.Join(folder, "*.tsv.zst"))
	for _, file := range files {
		want := string(i.unpacked(file))
		header, _, _ := strings.Cut(want, "\n")
		view := strings.TrimSuffix(filepath.Base(file), ".tsv.zst")
		if diff := cmp.Diff(want, i.rowsOf(view, strings.ReplaceAll(header, "\t", ", "), dsn)); diff != "" {
			i.t.Errorf("%s (-released +now):\n%.2000s", view, diff)
		}
	}
}

// rowsOf returns a header, and then the rows in the order of their text.
func (i *installation) rowsOf(view, columns, dsn string) string {
	i.t.Helper()
	output, err := i.command("sql", "--clickhouse="+dsn, "--header", "SELECT "+columns+" FROM "+view).Output()
	i.must(err)
	lines := slices.Collect(strings.Lines(string(output)))
	slices.Sort(lines[1:])
	return strings.Join(lines, "")
}

func (i *installation) unpacked(file string) []byte {
	i.t.Helper()
	packed, err := os.ReadFile(file)
	i.must(err)
	text, err := zstd.DecodeTo(nil, packed)
	i.must(err)
	return text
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
	var want map[string]string
	i.must(json.Unmarshal(i.unpacked(filepath.Join(folder, "answers.json.zst")), &want))
	for path, answer := range i.snapshot(slices.Collect(maps.Keys(want))...) {
		old := i.values(want[path])
		if filepath.Base(folder) == "1" && strings.HasPrefix(path, "/api/v1/cases/") {
			// Release 1 called the outcome of a decided case unknown.
			delete(old.([]any)[0].(map[string]any), "handoff")
			if !strings.Contains(answer, "It happened. Decided by a person") {
				i.t.Errorf("the handoff lacks the decision: %s", answer)
			}
		}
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
