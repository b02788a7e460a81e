package dialect

import (
	"strings"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

var vercelSDK = Retrier{run.SDKLayer, run.VercelAI}

// readVercel reads the spans of Vercel AI 6 and earlier. Version 7 speaks gen_ai.
func readVercel(record *evidence.Record, facts *Facts) bool {
	attrs := record.Attrs
	operation := attrs.Get("ai.operationId")
	switch {
	case operation == "":
		return false
	case operation == "ai.toolCall":
		readTool(record, facts, attrs.Get("ai.toolCall.name"))
	case strings.Contains(operation, ".do"):
		facts.Turn.ResponseModel = attrs.Get("ai.response.model")
		facts.Turn.Embedding = strings.HasSuffix(operation, ".doEmbed")
		readModel(record, facts, attrs.Get("ai.model.provider"), attrs.Get("ai.model.id"))
		facts.TryOf, facts.ShowsTries = vercelSDK, true
	}
	return true
}
