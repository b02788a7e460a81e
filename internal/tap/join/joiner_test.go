package join

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/audit/price"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/store"
	"github.com/retrylens/retrylens/internal/store/engine/enginetest"
)

func TestMain(m *testing.M) { os.Exit(enginetest.Run(m)) }

// A world audits each commit at once, so that a test decides the order of all events.
type world struct {
	t       *testing.T
	store   *store.Store
	began   time.Time
	records []evidence.Record
	// crash makes the next commit fail after it has stored, as a lost acknowledgement does.
	crash bool
}

var (
	agentTrace, chainID = evidence.TraceID{0xa}, evidence.TraceID{0xc}
	settings            = audit.Settings{Prices: price.New(nil)}
)

func (w *world) commit(ctx context.Context, records []evidence.Record) error {
	w.records = append(w.records, records...)
	var rows []store.Row
	for _, audited := range audit.All(w.records, settings) {
		header := store.RowHeader{Anchor: uint32(w.began.Unix()), Version: store.Version(0, audited.Evidence), Arrived: w.began}
		rows = append(rows, store.Row{RowHeader: header, Run: audited})
	}
	if err := w.store.WriteRuns(ctx, rows); err != nil || !w.crash {
		return err
	}
	w.crash = false
	return errors.New("crashed")
}

// joiner is a new one each time, as after a restart.
func (w *world) joiner() *Joiner { return &Joiner{Store: w.store, Commit: w.commit, Settle: time.Hour} }

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) pass(after time.Duration) {
	w.t.Helper()
	for range 2 {
		w.must(w.joiner().Pass(w.t.Context(), time.Now().Add(after)))
	}
}

// want compares the runs, each as its attempts' billing states, and the tokens of all.
func (w *world) want(runs string, tokens int64) {
	w.t.Helper()
	var got []string
	var total int64
	for _, audited := range audit.All(w.records, settings) {
		for _, call := range audited.Calls {
			var states []string
			for _, attempt := range call.Attempts {
				states = append(states, string(attempt.Billing))
			}
			got = append(got, fmt.Sprint(audited.Service, states))
		}
		total += audited.InputTokens
	}
	if slices.Sort(got); strings.Join(got, " ") != runs || total != tokens {
		w.t.Errorf("got %v with %d tokens, want %s with %d", got, total, runs, tokens)
	}
}

func (w *world) record(kind evidence.Kind, trace evidence.TraceID, id byte, from, to int64, attrs ...string) evidence.Record {
	r := evidence.Record{
		Kind: kind, Trace: trace, ID: evidence.SpanID{id}, SpanKind: evidence.Client, Origin: evidence.Origin{Service: "agent"},
		Start: w.began.UnixNano() + from*ms, End: w.began.UnixNano() + to*ms,
	}
	for i := 0; i < len(attrs); i += 2 {
		r.Attrs.Set(attrs[i], attrs[i+1])
	}
	return r
}

var (
	asksModel = []string{"gen_ai.operation.name", "chat", "gen_ai.request.model", "gpt-4.1", "gen_ai.usage.input_tokens", "100", "gen_ai.usage.output_tokens", "7"}
	posts     = []string{"http.request.method", "POST", "url.full", "http://provider/v1/chat/completions"}
)

// timeOutTwice returns three served requests, of which the client hung up on two. If traced, each is a trace of its own.
func (w *world) timeOutTwice(traced bool) (taps, spans []evidence.Record) {
	for i := range byte(3) {
		from := int64(i) * 1500
		tap := w.record(evidence.Tap, chainID, 10+i, from+2, from+1000, slices.Concat(asksModel, posts, []string{
			"http.response.status_code", "200", "gen_ai.response.id", fmt.Sprint(longID, i), evidence.TapChain, chainID.String(),
			evidence.TapFingerprint, "f", evidence.TapState, evidence.TapPending,
		})...)
		if tap.Origin.Service = "tap"; i < 2 {
			tap.Attrs.Set(evidence.TapHungUp, "true")
			tap.Attrs.Set("error.type", "cancelled")
		}
		if traced {
			span := w.record(evidence.Span, evidence.TraceID{0xb, i}, 20+i, from+1, from+1001, posts...)
			tap.Trace, tap.Parent, spans = span.Trace, span.ID, append(spans, span)
		}
		taps = append(taps, tap)
	}
	return taps, spans
}

