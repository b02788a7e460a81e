// Package tap is a reverse proxy that turns each request into evidence, so that retries and
// usage show even where no telemetry reports them.
package tap

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/retrylens/retrylens/internal/enforce"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/scope"
)

// The headers that mark the answers of an upstream with a drill.
const (
	drillHeader = "Retrylens-Drill"
	faultHeader = "Retrylens-Fault"
)

// Proxy forwards requests to its upstreams and describes each to a recorder.
type Proxy struct {
	// Gate, if it is set, decides about model requests. Scope is theirs where they state none.
	Gate  *enforce.Gate
	Scope scope.Scope

	upstreams []*Upstream
	wait      time.Duration
	record    func(evidence.Record)

	reverse   httputil.ReverseProxy
	transport *http.Transport
	chains    chains
	heads     room
	// waiting counts the abandoned requests whose answers are still awaited.
	waiting atomic.Int64

	mu     sync.Mutex
	open   map[*exchange]struct{}
	closed bool
	idle   sync.WaitGroup
}

// NewProxy returns a proxy that waits up to wait for the answer to an abandoned model request.
// Record must not block.
func NewProxy(upstreams []*Upstream, wait time.Duration, record func(evidence.Record)) *Proxy {
	return &Proxy{
		upstreams: upstreams, wait: wait, record: record,
		transport: newTransport(),
		heads:     room{limit: maxHeads},
		open:      map[*exchange]struct{}{},
		reverse: httputil.ReverseProxy{
			Rewrite:      rewrite,
			Transport:    throughExchange{},
			BufferPool:   &copyBuffers{},
			ErrorHandler: answerFailure,
			// Each failure is in a record, and an error's own text may quote a URL with a key.
			ErrorLog: log.New(io.Discard, "", 0),
		},
	}
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name, _, _ := strings.Cut(strings.TrimPrefix(r.URL.EscapedPath(), "/"), "/")
	upstream := named(p.upstreams, name)
	if upstream == nil {
		refuse(w, http.StatusNotFound, "the path must begin with the name of an upstream: "+p.prefixes())
		return
	}
	if strings.Contains(r.URL.Path, "..") && slices.Contains(strings.Split(r.URL.Path, "/"), "..") {
		refuse(w, http.StatusBadRequest, "a path with .. could leave the upstream's base URL")
		return
	}
	x, err := newExchange(p, upstream, r)
	if err != nil {
		refuse(w, http.StatusBadRequest, "the request's body broke off, and nothing was forwarded")
		return
	}
	if !p.admit(x) {
		x.cancel()
		x.upload.release()
		refuse(w, http.StatusServiceUnavailable, "shutting down, and nothing was forwarded")
		return
	}
	refusal := x.decide()
	stopWatching, answered := context.AfterFunc(r.Context(), x.clientLeft), false
	defer func() {
		// The client has its whole answer only once this returns, so that is read afterwards.
		// A broken connection is noted first, so that it is known when the resend comes.
		if stopWatching(); answered && (x.ticket == nil || !x.ticket.Tight()) {
			go p.release(x)
		} else {
			p.release(x)
		}
	}()
	if refusal != nil {
		x.block(w, refusal)
		return
	}

	x.fault = upstream.fault(x, evidence.TraceID(x.parent.TraceID()))
	if !x.upload.whole {
		// Or the server would close the request's body at the answer's first byte, and so break both.
		_ = http.NewResponseController(w).EnableFullDuplex()
	}
	// Without this net/http guesses a type for an answer that has none.
	w.Header()["Content-Type"] = nil
	if upstream.Drill != "" {
		w.Header().Set(drillHeader, upstream.Drill)
	}
	if x.fault.Name != "" {
		w.Header().Set(faultHeader, x.fault.Name)
	}
	p.reverse.ServeHTTP(w, r.WithContext(x.ctx))
	answered = true
}

func (p *Proxy) prefixes() string {
	prefixes := make([]string, len(p.upstreams))
	for i, upstream := range p.upstreams {
		prefixes[i] = "/" + upstream.Name + "/"
	}
	return strings.Join(prefixes, ", ")
}

func (p *Proxy) admit(x *exchange) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.closed {
		p.open[x] = struct{}{}
		p.idle.Add(1)
	}
	return !p.closed
}

func (p *Proxy) release(x *exchange) {
	x.finish()
	x.cancel()
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.open, x)
	p.idle.Done()
}

// Close cancels the requests in flight and returns once each is recorded. The server's
// connections must be closed first, or a client that does not read could hold it up.
func (p *Proxy) Close() {
	p.mu.Lock()
	p.closed = true
	for x := range p.open {
		x.cancel()
	}
	p.mu.Unlock()
	p.idle.Wait()
	p.transport.CloseIdleConnections()
}

// rewrite also puts back what ReverseProxy takes out: a query it cannot parse, and the headers
// of proxies before this one.
func rewrite(r *httputil.ProxyRequest) {
	r.Out.URL, r.Out.Host = exchangeOf(r.In).target, ""
	dropOwn(r.Out.Header)
	for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values, sent := r.In.Header[name]; sent {
			r.Out.Header[name] = values
		}
	}
}

// answerFailure breaks the connection as the upstream did, so that the client reacts as it would
// without the tap. Only a request that never left gets a status, and not 502, which would leave
// open whether a write happened.
func answerFailure(w http.ResponseWriter, r *http.Request, err error) {
	if !neverSent(err) {
		panic(http.ErrAbortHandler)
	}
	refuse(w, http.StatusServiceUnavailable, "no connection to "+exchangeOf(r).upstream.Name+": "+err.Error())
}

// refuse answers in the shape that model SDKs show to their users.
func refuse(w http.ResponseWriter, status int, reason string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]any{"error": map[string]string{"type": "tap_error", "message": "retrylens tap: " + reason}})
}
