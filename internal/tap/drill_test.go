package tap

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/demo/scripted"
	"github.com/retrylens/retrylens/internal/evidence"
)

func TestDrillTimesOutTwiceThenAnswers(t *testing.T) {
	provider := &scripted.Provider{}
	r := newRig(t, provider, "up=timeout late")
	r.abandon(chatPath, question, func() bool {
		r.proxy.mu.Lock()
		defer r.proxy.mu.Unlock()
		return len(r.proxy.open) == 1
	})
	wantAttrs(t, await(t, r.records), evidence.TapHungUp, "true", evidence.TapFault, "timeout", "gen_ai.response.id", "")
	r.abandon(chatPath, question, func() bool { return len(provider.Ledger()) == 1 })
	wantAttrs(t, await(t, r.records), evidence.TapHungUp, "true", "gen_ai.response.id", provider.Ledger()[0].ResponseID)

	got := r.send(http.MethodPost, chatPath, question)
	if got.status != http.StatusOK || got.header.Get(drillHeader) != "up: timeout late" || got.header.Get(faultHeader) != "" {
		t.Errorf("status %d, header %v", got.status, got.header)
	}
	wantAttrs(t, got.record, evidence.Drill, "up: timeout late", evidence.TapFault, "")
	if len(provider.Ledger()) != 2 {
		t.Errorf("the provider got %d requests, want 2", len(provider.Ledger()))
	}
}

func TestDrillsOnATool(t *testing.T) {
	backend := &scripted.Backend{Data: map[string][]scripted.Item{"orders": make([]scripted.Item, 6)}}
	for i := range 6 {
		backend.Data["orders"][i] = scripted.Item{"id": string(rune('a' + i))}
	}
	r := newRig(t, backend, "up=POST /emails drop 429:1500ms 403 outage:1h", "up=GET page")

	if got := r.send(http.MethodPost, "/up/emails", "{}"); got.err == nil || got.record.Status != evidence.Error {
		t.Errorf("drop: status %d, record %v", got.status, got.record)
	}
	got := r.send(http.MethodPost, "/up/emails", "{}")
	if got.status != http.StatusTooManyRequests || got.header.Get("Retry-After") != "2" || got.header.Get(faultHeader) != "429" {
		t.Errorf("429: status %d, header %v", got.status, got.header)
	}
	wantAttrs(t, got.record, "http.response.header.retry-after", "2")
	for _, want := range []int{403, 503, 503} {
		if got := r.send(http.MethodPost, "/up/emails", "{}"); got.status != want {
			t.Errorf("status %d, want %d", got.status, want)
		}
	}
	if len(backend.Ledger()) != 1 || backend.Ledger().Commits() != 1 {
		t.Errorf("ledger %v, want only the write whose answer was dropped", backend.Ledger())
	}

	const shape = `[items.#,page,total_pages,next_cursor]`
	for _, want := range []string{`[2,1,3]`, `[5,"5"]`} {
		if got := r.send(http.MethodGet, "/up/orders", ""); gjson.Get(got.body, shape).Raw != want {
			t.Errorf("got %s, want %s = %s", got.body, shape, want)
		}
	}
}

func TestDrillCutsAnAnswer(t *testing.T) {
	r := newRig(t, &scripted.Provider{}, "up=cut*2")
	for body, events := range map[string]int{question: 0, strings.Replace(question, "{", `{"stream":true,`, 1): 1} {
		got := r.send(http.MethodPost, chatPath, body)
		if !errors.Is(got.err, io.ErrUnexpectedEOF) || got.body == "" || strings.Count(got.body, "data:") != events {
			t.Errorf("got %q, %v", got.body, got.err)
		}
		wantAttrs(t, got.record, "error.type", "connection_error", "http.response.status_code", "200")
	}
}

func TestWithoutADrillNothingIsMarked(t *testing.T) {
	got := newRig(t, &scripted.Provider{}).send(http.MethodPost, chatPath, question)
	if got.header.Get(drillHeader) != "" || got.record.Attrs.Get(evidence.Drill) != "" {
		t.Errorf("header %v, record %v", got.header, got.record)
	}
}
