package tap

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/zeebo/xxh3"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/retrylens/retrylens/internal/audit/wire"
	"github.com/retrylens/retrylens/internal/enforce"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/intake/scrub"
	"github.com/retrylens/retrylens/internal/tap/drill"
)

// maxWaiting bounds the connections held open for abandoned requests during an outage.
const maxWaiting = 1024

type fingerprint [16]byte

type exchangeKey struct{}

// An exchange is one request on its way through the tap.
type exchange struct {
	proxy    *Proxy
	upstream *Upstream
	request  *http.Request
	target   *url.URL
	start    time.Time
	parent   trace.SpanContext
	claim    claim
	fault    drill.Fault
	// ticket is nil for a request that no gate was asked about.
	ticket *enforce.Ticket
	// ctx outlives the client, so that an abandoned request can still be awaited.
	ctx    context.Context
	cancel context.CancelFunc

	upload      upload
	fingerprint fingerprint
	api         *wire.API
	// asked and model are nil for a request that is not a model's. A decision needs only the cheaper.
	asked func() *wire.Request
	model func() *modelRequest

	tried  bool
	meter  *wire.Meter
	status int
	header http.Header

	// mu guards the rest, which clientLeft touches from another goroutine.
	mu       sync.Mutex
	end      time.Time
	err      error
	left     bool
	streamed bool
	// passed and missed say whether any of the answer came before and after the client left.
	passed, missed bool
	waiting        *time.Timer
	finished       bool
	chain          chain
	resumed        bool
	placed         bool
}

type modelRequest struct {
	wire.Request
	// prompt holds the prompt's fingerprints.
	prompt evidence.Attrs
}

func exchangeOf(r *http.Request) *exchange {
	x, _ := r.Context().Value(exchangeKey{}).(*exchange)
	return x
}

func newExchange(p *Proxy, upstream *Upstream, r *http.Request) (*exchange, error) {
	x := &exchange{proxy: p, upstream: upstream, request: r, target: upstream.target(r), start: time.Now()}
	x.api = wire.Detect(r.Method, x.target.Path)
	if err := x.readHead(); err != nil {
		return nil, err
	}
	x.parent = trace.SpanContextFromContext(
		propagation.TraceContext{}.Extract(context.Background(), propagation.HeaderCarrier(r.Header)))
	x.claim = readClaim(r.Header)
	if x.chain, x.resumed = p.chains.resume(x.fingerprint, x.start); !x.resumed {
		x.chain = newChain(r.Header)
	}
	x.ctx, x.cancel = context.WithCancel(context.WithValue(context.WithoutCancel(r.Context()), exchangeKey{}, x))
	return x, nil
}

func (x *exchange) readHead() error {
	r, limit := x.request, int64(readAhead)
	if x.api != nil {
		limit = wire.MaxValue
	}
	x.upload.room = &x.proxy.heads
	head, err := x.upload.readHead(r, limit)
	if err != nil {
		x.upload.release()
		return err
	}
	line := r.Method + " " + r.RequestURI
	if !x.upload.whole {
		line += " " + strconv.FormatInt(r.ContentLength, 10)
	}
	x.fingerprint = xxh3.HashString128Seed(line, xxh3.Hash(head)).Bytes()
	x.asked = sync.OnceValue(func() *wire.Request { return x.readRequest(head) })
	x.model = sync.OnceValue(func() *modelRequest { return x.readModel(head) })
	return nil
}

func (x *exchange) readRequest(head []byte) *wire.Request {
	if x.api == nil {
		return nil
	}
	request, isModel := x.api.ReadRequest(x.target.Path, x.request.Header, head)
	if !isModel && (x.upload.whole || !request.HasPrompt) {
		return nil
	}
	return &request
}

func (x *exchange) readModel(head []byte) *modelRequest {
	if x.asked() == nil {
		return nil
	}
	model := &modelRequest{Request: *x.asked()}
	if x.upload.whole && x.api.Operation != "embeddings" {
		model.prompt = scrub.Prompt(string(head))
	}
	return model
}