func (w *world) modelSpan(skew int64, attrs ...string) []evidence.Record {
	return []evidence.Record{w.record(evidence.Span, agentTrace, 1, skew, skew+4002, slices.Concat(asksModel, attrs)...)}
}

func TestJoiner(t *testing.T) {
	const joined = "agent[unlogged unlogged logged]"
	withID := []string{"gen_ai.response.id", longID + "2"}
	db, err := store.Open(t.Context(), enginetest.DSN(t))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	for name, story := range map[string]func(context.Context, *world){
		"telemetry comes after settling": func(ctx context.Context, w *world) {
			taps, _ := w.timeOutTwice(false)
			w.must(w.joiner().Add(ctx, taps))
			w.pass(0)
			w.want("tap[unlogged unlogged pending]", 300)
			w.pass(2 * time.Hour)
			w.want("tap[unlogged unlogged unmatched]", 300)
			w.must(w.commit(ctx, w.modelSpan(0, withID...)))
			w.pass(2 * time.Hour)
			w.want(joined, 300)
		},
		"abandoned requests are recorded last, by a clock that is ahead": func(ctx context.Context, w *world) {
			taps, _ := w.timeOutTwice(false)
			w.must(w.commit(ctx, w.modelSpan(-20_000, withID...)))
			w.must(w.joiner().Add(ctx, taps[2:]))
			w.pass(0)
			w.want("agent[logged]", 100)
			w.must(w.joiner().Add(ctx, taps))
			w.pass(0)
			w.want(joined, 300)
		},
		"each request is its own trace, and a commit crashes": func(ctx context.Context, w *world) {
			taps, spans := w.timeOutTwice(true)
			w.must(w.commit(ctx, append(spans, w.modelSpan(0, withID...)...)))
			w.must(w.joiner().Add(ctx, taps))
			if w.crash = true; w.joiner().Pass(ctx, time.Now()) == nil {
				w.t.Error("the crash went unnoticed")
			}
			w.pass(0)
			w.want(joined, 300)
			w.pass(2 * time.Hour)
			w.want(joined, 300)
		},
		"the telemetry has no response id": func(ctx context.Context, w *world) {
			taps, _ := w.timeOutTwice(false)
			w.must(w.commit(ctx, w.modelSpan(0)))
			w.must(w.joiner().Add(ctx, taps))
			w.pass(2 * time.Hour)
			w.want(joined, 300)
		},
		"a record gets its guess in the pass that settles it": func(ctx context.Context, w *world) {
			taps, _ := w.timeOutTwice(false)
			w.must(w.commit(ctx, w.modelSpan(0)))
			j := w.joiner()
			w.must(j.Add(ctx, taps))
			j.since = time.Now().Add(time.Hour) // Nothing has been written since the last pass.
			w.must(j.Pass(ctx, time.Now().Add(2*time.Hour)))
			w.want(joined, 300)
		},
		"a record stays in a home that has telemetry": func(ctx context.Context, w *world) {
			taps, _ := w.timeOutTwice(false)
			twin := w.modelSpan(0)[0]
			twin.Trace, twin.Origin.Service = evidence.TraceID{0xd}, "other"
			for i := range taps {
				taps[i].Trace, taps[i].Parent = agentTrace, twin.ID
			}
			w.must(w.commit(ctx, append(w.modelSpan(0), twin)))
			w.must(w.joiner().Add(ctx, taps))
			w.pass(2 * time.Hour)
			w.want(joined+" other[]", 400)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := &world{t: t, store: db, began: time.Now().Add(-10 * time.Second)}
			w.must(errors.Join(db.Conn.Exec(t.Context(), "TRUNCATE runs"), db.Conn.Exec(t.Context(), "TRUNCATE tap_requests")))
			story(t.Context(), w)
		})
	}
}
