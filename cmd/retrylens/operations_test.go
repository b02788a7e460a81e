package main

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/retrylens/retrylens/internal/otlp"
	"github.com/retrylens/retrylens/internal/otlp/otlptest"
	"github.com/retrylens/retrylens/internal/parcel"
	"github.com/retrylens/retrylens/internal/store"
	"github.com/retrylens/retrylens/internal/store/engine/enginetest"
)

func TestAStopUnderLoadIsCleanAndLoggedAsJSON(t *testing.T) {
	t.Parallel()
	var log bytes.Buffer
	i := install(t)
	i.log = &log
	i.serve("--log-format=json", "--fsync")
	load := i.send(8)
	load.flows()
	i.must(i.server.Process.Signal(syscall.SIGTERM))
	i.must(i.server.Wait())
	load.stop()
	if i.command("serve", "--log-format=json", "--settle=-1s").Run() == nil {
		t.Error("a bad flag was accepted")
	}
	var messages []string
	for line := range bytes.Lines(log.Bytes()) {
		var entry struct{ Level, Msg string }
		i.must(json.Unmarshal(line, &entry))
		messages = append(messages, entry.Level+" "+entry.Msg)
	}
	if diff := cmp.Diff([]string{"INFO serving", "INFO stopping", "ERROR --settle cannot be negative"}, messages); diff != "" {
		t.Errorf("the log (-want +got):\n%s", diff)
	}

	i.log = nil
	i.serve("--fsync")
	defer i.stop()
	load.check("")
	if runs := i.totals().Runs; runs != load.stored.Load() {
		t.Errorf("%d runs were stored, but only %d were answered", runs, load.stored.Load())
	}
	s := i.database("")
	defer s.Close()
	var fsync string
	i.must(s.Conn.QueryRow(t.Context(), `SELECT value FROM system.merge_tree_settings WHERE name = 'fsync_after_insert'`).Scan(&fsync))
	if fsync != "1" {
		t.Errorf("with --fsync, fsync_after_insert is %s", fsync)
	}
}

func TestMetricsAndRetention(t *testing.T) {
	t.Parallel()
	i, dsn := install(t), enginetest.DSN(t)
	s := i.database(dsn)
	defer s.Close()
	for number, days := range []int{0, 5, 20} {
		var export otlp.Export
		i.must(export.DecodeProto(otlp.Traces, otlptest.Proto(otlptest.Runs(number, 1))))
		_, err := s.Commit(t.Context(), parcel.Pack(export.Records), store.Live, time.Now().AddDate(0, 0, -days))
		i.must(err)
	}
	if lag, err := s.AuditLag(t.Context()); err != nil || lag.Round(24*time.Hour) != 20*24*time.Hour {
		t.Errorf("the lag is %v (%v)", lag, err)
	}

	i.serve("--clickhouse", dsn)
	oneBad := otlptest.Runs(3, 1)
	oneBad.ResourceSpans().At(0).ScopeSpans().At(0).Spans().AppendEmpty()
	i.post(i.otlp+"/v1/traces", "application/x-protobuf", otlptest.Proto(oneBad))
	call(t.Context(), http.MethodPost, i.otlp+"/v1/traces", "application/json", []byte("{"))
	i.waitAudited()
	for series, want := range map[string]float64{
		`retrylens_ingest_exports_total{answer="stored"}`: 1, `retrylens_ingest_exports_total{answer="invalid"}`: 1,
		`retrylens_ingest_exports_total{answer="unavailable"}`: 0,
		"retrylens_ingest_stored_records_total":                otlptest.SpansPerRun, "retrylens_ingest_rejected_records_total": 1,
		"retrylens_audits_total": 4, "retrylens_audit_lag_seconds": 0, "retrylens_clickhouse_up": 1,
		"retrylens_tap_dropped_records_total": 0, "retrylens_replicas": 1,
	} {
		if got := i.metric(series); got != want {
			t.Errorf("%s is %v, want %v", series, got, want)
		}
	}
	i.stop()

	i.serve("--clickhouse", dsn, "--evidence-days=3", "--run-days=10")
	defer i.stop()
	i.eventually("two traces keep their evidence, and three their run", func() bool {
		var traces uint64
		i.must(s.Conn.QueryRow(t.Context(), `SELECT uniqExact(trace) FROM evidence`).Scan(&traces))
		return traces == 2 && i.totals().Runs == 3
	})
}

