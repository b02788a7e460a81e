package scripted_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/demo/scripted"
)

// serve returns a function that sends one request to handler, on a connection of its own.
func serve(t *testing.T, handler http.Handler) func(route, key, body string) (int, string, error) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return func(route, key, body string) (int, string, error) {
		method, path, _ := strings.Cut(route, " ")
		request, _ := http.NewRequestWithContext(t.Context(), method, server.URL+path, strings.NewReader(body))
		request.Header.Set("Idempotency-Key", key)
		request.Close = true
		response, err := server.Client().Do(request)
		if err != nil {
			return 0, "", err
		}
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		return response.StatusCode, string(text), err
	}
}

func TestProviderBillsWhatItWorkedOn(t *testing.T) {
	reply := scripted.Reply{Text: "It ships on Monday.", Usage: scripted.Usage{Input: 100, Cached: 40, Output: 20}}
	provider := &scripted.Provider{
		Model:  scripted.Turns(reply),
		Faults: scripted.Script{scripted.Status(503), scripted.Reset, scripted.Cut},
	}
	send := serve(t, provider)
	const route, stream = "POST /v1/chat/completions", `{"model":"m","stream":true,"stream_options":{"include_usage":true}}`

	if status, _, _ := send(route, "", stream); status != 503 {
		t.Errorf("status = %d, want 503", status)
	}
	if _, _, err := send(route, "", stream); err == nil {
		t.Error("a reset was answered")
	}
	if _, text, err := send(route, "", stream); err == nil || !strings.Contains(text, "It ") || strings.Contains(text, "prompt_tokens") {
		t.Errorf("cut stream = %q, %v", text, err)
	}
	if _, text, err := send(route, "", stream); err != nil || !strings.Contains(text, `"prompt_tokens":100`) {
		t.Errorf("whole stream = %q, %v", text, err)
	}
	if _, text, _ := send(route, "", `{"model":"m"}`); gjson.Get(text, "choices.0.message.content").String() != reply.Text {
		t.Errorf("plain answer = %q", text)
	}
	if got, want := provider.Ledger().Billed(), (scripted.Usage{Input: 400, Cached: 160, Output: 70}); got != want {
		t.Errorf("billed %+v, want %+v", got, want)
	}
}

func TestBackendCommitsAKeyOnceOnlyIfItDeduplicates(t *testing.T) {
	for deduplicates, want := range map[bool]int{true: 1, false: 2} {
		backend := &scripted.Backend{
			Deduplicates: deduplicates,
			Faults:       map[string]scripted.Script{"POST /emails": {scripted.Status(503), scripted.Reset}},
		}
		send := serve(t, backend)
		for range 3 {
			_, _, _ = send("POST /emails", "key-1", `{"order":"A-1"}`)
		}
		_, found, _ := send("GET /emails?order=A-1", "", "")
		if commits := backend.Ledger().Commits(); commits != want || gjson.Get(found, "total").Int() != int64(want) {
			t.Errorf("deduplicates=%v: %d commits, read back %s, want %d", deduplicates, commits, found, want)
		}
	}
}

func TestBackendPages(t *testing.T) {
	send := serve(t, &scripted.Backend{
		Data:   map[string][]scripted.Item{"invoices": make([]scripted.Item, 7)},
		Faults: map[string]scripted.Script{"GET /invoices": {scripted.FirstPage}},
	})
	for _, step := range [][2]string{{"", "[5,7]"}, {"", `[5,7,"5"]`}, {"?cursor=5", "[2,7]"}} {
		_, text, _ := send("GET /invoices"+step[0], "", "")
		if got := gjson.Get(text, "[items.#,total,next_cursor]").Raw; got != step[1] {
			t.Errorf("page %q = %s, want %s", step[0], got, step[1])
		}
	}
}
