package live

import (
	"html"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/app/apptest"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/query"
)

// replay sends the recording of one scene as if it had been played some time ago.
func replay(t *testing.T, server *apptest.Server, name string, m mode, scene string, ago time.Duration) {
	r := load(t, recordingPath(&stack{name: name}, m))
	p := r.Played[slices.IndexFunc(r.Played, func(p played) bool { return p.Scene == scene })]
	records := slices.DeleteFunc(r.records(t), func(r evidence.Record) bool {
		return r.Start < p.From.UnixNano() || r.Start >= p.To.UnixNano()
	})
	shift := int64(time.Since(p.To) - ago)
	for i := range records {
		records[i].Start += shift
		records[i].End += shift
	}
	server.Write(records...)
}

func TestSetupTurnsGreenAsEvidenceArrives(t *testing.T) {
	server := apptest.Start(t)
	get := func(path string, polls bool, want int) string {
		t.Helper()
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL+path, nil)
		must(t, err)
		if polls {
			request.Header.Set("HX-Request", "true")
		}
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err != nil || response.StatusCode != want {
			t.Fatalf("%s: %s, %v", path, response.Status, err)
		}
		return html.UnescapeString(string(body))
	}
	holds := func(page, file string) bool {
		return strings.Contains(page, strings.TrimSpace(readFile(t, snippets+"/"+file)))
	}
	pollOf := func(page string) string {
		return regexp.MustCompile(`id="services".*?hx-get="(.*?)"`).FindStringSubmatch(page)[1]
	}

	get("/setup?language=cobol", false, http.StatusBadRequest)
	page := get("/setup?language=go", false, http.StatusOK)
	if !strings.Contains(page, "No service has a run") || !holds(page, "golang/http_spans.go") {
		t.Errorf("with no run:\n%s", page)
	}
	get(pollOf(page), true, http.StatusNoContent)

	replay(t, server, "openai-otel", plain, "healthy", time.Hour)
	page = get(pollOf(page), true, http.StatusOK)
	if !strings.Contains(page, "not visible") || !holds(page, "python/http_spans.py") || !holds(page, "python/spans.py") || strings.Contains(page, "tap.env") {
		t.Errorf("with default instrumentation:\n%s", page)
	}
	var api struct{ Services []query.ServiceSetup }
	server.GetJSON("/api/v1/setup", &api)
	if gaps := api.Services[0].Gaps(); !slices.Equal(gaps, []run.Signal{run.SDKRetries, run.ToolRequests, run.RootSpan, run.ToolArguments}) {
		t.Errorf("gaps %v", gaps)
	}

	replay(t, server, "openai-otel", snippet, "healthy", time.Minute)
	page = get(pollOf(page), true, http.StatusOK)
	if !strings.Contains(page, "no gaps") || holds(page, "python/http_spans.py") {
		t.Errorf("with the snippets:\n%s", page)
	}
}
