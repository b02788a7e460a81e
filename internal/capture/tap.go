package capture

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/intake/scrub"
	"github.com/retrylens/retrylens/internal/scope"
	"github.com/retrylens/retrylens/internal/tap"
)

const (
	// abandonedWait is how long the tap waits for the usage of a request that its client gave up.
	abandonedWait = 5 * time.Minute
	// hookLag is how long a tap record waits for a hook's span of the same request.
	hookLag = 3 * time.Second
	// maxHookSpans bounds the spans that wait for their tap record.
	maxHookSpans = 10_000

	statusAttribute = "http.response.status_code"
)

// A privateTap is a tap for one command. Where the hooks see its requests too, it puts its record
// under theirs, so that each counts once. A nil one has no upstreams.
type privateTap struct {
	upstreams        []*tap.Upstream
	accept           func(evidence.Record)
	address, service string

	mu      sync.Mutex
	waiting []tapped
	hooked  map[evidence.SpanID]hookSpan
}

type tapped struct {
	record evidence.Record
	due    time.Time
}

// A hookSpan is a request to the tap, as a hook saw it.
type hookSpan struct {
	trace      evidence.TraceID
	id         evidence.SpanID
	start, end int64
	status     string
	// url is the upstream's.
	url string
}

func newPrivateTap(upstreams []string, accept func(evidence.Record)) (*privateTap, error) {
	parsed, err := tap.ParseUpstreams(upstreams, nil)
	if err != nil {
		return nil, errors.New(strings.Replace(err.Error(), "--tap-upstream", "--tap", 1))
	}
	if len(parsed) == 0 {
		return nil, nil
	}
	return &privateTap{upstreams: parsed, accept: accept, hooked: map[evidence.SpanID]hookSpan{}}, nil
}

func (t *privateTap) start(env *environment, limits *limiter) (stop func(), err error) {
	if t == nil {
		return func() {}, nil
	}
	t.service = cmp.Or(env.get("RETRYLENS_SERVICE"), os.Getenv("OTEL_SERVICE_NAME"), filepath.Base(env.get("RETRYLENS_ROOT")))
	proxy := tap.NewProxy(t.upstreams, abandonedWait, t.record)
	var handler http.Handler = proxy
	if limits != nil {
		proxy.Gate, proxy.Scope = limits.gate, scope.Scope{Service: t.service}
		handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			limits.prepare()
			proxy.ServeHTTP(w, r)
		})
	}
	var closeServer func()
	if t.address, closeServer, err = serve(handler); err != nil {
		return nil, err
	}
	for _, upstream := range t.upstreams {
		variable, path := baseURLOf(upstream)
		env.set(variable, t.address+"/"+upstream.Name+path)
	}
	return func() {
		closeServer()
		proxy.Close()
	}, nil
}

// baseURLOf returns the variable from which an upstream's clients take their base URL, and what they expect at its end.
func baseURLOf(upstream *tap.Upstream) (variable, path string) {
	name := strings.NewReplacer("-", "_", ".", "_").Replace(strings.ToUpper(upstream.Name))
	switch {
	case name == "GEMINI":
		name = "GOOGLE_GEMINI"
	case name == "OPENAI" && upstream.URL.Path == "":
		path = "/v1"
	}
	return name + "_BASE_URL", path
}

func (t *privateTap) record(record evidence.Record) {
	record.Origin.Service = t.service
	record.Attrs.Set(evidence.TapState, evidence.TapSettled) // No server will join it to anything.
	scrub.Record(&record)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.waiting = append(t.waiting, tapped{record, time.Now().Add(hookLag)})
}

// serves reports whether a hook's span is of a request to the tap.
func (t *privateTap) serves(span *evidence.Record) bool {
	return t != nil && strings.HasPrefix(span.Attrs.Get("url.full"), t.address+"/")
}

// noteHook remembers a hook's span if it is of a request to the tap.
func (t *privateTap) noteHook(span *evidence.Record) {
	if t == nil {
		return
	}
	for _, upstream := range t.upstreams {
		rest, found := strings.CutPrefix(span.Attrs.Get("url.full"), t.address+"/"+upstream.Name+"/")
		t.mu.Lock()
		if found && len(t.hooked) < maxHookSpans {
			t.hooked[span.ID] = hookSpan{span.Trace, span.ID, span.Start, span.End, span.Attrs.Get(statusAttribute), upstream.URL.String() + "/" + rest}
		}
		t.mu.Unlock()
	}
}

// release passes on the records that have waited long enough.
func (t *privateTap) release(now time.Time, all bool) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.waiting = slices.DeleteFunc(t.waiting, func(w tapped) bool {
		if !all && now.Before(w.due) {
			return false
		}
		if span, found := t.spanOf(&w.record); found {
			w.record.Trace, w.record.Parent = span.trace, span.id
			delete(t.hooked, span.id)
		}
		t.accept(w.record)
		return true
	})
	stale := now.Add(-abandonedWait - 2*hookLag).UnixNano()
	maps.DeleteFunc(t.hooked, func(_ evidence.SpanID, span hookSpan) bool { return span.end < stale })
}

// spanOf finds the span that fits a tap record best. Both were timed by this machine's clock.
func (t *privateTap) spanOf(record *evidence.Record) (best hookSpan, found bool) {
	const slack = int64(250 * time.Millisecond)
	// The tap's record begins within its hook's span. Lengths tell only among those, as the hook's includes the client's own work.
	misfit := func(span hookSpan) []int64 {
		var otherStatus int64
		if span.status != "" && span.status != record.Attrs.Get(statusAttribute) {
			otherStatus = 1
		}
		outside := max(0, span.start-record.Start, record.Start-span.end)
		return []int64{otherStatus, outside, max(span.start-record.Start, record.Start-span.start) + max(span.end-record.End, record.End-span.end)}
	}
	url := record.Attrs.Get("url.full")
	for _, span := range t.hooked {
		fits := span.url == url && span.start-slack <= record.Start && record.Start <= span.end+slack
		if fits && (!found || slices.Compare(misfit(span), misfit(best)) < 0) {
			best, found = span, true
		}
	}
	return best, found
}
