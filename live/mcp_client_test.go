package live

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/app"
	"github.com/retrylens/retrylens/internal/app/apptest"
)

func TestLiveMCPClient(t *testing.T) {
	if !*live {
		t.Skip("live/run installs the official client")
	}
	t.Parallel()
	server := apptest.Start(t, func(o *app.Options) { o.Token, o.ViewerToken = "editor-token", "viewer-token" })
	server.Write(load(t, "testdata/openai-otel.run.json.zst").records(t)...)

	client := exec.CommandContext(t.Context(), ".envs/main/bin/python", "python/ask_mcp.py", server.URL+"/mcp", "viewer-token")
	client.Stderr = t.Output()
	output, err := client.Output()
	must(t, err)
	answers := gjson.ParseBytes(output)
	if tools := len(answers.Map()); tools != 8 {
		t.Errorf("%d tools answered", tools)
	}
	nested := answers.Get(`list_findings.findings.#(rule=="nested-retries").example`)
	if code := nested.Get("layers.0.code"); !strings.HasSuffix(code.Get("file").Str, ".py") || code.Get("line").Int() == 0 || nested.Get("fix").Str == "" {
		t.Errorf("no fix with a file and line: %s", answers.Get("list_findings"))
	}
}
