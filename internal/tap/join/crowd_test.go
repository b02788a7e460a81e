package join_test

import (
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/retrylens/retrylens/internal/app/apptest"
	"github.com/retrylens/retrylens/internal/demo/agent"
	"github.com/retrylens/retrylens/internal/demo/scripted"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/tap"
	"github.com/retrylens/retrylens/internal/tap/join"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal requests cannot be told apart, so which run gets which failure is open. The attempts are not.
func TestACrowdWithOnePromptAndNoTraceparent(t *testing.T) {
	const clients, runsEach = 30, 4
	provider := &scripted.Provider{Latency: 40 * time.Millisecond}
	for range 4 * clients * runsEach {
		fault := scripted.OK
		if rand.IntN(5) < 2 {
			fault = scripted.RateLimited(time.Duration(10+rand.IntN(150)) * time.Millisecond)
		}
		provider.Faults = append(provider.Faults, fault)
	}
	upstream := httptest.NewServer(provider)
	defer upstream.Close()
	upstreams, err := tap.ParseUpstreams([]string{"openai=" + upstream.URL}, nil)
	must(t, err)
	tapped := make(chan evidence.Record, len(provider.Faults))
	proxy := tap.NewProxy(upstreams, time.Minute, func(record evidence.Record) { tapped <- record })
	front := httptest.NewServer(proxy)
	s := apptest.Start(t)
	exporter, err := otlptracehttp.New(t.Context(), otlptracehttp.WithEndpointURL(s.OTLP+"/v1/traces"))
	must(t, err)
	traces := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter))
	a := &agent.Agent{
		Name: "crowd", Traces: traces, Key: "made-up", Wire: http.DefaultTransport, Blind: true, ModelRetries: agent.ModelRetries{SDK: 2},
		ProviderURL: front.URL + "/openai/v1", Models: []agent.Model{{Provider: "openai", Name: "gpt-4.1"}},
	}
	var crowd sync.WaitGroup
	for range clients {
		crowd.Go(func() {
			for range runsEach {
				a.Run(t.Context(), agent.Job{Prompt: "Hello."})
			}
		})
	}
	crowd.Wait()
	front.Close()
	proxy.Close()
	close(tapped)
	var records []evidence.Record
	for record := range tapped {
		records = append(records, record)
	}
	joiner := &join.Joiner{Store: s.Store, Commit: s.Writer.Write, Settle: time.Hour}
	must(t, joiner.Add(t.Context(), records))
	must(t, traces.Shutdown(t.Context()))
	for _, later := range []time.Duration{0, 2 * time.Hour} {
		s.WaitAudited()
		must(t, joiner.Pass(t.Context(), time.Now().Add(later)))
	}
	s.WaitAudited()

	var totals run.Summary
	s.GetJSON("/api/v1/totals", &totals)
	ledger := provider.Ledger()
	if totals.ModelAttempts != int64(len(ledger)) || totals.InputTokens != ledger.Billed().Input {
		t.Errorf("%d attempts and %d tokens, want %d and %d", totals.ModelAttempts, totals.InputTokens, len(ledger), ledger.Billed().Input)
	}
	// Where two failures end together, the one that is not chosen can be left without a run.
	if strays := totals.Runs - clients*runsEach; strays < 0 || strays > 3 {
		t.Errorf("%d runs", totals.Runs)
	}
	var all struct{ Runs []run.Run }
	s.GetJSON("/api/v1/runs?limit=200", &all)
	for _, r := range all.Runs {
		for _, finding := range r.Findings {
			t.Errorf("%s: %s", finding.Rule, finding.Message)
		}
	}
}
