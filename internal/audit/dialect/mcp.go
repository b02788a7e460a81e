package dialect

import (
	"cmp"
	"strings"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

const mcpToolCall = "tools/call"

// mcp is OpenTelemetry's convention for the Model Context Protocol.
var mcp = sender{
	entries: []entry{{
		name: "MCP", ran: true,
		shows: "`tools/call`. The client's and the server's span count once.",
	}},
	marks: []string{"mcp.method.name"},
	role: func(record *evidence.Record) (Role, bool) {
		if record.Attrs.Get("mcp.method.name") == mcpToolCall {
			return Tool, true
		}
		return Other, true
	},
	read: func(record *evidence.Record, facts *Facts) {
		if facts.Role == Tool {
			_, name, _ := strings.Cut(record.Name, mcpToolCall+" ")
			facts.Target.Name = cmp.Or(record.Attrs.Get("gen_ai.tool.name"), name, record.Attrs.Get("mcp.tool.name"), facts.Target.Name)
			facts.Tool.OverMCP = record.SpanKind == evidence.Client
		}
	},
}

// hintedEffect reads MCP's tool annotations, under whichever prefix they were recorded.
func hintedEffect(attrs evidence.Attrs) run.Effect {
	var effect run.Effect
	for _, attr := range attrs {
		if !strings.HasSuffix(attr.Key, "Hint") && !strings.HasSuffix(attr.Key, "_hint") {
			continue
		}
		switch hint := strings.ToLower(strings.ReplaceAll(attr.Key, "_", "")); {
		case strings.HasSuffix(hint, "readonlyhint") && isTrue(attr.Value):
			return run.Read
		case strings.HasSuffix(hint, "readonlyhint"), strings.HasSuffix(hint, "destructivehint") && isTrue(attr.Value):
			effect = run.Write
		}
	}
	return effect
}
