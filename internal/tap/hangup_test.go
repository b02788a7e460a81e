package tap

import (
	"bufio"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/evidence"
)

// A stall is an upstream that sends its opening, if any, and then waits to be released or cancelled.
type stall struct {
	opening, rest               string
	arrived, release, cancelled chan struct{}
}

func newStall(opening, rest string) *stall {
	return &stall{opening, rest, make(chan struct{}, 9), make(chan struct{}), make(chan struct{}, 9)}
}

func (s *stall) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	if s.opening != "" {
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, s.opening)
		_ = http.NewResponseController(w).Flush()
	}
	s.arrived <- struct{}{}
	select {
	case <-s.release:
		_, _ = io.WriteString(w, s.rest)
	case <-r.Context().Done():
		s.cancelled <- struct{}{}
	}
}

func (s *stall) reached(times int) func() bool { return func() bool { return len(s.arrived) >= times } }

func TestAbandonedRequestsAreAwaitedForTheirUsage(t *testing.T) {
	// The padding makes the write to the absent client fail before the usage has come.
	upstream := newStall("", strings.Repeat(" ", 1<<20)+answer)
	r := newRig(t, upstream)
	r.abandon(chatPath, question, upstream.reached(1))
	r.abandon(chatPath, question, upstream.reached(2))
	released := time.Now().UnixNano()
	close(upstream.release)
	first, second := await(t, r.records), await(t, r.records)
	for _, record := range []evidence.Record{first, second} {
		wantAttrs(t, record, evidence.TapHungUp, "true", "http.response.status_code", "200",
			"gen_ai.usage.input_tokens", "100", evidence.TapPartialUsage, "")
		if record.End > released {
			t.Error("the record ends with the answer, not with the hang-up")
		}
	}
	if third := r.send(http.MethodPost, chatPath, question).record; first.Trace != second.Trace || first.Trace != third.Trace {
		t.Error("the resends are in different traces")
	}
}

func TestTheWaitEnds(t *testing.T) {
	for name, test := range map[string]struct {
		path, body string
		wait       time.Duration
		closes     bool
	}{
		"at its limit":         {chatPath, question, time.Millisecond, false},
		"at shutdown":          {chatPath, question, time.Hour, true},
		"at once for a stream": {chatPath, `{"model":"m","stream":true}`, time.Hour, false},
		"at once for a tool":   {"/up/emails", "{}", time.Hour, false},
	} {
		t.Run(name, func(t *testing.T) {
			upstream := newStall("", answer)
			r := newRig(t, upstream)
			r.proxy.wait = test.wait
			if r.abandon(test.path, test.body, upstream.reached(1)); test.closes {
				r.proxy.Close()
			}
			await(t, upstream.cancelled)
			wantAttrs(t, await(t, r.records), evidence.TapHungUp, "true", "http.response.status_code", "", "gen_ai.usage.input_tokens", "")
		})
	}
}

func TestStreamsAreFlushedAndCancelled(t *testing.T) {
	const start = `data: {"type":"message_start","message":{"id":"a","usage":{"input_tokens":100,"output_tokens":1}}}` + "\n\n"
	for name, test := range map[string]struct{ opening, abandoned string }{
		"left halfway":           {start, "true"},
		"left at its last event": {start + `data: {"type":"message_stop"}` + "\n\n", ""},
	} {
		t.Run(name, func(t *testing.T) {
			upstream := newStall(test.opening, "")
			r := newRig(t, upstream)
			response, err := r.open(t.Context(), http.MethodPost, "/up/v1/messages", `{"model":"m","stream":true}`)
			if err != nil {
				t.Fatal(err)
			}
			// The upstream sends nothing more, so this returns only if the opening was flushed.
			if _, err := bufio.NewReader(response.Body).Peek(len(test.opening)); err != nil {
				t.Fatal(err)
			}
			_ = response.Body.Close()
			await(t, upstream.cancelled)
			wantAttrs(t, await(t, r.records), "gen_ai.usage.input_tokens", "100",
				evidence.TapHungUp, test.abandoned, evidence.TapPartialUsage, test.abandoned)
		})
	}
}

func TestAStreamThatEndsEarlyOrInAnErrorIsAFailure(t *testing.T) {
	for rest, want := range map[string]string{
		"": "connection_error",
		`data: {"error":{"message":"Overloaded"}}` + "\n\n": "provider_error",
		"data: [DONE]\n\n": "",
	} {
		upstream := newStall(`data: {"id":"a"}`+"\n\n", rest)
		close(upstream.release)
		wantAttrs(t, newRig(t, upstream).send(http.MethodPost, chatPath, question).record, "error.type", want)
	}
}
