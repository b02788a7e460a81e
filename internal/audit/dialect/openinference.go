package dialect

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/evidence"
)

func readOpenInference(record *evidence.Record, facts *Facts) bool {
	attrs := record.Attrs
	switch kind := strings.ToUpper(attrs.Get("openinference.span.kind")); kind {
	case "LLM", "EMBEDDING":
		// llm.model_name is the answering model in some instrumentations, and absent on a failure.
		named := attrs.First("llm.model_name", "embedding.model_name")
		requested := gjson.Get(attrs.First("llm.invocation_parameters", "embedding.invocation_parameters"), "model").Str
		facts.Turn.ResponseModel = named
		facts.Turn.Embedding = kind == "EMBEDDING"
		readModel(record, facts, attrs.First("llm.provider", "llm.system"),
			cmp.Or(requested, gjson.Get(attrs.Get("metadata"), "ls_model_name").Str, named))
	case "TOOL":
		readTool(record, facts, cmp.Or(attrs.Get("tool.name"), record.Name))
	case "", "UNKNOWN":
		return false
	}
	return true
}
