package tap

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/audit/price"
	"github.com/retrylens/retrylens/internal/budget"
	"github.com/retrylens/retrylens/internal/enforce"
	"github.com/retrylens/retrylens/internal/evidence"
)

const chunk = `data: {"id":"chatcmpl-1","object":"chat.completion.chunk","created":1,"model":"gpt-4.1-2025-04-14",` +
	`"choices":[{"index":0,"delta":{"content":" word"},"finish_reason":null}],"usage":null}` + "\n\n"

// sideBySide returns the chat URLs of a bare reverse proxy and of a tap, with its buffer, before one upstream.
func sideBySide(b *testing.B, upstream http.HandlerFunc, gate *enforce.Gate) (bare, tapped string) {
	b.Helper()
	serve := func(handler http.Handler) string {
		server := httptest.NewServer(handler)
		b.Cleanup(server.Close)
		return server.URL
	}
	upstreams, err := ParseUpstreams([]string{"up=" + serve(upstream)}, nil)
	if err != nil {
		b.Fatal(err)
	}
	buffer := NewBuffer()
	go buffer.Run(b.Context(), func(context.Context, []evidence.Record) error { return nil }, slog.New(slog.DiscardHandler))
	proxy := NewProxy(upstreams, time.Minute, buffer.Add)
	proxy.Gate = gate
	reverse := httputil.NewSingleHostReverseProxy(upstreams[0].URL)
	return serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			// Without this a bare proxy now and then breaks a stream that begins at once.
			_ = http.NewResponseController(w).EnableFullDuplex()
			reverse.ServeHTTP(w, r)
		})) + chatPath,
		serve(proxy) + chatPath
}

func post(b *testing.B, url, body string, answer io.Writer) {
	b.Helper()
	request, _ := http.NewRequestWithContext(b.Context(), http.MethodPost, url, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer key")
	request.Header.Set("Traceparent", "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	if _, err := io.Copy(answer, response.Body); err != nil || response.StatusCode != http.StatusOK {
		b.Fatal(url, response.Status, err)
	}
}

func streamOf(events int, flushEach bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		for range events {
			if _, _ = io.WriteString(w, chunk); flushEach {
				_ = http.NewResponseController(w).Flush()
			}
		}
		_, _ = io.WriteString(w, "data: "+answer+"\n\ndata: [DONE]\n\n")
	}
}

// BenchmarkLatency sends requests back to back to an upstream that answers at once, which is the
// worst case for a proxy. The sides take turns in short rounds, so that both meet the same noise
// and each pays for the work that it does after an answer.
func BenchmarkLatency(b *testing.B) {
	compareLatency(b, func(b *testing.B, upstream http.HandlerFunc) (string, string) {
		b.Helper()
		return sideBySide(b, upstream, nil)
	})
}

// BenchmarkDecision sets a tap that holds each request against three budgets beside one that has none.
func BenchmarkDecision(b *testing.B) {
	compareLatency(b, func(b *testing.B, upstream http.HandlerFunc) (string, string) {
		b.Helper()
		ample := func(metric budget.Metric, per string) budget.Budget {
			return budget.Budget{Name: string(metric) + per, Metric: metric, Limit: decimal.New(1, 9), Per: per, Action: budget.Block}
		}
		_, plain := sideBySide(b, upstream, nil)
		_, gated := sideBySide(b, upstream, enforce.New(price.New(nil), ample(budget.Cost, "run"), ample(budget.Cost, "1d"), ample(budget.Retries, "5m")))
		return plain, gated
	})
}

func compareLatency(b *testing.B, sides func(*testing.B, http.HandlerFunc) (string, string)) {
	b.Helper()
	plain := func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, answer)
	}
	long := strings.Replace(question, "Where", strings.Repeat("Some context. ", 1500), 1)
	for _, test := range []struct {
		name, body string
		upstream   http.HandlerFunc
	}{{"short", question, plain}, {"20KB-prompt", long, plain}, {"100-events", question, streamOf(100, true)}} {
		b.Run(test.name, func(b *testing.B) {
			const round = 50
			var urls [2]string
			var took [2][]time.Duration
			urls[0], urls[1] = sides(b, test.upstream)
			for b.Loop() {
				for i := range 2 * round {
					start := time.Now()
					post(b, urls[i/round], test.body, io.Discard)
					took[i/round] = append(took[i/round], time.Since(start))
				}
			}
			slices.Sort(took[0])
			slices.Sort(took[1])
			for name, percent := range map[string]int{"p10": 10, "p50": 50, "p99": 99} {
				bare, tapped := took[0][len(took[0])*percent/100], took[1][len(took[1])*percent/100]
				b.ReportMetric(float64(bare.Microseconds()), name+"-bare-µs")
				b.ReportMetric(float64(tapped)/float64(bare), name+"-ratio")
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

// A heapWatch notes the live heap after every 20 MB that is written to it.
type heapWatch struct {
	written int
	heaps   []float64
}

func (h *heapWatch) Write(data []byte) (int, error) {
	if h.written += len(data); h.written > (len(h.heaps)+1)*20e6 {
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		h.heaps = append(h.heaps, float64(memory.HeapAlloc)/1e6)
	}
	return len(data), nil
}

// BenchmarkLongStream passes a million events, about 190 MB, in one answer.
func BenchmarkLongStream(b *testing.B) {
	_, tapped := sideBySide(b, streamOf(1_000_000, false), nil)
	for b.Loop() {
		var watch heapWatch
		post(b, tapped, question, &watch)
		b.ReportMetric(watch.heaps[0], "first-heap-MB")
		b.ReportMetric(watch.heaps[len(watch.heaps)-1], "last-heap-MB")
	}
}
