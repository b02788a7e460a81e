package tap

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/evidence"
)

const (
	patience = time.Minute
	chatPath = "/up/v1/chat/completions"
	question = `{"model":"gpt-4.1","messages":[{"role":"user","content":"Where is my order?"}]}`
)

// A rig is a tap in front of one upstream, named "up".
type rig struct {
	t        *testing.T
	proxy    *Proxy
	upstream *httptest.Server
	url      string
	client   *http.Client
	records  chan evidence.Record
}

func newRig(t *testing.T, upstream http.Handler, drills ...string) *rig {
	t.Helper()
	r := &rig{t: t, upstream: httptest.NewServer(upstream), records: make(chan evidence.Record, 1000)}
	upstreams, err := ParseUpstreams([]string{"up=" + r.upstream.URL + "/"}, drills)
	if err != nil {
		t.Fatal(err)
	}
	r.proxy = NewProxy(upstreams, patience, func(record evidence.Record) { r.records <- record })
	server := httptest.NewServer(r.proxy)
	r.url = server.URL
	// A fresh connection for each request keeps the client's own replays out of the counts.
	r.client = &http.Client{Transport: &http.Transport{DisableCompression: true, DisableKeepAlives: true}}
	t.Cleanup(func() {
		server.CloseClientConnections()
		r.proxy.Close()
		server.Close()
		r.upstream.Close()
	})
	return r
}

// open sends a request. Header holds names and values in turn.
func (r *rig) open(ctx context.Context, method, path, body string, header ...string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, r.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	for i := 0; i < len(header); i += 2 {
		request.Header.Add(header[i], header[i+1])
	}
	return r.client.Do(request)
}

type reply struct {
	status int
	header http.Header
	body   string
	err    error
	record evidence.Record
}

// send makes a request to its end, and waits for its record.
func (r *rig) send(method, path, body string, header ...string) reply {
	got := r.sendUnrecorded(method, path, body, header...)
	got.record = await(r.t, r.records)
	return got
}

func (r *rig) sendUnrecorded(method, path, body string, header ...string) reply {
	response, err := r.open(r.t.Context(), method, path, body, header...)
	if err != nil {
		return reply{err: err}
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	return reply{status: response.StatusCode, header: response.Header, body: string(answer), err: err}
}

// abandon posts a request and hangs up once ready holds. It returns when the tap has noticed.
func (r *rig) abandon(path, body string, ready func() bool) {
	ctx, hangUp := context.WithCancel(r.t.Context())
	defer hangUp()
	go func() {
		if response, err := r.open(ctx, http.MethodPost, path, body); err == nil {
			_ = response.Body.Close()
			r.t.Errorf("got status %d, want no answer", response.StatusCode)
		}
	}()
	eventually(r.t, ready)
	before := r.proxy.waiting.Load() + int64(len(r.records))
	hangUp()
	eventually(r.t, func() bool { return r.proxy.waiting.Load()+int64(len(r.records)) > before })
}

func await[T any](t *testing.T, values <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-values:
	case <-time.After(patience):
		t.Fatal("waited in vain")
	}
	return value
}

func eventually(t *testing.T, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain")
		}
	}
}

// wantAttrs takes keys and values in turn. An empty value means that the attribute is absent.
func wantAttrs(t *testing.T, record evidence.Record, want ...string) {
	t.Helper()
	for i := 0; i < len(want); i += 2 {
		if got := record.Attrs.Get(want[i]); got != want[i+1] {
			t.Errorf("%s = %q, want %q (message %q)", want[i], got, want[i+1], record.Message)
		}
	}
}
