// Command golang plays scenes with openai-go and the Go snippets, a JSON line in and out for each.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/hashicorp/go-retryablehttp"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/tidwall/gjson"

	tracing "github.com/retrylens/retrylens/internal/snippet/golang"
)

const model = "gpt-4.1"

type scene struct {
	Task, Instructions, Prompt string
	Tools                      []string
	ToolsURL                   string  `json:"tools_url"`
	ModelTimeout               float64 `json:"model_timeout"`
	ToolTimeout                float64 `json:"tool_timeout"`
	ToolTries                  int     `json:"tool_tries"`
	transport                  http.RoundTripper
}

func main() {
	ctx := context.Background()
	provider, err := tracing.Export(ctx)
	if err != nil {
		log.Fatal(err)
	}
	for scenes := json.NewDecoder(os.Stdin); scenes.More(); {
		s := scene{transport: http.DefaultTransport}
		if os.Args[1] == "snippet" {
			s.transport = tracing.Transport
		}
		if err := scenes.Decode(&s); err != nil {
			log.Fatal(err)
		}
		var failure string
		if err := tracing.AgentRun(ctx, "support", s.Task, s.answer); err != nil {
			failure = err.Error()
		}
		if err := cmp.Or(provider.ForceFlush(ctx), json.NewEncoder(os.Stdout).Encode(map[string]string{"error": failure})); err != nil {
			log.Fatal(err)
		}
	}
}

func (s *scene) client(timeout float64) *http.Client {
	return &http.Client{Transport: s.transport, Timeout: time.Duration(timeout * float64(time.Second))}
}

func (s *scene) answer(ctx context.Context) error {
	client := openai.NewClient(option.WithHTTPClient(s.client(s.ModelTimeout)))
	request := openai.ChatCompletionNewParams{
		Model: model, Messages: []openai.ChatCompletionMessageParamUnion{openai.SystemMessage(s.Instructions), openai.UserMessage(s.Prompt)},
	}
	for _, name := range s.Tools {
		request.Tools = append(request.Tools, openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{Name: name}))
	}
	for {
		var message openai.ChatCompletionMessage
		err := tracing.ModelCall(ctx, "openai", model, func(ctx context.Context) error {
			reply, err := client.Chat.Completions.New(ctx, request)
			if err == nil {
				message = reply.Choices[0].Message
				tracing.Usage(ctx, reply.Usage.PromptTokens, reply.Usage.PromptTokensDetails.CachedTokens, reply.Usage.CompletionTokens)
			}
			return err
		})
		if err != nil || len(message.ToolCalls) == 0 {
			return err
		}
		asked := message.ToolCalls[0]
		var result string
		err = tracing.ToolCall(ctx, asked.Function.Name, asked.Function.Arguments, func(ctx context.Context) (err error) {
			result, err = s.callTool(ctx, asked.Function.Name, asked.Function.Arguments)
			return err
		})
		if err != nil {
			result = err.Error()
		}
		request.Messages = append(request.Messages, message.ToParam(), openai.ToolMessage(result, asked.ID))
	}
}

func (s *scene) callTool(ctx context.Context, name, arguments string) (string, error) {
	method, path := http.MethodGet, "/orders/"+gjson.Get(arguments, "order_id").Str
	if name == "send_email" {
		method, path = http.MethodPost, "/emails"
	}
	request, err := retryablehttp.NewRequestWithContext(ctx, method, s.ToolsURL+path, []byte(arguments))
	if err != nil {
		return "", err
	}
	client := retryablehttp.NewClient()
	client.HTTPClient, client.Logger = s.client(s.ToolTimeout), nil
	client.RetryMax, client.RetryWaitMin = max(s.ToolTries-1, 0), 30*time.Millisecond
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusBadRequest {
		return "", fmt.Errorf("the shop answered status %d", response.StatusCode)
	}
	return string(body), err
}
