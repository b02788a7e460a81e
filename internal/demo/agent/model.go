package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
)

// Model is a model and the provider that it stands for. All are reached by OpenAI's protocol.
type Model struct {
	Provider, Name string
}

// ask gets the next turn from the first model that gives one.
func (a *Agent) ask(ctx context.Context, messages []message, offered []Tool) (answer message, err error) {
	request := chatRequest{Messages: messages, Stream: a.Stream}
	if a.Stream {
		request.StreamOptions = map[string]bool{"include_usage": true}
	}
	for _, tool := range offered {
		request.Tools = append(request.Tools, toolCall{Type: "function", Function: function{Name: tool.Name}})
	}
	for _, model := range a.Models {
		request.Model = model.Name
		answer, err = retry(ctx, a.ModelRetries.App, func() (message, error) {
			answer, err := a.chat(ctx, model, request)
			if err == nil && a.WantsJSON && len(answer.ToolCalls) == 0 {
				err = a.parse(ctx, answer)
			}
			return answer, err
		})
		if err == nil {
			break
		}
	}
	return answer, err
}

// chat is one call of the SDK, and so one model span.
func (a *Agent) chat(ctx context.Context, model Model, request chatRequest) (_ message, err error) {
	ctx, span := a.tracer().Start(ctx, "chat "+model.Name, trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(
		append(a.ModelRetries.App.marks("app"),
			attribute.String("gen_ai.operation.name", "chat"),
			attribute.String("gen_ai.provider.name", model.Provider),
			attribute.String("gen_ai.request.model", model.Name),
			attribute.Bool("gen_ai.request.stream", a.Stream))...))
	defer func() { end(span, err) }()
	if a.TracesPrompts {
		prompt, _ := json.Marshal(request.Messages) // strings always encode
		span.SetAttributes(attribute.String("gen_ai.input.messages", string(prompt)))
	}

	completion, err := a.sdk().complete(ctx, request)
	if refused, ok := errors.AsType[refusal](err); ok && refused.code != "" {
		// The status alone cannot tell an empty quota from throttling.
		span.SetAttributes(attribute.String("error.type", refused.code))
	}
	if err != nil {
		return message{}, err
	}
	if len(completion.Choices) == 0 {
		return message{}, errors.New("the provider's answer has no choice")
	}
	choice := completion.Choices[0]
	span.SetAttributes(
		attribute.String("gen_ai.response.id", completion.ID),
		attribute.String("gen_ai.response.model", completion.Model),
		attribute.StringSlice("gen_ai.response.finish_reasons", []string{choice.FinishReason}),
		attribute.Int64("gen_ai.usage.input_tokens", completion.Usage.Input),
		attribute.Int64("gen_ai.usage.cache_read.input_tokens", completion.Usage.Details.Cached),
		attribute.Int64("gen_ai.usage.output_tokens", completion.Usage.Output))
	return choice.Message, nil
}

func (a *Agent) parse(ctx context.Context, answer message) (err error) {
	_, span := a.start(ctx, "parse answer")
	if err = json.Unmarshal([]byte(answer.Content), new(any)); err != nil {
		err = fmt.Errorf("invalid JSON: %w", err)
	}
	end(span, err)
	return err
}

func (a *Agent) sdk() sdk {
	if a.guardedModel != nil {
		return sdk{client: &http.Client{Transport: a.guardedModel}, url: a.ProviderURL, key: a.Key}
	}
	return sdk{client: a.client(a.ModelRetries.HTTP, a.ModelTimeout), url: a.ProviderURL, key: a.Key, retries: a.ModelRetries.SDK}
}
