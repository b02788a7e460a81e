package main

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/retrylens/retrylens/internal/otlp/otlptest"
	"github.com/retrylens/retrylens/internal/store"
	"github.com/retrylens/retrylens/internal/store/engine"
	"github.com/retrylens/retrylens/internal/store/engine/enginetest"
)

func install(t *testing.T) *installation { return &installation{t: t, dir: t.TempDir()} }

func (i *installation) kill() {
	i.t.Helper()
	i.must(i.server.Process.Kill())
	_ = i.server.Wait()
}

func TestKillingTheServerLosesNothingAcknowledged(t *testing.T) {
	t.Parallel()
	i := install(t)
	i.serve()
	load := i.send(8)
	load.flows()
	i.kill()
	load.stop()
	i.serve()
	defer i.stop()
	load.check("")
}

func TestKillingTheEngineLosesNothingAcknowledged(t *testing.T) {
	t.Parallel()
	i, e := install(t), enginetest.Start(t, engine.Options{})
	i.serve("--clickhouse", e.DSN("default"))
	defer i.stop()
	load := i.send(8)
	for range 2 {
		load.flows()
		pid := e.PID()
		child, err := os.FindProcess(pid)
		i.must(err)
		i.must(child.Kill())
		i.eventually("the engine runs again", func() bool { return e.PID() != pid })
	}
	load.flows()
	load.check(e.DSN("default"))
}

func TestClickHouseAwaySlowOrResetting(t *testing.T) {
	t.Parallel()
	i, dsn := install(t), enginetest.DSN(t)
	w := i.wireTo(dsn)
	i.serve("--clickhouse", w.dsn)
	defer i.stop()
	load := i.send(4)
	load.flows()

	w.Stop()
	load.fails()
	i.answers("/readyz", http.StatusServiceUnavailable)
	i.answers("/healthz", http.StatusOK)
	if up, lag := i.metric("retrylens_clickhouse_up"), i.metric("retrylens_audit_lag_seconds"); up != 0 || lag != -1 {
		t.Errorf("with ClickHouse away, up is %v and the lag %v", up, lag)
	}
	w.mend()
	i.answers("/readyz", http.StatusOK)
	load.flows()

	w.poison("latency", "downstream", `"latency":150,"jitter":100`)
	load.await("exports are acknowledged slowly", &load.stored, 8)
	w.poison("reset_peer", "downstream", `"timeout":20`)
	load.fails()
	// Connections that end after a few statements leave inserts stored but unanswered.
	w.poison("limit_data", "downstream", `"bytes":9000`)
	load.fails()
	w.mend()
	load.flows()
	load.check(dsn)
}

func TestAFloodIsToldToRetryAndHoldsLittleMemory(t *testing.T) {
	t.Parallel()
	i, dsn := install(t), enginetest.DSN(t)
	w := i.wireTo(dsn)
	i.serve("--clickhouse", w.dsn)
	defer i.stop()
	w.poison("timeout", "upstream", `"timeout":0`)
	load := i.sendPadded(32, 100, 2000)
	load.fails()
	load.stopping.Store(true)
	w.Stop()
	load.stop()
	w.mend()
	if i.metric(`retrylens_ingest_exports_total{answer="overloaded"}`) < 1 {
		t.Error("no export was refused for want of memory")
	}
	// Ten times the budget of waiting exports: only growth without a bound would pass it.
	if memory := i.metric("process_resident_memory_bytes"); memory > 1e9 {
		t.Errorf("the server holds %.0f bytes", memory)
	}
	load.stopping.Store(false)
	load.deliver(i.otlp, 0)
	load.check(dsn)
}

