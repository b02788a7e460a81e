package agent

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
)

// Model is a model and the provider that it stands for. All are reached by OpenAI's protocol.
type Model struct {
	Provider, Name string
}

type reply = openai.ChatCompletionMessage

// ask gets the next turn from the first model that gives one.
func (a *Agent) ask(ctx context.Context, messages []message, offered []Tool) (answer reply, err error) {
	params := openai.ChatCompletionNewParams{Messages: messages}
	for _, tool := range offered {
		params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{Name: tool.Name}))
	}
	for _, model := range a.Models {
		params.Model = model.Name
		answer, err = retry(ctx, a.ModelRetries.App, func() (reply, error) { return a.chat(ctx, model, params) })
		if err == nil {
			break
		}
	}
	return answer, err
}

// chat is one call of the SDK, and so one model span.
func (a *Agent) chat(ctx context.Context, model Model, params openai.ChatCompletionNewParams) (_ reply, err error) {
	ctx, span := a.tracer().Start(ctx, "chat "+model.Name, trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(
		append(a.ModelRetries.App.marks("app"),
			attribute.String("gen_ai.operation.name", "chat"),
			attribute.String("gen_ai.provider.name", model.Provider),
			attribute.String("gen_ai.request.model", model.Name),
			attribute.Bool("gen_ai.request.stream", a.Stream))...))
	defer func() { end(span, err) }()

	completion, err := a.complete(ctx, params)
	if refusal, ok := errors.AsType[*openai.Error](err); ok && refusal.Code != "" {
		// The SDK's error text has only the status, which cannot tell an empty quota from throttling.
		span.SetAttributes(attribute.String("error.type", refusal.Code))
	}
	if err != nil {
		return reply{}, err
	}
	if len(completion.Choices) == 0 {
		return reply{}, errors.New("the provider's answer has no choice")
	}
	choice := completion.Choices[0]
	span.SetAttributes(
		attribute.String("gen_ai.response.id", completion.ID),
		attribute.String("gen_ai.response.model", completion.Model),
		attribute.StringSlice("gen_ai.response.finish_reasons", []string{choice.FinishReason}),
		attribute.Int64("gen_ai.usage.input_tokens", completion.Usage.PromptTokens),
		attribute.Int64("gen_ai.usage.cache_read.input_tokens", completion.Usage.PromptTokensDetails.CachedTokens),
		attribute.Int64("gen_ai.usage.output_tokens", completion.Usage.CompletionTokens))
	if a.WantsJSON && len(choice.Message.ToolCalls) == 0 && !json.Valid([]byte(choice.Message.Content)) {
		span.SetAttributes(attribute.String("retrylens.failure.class", "incomplete"))
		return reply{}, errors.New("the answer is not the JSON that was asked for")
	}
	return choice.Message, nil
}

func (a *Agent) complete(ctx context.Context, params openai.ChatCompletionNewParams) (*openai.ChatCompletion, error) {
	client, retries := a.client(a.ModelRetries.HTTP, a.ModelTimeout), a.ModelRetries.SDK
	if a.guardedModel != nil {
		client, retries = &http.Client{Transport: a.guardedModel}, 0
	}
	// Unlike NewClient, this reads no OPENAI_* variable, so the user's real key is never touched.
	completions := openai.NewChatCompletionService(
		option.WithBaseURL(a.ProviderURL),
		option.WithAPIKey(a.Key),
		option.WithMaxRetries(retries),
		option.WithHTTPClient(client))
	if !a.Stream {
		return completions.New(ctx, params)
	}
	params.StreamOptions.IncludeUsage = openai.Bool(true)
	stream := completions.NewStreaming(ctx, params)
	defer stream.Close()
	var whole openai.ChatCompletionAccumulator
	for stream.Next() {
		whole.AddChunk(stream.Current())
	}
	return &whole.ChatCompletion, stream.Err()
}
