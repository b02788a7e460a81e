package dialect

import (
	"cmp"
	"strings"

	"github.com/retrylens/retrylens/internal/evidence"
)

// langSmith is the OpenTelemetry export of LangSmith's SDK. It writes every run's input and output as gen_ai.prompt and gen_ai.completion.
var langSmith = sender{
	entries: []entry{{
		name: "LangSmith's OpenTelemetry export", ran: true,
		shows:  "Model and tool calls.",
		tokens: "Complete, from LangChain's `usage_metadata`.",
	}},
	marks: []string{"langsmith.span.kind"},
	names: names{Figures: {"langsmith.metadata.usage_metadata"}},
	role: func(record *evidence.Record) (Role, bool) {
		switch strings.ToLower(record.Attrs.Get("langsmith.span.kind")) {
		case "llm", "embedding":
			return Model, true
		case "tool":
			return Tool, true
		}
		return Other, true
	},
	read: func(record *evidence.Record, facts *Facts) {
		attrs := record.Attrs
		// Its spans are made from finished runs, on another thread.
		facts.Detached = true
		switch facts.Role {
		case Model:
			// gen_ai.system is only a guess from the model's name.
			facts.Target.Provider = cmp.Or(providerOf(attrs.Get("langsmith.metadata.ls_provider")), facts.Target.Provider)
			facts.Target.Name = cmp.Or(facts.Target.Name, attrs.Get("langsmith.metadata.ls_model_name"))
			facts.Turn.Embedding = strings.EqualFold(attrs.Get("langsmith.span.kind"), "embedding")
			facts.Inside = facts.providerSDK()
		case Tool:
			facts.Target.Name = cmp.Or(facts.Target.Name, record.Name)
		}
	},
}
