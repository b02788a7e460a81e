package main

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/retrylens/retrylens/internal/otlp/otlptest"
	"github.com/retrylens/retrylens/internal/store/engine/enginetest"
)

// replicasOn starts two servers on a database, and waits until they know of each other.
func replicasOn(t *testing.T, firstDSN, secondDSN string) (first, second *installation) {
	t.Helper()
	first, second = install(t), install(t)
	first.serve("--clickhouse", firstDSN)
	second.serve("--clickhouse", secondDSN)
	first.eventually("the replicas see each other", func() bool {
		return first.metric("retrylens_replicas") == 2 && second.metric("retrylens_replicas") == 2
	})
	return first, second
}

// exportInTurns sends each line of the files to the next replica.
func exportInTurns(files []string, replicas ...*installation) {
	var exports sync.WaitGroup
	turn := 0
	for _, file := range files {
		content, err := os.ReadFile(file)
		replicas[0].must(err)
		for line := range bytes.Lines(content) {
			turn++
			i, signal := replicas[turn%len(replicas)], strings.TrimSuffix(filepath.Base(file), ".jsonl")
			exports.Go(func() {
				if status, _, answer := call(i.t.Context(), http.MethodPost, i.otlp+"/v1/"+signal, "application/json", line); status != http.StatusOK {
					i.t.Errorf("%s: %d %s", file, status, answer)
				}
			})
		}
	}
	exports.Wait()
	replicas[0].waitAudited()
}

func TestTwoReplicasOnTwoShardsEqualOneServer(t *testing.T) {
	t.Parallel()
	shards := enginetest.Cluster(t, 2)
	first, second := replicasOn(t, shards[0], shards[1])
	defer first.stop()
	defer second.stop()
	single := install(t)
	single.serve("--clickhouse", enginetest.DSN(t))
	defer single.stop()
	exportInTurns(first.recordings(), first, second)
	exportInTurns(first.recordings(), single)

	run := single.firstID("/api/v1/runs?sort=retries")
	paths := []string{"/api/v1/totals", "/api/v1/runs", "/api/v1/runs/" + run, "/api/v1/findings", "/api/v1/breakers", "/api/v1/gaps"}
	want := single.snapshot(paths...)
	for n, i := range []*installation{first, second} {
		if diff := cmp.Diff(want, i.snapshot(paths...)); diff != "" {
			t.Errorf("replica %d (-one server +cluster):\n%s", n, diff)
		}
		s := i.database(shards[n])
		var runs, strays uint64
		i.must(s.Conn.QueryRow(t.Context(), `SELECT count(), countIf(id NOT IN (SELECT lower(hex(trace)) FROM evidence_local)) FROM runs_local`).Scan(&runs, &strays))
		i.must(s.Close())
		if runs == 0 || strays > 0 {
			t.Errorf("shard %d has %d runs, %d of them without their evidence", n, runs, strays)
		}
	}

	totals := single.totals()
	first.selects(fmt.Sprintf("%d\t%s\t%d\t0\n", totals.Runs, totals.CostUSD, totals.AttemptCount()), "--clickhouse", shards[1],
		`SELECT count(), sum(cost_usd), (SELECT count() FROM attempts_v1),
			(SELECT throwIf(count() = 0) + countIf(muted OR run_id NOT IN (SELECT id FROM runs_v1)) FROM findings_v1) FROM runs_v1`)
	first.refuses("readonly", "sql", "--clickhouse", shards[0], "TRUNCATE TABLE runs_local")

	decided := "/api/v1/cases/" + first.firstID("/api/v1/cases")
	first.post(first.pages+decided+"/decisions", "application/json", []byte(`{"state":"happened"}`))
	second.post(second.pages+decided+"/decisions", "application/json", []byte(`{"state":"compensated"}`))
	bill, err := filepath.Abs("../../internal/bill/export/testdata/openrouter-activity.csv")
	first.must(err)
	first.must(first.command("bill", "import", bill, "--clickhouse", shards[0]).Run())
	pages := second.snapshot(decided, "/", "/runs", "/runs/"+run, "/findings", "/breakers", "/cases", "/tools", "/bills", "/alerts", "/setup")
	if !strings.Contains(pages[decided], `"state":"compensated"`) {
		t.Errorf("the case is %s", pages[decided])
	}

	withoutName, _, _ := strings.Cut(shards[0], "?")
	first.refuses("is now opened as a single server", "reaudit", "--clickhouse", withoutName)
	first.refuses("no cluster named", "reaudit", "--clickhouse", withoutName+"?cluster=other")

	// A backup is the way from one set of shards to another.
	moved := install(t)
	archive := filepath.Join(moved.dir, "all.zip")
	first.must(first.command("backup", archive, "--clickhouse", shards[1]).Run())
	other := enginetest.Cluster(t, 1)[0]
	moved.must(moved.command("restore", archive, "--clickhouse", other).Run())
	moved.serve("--clickhouse", other)
	defer moved.stop()
	if diff := cmp.Diff(first.snapshot("/api/v1/totals", decided), moved.snapshot("/api/v1/totals", decided)); diff != "" {
		t.Errorf("after a restore (-two shards +one):\n%s", diff)
	}
}

