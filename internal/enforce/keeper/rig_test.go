package keeper_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/app"
	"github.com/retrylens/retrylens/internal/app/apptest"
	"github.com/retrylens/retrylens/internal/store/engine/enginetest"
)

func TestMain(m *testing.M) { os.Exit(enginetest.Run(m)) }

const ingestToken = "ingest-token"

// A provider answers for three cents after its latency, and with 503 to a prompt that asks for trouble.
type provider struct {
	latency time.Duration
	served  atomic.Int64
}

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "trouble") {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	time.Sleep(p.latency)
	fmt.Fprintf(w, `{"id":"chatcmpl-%020d","model":"gpt-4.1","choices":[{"finish_reason":"stop"}],`+
		`"usage":{"prompt_tokens":3000,"completion_tokens":3000}}`, p.served.Add(1))
}

// A rig is a server whose tap stands before a provider.
type rig struct {
	*apptest.Server
	t testing.TB
}

func start(tb testing.TB, p *provider) rig {
	tb.Helper()
	upstream := httptest.NewServer(p)
	tb.Cleanup(upstream.Close)
	return rig{apptest.Start(tb, func(o *app.Options) {
		o.TapUpstream, o.TapListen, o.IngestToken = []string{"openai=" + upstream.URL}, "127.0.0.1:0", ingestToken
	}), tb}
}

func (r rig) replica() rig {
	return rig{apptest.Start(r.t, func(o *app.Options) { *o = r.Options }), r.t}
}

func (r rig) send(method, url, body string, header ...string) (status int, answer string) {
	request, _ := http.NewRequestWithContext(context.Background(), method, url, strings.NewReader(body))
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		r.t.Error(err)
		return 0, ""
	}
	defer func() { _ = response.Body.Close() }()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func (r rig) api(want int, method, path, body string) gjson.Result {
	r.t.Helper()
	status, answer := r.send(method, r.URL+"/api/v1/"+path, body, "Content-Type", "application/json")
	if status != want {
		r.t.Fatalf("%s %s: %d, %s", method, path, status, answer)
	}
	return gjson.Parse(answer)
}

func runID(number int) string { return fmt.Sprintf("%032x", number) }

var prompts atomic.Int64

// ask sends a model request of a run. An empty prompt stands for a new one.
func (r rig) ask(run int, prompt string, header ...string) (status int, answer string) {
	if prompt == "" {
		prompt = fmt.Sprint(prompts.Add(1))
	}
	return r.send(http.MethodPost, "http://"+r.Tap.Address+"/openai/v1/chat/completions",
		`{"model":"gpt-4.1","messages":[{"role":"user","content":"`+prompt+`"}]}`,
		append(header, "Traceparent", "00-"+runID(run)+"-b7ad6b7169203331-01")...)
}

// loop asks until it is refused, or so many times, and returns the number of answers.
func (r rig) loop(run, most int, header ...string) (answers int) {
	for ; answers < most; answers++ {
		if status, _ := r.ask(run, "", header...); status != http.StatusOK {
			break
		}
	}
	return answers
}

func (r rig) expect(what string, got, want any) {
	r.t.Helper()
	if got != want {
		r.t.Errorf("%s: %v, want %v", what, got, want)
	}
}

func (r rig) eventually(what string, get func() string, want string) {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(250 * time.Millisecond) {
		if got := get(); got == want {
			return
		} else if time.Now().After(deadline) {
			r.t.Fatalf("%s: %s, want %s", what, got, want)
		}
	}
}

// shows waits until the fields of an API answer are as wanted.
func (r rig) shows(path, fields, want string) {
	r.t.Helper()
	r.eventually(path, func() string {
		_, answer := r.send(http.MethodGet, r.URL+"/api/v1/"+path, "")
		return gjson.Get(answer, "["+fields+"]").Raw
	}, want)
}
