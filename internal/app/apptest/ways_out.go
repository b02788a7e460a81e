package apptest

import (
	"cmp"
	"io"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// asViewer returns the body of an answer, and fails the test unless that is 200.
func (s *Server) asViewer(method, path, body string) string {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+path, strings.NewReader(body))
	if err != nil {
		s.t.Fatal(err)
	}
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		"Authorization": {"Bearer " + cmp.Or(s.Options.ViewerToken, s.Options.Token)},
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		s.t.Fatalf("%s: %s, %v: %.300s", path, response.Status, err, answer)
	}
	return string(answer)
}

// CallTool calls an MCP tool with arguments in JSON, and returns its text.
func (s *Server) CallTool(name, arguments string) (text string, isError bool) {
	s.t.Helper()
	answer := s.asViewer(http.MethodPost, "/mcp", `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "`+name+`", "arguments": `+arguments+`}}`)
	result := gjson.Get(answer, "result")
	if !result.Exists() {
		s.t.Fatalf("%s: %.300s", name, answer)
	}
	return result.Get("content.0.text").Str, result.Get("isError").Bool()
}

// Metrics returns a whole scrape. On a busy machine, a read can outlast the first ones.
func (s *Server) Metrics() (text string) {
	s.t.Helper()
	for range 20 {
		text = s.asViewer(http.MethodGet, "/metrics", "")
		if strings.Contains(text, "retrylens_figures_up 1") && strings.Contains(text, "retrylens_clickhouse_up 1") {
			return text
		}
	}
	s.t.Fatalf("the figures were not read: %s", text)
	return ""
}
