package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/sony/gobreaker/v2"
	"go.opentelemetry.io/otel/attribute"
)

// Tool is one route of the backend, and what its owner declares about it.
type Tool struct {
	Name string
	// Route is a method and a collection, as in "GET /orders". An "id" argument goes into the path,
	// the others into the query or the body.
	Route string
	// Undeclared tools do not say whether they read or write.
	Undeclared, Optional, Deduplicates bool
	// Reference is the argument that holds the business reference.
	Reference string
	// ReadsBack and Compensates name the write that this tool looks up or undoes.
	ReadsBack, Compensates string
	Breaker                *gobreaker.CircuitBreaker[string]
}

type arguments = map[string]any

func (t Tool) reads() bool { return strings.HasPrefix(t.Route, http.MethodGet) }

func (t Tool) reference(args arguments) string {
	reference, _ := args[t.Reference].(string)
	return reference
}

func (t Tool) declarations(args arguments) []attribute.KeyValue {
	var attrs []attribute.KeyValue
	declare := func(attr attribute.KeyValue, applies bool) {
		if applies {
			attrs = append(attrs, attr)
		}
	}
	declare(attribute.String("retrylens.tool.effect", "read"), !t.Undeclared && t.reads())
	declare(attribute.String("retrylens.tool.effect", "write"), !t.Undeclared && !t.reads())
	declare(attribute.Bool("retrylens.tool.optional", true), t.Optional)
	declare(attribute.String("retrylens.tool.reference", t.reference(args)), t.Reference != "")
	declare(attribute.String("retrylens.tool.reads_back", t.ReadsBack), t.ReadsBack != "")
	declare(attribute.String("retrylens.tool.compensates", t.Compensates), t.Compensates != "")
	return attrs
}

// send makes the tool's request and returns the body of an answer that passes check.
func (a *Agent) send(ctx context.Context, client *http.Client, t Tool, args arguments, key string, check func(*http.Response) error) (string, error) {
	method, path, _ := strings.Cut(t.Route, " ")
	var body []byte
	switch id, byID := args["id"].(string); {
	case method == http.MethodPost:
		body, _ = json.Marshal(args) // they were decoded from JSON
	case byID:
		path += "/" + url.PathEscape(id)
	default:
		query := url.Values{}
		for name, value := range args {
			query.Set(name, fmt.Sprint(value))
		}
		path += "?" + query.Encode()
	}
	request, err := http.NewRequestWithContext(ctx, method, a.BackendURL+path, bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Authorization", "Bearer "+a.Key)
	if key != "" {
		request.Header.Set("Idempotency-Key", key)
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if err := check(response); err != nil {
		return "", err
	}
	answer, err := io.ReadAll(response.Body)
	return string(bytes.TrimSpace(answer)), err
}
