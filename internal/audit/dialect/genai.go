package dialect

import (
	"strings"

	"github.com/retrylens/retrylens/internal/evidence"
)

// readGenAI reads OpenTelemetry's gen_ai convention, under its old and new names.
func readGenAI(record *evidence.Record, facts *Facts) bool {
	attrs := record.Attrs
	switch operation := attrs.Get("gen_ai.operation.name"); operation {
	case "chat", "generate_content", "text_completion", "completion", "responses", "embeddings", "embedding":
		readModel(record, facts, "", "")
		facts.Turn.Embedding = strings.HasPrefix(operation, "embedding")
	case "execute_tool":
		// Google ADK adds one span for all parallel calls, which is no call itself.
		if attrs.Get("gen_ai.tool.name") != "(merged tools)" {
			readTool(record, facts, strings.TrimPrefix(record.Name, "execute_tool "))
		}
	case "":
		return readUnnamedOperation(record, facts)
	}
	return true
}

// readUnnamedOperation reads spans from before gen_ai.operation.name was required.
func readUnnamedOperation(record *evidence.Record, facts *Facts) bool {
	attrs := record.Attrs
	switch {
	case attrs.Get("gen_ai.tool.name") != "" && !isHTTPClient(record):
		readTool(record, facts, "")
	case attrs.First("gen_ai.request.model", "gen_ai.response.model") != "" && record.SpanKind != evidence.Server &&
		!strings.HasPrefix(record.Name, "invoke_agent"):
		readModel(record, facts, "", "")
	default:
		return false
	}
	return true
}
