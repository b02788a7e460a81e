package tap

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/retrylens/retrylens/internal/demo/scripted"
	"github.com/retrylens/retrylens/internal/evidence"
)

const answer = `{"id":"chatcmpl-1","model":"gpt-4.1-2025-04-14","choices":[{"message":{"content":"On its way."}}],"usage":{"prompt_tokens":100,"completion_tokens":20}}`

func TestRequestsAndAnswersPassUnchanged(t *testing.T) {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = io.WriteString(packer, answer)
	_ = packer.Close()
	type seen struct {
		URI, Host, Body string
		Header          http.Header
	}
	arrived := make(chan seen, 1)
	r := newRig(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Header.Del("Connection")
		arrived <- seen{r.RequestURI, r.Host, string(body), r.Header}
		w.Header()["Content-Type"] = nil
		w.Header().Set("Date", "Fri, 25 Dec 2026 12:00:00 GMT")
		w.Header().Set("Content-Encoding", "gzip")
		w.Header().Set("X-Request-Id", "req-1")
		_, _ = w.Write(packed.Bytes())
	}))
	header := []string{"Authorization", "Bearer k", "X-Forwarded-For", "10.0.0.1", "X-Stainless-Retry-Count", "2",
		"Traceparent", "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"}
	direct := *r
	direct.url = r.upstream.URL
	for path, body := range map[string]string{
		"/a%2Fb//c/?x=1;y=%zz&x": strings.Repeat("large ", readAhead/3),
		"/empty":                 "",
		"/v1/chat/completions":   question,
	} {
		want, wantSeen := direct.sendUnrecorded(http.MethodPost, path, body, header...), <-arrived
		got, gotSeen := r.send(http.MethodPost, "/up"+path, body, header...), <-arrived
		if !cmp.Equal(wantSeen, gotSeen) {
			t.Errorf("%s: the upstream saw %s %v, want %s %v", path, gotSeen.URI, gotSeen.Header, wantSeen.URI, wantSeen.Header)
		}
		if got.body != want.body || !cmp.Equal(got.header, want.header) {
			t.Errorf("%s: the client got %v, want %v", path, got.header, want.header)
		}
		if got.record.Trace.String() != "0af7651916cd43dd8448eb211c80319c" || got.record.Parent.String() != "b7ad6b7169203331" {
			t.Errorf("recorded under %s, %s", got.record.Trace, got.record.Parent)
		}
		wantAttrs(t, got.record, "http.response.status_code", "200", "error.type", "", evidence.TapUnsampled, "",
			"http.request.header.x-stainless-retry-count", "2", "http.response.header.x-request-id", "req-1")
		if body == question {
			wantAttrs(t, got.record, "gen_ai.operation.name", "chat", "gen_ai.request.model", "gpt-4.1", "gen_ai.response.id", "chatcmpl-1",
				"gen_ai.usage.input_tokens", "100", "gen_ai.usage.output_tokens", "20", evidence.TapPartialUsage, "")
		} else {
			wantAttrs(t, got.record, "gen_ai.operation.name", "", "gen_ai.usage.input_tokens", "")
		}
	}
}

func TestABrokenConnectionIsNeverReplayed(t *testing.T) {
	var arrivals atomic.Int64
	r := newRig(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/break" {
			arrivals.Add(1)
			panic(http.ErrAbortHandler)
		}
	}))
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		r.send(method, "/up/leave-an-idle-connection", "")
		got := r.send(method, "/up/break", "", "Idempotency-Key", "k")
		if sent := arrivals.Swap(0); sent != 1 || got.err == nil {
			t.Errorf("%s was sent %d times, and the client got status %d", method, sent, got.status)
		}
		if !strings.Contains(got.record.Message, "connection reset") {
			t.Errorf("message %q", got.record.Message)
		}
	}
}

func TestOnlyConfiguredUpstreamsAreReached(t *testing.T) {
	var arrivals atomic.Int64
	r := newRig(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		arrivals.Add(1)
		http.Redirect(w, r, "/elsewhere", http.StatusFound)
	}))
	r.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	for path, want := range map[string]int{
		"/": 404, "/other/v1": 404, "/upper": 404, "//up": 404, "/u%70/x": 404, "/up/../x": 400, "/up/%2e%2e/x": 400, "/up": 302,
	} {
		if got := r.sendUnrecorded(http.MethodGet, path, ""); got.status != want {
			t.Errorf("%s: status %d, want %d", path, got.status, want)
		}
	}
	if arrivals.Load() != 1 {
		t.Errorf("%d requests were forwarded, want 1", arrivals.Load())
	}
}

