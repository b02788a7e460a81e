package deploy

import (
	"bytes"
	"net"
	"net/http"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/app"
	"github.com/retrylens/retrylens/internal/app/apptest"
	"github.com/retrylens/retrylens/internal/otlp/otlptest"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store/engine/enginetest"
)

func TestMain(m *testing.M) { os.Exit(enginetest.Run(m)) }

func freeAddress(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("still not " + what)
		}
	}
}

func TestTheCollectorLosesNothingInAnOutage(t *testing.T) {
	binary := os.Getenv("RETRYLENS_TEST_COLLECTOR")
	if binary == "" {
		t.Skip("the collector takes minutes to build; docs/reference/deployment.md has the command")
	}
	const token, runsPerExport = "only-for-this-test", 10
	ingest, receiver, queue := freeAddress(t), freeAddress(t), t.TempDir()
	server := apptest.Start(t, func(o *app.Options) { o.OTLPHTTP, o.IngestToken = ingest, token })

	startCollector := func() (kill func()) {
		collector := exec.CommandContext(t.Context(), binary, "--config=../../otel-collector.yaml")
		collector.Env = []string{"OTLP_HTTP=" + receiver, "OTLP_GRPC=" + freeAddress(t), "QUEUE_DIR=" + queue,
			"RETRYLENS_OTLP_URL=http://" + ingest, "RETRYLENS_INGEST_TOKEN=" + token}
		collector.Stderr = t.Output()
		if err := collector.Start(); err != nil {
			t.Fatal(err)
		}
		return func() {
			_ = collector.Process.Kill()
			_ = collector.Wait()
		}
	}
	sent := 0
	send := func(exports int) {
		for range exports {
			body := otlptest.Proto(otlptest.Runs(sent+1, runsPerExport))
			eventually(t, "acknowledged", func() bool {
				answer, err := http.Post("http://"+receiver+"/v1/traces", "application/x-protobuf", bytes.NewReader(body))
				return err == nil && answer.Body.Close() == nil && answer.StatusCode == http.StatusOK
			})
			sent += runsPerExport
		}
	}
	totalsOfAll := func() (totals run.Summary) {
		eventually(t, "all stored", func() bool {
			server.GetJSON("/api/v1/totals", &totals)
			return totals.Runs == int64(sent)
		})
		return totals
	}

	kill := startCollector()
	send(1)
	one := totalsOfAll()
	if err := server.Close(); err != nil {
		t.Fatal(err)
	}
	send(20)
	kill()
	defer startCollector()()
	send(9)
	server = server.Restart()
	if all := totalsOfAll(); all.AttemptCount() != 30*one.AttemptCount() || all.InputTokens != 30*one.InputTokens {
		t.Errorf("one export gave %+v, and thirty %+v", one, all)
	}
}