// recordings lists the files of testdata/recorded.
func (i *installation) recordings() []string {
	i.t.Helper()
	folder, err := filepath.Abs("../../testdata/recorded")
	i.must(err)
	files, err := filepath.Glob(filepath.Join(folder, "*", "[lt][or][ga][sc]*.jsonl"))
	i.must(err)
	return files
}

// firstID returns the first id in an answer of the API.
func (i *installation) firstID(path string) string {
	_, answer := i.get(path)
	_, rest, _ := strings.Cut(answer, `"id":"`)
	id, _, _ := strings.Cut(rest, `"`)
	return id
}

func (i *installation) snapshot(paths ...string) map[string]string {
	i.t.Helper()
	answers := map[string]string{}
	for _, path := range paths {
		status, answer := i.get(path)
		if answers[path] = answer; status != http.StatusOK {
			i.t.Errorf("GET %s: %d %.300s", path, status, answer)
		}
	}
	return answers
}

func TestABackupOfTheBuiltInEngineRestoresToAnExternalServer(t *testing.T) {
	t.Parallel()
	i, dsn := install(t), enginetest.DSN(t)
	i.refuses("the database is empty", "backup", "all.zip", "--clickhouse", dsn)
	i.serve()
	i.must(i.command(append([]string{"import"}, i.recordings()...)...).Run())
	bill, err := filepath.Abs("../../internal/bill/export/testdata/openai-usage.csv")
	i.must(err)
	i.must(i.command("bill", "import", bill).Run())
	decided := "/api/v1/cases/" + i.firstID("/api/v1/cases")
	i.post(i.pages+decided+"/decisions", "application/json", []byte(`{"state":"happened","note":"it's \\ in\tthe ledger"}`))
	i.post(i.pages+"/api/v1/budgets", "application/json", []byte(`{"name":"few","metric":"retries","limit":900,"per":"run"}`))
	const recorded = "?from=2026-03-02T00:00:00Z"
	paths := []string{"/api/v1/totals" + recorded, "/api/v1/runs" + recorded, "/api/v1/cases", decided, "/api/v1/budgets", "/api/v1/bills/imports"}
	want := i.snapshot(paths...)

	load := i.send(2)
	load.flows()
	before := &traffic{i: i, runs: 1}
	for first, acknowledged := range load.acknowledged.Range {
		before.acknowledged.Store(first, acknowledged)
	}
	i.must(i.command("backup", "all.zip").Run())
	load.stop()
	i.refuses("already holds data", "restore", "all.zip")
	i.stop()

	whole, err := os.ReadFile(filepath.Join(i.dir, "all.zip"))
	i.must(err)
	i.must(os.WriteFile(filepath.Join(i.dir, "short.zip"), whole[:len(whole)/2], 0o600))
	i.refuses("cut short", "restore", "short.zip", "--clickhouse", dsn)
	clear(whole[len(whole)/2:][:200])
	i.must(os.WriteFile(filepath.Join(i.dir, "damaged.zip"), whole, 0o600))
	i.refuses("damaged", "restore", "damaged.zip", "--clickhouse", dsn)

	broken := i.wireTo(enginetest.DSN(t))
	i.must(i.database(broken.dsn).Close())
	broken.poison("limit_data", "upstream", `"bytes":100000`)
	i.refuses("restore evidence", "restore", "all.zip", "--clickhouse", broken.dsn)
	i.refuses("restore into this database has not finished", "serve", "--clickhouse", broken.dsn)

	i.must(i.command("restore", "all.zip", "--clickhouse", dsn).Run())
	i.serve("--clickhouse", dsn)
	defer i.stop()
	before.expectWhole(dsn)
	if diff := cmp.Diff(want, i.snapshot(paths...)); diff != "" {
		t.Errorf("after the restore (-want +got):\n%s", diff)
	}
	i.must(i.command("reaudit", "--clickhouse", dsn).Run())
	if diff := cmp.Diff(want[paths[0]], i.snapshot(paths[0])[paths[0]]); diff != "" {
		t.Errorf("from the restored evidence (-want +got):\n%s", diff)
	}
}
