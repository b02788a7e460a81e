package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/retrylens/retrylens/internal/otlp/otlptest"
	"github.com/retrylens/retrylens/internal/store"
)

// call returns the status 0 where no answer came.
func call(ctx context.Context, method, url, contentType string, body []byte) (status int, header http.Header, answer string) {
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err.Error()
	}
	request.Header.Set("Content-Type", contentType)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, nil, err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, response.Header, string(text)
}

func (i *installation) get(path string) (status int, answer string) {
	status, _, answer = call(i.t.Context(), http.MethodGet, i.pages+path, "", nil)
	return status, answer
}

func (i *installation) post(url, contentType string, body []byte) string {
	i.t.Helper()
	status, _, answer := call(i.t.Context(), http.MethodPost, url, contentType, body)
	if status/100 != 2 {
		i.t.Fatalf("POST %s: %d %s", url, status, answer)
	}
	return answer
}

func (i *installation) answers(path string, want int) {
	i.t.Helper()
	i.eventually(fmt.Sprint(path, " answers ", want), func() bool {
		status, _ := i.get(path)
		return status == want
	})
}

// metric is -1 for a series that is absent.
func (i *installation) metric(series string) float64 {
	_, text := i.get("/metrics")
	line := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(series) + ` (\S+)$`).FindStringSubmatch(text)
	if line == nil {
		return -1
	}
	value, err := strconv.ParseFloat(line[1], 64)
	i.must(err)
	return value
}

func (i *installation) waitAudited() {
	i.t.Helper()
	i.eventually("all is audited", func() bool { return i.metric("retrylens_audit_backlog_traces") == 0 })
}

// database opens dsn or, if that is empty, the built-in engine of the running server.
func (i *installation) database(dsn string) *store.Store {
	i.t.Helper()
	if dsn == "" {
		address, err := os.ReadFile(filepath.Join(i.dir, "data", "engine-address"))
		i.must(err)
		dsn = string(address)
	}
	s, err := store.Open(i.t.Context(), dsn)
	i.must(err)
	return s
}

// traffic is exporters that send new runs, and repeat an export until it is acknowledged.
type traffic struct {
	i *installation
	// runs is the size of an export.
	runs, padding          int
	next, stored, failures atomic.Int64
	stopping               atomic.Bool
	clients                sync.WaitGroup
	// acknowledged holds, for the first run of each export, whether it was.
	acknowledged sync.Map
}

func (i *installation) send(clients int) *traffic {
	return i.sendPadded(clients, 1, 0)
}

// sendPadded gives each span so many more bytes, which differ from those of the span before.
func (i *installation) sendPadded(clients, runsPerExport, padding int) *traffic {
	load, address := &traffic{i: i, runs: runsPerExport, padding: padding}, i.otlp
	for range clients {
		load.clients.Go(func() {
			for !load.stopping.Load() {
				load.deliver(address, int(load.next.Add(int64(load.runs)))-load.runs)
			}
		})
	}
	i.t.Cleanup(load.stop)
	return load
}

func (l *traffic) deliver(address string, first int) {
	l.acknowledged.Store(first, false)
	traces := otlptest.Runs(first, l.runs)
	for number, span := range traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans().All() {
		// Text under a name that nobody knows is not kept, and would take no memory.
		span.Attributes().PutStr("retrylens.padding", fmt.Sprintf("%0*d", l.padding, number))
	}
	body := otlptest.Proto(traces)
	for ; !l.stopping.Load(); time.Sleep(200 * time.Millisecond) {
		status, header, answer := call(l.i.t.Context(), http.MethodPost, address+"/v1/traces", "application/x-protobuf", body)
		if status == http.StatusOK {
			l.acknowledged.Store(first, true)
			l.stored.Add(1)
			return
		}
		if status != 0 && (status != http.StatusServiceUnavailable || header.Get("Retry-After") == "") {
			l.i.t.Errorf("an exporter would not retry after %d %s", status, answer)
		}
		l.failures.Add(1)
	}
}

func (l *traffic) stop() {
	l.stopping.Store(true)
	l.clients.Wait()
}

func (l *traffic) await(what string, count *atomic.Int64, more int64) {
	l.i.t.Helper()
	want := count.Load() + more
	l.i.eventually(what, func() bool { return count.Load() >= want })
}

func (l *traffic) flows() {
	l.i.t.Helper()
	l.await("exports are acknowledged", &l.stored, 12)
}

func (l *traffic) fails() {
	l.i.t.Helper()
	l.await("exports fail", &l.failures, 4)
}

// expectWhole stops the traffic, fails unless each acknowledged run is stored whole and audited, and counts them.
func (l *traffic) expectWhole(dsn string) (checked int64) {
	i := l.i
	i.t.Helper()
	l.stop()
	i.waitAudited()
	s := i.database(dsn)
	defer s.Close()
	var spans, attempts map[string]int64
	i.must(s.Conn.QueryRow(i.t.Context(), `SELECT maxMap(map(lower(hex(trace)), toInt64(records))) FROM evidence`).Scan(&spans))
	i.must(s.Conn.QueryRow(i.t.Context(), `SELECT sumMap(map(id, model_attempts)) FROM runs FINAL WHERE is_run`).Scan(&attempts))
	for first, acknowledged := range l.acknowledged.Range {
		for number := first.(int); acknowledged.(bool) && number < first.(int)+l.runs; number++ {
			if id := otlptest.TraceID(number).String(); spans[id] != otlptest.SpansPerRun || attempts[id] != 10 {
				i.t.Fatalf("the acknowledged run %s has %d spans stored and %d attempts audited", id, spans[id], attempts[id])
			}
			checked++
		}
	}
	if checked == 0 {
		i.t.Error("nothing was acknowledged")
	}
	return checked
}

// check adds that the totals hold nothing else. An export that was stored without an answer may
// count too, but no more than once.
func (l *traffic) check(dsn string) {
	i := l.i
	i.t.Helper()
	checked := l.expectWhole(dsn)
	if totals := i.totals(); totals.Runs < checked || totals.Runs > l.next.Load() || totals.ModelAttempts != 10*totals.Runs {
		i.t.Errorf("of %d runs sent and %d acknowledged, %d count, with %d attempts", l.next.Load(), checked, totals.Runs, totals.ModelAttempts)
	}
}
