package guard_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/retrylens/retrylens/guard"
	"github.com/retrylens/retrylens/internal/demo/scripted"
)

// request reads the whole answer, a while after its headers came.
func request(ctx context.Context, through http.RoundTripper, route string, body io.Reader, header http.Header) (int, error) {
	method, path, _ := strings.Cut(route, " ")
	request, _ := http.NewRequestWithContext(ctx, method, shopURL+path, body)
	request.Header = header
	response, err := (&http.Client{Transport: through}).Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	time.Sleep(time.Hour)
	text, err := io.ReadAll(response.Body)
	if err == nil && !strings.HasSuffix(string(text), "}\n") {
		err = io.ErrUnexpectedEOF
	}
	return response.StatusCode, err
}

func TestTransport(t *testing.T) {
	const get, post = "GET /invoices", "POST /emails"
	lost, always := scripted.LoseAnswer, func(*http.Request) bool { return true }
	for name, c := range map[string]struct {
		transport                 *guard.Transport
		route                     string
		script                    scripted.Script
		oneShot                   bool
		requests, commits, status int
		class                     guard.Class
	}{
		"a read recovers":       {&guard.Transport{}, get, scripted.Script{scripted.Hang, unavailable}, false, 3, 0, 200, ""},
		"the last answer":       {&guard.Transport{}, get, unavailable.Times(9), false, 3, 0, 503, ""},
		"no answer at all":      {&guard.Transport{}, get, scripted.Hang.Times(9), false, 3, 0, 0, guard.Outage},
		"a permanent error":     {&guard.Transport{}, get, scripted.Status(404).Times(9), false, 1, 0, 404, ""},
		"an unknown write":      {&guard.Transport{}, post, lost.Times(1), false, 1, 1, 0, guard.UnknownWrite},
		"a 504 to a write":      {&guard.Transport{}, post, scripted.Status(504).Times(1), false, 1, 0, 0, guard.UnknownWrite},
		"a 503 to a write":      {&guard.Transport{}, post, unavailable.Times(1), false, 1, 0, 503, ""},
		"the same key":          {&guard.Transport{Deduplicates: true}, post, lost.Times(2), false, 3, 1, 200, ""},
		"a body read only once": {&guard.Transport{Deduplicates: true}, post, lost.Times(1), true, 1, 1, 0, guard.UnknownWrite},
		"a POST that reads":     {&guard.Transport{Reads: always}, post, scripted.Hang.Times(1), false, 2, 1, 201, ""},
		"a model":               {&guard.Transport{Model: true}, post, scripted.Script{{Delay: 5 * time.Minute, Status: 500}}, false, 2, 1, 201, ""},
	} {
		t.Run(name, func(t *testing.T) {
			inShop(t, faults{c.route: c.script}, func(s *shop) {
				c.transport.Base, s.Deduplicates = s.wire, true
				var body io.Reader = strings.NewReader(`{"order":"A-1"}`)
				if c.oneShot {
					body = io.MultiReader(body)
				}
				ctx, _ := s.start(guard.Config{})
				status, err := request(ctx, c.transport, c.route, body, nil)
				s.expectClass(err, c.class)
				s.expect(c.route, c.requests, c.commits)
				if spans := len(s.spans.Ended()); status != c.status || spans != c.requests {
					s.Errorf("status %d and %d spans, want %d and %d", status, spans, c.status, c.requests)
				}
			})
		})
	}
}

func TestTransportDoesNotRetryInsideATool(t *testing.T) {
	inShop(t, faults{"GET /invoices": {scripted.Reset.Forever()}}, func(s *shop) {
		transport := &guard.Transport{Base: s.wire}
		tool := &guard.Read[int, int]{Name: "list", Do: func(ctx context.Context, _ int) (int, error) {
			return request(ctx, transport, "GET /invoices", nil, nil)
		}}
		_, _ = tool.Call(s.Context(), 0)
		s.expect("GET /invoices", 3, 0)
	})
}

func TestNetHTTPDoesNotResendAWriteBehindTheTransport(t *testing.T) {
	inShop(t, faults{"POST /emails": {scripted.OK, scripted.Reset}}, func(s *shop) {
		s.wire.DisableKeepAlives = false
		transport := &guard.Transport{Base: s.wire}
		for _, key := range []string{"one", "two"} {
			_, _ = request(s.Context(), transport, "POST /emails", strings.NewReader("{}"), http.Header{"Idempotency-Key": {key}})
		}
		s.expect("POST /emails", 2, 2)
	})
}

func TestTransportKeepsKeysOutOfSpans(t *testing.T) {
	inShop(t, nil, func(s *shop) {
		ctx, _ := s.start(guard.Config{})
		_, _ = request(ctx, &guard.Transport{Base: s.wire}, "GET /invoices?key=hunter2", nil, nil)
		for _, attr := range s.spans.Ended()[0].Attributes() {
			if strings.Contains(attr.Value.String(), "hunter2") {
				s.Errorf("%s = %s", attr.Key, attr.Value.String())
			}
		}
	})
}
