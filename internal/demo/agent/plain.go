package agent

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/otel/attribute"
)

// Reaction is what the loop does when a tool has failed for good.
type Reaction int

// The reactions.
const (
	// Explain tells the model what went wrong, in a sentence.
	Explain Reaction = iota
	// PassOn gives the model the backend's own words.
	PassOn
	// Shrug tells the model only that something went wrong.
	Shrug
	// Abort ends the run with the error.
	Abort
	// HandOff ends the run with a note for a person.
	HandOff
)

// handoff ends a run with a note for a person.
type handoff string

func (h handoff) Error() string { return string(h) }

// refusal is a server's answer with an error status.
type refusal struct {
	status, code, message string
}

func (r refusal) Error() string { return r.status + ": " + r.message }

func checkStatus(response *http.Response) error {
	if response.StatusCode < http.StatusBadRequest {
		return nil
	}
	body, _ := io.ReadAll(response.Body) // the status alone will do
	return refusal{response.Status, gjson.GetBytes(body, "error.code").String(), gjson.GetBytes(body, "error.message").String()}
}

// plainTools calls tools the way most agents do: each layer decides for itself what to retry.
type plainTools struct{ *Agent }

func (p plainTools) offer(context.Context) ([]Tool, error) { return p.Tools, nil }

func (p plainTools) call(ctx context.Context, id, name, rawArguments string) (string, error) {
	attrs := []attribute.KeyValue{
		attribute.String("gen_ai.operation.name", "execute_tool"),
		attribute.String("gen_ai.tool.name", name),
		attribute.String("gen_ai.tool.call.id", id),
		attribute.String("gen_ai.tool.call.arguments", rawArguments),
	}
	run, layer, declared := p.prepare(name, rawArguments)
	var told string
	_, err := retry(ctx, layer, func() (_ string, err error) {
		ctx, span := p.start(ctx, "execute_tool "+name, slices.Concat(attrs, declared, layer.marks("framework"))...)
		if told, err = run(ctx); err != nil {
			told = p.wording(name, err)
		}
		if err == nil || p.OnToolError < Abort {
			span.SetAttributes(attribute.String("gen_ai.tool.call.result", told))
		}
		end(span, err)
		return told, err
	})
	switch {
	case err != nil && p.OnToolError == Abort:
		return "", fmt.Errorf("%s: %w", name, err)
	case err != nil && p.OnToolError == HandOff:
		return "", handoff(told + " Nothing more was tried. Please check " + rawArguments + " and finish by hand.")
	}
	return told, nil
}

// prepare returns the tool inside its retry layers, the framework's policy, and the span's declarations.
func (p plainTools) prepare(name, rawArguments string) (func(context.Context) (string, error), Retry, []attribute.KeyValue) {
	var args arguments
	err := json.Unmarshal([]byte(rawArguments), &args)
	i := slices.IndexFunc(p.Tools, func(t Tool) bool { return t.Name == name })
	if i < 0 {
		err = errors.New("there is no such tool")
	}
	if err != nil {
		refuse := func(context.Context) (string, error) {
			return "", fmt.Errorf("invalid arguments for tool %s: %w", name, err)
		}
		return refuse, Retry{}, []attribute.KeyValue{attribute.String("retrylens.failure.class", "model_error")}
	}

	tool, layers, key := p.Tools[i], p.ToolRetries, ""
	if p.SendsKeys && !tool.reads() {
		key = rand.Text()
	}
	var marks []attribute.KeyValue
	if layers.NamesHTTP {
		marks = append(layers.HTTP.marks("http"), attribute.String("retrylens.layer.library", "go-retryablehttp"))
	}
	client := p.client(layers.HTTP, p.ToolTimeout, marks...)
	run := p.wrap(layers.App, "app", name+" try", p.wrap(layers.SDK, "sdk", "backend client", func(ctx context.Context) (string, error) {
		return p.send(ctx, client, tool, args, key, checkStatus)
	}))
	if tool.Breaker == nil {
		return run, layers.Framework, tool.declarations(args)
	}
	return func(ctx context.Context) (string, error) {
		return tool.Breaker.Execute(func() (string, error) { return run(ctx) })
	}, layers.Framework, tool.declarations(args)
}

func (p plainTools) wording(tool string, err error) string {
	refused, answered := errors.AsType[refusal](err)
	switch {
	case p.OnToolError == Shrug:
		return "Something went wrong."
	case p.OnToolError == PassOn:
		return refused.message
	case answered:
		return fmt.Sprintf("%s failed. The service answered: %s", tool, refused.message)
	case errors.Is(err, context.DeadlineExceeded):
		return tool + " failed: the service did not answer in time."
	case errors.Is(err, io.EOF):
		return tool + " failed: the connection broke before the answer."
	}
	return fmt.Sprintf("%s failed: %v.", tool, err)
}
