package guard_test

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/retrylens/retrylens/guard"
	"github.com/retrylens/retrylens/internal/demo/scripted"
)

type (
	item   = scripted.Item
	faults = map[string]scripted.Script
	order  struct {
		Order string `json:"order"`
	}
	page struct {
		Items []item `json:"items"`
		guard.Completeness
	}
)

const shopURL = "http://shop.test"

// shop is a scripted backend behind real HTTP over in-memory pipes, so that it runs on the fake clock.
type shop struct {
	*scripted.Backend
	*testing.T
	wire  *http.Transport
	spans *tracetest.SpanRecorder
}

func inShop(t *testing.T, script faults, test func(*shop)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		backend := &scripted.Backend{Faults: script, Data: map[string][]item{"orders": {{"id": "A-1"}}, "invoices": make([]item, 15)}}
		pipes, wire := scripted.NewPipes()
		server := &http.Server{Handler: backend}
		go func() { _ = server.Serve(pipes) }()
		defer server.Close()
		test(&shop{backend, t, wire, tracetest.NewSpanRecorder()})
		synctest.Wait()
	})
}

func (s *shop) start(config guard.Config) (context.Context, *guard.Run) {
	config.TracerProvider = sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(s.spans))
	return guard.Start(s.Context(), config)
}

func fetch[Out any](ctx context.Context, s *shop, method, path string, in any) (out Out, err error) {
	var body []byte
	if in != nil {
		body, _ = json.Marshal(in)
	}
	request, _ := http.NewRequestWithContext(ctx, method, shopURL+path, bytes.NewReader(body))
	request.Header.Set("Idempotency-Key", guard.IdempotencyKey(ctx))
	response, err := s.wire.RoundTrip(request)
	if err != nil {
		return out, err
	}
	defer response.Body.Close()
	if err := guard.CheckResponse(response); err != nil {
		return out, err
	}
	return out, json.NewDecoder(response.Body).Decode(&out)
}

func (s *shop) getOrder() *guard.Read[order, item] {
	return &guard.Read[order, item]{Name: "get_order", Do: func(ctx context.Context, in order) (item, error) {
		return fetch[item](ctx, s, "GET", "/orders/"+in.Order, nil)
	}}
}

func (s *shop) listInvoices() *guard.Read[struct{}, page] {
	return &guard.Read[struct{}, page]{Name: "list_invoices", MaxAge: time.Hour, Do: func(ctx context.Context, _ struct{}) (page, error) {
		got, err := fetch[scripted.Page](ctx, s, "GET", "/invoices", nil)
		return page{got.Items, guard.Completeness{Total: got.Total, Returned: len(got.Items), Cursor: got.NextCursor, ReadAt: got.ReadAt}}, err
	}}
}

// add is a write to a collection, which it can also undo.
func (s *shop) add(collection string) *guard.Write[order, item] {
	return &guard.Write[order, item]{
		Name:      "add_" + collection,
		Reference: func(in order) string { return in.Order },
		Do: func(ctx context.Context, in order) (item, error) {
			return fetch[item](ctx, s, "POST", "/"+collection, in)
		},
		Compensate: func(ctx context.Context, _ order, out item) error {
			_, err := fetch[item](ctx, s, "DELETE", "/"+collection+"/"+out["id"].(string), nil)
			return err
		},
	}
}

func (s *shop) findEmail(ctx context.Context, in order) (item, bool, error) {
	found, err := fetch[scripted.Page](ctx, s, "GET", "/emails?order="+in.Order, nil)
	if err != nil || found.Total == 0 {
		return nil, false, err
	}
	return found.Items[0], true, nil
}

// expect holds the ledger of one route to a number of requests and of commits.
func (s *shop) expect(route string, requests, commits int) {
	s.Helper()
	if got := s.Ledger().Of(route); len(got) != requests || got.Commits() != commits {
		s.Errorf("%s: %d requests and %d commits, want %d and %d", route, len(got), got.Commits(), requests, commits)
	}
}

// expectClass takes "" for success.
func (s *shop) expectClass(err error, want guard.Class) {
	s.Helper()
	var got guard.Class
	if err != nil {
		got = guard.Classify(err).Class
	}
	if got != want {
		s.Errorf("error = %v, want class %q", err, want)
	}
}

func (s *shop) expectEnd(ctx context.Context, run *guard.Run, err error, want guard.Outcome) guard.Report {
	s.Helper()
	report := run.End(ctx, err)
	if report.Outcome != want {
		s.Errorf("outcome = %s, want %s:\n%s", report.Outcome, want, report)
	}
	return report
}

func (s *shop) waits(route string) []time.Duration {
	var waits []time.Duration
	for ledger, i := s.Ledger().Of(route), 1; i < len(ledger); i++ {
		waits = append(waits, ledger[i].At.Sub(ledger[i-1].At))
	}
	return waits
}

var (
	a1          = order{"A-1"}
	unavailable = scripted.Status(503)
)
