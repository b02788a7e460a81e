// Package agent is the demo's agent: a tool-calling loop, traced with OpenTelemetry,
// whose retry layers can be set up as well or as badly as real ones are.
package agent

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
)

// Agent is one configuration of the loop. No layer retries unless it is told to.
type Agent struct {
	Name   string
	Traces trace.TracerProvider
	// ProviderURL and BackendURL both take Key as a bearer token.
	ProviderURL, BackendURL, Key string
	Wire                         http.RoundTripper

	// Models are tried in order: all but the first are fallbacks.
	Models []Model
	Stream bool
	// WantsJSON refuses an answer that is not JSON.
	WantsJSON    bool
	ModelRetries ModelRetries
	// ModelTimeout and ToolTimeout bound one HTTP request each.
	ModelTimeout, ToolTimeout time.Duration

	Tools       []Tool
	ToolRetries ToolRetries
	OnToolError Reaction
	// SendsKeys gives each of the model's tool calls one idempotency key for all of its tries.
	SendsKeys bool

	// Blind leaves HTTP requests untraced, and with them the retries of the SDK and the HTTP client.
	Blind bool

	// TracesPrompts puts each prompt on its model span, as most frameworks do.
	TracesPrompts bool
	// Reruns is the application's loop around the whole agent.
	Reruns Retry

	// guardedModel, if set, takes the place of the SDK's and the HTTP client's retries.
	guardedModel http.RoundTripper
}

// Job is what one run is asked to do.
type Job struct {
	Prompt, User, Task string
	// Message is the id under which a queue delivered the job, if one did.
	Message string
	// Afterwards is the error of the application's own last step, once the agent has answered.
	Afterwards error
	Tenant     string
	// Version, if set, overrules that of the service.
	Version string
}

// TenantAttribute holds the label that tells the shop's tenants apart.
const TenantAttribute = "retrylens.label.tenant"

// toolbox stands between the loop and the tools. An error from it ends the run.
type toolbox interface {
	offer(ctx context.Context) ([]Tool, error)
	call(ctx context.Context, id, name, arguments string) (string, error)
}

const maxTurns = 25

// Run plays one job and returns the id of its trace. How it ended is in the trace.
func (a *Agent) Run(ctx context.Context, job Job) trace.TraceID {
	if job.Message == "" && a.Reruns.Tries < 2 {
		id, _ := a.invoke(ctx, job) // The span has the error.
		return id
	}
	options := []trace.SpanStartOption{trace.WithAttributes(job.labels()...)}
	if job.Message != "" {
		options = append(options, trace.WithSpanKind(trace.SpanKindConsumer), trace.WithAttributes(
			attribute.String("messaging.system", "rabbitmq"),
			attribute.String("messaging.operation.type", "process"),
			attribute.String("messaging.message.id", job.Message)))
	}
	ctx, span := a.tracer().Start(ctx, "handle ticket", options...)
	_, err := retry(ctx, a.Reruns, func() (trace.TraceID, error) { return a.invoke(ctx, job) })
	end(span, cmp.Or(err, job.Afterwards))
	return span.SpanContext().TraceID()
}

func (a *Agent) invoke(ctx context.Context, job Job) (trace.TraceID, error) {
	ctx, span := a.start(ctx, "invoke_agent "+a.Name, job.labels(
		attribute.String("gen_ai.operation.name", "invoke_agent"),
		attribute.String("gen_ai.agent.name", a.Name))...)
	_, err := a.converse(ctx, []message{userMessage(job.Prompt)}, plainTools{a})
	if handoff, ok := errors.AsType[handoff](err); ok {
		span.SetAttributes(attribute.String("retrylens.run.outcome", "handed_off"), attribute.String("retrylens.run.handoff", string(handoff)))
		err = nil
	}
	end(span, err)
	return span.SpanContext().TraceID(), err
}

func (j Job) labels(more ...attribute.KeyValue) []attribute.KeyValue {
	more = append(more, attribute.String("user.id", j.User), attribute.String(TenantAttribute, j.Tenant))
	if j.Version != "" {
		more = append(more, attribute.String("service.version", j.Version))
	}
	if j.Task != "" {
		more = append(more, attribute.String("retrylens.task.id", j.Task))
	}
	return more
}

// converse goes on until the model answers, and returns the conversation up to its last whole turn.
func (a *Agent) converse(ctx context.Context, messages []message, tools toolbox) ([]message, error) {
	for range maxTurns {
		offered, err := tools.offer(ctx)
		if err != nil {
			return messages, err
		}
		reply, err := a.ask(ctx, messages, offered)
		if err != nil || len(reply.ToolCalls) == 0 {
			return messages, err
		}
		turn := []message{reply}
		for _, call := range reply.ToolCalls {
			result, err := tools.call(ctx, call.ID, call.Function.Name, call.Function.Arguments)
			if err != nil {
				return messages, err
			}
			turn = append(turn, message{Role: "tool", Content: result, ToolCallID: call.ID})
		}
		messages = append(messages, turn...)
	}
	return messages, errors.New("the model did not come to an answer")
}

func (a *Agent) tracer() trace.Tracer { return a.Traces.Tracer(a.Name) }

func (a *Agent) start(ctx context.Context, name string, attrs ...attribute.KeyValue) (context.Context, trace.Span) {
	return a.tracer().Start(ctx, name, trace.WithAttributes(attrs...))
}

func end(span trace.Span, err error) {
	if err != nil {
		span.SetStatus(codes.Error, err.Error())
	}
	span.End()
}
