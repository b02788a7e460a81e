package live

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"

	"github.com/retrylens/retrylens/internal/demo/scripted"
	"github.com/retrylens/retrylens/internal/enforce"
)

// A stage is the servers around one agent. Each scene gets a new provider and backend.
type stage struct {
	url string

	mu       sync.Mutex
	provider *scripted.Provider
	backend  *scripted.Backend
	recording
}

var providers = []string{"openai", "anthropic", "gemini", "bedrock"}

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewUnstartedServer(handler)
	// The AWS SDK for JavaScript speaks only HTTP/2 to Bedrock.
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetHTTP1(true)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

// newStage serves its upstreams under their names, as the tap does.
func newStage(t *testing.T) *stage {
	s := &stage{}
	mux := http.NewServeMux()
	current := func(handler func() http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			s.mu.Lock()
			now := handler()
			s.mu.Unlock()
			now.ServeHTTP(w, r)
		})
	}
	for _, name := range providers {
		mux.Handle("/"+name+"/", everyWire(current(func() http.Handler { return s.provider })))
	}
	backend := current(func() http.Handler { return s.backend })
	mux.HandleFunc("/shop/{scene}/", func(w http.ResponseWriter, r *http.Request) {
		http.StripPrefix("/shop/"+r.PathValue("scene"), backend).ServeHTTP(w, r)
	})
	s.url = serve(t, mux)
	return s
}

// tee returns an OTLP endpoint that records each export and passes it on.
func (s *stage) tee(t *testing.T, to string) string {
	target, err := url.Parse(to)
	must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	return serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var export interface {
			UnmarshalProto([]byte) error
			UnmarshalJSON([]byte) error
			MarshalJSON() ([]byte, error)
		} = ptraceotlp.NewExportRequest()
		switch r.URL.Path {
		case "/v1/logs":
			export = plogotlp.NewExportRequest()
		case "/v1/metrics":
			return
		case enforce.Path:
			proxy.ServeHTTP(w, r)
			return
		}
		decode := export.UnmarshalProto
		if r.Header.Get("Content-Type") == "application/json" {
			decode = export.UnmarshalJSON
		}
		body, _ := io.ReadAll(r.Body) // A part of a body does not decode.
		if err := decode(body); err != nil {
			t.Errorf("%s: %v", r.URL.Path, err)
		}
		text, _ := export.MarshalJSON() // What decoded, encodes.
		s.mu.Lock()
		s.Exports = append(s.Exports, text)
		s.mu.Unlock()
		r.Body = io.NopCloser(bytes.NewReader(body))
		proxy.ServeHTTP(w, r)
	}))
}

// play has the agent play a scene, and counts the requests that it made.
func (s *stage) play(t *testing.T, sc *scene, act func() (failure string)) (requests int) {
	provider := &scripted.Provider{Model: sc.model, Faults: sc.provider, Latency: 20 * time.Millisecond}
	backend := &scripted.Backend{Data: shop(), Faults: sc.backend, Latency: 5 * time.Millisecond}
	s.perform(sc.name, provider, backend, func() {
		if failure := act(); (failure != "") != sc.fails {
			t.Errorf("%s: the agent ended with the error %q", sc.name, failure)
		}
	})
	return len(provider.Ledger()) + len(backend.Ledger())
}

// perform serves these two while act runs, and then writes their ledgers into the recording.
func (s *stage) perform(name string, provider *scripted.Provider, backend *scripted.Backend, act func()) {
	s.mu.Lock()
	s.provider, s.backend = provider, backend
	s.mu.Unlock()

	// Node's spans start on whole milliseconds, so scenes keep a little apart.
	const apart = 10 * time.Millisecond
	from := time.Now().UTC()
	time.Sleep(apart)
	act()
	time.Sleep(apart)
	billed := provider.Ledger().Billed()
	s.Played = append(s.Played, played{
		Scene: name, From: from, To: time.Now().UTC(), InputTokens: billed.Input, OutputTokens: billed.Output,
		ModelRequests: int64(len(provider.Ledger())), ToolRequests: int64(len(backend.Ledger())), Charges: charges(provider.Ledger()),
	})
}
