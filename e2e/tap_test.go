package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/retrylens/retrylens/e2e/browser"
	"github.com/retrylens/retrylens/ingest"
	"github.com/retrylens/retrylens/internal/app"
	"github.com/retrylens/retrylens/internal/app/apptest"
	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/audit/price"
	"github.com/retrylens/retrylens/internal/demo/agent"
	"github.com/retrylens/retrylens/internal/demo/scripted"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

func withTap(options app.TapOptions) func(*app.Options) {
	return func(o *app.Options) {
		o.TapOptions, o.Settle = options, time.Second
		o.TapListen, o.TapWait = "127.0.0.1:0", time.Minute
	}
}

func upstream(t *testing.T, name string, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return name + "=" + server.URL
}

// tappedAgent is openai-go, with its own two retries, exporting over OTLP as the service name.
func tappedAgent(t *testing.T, s *apptest.Server, name string, sampler sdktrace.Sampler) *agent.Agent {
	exporter, err := otlptracehttp.New(t.Context(), otlptracehttp.WithEndpointURL(s.OTLP+"/v1/traces"), otlptracehttp.WithTimeout(time.Minute))
	if err != nil {
		t.Fatal(err)
	}
	traces := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter, sdktrace.WithBatchTimeout(100*time.Millisecond)),
		sdktrace.WithSampler(sampler), sdktrace.WithResource(resource.NewSchemaless(attribute.String("service.name", name))))
	t.Cleanup(func() { _ = traces.Shutdown(context.WithoutCancel(t.Context())) })
	return &agent.Agent{
		Name: name, Traces: traces, Key: "made-up", Wire: &http.Transport{DisableKeepAlives: true},
		ProviderURL: "http://" + s.Tap.Address + "/" + name + "/v1", Models: []agent.Model{{Provider: "openai", Name: "gpt-4.1"}},
		ModelRetries: agent.ModelRetries{SDK: 2},
	}
}

func eventuallyEqual[T any](t *testing.T, want T, get func() T) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(200 * time.Millisecond) {
		diff := cmp.Diff(want, get())
		if diff == "" {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("-want +got:\n%s", diff)
		}
	}
}

func runsOf(s *apptest.Server, filter string) []run.Run {
	var list struct{ Runs []run.Run }
	s.GetJSON("/api/v1/runs?"+filter, &list)
	for i := range list.Runs {
		// A run that is only the tap's can vanish between the two requests.
		if response, err := http.Get(s.URL + "/api/v1/runs/" + list.Runs[i].ID); err == nil {
			_ = json.NewDecoder(response.Body).Decode(&list.Runs[i])
			_ = response.Body.Close()
		}
	}
	return list.Runs
}

// slowTwice answers the first two requests only once the third has come, long after their client gave up.
func slowTwice(provider http.Handler) http.HandlerFunc {
	third := make(chan struct{})
	release := sync.OnceFunc(func() { close(third) })
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Body = io.NopCloser(bytes.NewReader(body)); r.Header.Get("X-Stainless-Retry-Count") == "2" {
			release()
		}
		select {
		case <-third:
			provider.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	}
}

func TestAnSDKThatTimesOutTwiceLeavesTwoUnloggedCalls(t *testing.T) {
	t.Parallel()
	providers := map[string]*scripted.Provider{"traceparent": {}, "response-id": {}, "unsampled": {}, "silent": {}}
	var options app.TapOptions
	for name, provider := range providers {
		options.TapUpstream = append(options.TapUpstream, upstream(t, name, slowTwice(provider)))
	}
	s := apptest.Start(t, withTap(options))
	var running sync.WaitGroup
	for name := range providers {
		sampler := sdktrace.AlwaysSample()
		if name == "unsampled" {
			sampler = sdktrace.NeverSample()
		}
		a := tappedAgent(t, s, name, sampler)
		a.ModelTimeout, a.Blind = 4*time.Second, name == "response-id" || name == "silent"
		if name == "silent" {
			a.Traces = noop.NewTracerProvider()
		}
		running.Go(func() { a.Run(t.Context(), agent.Job{Prompt: "Where is order " + name + "?"}) })
	}
	running.Wait()

	type figures struct {
		Calls, Unlogged, Input, Output int64
		Billing                        []run.Billing
		Layer                          run.LayerName
		Costs                          bool
	}
	want := map[string][]figures{}
	for name, provider := range providers {
		eventuallyEqual(t, 3, func() int { return len(provider.Ledger()) })
		billed := provider.Ledger().Billed()
		f := figures{1, 2, billed.Input, billed.Output, []run.Billing{run.Unlogged, run.Unlogged, run.Logged}, run.SDKLayer, true}
		if name == "unsampled" || name == "silent" {
			name, f.Billing[2] = "tap/"+name, run.Unmatched
		}
		want[name] = []figures{f}
	}
	eventuallyEqual(t, want, func() map[string][]figures {
		got := map[string][]figures{}
		for _, r := range runsOf(s, "") {
			f := figures{Calls: r.ModelCalls, Unlogged: r.UnloggedCalls, Input: r.InputTokens, Output: r.OutputTokens, Costs: r.RetryCostUSD.IsPositive()}
			for _, call := range r.Calls {
				for _, attempt := range call.Attempts {
					f.Billing, f.Layer = append(f.Billing, attempt.Billing), attempt.Layer
				}
			}
			got[r.Service] = append(got[r.Service], f)
		}
		return got
	})
}

