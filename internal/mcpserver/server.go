// Package mcpserver offers the API's reads to coding agents as MCP tools. A tool asks the API itself,
// so its figures, filters and errors are the API's.
package mcpserver

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// API is the server as one caller may read it.
type API struct {
	// Get answers a path under /api/v1 with its JSON. Its error is fit to be shown.
	Get func(ctx context.Context, path string, params url.Values) ([]byte, error)
	// Pages is the address of the pages. It ends in no slash.
	Pages string
}

const instructions = `retrylens audits the retries of LLM agents: what was really attempted, what it cost, and what to change.
To fix the costliest retry, call list_findings, open the file and line under example.layers or example.code, and apply the fix. what_if estimates what a retry policy would save, and compare_releases shows afterwards whether it worked.
Money is in US dollars, as decimal strings. Figures under "inferred" are estimates: never add them to observed ones. Where there are blind runs, unpriced attempts or missing usage, totals are too low.
` + untrustedNotice

type apiKey struct{}

// handler is built at its first use, since that takes some milliseconds which most commands can spare.
var handler = sync.OnceValue(func() http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "retrylens", Version: "1"}, &mcp.ServerOptions{
		Instructions: instructions, Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	addTools(server)
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{
		// With no sessions, any replica can answer.
		Stateless: true, JSONResponse: true, PropagateRequestCancellation: true,
		// The pages' own check of the host comes first, and knows the names behind a proxy.
		DisableLocalhostProtection: true,
	})
})

// Serve answers a request whose sender may read the API.
func Serve(w http.ResponseWriter, r *http.Request, api API) {
	handler().ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), apiKey{}, api)))
}

// An object is a JSON object of the API, or a tool's answer.
type object = map[string]any

// A call is one use of a tool.
type call struct {
	api API
	// params are the tool's arguments, which have the names of the API's parameters.
	params url.Values
}

// add registers a tool whose arguments are the fields of In.
func add[In any](server *mcp.Server, name, description string, answer func(context.Context, *call) (object, error)) {
	tool := &mcp.Tool{
		Name: name, Description: description,
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true, OpenWorldHint: new(false)},
	}
	mcp.AddTool(server, tool, func(ctx context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, any, error) {
		api, _ := ctx.Value(apiKey{}).(API)
		params, err := paramsOf(in)
		if err != nil {
			return nil, nil, err
		}
		whole, err := answer(ctx, &call{api, params})
		if err != nil {
			return nil, nil, err
		}
		text, err := fit(whole)
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(text)}}, StructuredContent: json.RawMessage(text)}, nil, err
	})
}

func paramsOf(in any) (url.Values, error) {
	text, err := json.Marshal(in)
	if err != nil {
		return nil, err
	}
	arguments, err := decode(text)
	params := url.Values{}
	for name, value := range arguments {
		if labels, ok := value.(object); ok {
			for key, label := range labels {
				params.Set("label."+key, fmt.Sprint(label))
			}
		} else {
			params.Set(name, fmt.Sprint(value))
		}
	}
	return params, err
}

// with returns the arguments, changed by names and values. An empty value removes its name.
func (c *call) with(pairs ...string) url.Values {
	params := url.Values{}
	for name := range c.params {
		params.Set(name, c.params.Get(name))
	}
	for i := 0; i+1 < len(pairs); i += 2 {
		if params.Set(pairs[i], pairs[i+1]); pairs[i+1] == "" {
			params.Del(pairs[i])
		}
	}
	return params
}

func (c *call) get(ctx context.Context, path string, params url.Values) (object, error) {
	text, err := c.api.Get(ctx, path, params)
	if err != nil {
		return nil, err
	}
	return decode(text)
}

// show answers with a path of the API, and the link to the page that shows the same.
func (c *call) show(ctx context.Context, path, page string) (object, error) {
	answer, err := c.get(ctx, path, c.params)
	if err == nil {
		answer["page"] = c.link(page, c.with("limit", ""))
	}
	return answer, err
}

// link states the range, since a page's default is the last day and the API's is all time.
func (c *call) link(page string, params url.Values) own {
	if !params.Has("range") && !params.Has("from") && !params.Has("to") {
		params.Set("range", "all")
	}
	return own(c.api.Pages + page + "?" + params.Encode())
}