// roundTrip notes what the client is given. A drill stands between it and forward, which notes
// what the upstream said.
func (x *exchange) roundTrip(out *http.Request) (*http.Response, error) {
	if out.Body != nil {
		out.Body = x.upload.body(out.Body, func() { x.model() })
	}
	response, err := x.fault.Apply(out, x.request.Context().Done(), x.forward)
	if err != nil {
		x.progress(0, err)
		return nil, err
	}
	x.status, x.header = response.StatusCode, response.Header
	if x.status == http.StatusSwitchingProtocols {
		x.progress(0, io.EOF)
		return response, nil
	}
	x.mu.Lock()
	x.streamed = wire.IsStream(response.Header)
	if x.status >= http.StatusBadRequest {
		x.place(true, time.Now())
	}
	x.mu.Unlock()
	response.Body = &passingBody{response.Body, x}
	return response, nil
}

func (x *exchange) forward(out *http.Request) (*http.Response, error) {
	response, err := x.proxy.transport.RoundTrip(out)
	if err == nil && (x.api != nil && response.StatusCode >= http.StatusOK || response.StatusCode >= http.StatusBadRequest) {
		x.meter = wire.NewMeter(x.api, response.StatusCode, response.Header)
		response.Body = struct {
			io.Reader
			io.Closer
		}{io.TeeReader(response.Body, x.meter), response.Body}
	}
	return response, err
}

type passingBody struct {
	io.ReadCloser
	x *exchange
}

func (b *passingBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	b.x.progress(n, err)
	return n, err
}

// Close comes before the end only when the client could not be written to.
func (b *passingBody) Close() error {
	b.x.clientLeft()
	b.x.mu.Lock()
	awaited := b.x.waiting != nil
	b.x.mu.Unlock()
	if awaited {
		_, _ = io.Copy(io.Discard, b)
	}
	return b.ReadCloser.Close()
}

// progress notes that n more bytes of the answer came and, with an error, that no more will.
func (x *exchange) progress(n int, err error) {
	if x.request.Context().Err() != nil {
		x.clientLeft()
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.left {
		x.missed = x.missed || n > 0
		return
	}
	x.passed = x.passed || n > 0
	if err != nil && x.end.IsZero() {
		if x.end = time.Now(); !errors.Is(err, io.EOF) || x.status == 0 {
			x.err = err
		}
	}
}

// clientLeft cancels the request, unless its answer is worth waiting for: a provider finishes and
// bills a plain request whether or not anyone listens, but stops a stream.
func (x *exchange) clientLeft() {
	x.mu.Lock()
	defer x.mu.Unlock()
	if !x.end.IsZero() || x.finished {
		return
	}
	x.left, x.end = true, time.Now()
	model := x.model()
	if !x.passed {
		x.place(true, x.end)
	}
	if model == nil || model.Stream || x.streamed || x.proxy.waiting.Load() >= maxWaiting {
		x.cancel()
		return
	}
	x.proxy.waiting.Add(1)
	x.waiting = time.AfterFunc(x.proxy.wait, x.cancel)
}

// place decides once which chain the request belongs to, and leaves that open if it failed.
func (x *exchange) place(failed bool, at time.Time) {
	if x.placed {
		return
	}
	x.placed = true
	if !x.resumed {
		if late, found := x.proxy.chains.resume(x.fingerprint, x.start); found {
			x.chain = late
		}
	}
	if !failed {
		return
	}
	if x.ticket != nil {
		x.ticket.Fail()
	}
	x.proxy.chains.leave(x.fingerprint, chainEnd{x.chain, at, x.left})
}

// trace is that of the request's traceparent, or else of its chain.
func (x *exchange) trace() evidence.TraceID {
	if x.parent.IsValid() {
		return evidence.TraceID(x.parent.TraceID())
	}
	return x.chain.id
}

func (x *exchange) finish() {
	var answer wire.Seen
	if x.meter != nil {
		answer = x.meter.Finish()
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.finished = true; x.end.IsZero() {
		x.end = time.Now()
	}
	if x.waiting != nil {
		x.waiting.Stop()
		x.proxy.waiting.Add(-1)
	}
	result := x.outcome(&answer)
	x.place(result.errorType != "", x.end)
	x.upload.release()
	var read wire.Answer
	if x.model() != nil {
		read = answer.Answer()
	}
	record := x.describe(&answer, &read, result)
	if x.ticket != nil {
		x.ticket.Settle(enforce.Outcome{Read: &read})
		x.ticket.Stamp(&record.Attrs)
	}
	x.proxy.record(record)
}