func TestADrillIsMarkedAndItsExportAuditsTheSame(t *testing.T) {
	t.Parallel()
	backend := &scripted.Backend{}
	provider := &scripted.Provider{Model: scripted.Turns(scripted.Call("send_email", `{"to":"a@example.com"}`), scripted.Say("Sent."))}
	s := apptest.Start(t, withTap(app.TapOptions{
		TapUpstream: []string{upstream(t, "shop", provider), upstream(t, "mail", backend), upstream(t, "calm", &scripted.Provider{})},
		TapDrill:    []string{"mail=POST /emails drop*2"},
	}))
	tappedAgent(t, s, "calm", sdktrace.AlwaysSample()).Run(t.Context(), agent.Job{Prompt: "Hello."})
	a := tappedAgent(t, s, "shop", sdktrace.AlwaysSample())
	a.BackendURL, a.Tools = "http://"+s.Tap.Address+"/mail", []agent.Tool{{Name: "send_email", Route: "POST /emails"}}
	a.ToolRetries.HTTP = agent.Retry{Tries: 3, Wait: 50 * time.Millisecond}
	id := a.Run(t.Context(), agent.Job{Prompt: "Write to the customer."}).String()

	// Five requests, each with its span and two revisions; two model spans, the tool's and the root.
	eventuallyEqual(t, []int{5*3 + 4}, func() (counts []int) {
		for _, r := range runsOf(s, "has=drill") {
			counts = append(counts, r.Evidence)
		}
		return counts
	})
	served := runsOf(s, "has=drill")[0]
	if served.ID != id || served.Drill != "mail: POST /emails drop*2" || served.ToolAttempts != 3 || backend.Ledger().Commits() != 3 ||
		!slices.ContainsFunc(served.Findings, func(f run.Finding) bool { return f.Rule == "blind-write-retry" }) {
		t.Errorf("%d e-mails were sent, and the run is %+v", backend.Ledger().Commits(), served)
	}

	page := browser.Open(t, s.URL)
	page.Visit("/runs/" + id)
	page.Expect("main", "A drill is on.", "mail: POST /emails drop*2", "stays out of bills and alerts")
	page.Inspect("drill")

	for _, filter := range []string{"has=drill", "q=" + id} {
		offline := audit.All(exported(t, s.URL+"/api/v1/evidence?"+filter), audit.Settings{Prices: price.New(nil)})
		want, _ := json.MarshalIndent([]run.Run{served}, "", " ")
		got, _ := json.MarshalIndent(offline, "", " ")
		if diff := cmp.Diff(strings.Split(string(want), "\n"), strings.Split(string(got), "\n")); diff != "" {
			t.Errorf("%s (-server +file):\n%s", filter, diff)
		}
	}
}

func exported(t *testing.T, url string) (all []evidence.Record) {
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	path := filepath.Join(t.TempDir(), "evidence.jsonl")
	if err = os.WriteFile(path, body, 0o600); err == nil {
		_, err = ingest.ReadFile(path, func(records []evidence.Record) error {
			all = append(all, records...)
			return nil
		})
	}
	if err != nil {
		t.Fatal(response.Status, err)
	}
	return all
}
