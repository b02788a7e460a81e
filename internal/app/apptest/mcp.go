package apptest

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// CallTool calls an MCP tool with arguments in JSON, as a viewer if there is one, and returns its text.
func (s *Server) CallTool(name, arguments string) (text string, isError bool) {
	s.t.Helper()
	call := `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "` + name + `", "arguments": ` + arguments + `}}`
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodPost, s.URL+"/mcp", strings.NewReader(call))
	if err != nil {
		s.t.Fatal(err)
	}
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "Authorization": {"Bearer " + s.Options.ViewerToken},
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	result := gjson.GetBytes(body, "result")
	if err != nil || !json.Valid(body) || !result.Exists() {
		s.t.Fatalf("%s: %s, %v: %.300s", name, response.Status, err, body)
	}
	return result.Get("content.0.text").Str, result.Get("isError").Bool()
}
