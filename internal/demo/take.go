package demo

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/retrylens/retrylens/internal/demo/agent"
)

// take is one run that was played, with its spans in the order of their start.
type take struct {
	setup *setup
	mu    sync.Mutex
	spans []sdktrace.ReadOnlySpan
}

func (t *take) service() string  { return t.setup.Name }
func (t *take) start() time.Time { return t.spans[0].StartTime() }

// copySpans makes another run of the take, moved in time and about another order, so that its writes are no duplicates.
func (t *take) copySpans(shift time.Duration, order string, deployment *resource.Resource) []sdktrace.ReadOnlySpan {
	var id trace.TraceID
	_, _ = rand.Read(id[:]) // never fails
	copies := tracetest.SpanStubsFromReadOnlySpans(t.spans)
	for i := range copies {
		c := &copies[i]
		c.Resource = deployment
		c.SpanContext, c.Parent = c.SpanContext.WithTraceID(id), c.Parent.WithTraceID(id)
		c.StartTime, c.EndTime = c.StartTime.Add(shift), c.EndTime.Add(shift)
		c.Attributes, c.Events = slices.Clone(c.Attributes), slices.Clone(c.Events)
		for e := range c.Events {
			c.Events[e].Time = c.Events[e].Time.Add(shift)
		}
		for a := range c.Attributes {
			switch attr := &c.Attributes[a]; {
			case attr.Key == "gen_ai.response.id":
				attr.Value = attribute.StringValue("chatcmpl-" + rand.Text())
			case attr.Key == agent.TenantAttribute:
				attr.Value = attribute.StringValue(pick(tenants...))
			case attr.Value.Type() == attribute.STRING:
				attr.Value = attribute.StringValue(strings.ReplaceAll(attr.Value.AsString(), t.setup.order, order))
			}
		}
	}
	return copies.Snapshots()
}

type takeKey struct{}

// recorder adds each span to the take of its context, if that has one.
type recorder struct{ sdktrace.SpanProcessor }

func (r recorder) OnStart(ctx context.Context, span sdktrace.ReadWriteSpan) {
	if t, recording := ctx.Value(takeKey{}).(*take); recording {
		t.mu.Lock()
		t.spans = append(t.spans, span)
		t.mu.Unlock()
	}
	r.SpanProcessor.OnStart(ctx, span)
}
