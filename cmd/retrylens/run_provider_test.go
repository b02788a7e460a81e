package main

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

const (
	scriptedUsage = `"usage":{"prompt_tokens":1000,"completion_tokens":100}`
	firstEvent    = `data: {"id":"chatcmpl-1","model":"gpt-4.1","choices":[{"delta":{"content":"Thistledown"},"finish_reason":null}]}` + "\n\n"
)

// A scriptedProvider answers a model request as the model's name says.
type scriptedProvider struct {
	mu     sync.Mutex
	counts map[string]int
}

func startProvider(t *testing.T) string {
	p := &scriptedProvider{counts: map[string]int{}}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /v1/chat/completions", p.answer)
	routes.Handle("POST /moved/", http.RedirectHandler("/v1/chat/completions", http.StatusTemporaryRedirect))
	routes.HandleFunc("POST /echo/", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_ = json.NewEncoder(w).Encode([]any{r.URL.String(), r.Header, string(body)})
	})
	routes.HandleFunc("GET /orders", func(w http.ResponseWriter, r *http.Request) {
		if p.count("orders "+r.Header.Get("X-User"), 1) < 3 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = io.WriteString(w, "shipped")
	})
	routes.HandleFunc("GET /hung-up/{model}", func(_ http.ResponseWriter, r *http.Request) {
		for p.count(r.PathValue("model"), 0) == 0 && r.Context().Err() == nil {
			time.Sleep(5 * time.Millisecond)
		}
		p.count(r.PathValue("model"), -1)
	})
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	return server.URL
}

func (p *scriptedProvider) count(key string, more int) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.counts[key] += more
	return p.counts[key]
}

func (p *scriptedProvider) answer(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	model, user := gjson.GetBytes(body, "model").Str, r.Header.Get("X-User")
	whole := func(w io.Writer, id, message string) {
		fmt.Fprintf(w, `{"id":"chatcmpl-%s","model":"gpt-4.1","choices":[{"message":%s,"finish_reason":"stop"}],%s}`, id, message, scriptedUsage)
	}
	begin := func() {
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, strings.Replace(firstEvent, "chatcmpl-1", "chatcmpl-"+model, 1))
		_ = http.NewResponseController(w).Flush()
	}
	w.Header().Set("Content-Type", "application/json")
	const text = `{"role":"assistant","content":"Thistledown"}`
	switch kind, _, _ := strings.Cut(model, "-"); kind {
	case "agent":
		if n := p.count("model "+user, 1); n < 9 {
			http.Error(w, `{"error":{"message":"overloaded"}}`, http.StatusServiceUnavailable)
		} else if n == 9 {
			whole(w, "asks-"+user, `{"role":"assistant","tool_calls":[{"id":"call_`+user+`","function":{"name":"get_order","arguments":"{}"}}]}`)
		} else {
			whole(w, "ends-"+user, text)
		}
	case "searcher":
		switch n := p.count(model, 1); {
		case n == 3:
			http.Error(w, `{"error":{"message":"overloaded"}}`, http.StatusServiceUnavailable)
		case n < 10:
			whole(w, fmt.Sprint(n), fmt.Sprintf(`{"role":"assistant","tool_calls":[{"id":"call_%d","function":{"name":"search","arguments":"{}"}}]}`, n))
		default:
			whole(w, fmt.Sprint(n), text)
		}
	case "stream":
		begin()
		_, _ = io.WriteString(w, `data: {"choices":[{"finish_reason":"stop"}],`+scriptedUsage+"}\n\ndata: [DONE]\n\n")
	case "endless":
		begin()
		<-r.Context().Done()
		p.count(model, 1)
	case "late":
		begin()
		_, _ = io.WriteString(w, `data: {"error":{"type":"overloaded_error","message":"Overloaded"}}`+"\n\n")
	case "cut":
		begin()
		panic(http.ErrAbortHandler)
	case "reset":
		panic(http.ErrAbortHandler)
	case "silent":
		<-r.Context().Done()
	case "refused":
		http.Error(w, `{"error":{"message":"No such key: `+r.Header.Get("Authorization")+`"}}`, http.StatusUnauthorized)
	case "gzip":
		w.Header().Set("Content-Encoding", "gzip")
		packed := gzip.NewWriter(w)
		whole(packed, model, text)
		_ = packed.Close()
	default:
		whole(w, model, text)
	}
}
