package e2e

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/retrylens/retrylens/e2e/browser"
	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/app"
	"github.com/retrylens/retrylens/internal/app/apptest"
	"github.com/retrylens/retrylens/internal/demo/agent"
	"github.com/retrylens/retrylens/internal/run"
)

// runAway starts a real agent whose provider fails five requests and never answers the sixth, so
// that its run has no root span until stop. brokeAt is when the sixth came.
func runAway(t *testing.T, otlp string) (brokeAt <-chan time.Time, stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var requests atomic.Int64
	sixth, ended := make(chan time.Time, 1), make(chan struct{})
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) == 6 {
			sixth <- time.Now()
			<-ctx.Done()
		}
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	t.Cleanup(provider.Close)
	exporter, err := otlptracehttp.New(ctx, otlptracehttp.WithEndpointURL(otlp+"/v1/traces"))
	if err != nil {
		t.Fatal(err)
	}
	looping := agent.Agent{
		Name: "looping", Traces: sdktrace.NewTracerProvider(sdktrace.WithSyncer(exporter)), ProviderURL: provider.URL, Key: "test",
		Wire: http.DefaultTransport, Models: []agent.Model{{Provider: "openai", Name: "gpt-4.1"}},
		ModelRetries: agent.ModelRetries{App: agent.Retry{Tries: 6, Wait: 5 * time.Millisecond}},
	}
	go func() {
		defer close(ended)
		looping.Run(ctx, agent.Job{Prompt: "Hello"})
	}()
	return sixth, func() { cancel(); <-ended }
}

type hookRequest struct {
	header http.Header
	body   []byte
	status int
}

func TestABudgetFromThePageToItsOneAlert(t *testing.T) {
	t.Parallel()
	var status atomic.Int64
	status.Store(http.StatusInternalServerError)
	requests := make(chan hookRequest, 100)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got := hookRequest{r.Header, body, int(status.Load())}
		w.WriteHeader(got.status)
		requests <- got
	}))
	defer receiver.Close()
	next := func() hookRequest {
		t.Helper()
		select {
		case got := <-requests:
			return got
		case <-time.After(3 * time.Minute):
			t.Fatal("no request came")
			return hookRequest{}
		}
	}

	server := apptest.Start(t)
	p := browser.Open(t, server.URL)
	p.Visit("/alerts")
	p.Expect("main", "Nothing is being watched")
	server.Import("../testdata/recorded/go--nested-27/traces.jsonl", "../testdata/recorded/langgraph--nested-9/traces.jsonl",
		"../testdata/recorded/go--clean/traces.jsonl")

	p.Visit("/what-if?range=all")
	p.Follow(`#usual a[href*="layer=outermost"]`)
	p.Expect("#chosen", "Attempts saved 30", "Calls lost 1")
	p.Inspect("what-if")
	p.Follow("#advice a")
	p.Expect("#fired", "1 of 3 runs")
	browser.Run(p, chromedp.SendKeys(chromedp.CSS(`#trigger [name="limit"]`), kb.End+kb.Backspace+"3"))
	browser.Run(p, chromedp.Poll[bool](`document.querySelector("#fired")?.textContent === "2 of 3 runs"`))
	p.Set(`#trigger [name="name"]`, "Runaway")
	p.Set(`#trigger [name="url"]`, receiver.URL)
	p.Inspect("budget")
	p.Follow("#trigger .primary")
	verifier, err := standardwebhooks.NewWebhook(p.Text("#secret pre"))
	if err != nil {
		t.Fatal(err)
	}

	brokeAt, stop := runAway(t, server.OTLP)
	first := next()
	t.Logf("the alert came %s after the evidence", time.Since(<-brokeAt))
	var going struct{ Runs []run.Run }
	if server.GetJSON("/api/v1/runs?outcome=unfinished&rule=budget-exceeded&model=gpt-4.1", &going); len(going.Runs) != 1 {
		t.Fatalf("%d unfinished runs are over the budget", len(going.Runs))
	}
	stop()

	// The page keeps its address, and the receiver recovers while the server is away.
	if err := server.Close(); err != nil {
		t.Fatal(err)
	}
	status.Store(http.StatusOK)
	address := server.Addresses.Pages
	server = server.Restart(func(o *app.Options) { o.Listen = address })
	for got := first; got.status != http.StatusOK; {
		got = next()
		if err := verifier.Verify(got.body, got.header); err != nil || string(got.body) != string(first.body) ||
			got.header.Get("webhook-id") != first.header.Get("webhook-id") {
			t.Errorf("%v: %s came after %s", err, got.body, first.body)
		}
	}
	server.WaitAudited()
	var log struct{ Deliveries []alert.Message }
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if server.GetJSON("/api/v1/deliveries", &log); log.Deliveries[0].State == alert.Delivered {
			break
		}
	}

	p.Visit("/alerts")
	p.Expect("#alerts", "reached 4 retries, 1 over the limit of 3 per run", "gpt-4.1 took 4 retries")
	p.Click("#deliveries summary")
	p.Expect("#deliveries", "delivered", "200 OK")
	if alerts, messages := p.Count("#alerts li"), p.Count("#deliveries details"); alerts != 1 || messages != 1 || len(requests) > 0 {
		t.Errorf("%d alerts, %d messages, %d more requests", alerts, messages, len(requests))
	}
	p.Follow("#silence button")
	p.Expect("#silences", "Every budget and watch", "End now")
	p.Inspect("alerts")

	p.Follow("#triggers a.name")
	p.Click("#send-test")
	p.Expect("#tested .notice", "Delivered", "200 OK")
	p.Follow("#trigger .primary")
	p.Expect("#triggers", "Over 3 retries per run", "webhook")
}

func TestADigestIsPreviewedAndSaved(t *testing.T) {
	t.Parallel()
	server := apptest.Start(t)
	p := browser.Open(t, server.URL)
	p.Visit("/alerts/new?event=digest")
	p.Expect("#preview", "No run arrived", "The next is sent on Monday")
	p.Set("[name=time_zone]", "Asia/Tokyo")
	p.Expect(`#preview:has(a[href*="Tokyo"])`, "09:00 JST")
	p.InspectLayout("digest")
	p.Set("[name=name]", "Weekly")
	p.Follow("#trigger button.primary")
	p.Expect("#triggers", "Every Monday at 09:00, Asia/Tokyo")
}