func TestAnUpstreamThatIsDownGivesAStatusThatMeansUnsent(t *testing.T) {
	r := newRig(t, http.NotFoundHandler())
	r.upstream.Close()
	got := r.send(http.MethodPost, "/up/emails", "{}")
	if got.status != http.StatusServiceUnavailable || !strings.Contains(got.body, "no connection to up") ||
		!strings.Contains(got.record.Message, "connection refused") {
		t.Errorf("status %d, body %s, message %q", got.status, got.body, got.record.Message)
	}
}

func TestRecordsHoldNoBodyOrCredential(t *testing.T) {
	r := newRig(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Set-Cookie", "s=opaque-from-server")
		w.WriteHeader(http.StatusUnauthorized)
		_, _ = fmt.Fprintf(w, `{"error":{"message":"Wrong: %s %s %s %s","echo":%s}}`,
			r.Header.Get("Authorization"), r.Header.Get("X-Goog-Api-Key"), r.URL.Query().Get("appid"), r.Header.Get("Cookie"), question)
	}))
	got := r.send(http.MethodPost, chatPath+"?key=opaque-one&appid=opaque%2Btwo&opaque-bare&alt=sse", question,
		"Authorization", "Token opaque-three", "X-Goog-Api-Key", "opaque-four", "Cookie", "s=opaque-five", "X-Other", "opaque-six")
	if stored := fmt.Sprint(got.record); strings.Contains(stored, "opaque") || strings.Contains(stored, "my order") {
		t.Errorf("the record is %s", stored)
	}
	if !strings.HasPrefix(got.record.Message, "Wrong: Token [masked]") {
		t.Errorf("message %q", got.record.Message)
	}
	wantAttrs(t, got.record, "url.full", r.upstream.URL+"/v1/chat/completions?key=[masked]&appid=[masked]&[masked]&alt=sse")
}

func TestResendsShareATraceAndEqualSuccessesDoNot(t *testing.T) {
	r := newRig(t, &scripted.Provider{Faults: scripted.Script{scripted.Status(503), scripted.OK, scripted.Reset, scripted.Cut}})
	other := strings.Replace(question, "order", "parcel", 1)
	labels := map[evidence.TraceID]int{}
	var got []int
	for _, body := range []string{question, other, question, question, question, question} {
		trace := r.send(http.MethodPost, chatPath, body).record.Trace
		if labels[trace] == 0 {
			labels[trace] = len(labels) + 1
		}
		got = append(got, labels[trace])
	}
	if want := []int{1, 2, 1, 1, 1, 3}; !cmp.Equal(got, want) {
		t.Errorf("traces %v, want %v", got, want)
	}
}

func TestAnUnsampledTraceIsMarked(t *testing.T) {
	got := newRig(t, &scripted.Provider{}).send(http.MethodPost, chatPath, question,
		"Traceparent", "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-00")
	wantAttrs(t, got.record, evidence.TapUnsampled, "true")
}

func TestFaultyUpstreamsNameTheCause(t *testing.T) {
	for _, test := range []struct{ upstreams, drill, want string }{
		{"https://example.com/?key=opaque", "", "write NAME=URL"},
		{"a/b=https://example.com", "", "write NAME=URL"},
		{"a=example.com", "", "begins with http://"},
		{"a=https://me:opaque@example.com", "", "cannot have a user"},
		{"a=https://example.com a=https://example.org", "", "used twice"},
		{"a=https://example.com", "b=403", "NAME of a --tap-upstream"},
		{"a=https://example.com", "a=boom", `--tap-drill a: step "boom"`},
	} {
		_, err := ParseUpstreams(strings.Fields(test.upstreams), strings.Fields(test.drill))
		if err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "opaque") {
			t.Errorf("%s %s: got %v, want %q", test.upstreams, test.drill, err, test.want)
		}
	}
}
