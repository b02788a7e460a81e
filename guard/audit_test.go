package guard_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/retrylens/retrylens/guard"
	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/demo/scripted"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/intake/scrub"
)

func (s *shop) records() []evidence.Record {
	convert := func(attrs []attribute.KeyValue) (converted evidence.Attrs) {
		for _, attr := range attrs {
			converted.Set(string(attr.Key), attr.Value.String())
		}
		return converted
	}
	var records []evidence.Record
	for _, span := range s.spans.Ended() {
		record := evidence.Record{
			Kind: evidence.Span, Name: span.Name(), SpanKind: evidence.SpanKind(span.SpanKind()), Attrs: convert(span.Attributes()),
			Trace: evidence.TraceID(span.SpanContext().TraceID()), ID: evidence.SpanID(span.SpanContext().SpanID()), Parent: evidence.SpanID(span.Parent().SpanID()),
			Start: span.StartTime().UnixNano(), End: span.EndTime().UnixNano(),
		}
		if span.Status().Code == codes.Error {
			record.Status, record.Message = evidence.Error, span.Status().Description
		}
		for _, event := range span.Events() {
			record.Events = append(record.Events, evidence.Event{Name: event.Name, Time: event.Time.UnixNano(), Attrs: convert(event.Attributes)})
		}
		scrub.Record(&record)
		records = append(records, record)
	}
	return records
}

// The audit of a guarded run equals the ledger, and finds nothing but the writes that were unknown.
func TestAuditOfGuardedRuns(t *testing.T) {
	lost := faults{"POST /emails": {scripted.LoseAnswer}}
	email := func(configure func(*shop, *guard.Write[order, item])) func(context.Context, *shop) {
		return func(ctx context.Context, s *shop) {
			tool := s.add("emails")
			configure(s, tool)
			_, _ = tool.Call(ctx, a1)
			_, _ = tool.Call(ctx, a1)
		}
	}
	post := func(ctx context.Context, s *shop) {
		_, _ = request(ctx, &guard.Transport{Base: s.wire, Deduplicates: true}, "POST /emails", strings.NewReader("{}"), nil)
	}
	list := func(ctx context.Context, s *shop) { _, _ = s.listInvoices().Call(ctx, struct{}{}) }
	for name, c := range map[string]struct {
		script faults
		play   func(context.Context, *shop)
		want   string
	}{
		"same key":  {lost, email(func(_ *shop, w *guard.Write[order, item]) { w.Deduplicates = true }), "1 succeeded unknown-write same_key"},
		"read back": {lost, email(func(s *shop, w *guard.Write[order, item]) { w.ReadBack = s.findEmail }), "2 succeeded unknown-write read_back"},
		"read back, then sent again": {
			faults{"POST /emails": {scripted.Hang}}, email(func(s *shop, w *guard.Write[order, item]) { w.ReadBack = s.findEmail }),
			"2 succeeded unknown-write read_back",
		},
		"a transport": {lost, post, "1 succeeded unknown-write same_key"},
		"a transport in the caller's tool span": {lost, func(ctx context.Context, s *shop) {
			ctx, span := trace.SpanFromContext(ctx).TracerProvider().Tracer("app").Start(ctx, "execute_tool mail",
				trace.WithAttributes(attribute.String("gen_ai.operation.name", "execute_tool"), attribute.String("gen_ai.tool.name", "mail")))
			defer span.End()
			post(ctx, s)
		}, "1 succeeded unknown-write same_key"},
		"rate limits":       {faults{"GET /invoices": scripted.RateLimited(5 * time.Second).Times(2)}, list, "1 succeeded"},
		"one page of three": {faults{"GET /invoices": {scripted.FirstPage.Forever()}}, list, "1 handed_off"},
		"a denial":          {faults{"GET /invoices": {{Status: 403, Message: "key sk-proj-abcdefgh12345678 on db.internal"}}}, list, "1 handed_off"},
	} {
		t.Run(name, func(t *testing.T) {
			inShop(t, c.script, func(s *shop) {
				s.Deduplicates, s.Latency = true, 50*time.Millisecond
				ctx, run := s.start(guard.Config{})
				c.play(ctx, s)
				run.End(ctx, nil)

				audited := audit.Run(s.records(), audit.Settings{})
				got := fmt.Sprint(audited.ToolCalls, " ", audited.Outcome)
				for _, finding := range audited.Findings {
					got += " " + finding.Rule
				}
				for _, opened := range audited.Cases {
					got += " " + string(opened.Step)
				}
				if got != c.want || int(audited.ToolAttempts) != len(s.Ledger()) {
					s.Errorf("audit: %q with %d attempts, want %q with %d", got, audited.ToolAttempts, c.want, len(s.Ledger()))
				}
			})
		})
	}
}
