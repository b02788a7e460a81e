package agent

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/otel/trace"

	"github.com/retrylens/retrylens/guard"
)

// Guarded is the same loop with guard in the place of ToolRetries and OnToolError.
type Guarded struct {
	agent  *Agent
	config guard.Config
	// parked and messages are what a parked run has left for the next.
	parked   *guard.State
	messages []message
}

// Guard wraps the agent's tools and its model's client. Their breakers last as long as the result.
func (a *Agent) Guard(policy guard.Policy) *Guarded {
	g := &Guarded{agent: a}
	g.config = guard.Config{Agent: a.Name + " (guarded)", TracerProvider: a.Traces, Park: func(_ context.Context, state guard.State) error {
		g.parked = &state
		return nil
	}}
	a.guardedModel = &guard.Transport{Name: a.Models[0].Provider, Model: true, Base: a.Wire, Policy: policy}
	policy.Timeout = a.ToolTimeout
	for _, tool := range a.Tools {
		g.config.Tools = append(g.config.Tools, a.guard(tool, policy))
	}
	return g
}

func (a *Agent) guard(tool Tool, policy guard.Policy) guard.Tool {
	send := func(ctx context.Context, tool Tool, args arguments) (json.RawMessage, error) {
		answer, err := a.send(ctx, a.client(Retry{}, 0), tool, args, guard.IdempotencyKey(ctx), guard.CheckResponse)
		return json.RawMessage(answer), err
	}
	do := func(ctx context.Context, args arguments) (json.RawMessage, error) { return send(ctx, tool, args) }
	if tool.reads() {
		return &guard.Read[arguments, json.RawMessage]{Name: tool.Name, Do: do, Optional: tool.Optional, Policy: policy}
	}
	write := &guard.Write[arguments, json.RawMessage]{Name: tool.Name, Do: do, Deduplicates: tool.Deduplicates, Reference: tool.reference, Policy: policy}
	if i := slices.IndexFunc(a.Tools, func(t Tool) bool { return t.Compensates == tool.Name }); i >= 0 {
		write.Compensate = func(ctx context.Context, _ arguments, created json.RawMessage) error {
			_, err := send(ctx, a.Tools[i], arguments{"id": gjson.GetBytes(created, "id").String()})
			return err
		}
	}
	return write
}

// Run plays one job, or goes on with the one that was parked, and returns the id of its trace.
func (g *Guarded) Run(ctx context.Context, job Job) trace.TraceID {
	var run *guard.Run
	if g.config.Task = job.Task; g.parked == nil {
		ctx, run = guard.Start(ctx, g.config)
		g.messages = []message{userMessage(job.Prompt)}
	} else {
		ctx, run = guard.Resume(ctx, g.config, *g.parked)
		g.parked = nil
	}
	span := trace.SpanFromContext(ctx)
	span.SetAttributes(job.labels()...)
	var err error
	g.messages, err = g.agent.converse(ctx, g.messages, guardedTools{g.agent, run})
	run.End(ctx, err)
	return span.SpanContext().TraceID()
}

type guardedTools struct {
	agent *Agent
	run   *guard.Run
}

func (g guardedTools) offer(ctx context.Context) ([]Tool, error) {
	names, err := g.run.Offer(ctx)
	return slices.DeleteFunc(slices.Clone(g.agent.Tools), func(t Tool) bool { return !slices.Contains(names, t.Name) }), err
}

func (g guardedTools) call(ctx context.Context, id, name, arguments string) (string, error) {
	result := g.run.Dispatch(ctx, id, name, arguments)
	return result.Text, g.run.Err()
}
