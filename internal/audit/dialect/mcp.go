package dialect

import (
	"strings"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

func readMCP(record *evidence.Record, facts *Facts) bool {
	const toolCall = "tools/call"
	method := record.Attrs.Get("mcp.method.name")
	if method != toolCall {
		return method != ""
	}
	_, name, _ := strings.Cut(record.Name, toolCall+" ")
	if name == "" {
		name = record.Attrs.Get("mcp.tool.name")
	}
	readTool(record, facts, name)
	facts.Tool.OverMCP = record.SpanKind == evidence.Client
	return true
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
