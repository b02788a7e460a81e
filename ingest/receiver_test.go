package ingest_test

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/retrylens/retrylens/internal/app"
	"github.com/retrylens/retrylens/internal/app/apptest"
	"github.com/retrylens/retrylens/internal/otlp/otlptest"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store/engine/enginetest"
)

func TestMain(m *testing.M) { os.Exit(enginetest.Run(m)) }

const (
	protoType = "application/x-protobuf"
	jsonType  = "application/json"
	token     = "open-sesame"
)

func startWithToken(t *testing.T) *apptest.Server {
	t.Helper()
	return apptest.Start(t, func(o *app.Options) { o.IngestToken = token })
}

type answer struct {
	status int
	header http.Header
	body   string
}

func send(t *testing.T, method, url string, body []byte, headers ...string) answer {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, bytes.NewReader(body))
	if err != nil {
		t.Error(err)
		return answer{}
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", protoType)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Error(err)
		return answer{}
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, string(text)}
}

func totalsOf(s *apptest.Server) (totals run.Summary) {
	s.WaitAudited()
	s.GetJSON("/api/v1/totals", &totals)
	return totals
}

func count(t *testing.T, s *apptest.Server, query string) (n uint64) {
	t.Helper()
	if err := s.Store.Conn.QueryRow(t.Context(), query).Scan(&n); err != nil {
		t.Fatal(err)
	}
	return n
}

func TestHTTPStatuses(t *testing.T) {
	s := startWithToken(t)
	proto, asJSON := otlptest.Proto(otlptest.Runs(0, 1)), otlptest.JSON(otlptest.Runs(0, 1))
	huge := make([]byte, 64<<20+1)
	emptyRecords := nest(1, nest(2, bytes.Repeat(nest(2, nil), 500_001)))
	for _, c := range []struct {
		name, path string
		body       []byte
		headers    []string
		status     int
		says       string
	}{
		{"protobuf", "traces", proto, nil, 200, ""},
		{"JSON", "traces", asJSON, []string{"Content-Type", jsonType + "; charset=utf-8"}, 200, "{}"},
		{"gzip", "traces", gzipped(proto), []string{"Content-Encoding", "gzip"}, 200, ""},
		{"zstd", "traces", zstdCompressed(proto), []string{"Content-Encoding", "zstd"}, 200, ""},
		{"empty", "logs", nil, nil, 200, ""},
		{"metrics", "metrics", []byte(`{"resourceMetrics":[{}]}`), []string{"Content-Type", jsonType}, 200, "{}"},
		{"cut protobuf", "traces", proto[:99], nil, 400, "not valid protobuf"},
		{"cut JSON", "traces", asJSON[:99], []string{"Content-Type", jsonType}, 400, `"message":"cannot read the export: not valid JSON`},
		{"not gzip", "traces", proto, []string{"Content-Encoding", "gzip"}, 400, "gzip"},
		{"wrong token", "traces", proto, []string{"Authorization", "Bearer no"}, 401, "ingest token"},
		{"wrong path", "spans", proto, nil, 404, "/v1/traces"},
		{"large", "traces", huge, []string{"Expect", "100-continue"}, 413, "64 MiB"},
		{"gzip bomb", "traces", gzipped(huge), []string{"Content-Encoding", "gzip"}, 413, "64 MiB"},
		{"zstd bomb", "traces", zstdCompressed(huge), []string{"Content-Encoding", "zstd"}, 413, "64 MiB"},
		{"too many records", "logs", emptyRecords, nil, 413, "more than 500000"},
		{"form", "traces", asJSON, []string{"Content-Type", "text/plain"}, 415, "Content-Type"},
		{"brotli", "traces", proto, []string{"Content-Encoding", "br"}, 415, "Content-Encoding"},
	} {
		if got := send(t, http.MethodPost, s.OTLP+"/v1/"+c.path, c.body, c.headers...); got.status != c.status || !strings.Contains(got.body, c.says) {
			t.Errorf("%s: %d %q, want %d %q", c.name, got.status, got.body, c.status, c.says)
		}
	}
	if got := send(t, http.MethodGet, s.OTLP+"/v1/traces", nil); got.status != http.StatusMethodNotAllowed {
		t.Errorf("GET: %d", got.status)
	}
	if totals := totalsOf(s); totals.Runs != 1 || totals.InputTokens != 10_000 {
		t.Errorf("four copies of one run gave %+v", totals)
	}
}

func nest(field protowire.Number, message []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, field, protowire.BytesType), message)
}

func TestPartialSuccess(t *testing.T) {
	s := startWithToken(t)
	traces := otlptest.Runs(0, 1)
	traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans().At(2).SetTraceID(pcommon.TraceID{})
	fromProto, fromJSON := ptraceotlp.NewExportResponse(), ptraceotlp.NewExportResponse()
	if err := errors.Join(
		fromProto.UnmarshalProto([]byte(send(t, http.MethodPost, s.OTLP+"/v1/traces", otlptest.Proto(traces)).body)),
		fromJSON.UnmarshalJSON([]byte(send(t, http.MethodPost, s.OTLP+"/v1/traces", otlptest.JSON(traces), "Content-Type", jsonType).body)),
	); err != nil {
		t.Fatal(err)
	}
	for _, response := range []ptraceotlp.ExportResponse{fromProto, fromJSON} {
		if partial := response.PartialSuccess(); partial.RejectedSpans() != 1 || !strings.Contains(partial.ErrorMessage(), "trace id") {
			t.Errorf("rejected %d: %s", partial.RejectedSpans(), partial.ErrorMessage())
		}
	}
	if totals := totalsOf(s); totals.ModelCalls != 10 {
		t.Errorf("the rest of the batch gave %+v", totals)
	}
}

func TestConcurrentExportsShareCommitsAndAreStoredWhenAcknowledged(t *testing.T) {
	s := startWithToken(t)
	const clients = 60
	var exports sync.WaitGroup
	for i := range clients {
		exports.Go(func() {
			if got := send(t, http.MethodPost, s.OTLP+"/v1/traces", otlptest.Proto(otlptest.Runs(i, 1))); got.status != http.StatusOK {
				t.Errorf("%+v", got)
			}
		})
	}
	exports.Wait()
	if stored := count(t, s, "SELECT sum(records) FROM evidence"); stored != clients*otlptest.SpansPerRun {
		t.Errorf("%d spans are stored", stored)
	}
	if commits := count(t, s, "SELECT uniqExact(id) FROM touches"); commits >= clients {
		t.Errorf("%d commits", commits)
	}
	if totals := totalsOf(s); totals.Runs != clients {
		t.Errorf("%d runs", totals.Runs)
	}
}

func TestAnExportThatCannotBeStoredIsRetryable(t *testing.T) {
	s := startWithToken(t)
	export := otlptest.Proto(otlptest.Runs(0, 1))
	// Without its touch, stored evidence would never be audited.
	if err := s.Store.Conn.Exec(t.Context(), "RENAME TABLE touches TO away"); err != nil {
		t.Fatal(err)
	}
	if got := send(t, http.MethodPost, s.OTLP+"/v1/traces", export); got.status != 503 || got.header.Get("Retry-After") == "" {
		t.Errorf("%+v", got)
	}
	if err := s.Store.Conn.Exec(t.Context(), "RENAME TABLE away TO touches"); err != nil {
		t.Fatal(err)
	}
	send(t, http.MethodPost, s.OTLP+"/v1/traces", export)
	if totals := totalsOf(s); totals.ModelAttempts != 10 {
		t.Errorf("after the resend: %+v", totals)
	}
}