func TestALostShardFailsExportsAndPagesAndLosesNothing(t *testing.T) {
	t.Parallel()
	// The first shard stays, and with it the audit's queue, so that everything could go on with a part of the runs.
	shards := enginetest.Shards(t, 2)
	i, dsn := install(t), enginetest.ShardDSN(enginetest.Start(t, shards[0]))
	second := enginetest.Start(t, shards[1])
	i.serve("--clickhouse", dsn)
	defer i.stop()
	load := i.send(4)
	load.flows()

	i.must(second.Close())
	load.fails()
	for _, path := range []string{"/api/v1/totals", "/api/v1/runs", "/api/v1/findings", "/api/v1/cases", "/", "/runs", "/readyz"} {
		if status, answer := i.get(path); status < http.StatusInternalServerError {
			t.Errorf("%s answers %d: %.200s", path, status, answer)
		}
	}

	enginetest.Start(t, shards[1])
	i.answers("/readyz", http.StatusOK)
	load.flows()
	load.check(dsn)
}

func TestReplicasAlertOnceAndTakeOverFromALostOne(t *testing.T) {
	t.Parallel()
	shards := enginetest.Cluster(t, 2)
	first, second := replicasOn(t, shards[0], shards[1])
	defer second.stop()
	received := make(chan struct{}, 100)
	hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { received <- struct{}{} }))
	defer hook.Close()
	second.post(second.pages+"/api/v1/budgets", "application/json", fmt.Appendf(nil,
		`{"name":"few","metric":"retries","limit":1,"per":"run","notify":[{"type":"webhook","url":%q}]}`, hook.URL))

	// Both replicas get the same run.
	nested := "../../testdata/recorded/go--nested-27/traces.jsonl"
	exportInTurns([]string{nested}, first)
	exportInTurns([]string{nested}, second)
	first.eventually("the alert is sent", func() bool { return len(received) > 0 })

	load := first.send(8)
	first.eventually("both replicas audit", func() bool {
		return first.metric("retrylens_audits_total") > 4 && second.metric("retrylens_audits_total") > 4
	})
	first.kill()
	load.stop()
	load.i = second
	second.post(second.otlp+"/v1/traces", "application/x-protobuf", otlptest.Proto(otlptest.Runs(0, 1)))
	load.expectWhole(shards[1])
	if len(received) != 1 {
		t.Fatalf("%d messages came for one alert", len(received))
	}

	exportInTurns([]string{"../../testdata/recorded/langgraph--nested-9/traces.jsonl"}, second)
	second.eventually("the other replica sends", func() bool { return len(received) == 2 })
}
