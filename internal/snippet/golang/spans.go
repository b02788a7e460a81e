package tracing

import (
	"context"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
)

// AgentRun wraps one run of an agent.
func AgentRun(ctx context.Context, name, taskID string, work func(context.Context) error) error {
	return inSpan(ctx, name, work, attribute.String("retrylens.task.id", taskID))
}

// ToolCall wraps one call of a tool, whose arguments are JSON.
func ToolCall(ctx context.Context, name, arguments string, work func(context.Context) error) error {
	return inSpan(ctx, "execute_tool "+name, work, attribute.String("gen_ai.operation.name", "execute_tool"),
		attribute.String("gen_ai.tool.name", name), attribute.String("gen_ai.tool.call.arguments", arguments))
}

// ModelCall wraps one call of a model's SDK.
func ModelCall(ctx context.Context, provider, model string, work func(context.Context) error) error {
	return inSpan(ctx, "chat "+model, work, attribute.String("gen_ai.operation.name", "chat"),
		attribute.String("gen_ai.provider.name", provider), attribute.String("gen_ai.request.model", model))
}

// Usage records an answer's tokens within ModelCall. The input includes the cached ones.
func Usage(ctx context.Context, input, cached, output int64) {
	trace.SpanFromContext(ctx).SetAttributes(attribute.Int64("gen_ai.usage.input_tokens", input),
		attribute.Int64("gen_ai.usage.cache_read.input_tokens", cached), attribute.Int64("gen_ai.usage.output_tokens", output))
}

func inSpan(ctx context.Context, name string, work func(context.Context) error, attributes ...attribute.KeyValue) error {
	ctx, span := otel.Tracer("agent").Start(ctx, name, trace.WithAttributes(attributes...))
	defer span.End()
	err := work(ctx)
	if err != nil {
		span.SetStatus(codes.Error, err.Error())
	}
	return err
}