func TestSlowClientsDoNotHoldOthersUp(t *testing.T) {
	t.Parallel()
	i, dsn := install(t), enginetest.DSN(t)
	i.serve("--clickhouse", dsn)
	defer i.stop()
	const head = "POST /v1/traces HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/x-protobuf\r\nContent-Length: 60000000\r\n\r\n\n"
	var stalled net.Conn
	for number := range 100 {
		var err error
		stalled, err = net.Dial("tcp", strings.TrimPrefix(i.otlp, "http://"))
		i.must(err)
		defer stalled.Close()
		_, err = stalled.Write([]byte(head[:len(head)/(2-number%2)]))
		i.must(err)
	}
	conn, err := grpc.NewClient(i.grpc, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	i.must(err)
	defer conn.Close()
	for range 100 {
		_, err := conn.NewStream(t.Context(), &grpc.StreamDesc{ClientStreams: true}, "/opentelemetry.proto.collector.trace.v1.TraceService/Export")
		i.must(err)
	}

	load := i.send(4)
	_, err = ptraceotlp.NewGRPCClient(conn).Export(t.Context(), ptraceotlp.NewExportRequestFromTraces(otlptest.Runs(0, 1)))
	i.must(err)
	if timedOut := i.metric(`retrylens_ingest_exports_total{answer="too_slow"}`); timedOut != 0 {
		t.Errorf("the export got through only after %v stalled ones had timed out", timedOut)
	}
	load.flows()
	load.check(dsn)
	if load.failures.Load() != 0 {
		t.Errorf("%d exports were refused", load.failures.Load())
	}

	// An upload that breaks off is no fault of the export, which must be sent again.
	i.must(stalled.(*net.TCPConn).CloseWrite())
	response, err := http.ReadResponse(bufio.NewReader(stalled), nil)
	i.must(err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusServiceUnavailable {
		t.Errorf("half an upload was answered with %s", response.Status)
	}
}

func (i *installation) schemaOf(s *store.Store) (schema string) {
	i.t.Helper()
	i.must(s.Conn.QueryRow(i.t.Context(), `SELECT arrayStringConcat(arraySort(groupArray(
		replaceAll(create_table_query, currentDatabase() || '.', ''))), '\n') FROM system.tables WHERE database = currentDatabase()`).Scan(&schema))
	return schema
}

func TestTheNextStartFinishesAnInterruptedMigration(t *testing.T) {
	t.Parallel()
	i, dsn := install(t), enginetest.DSN(t)
	w := i.wireTo(dsn)
	interruptions := 0
	for limit := 2000; ; limit += 1000 {
		w.poison("limit_data", "upstream", fmt.Sprint(`"bytes":`, limit))
		s, err := store.Open(t.Context(), w.dsn)
		if w.mend(); err == nil {
			i.must(s.Close())
			break
		}
		if interruptions++; limit > 100_000 {
			t.Fatalf("the migration never ends: %v", err)
		}
	}
	mended, clean := i.database(dsn), i.database(enginetest.DSN(t))
	defer mended.Close()
	defer clean.Close()
	if got, want := i.schemaOf(mended), i.schemaOf(clean); got != want || interruptions < 3 {
		t.Errorf("after %d interruptions the schema is\n%s\nand not\n%s", interruptions, got, want)
	}
	i.serve("--clickhouse", dsn)
	defer i.stop()
	load := i.send(4)
	load.flows()
	load.check(dsn)
}

func TestDataOfANewerVersionIsRefusedAndUntouched(t *testing.T) {
	t.Parallel()
	i, dsn := install(t), enginetest.DSN(t)
	i.serve("--clickhouse", dsn)
	load := i.send(4)
	load.flows()
	load.stop()
	i.must(i.server.Process.Signal(syscall.SIGTERM))
	i.must(i.server.Wait())

	s := i.database(dsn)
	defer s.Close()
	i.must(s.Conn.Exec(t.Context(), "INSERT INTO migrations (version_id, is_applied) VALUES (9999, 1)"))
	state := func() string {
		var lastWrites string
		i.must(s.Conn.QueryRow(t.Context(), `SELECT toString(maxMap(map(table, max_block_number))) FROM system.parts
			WHERE database = currentDatabase()`).Scan(&lastWrites))
		return i.schemaOf(s) + lastWrites
	}
	before := state()
	for _, args := range [][]string{{"serve", "--evidence-days=1"}, {"reaudit"}, {"backup", "newer.zip"}} {
		i.refuses("newer retrylens", append(args, "--clickhouse", dsn)...)
	}
	if after := state(); after != before {
		t.Errorf("the database changed from\n%s\nto\n%s", before, after)
	}
	i.must(s.Conn.Exec(t.Context(), "DELETE FROM migrations WHERE version_id = 9999"))
	i.serve("--clickhouse", dsn)
	defer i.stop()
	load.check(dsn)
}

// refuses runs a command that must fail, and name the cause.
func (i *installation) refuses(cause string, args ...string) {
	i.t.Helper()
	command := i.command(args...)
	command.Stderr = nil
	if output, err := command.CombinedOutput(); err == nil || !strings.Contains(string(output), cause) {
		i.t.Errorf("%s ended with %v, and did not say %q: %s", args[0], err, cause, output)
	}
}
