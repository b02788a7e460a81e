package app_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/app"
	"github.com/retrylens/retrylens/internal/app/apptest"
	"github.com/retrylens/retrylens/internal/audit/audittest"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/store/engine/enginetest"
)

const editorToken, viewerToken = "editor-token", "viewer-token"

// bridged is a server with a login, which the tests of its ways in and out share.
type bridged struct {
	*apptest.Server
	runs byte
	// messages are the alerts that reached Slack.
	messages chan string
}

func TestBridges(t *testing.T) {
	messages := make(chan string, 100)
	slack := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		messages <- string(body)
	}))
	t.Cleanup(slack.Close)
	config := filepath.Join(t.TempDir(), "retrylens.yaml")
	declared := `trace_url: https://traces.example/{service}/{trace_id}?span={span_id}
budgets:
  - {name: Hourly, service: shop, metric: retries, limit: 10, per: 1h}
  - {name: Runaway, service: shop, metric: retries, limit: 1, notify: [{type: slack, url: "` + slack.URL + `"}]}
`
	if err := os.WriteFile(config, []byte(declared), 0o600); err != nil {
		t.Fatal(err)
	}
	b := &bridged{messages: messages, Server: apptest.Start(t, func(o *app.Options) {
		o.Config, o.Token, o.ViewerToken = config, editorToken, viewerToken
		o.DataDir, o.EngineLibrary, o.SQLListen, o.SQLPassword = t.TempDir(), enginetest.Library(t), "127.0.0.1:0", sqlPassword
	})}
	t.Run("an upload is stored whole or not at all", b.checkUpload)
	t.Run("a better copy of a span replaces a worse one", b.checkCopies)
	t.Run("metrics follow a new audit", b.checkMetrics)
	t.Run("runs, attempts and alerts link to the trace", b.checkTraceLinks)
	t.Run("Prometheus takes the metrics and the rules", b.checkPrometheus)
	t.Run("MCP", b.checkMCP)
	t.Run("the SQL port reads the views", b.checkSQLReads)
	t.Run("the SQL port does nothing else", b.checkSQLRefusals)
	t.Run("the labels of metrics are bounded", b.checkLabels)
}

// ask takes more headers as names and values.
func ask(t *testing.T, method, address, token, body string, headers ...string) (status int, text string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	for pair := range slices.Chunk(append(headers, "Authorization", "Bearer "+token), 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(answer)
}

func holds(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("no %s in: %.3000s", want, text)
		}
	}
}

func (b *bridged) view(t *testing.T, path string, wanted ...string) string {
	t.Helper()
	_, text := ask(t, http.MethodGet, b.URL+path, viewerToken, "")
	holds(t, text, wanted...)
	return text
}

// fresh gives a run a trace of its own that begins now, in production.
func (b *bridged) fresh(root audittest.Span, service string) []evidence.Record {
	b.runs++
	records, shift := root.Records(), time.Now().UnixNano()-root.Start
	for i := range records {
		r := &records[i]
		r.Trace, r.Start, r.End = evidence.TraceID{0xb0, b.runs}, r.Start+shift, r.End+shift
		r.Origin.Service, r.Origin.Resource = service, evidence.Attrs{{Key: "deployment.environment.name", Value: "production"}}
	}
	return records
}

func (b *bridged) checkTraceLinks(t *testing.T) {
	id := evidence.TraceID{0xb0, 1}.String()
	link := "https://traces.example/shop/" + id + "?span="
	b.view(t, "/runs/"+id+"/calls/1/attempts/1", `href="`+link+"0")
	b.view(t, "/api/v1/runs/"+id, `"trace_url":"`+link+`"`)
	b.view(t, "/runs/"+id, `href="`+link+`"`)
	select {
	case message := <-b.messages:
		holds(t, message, link+"|Open the trace")
	case <-time.After(2 * time.Minute):
		t.Error("no alert was sent")
	}
	b.view(t, "/alerts", `href="`+link+`"`)
	b.view(t, "/api/v1/alerts", `"trace_url":"`+link+`"`)
}
