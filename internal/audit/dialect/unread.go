package dialect

import (
	"cmp"
	"strings"

	"github.com/retrylens/retrylens/internal/evidence"
)

// CountsTokens reports whether a span states a model's usage, under any name.
func CountsTokens(record *evidence.Record) bool {
	for _, attr := range record.Attrs {
		if !strings.Contains(attr.Key, "oken") && !strings.HasSuffix(attr.Key, "sage") {
			continue
		}
		key, isObject := strings.ToLower(attr.Key), strings.HasPrefix(attr.Value, "{")
		if isObject {
			key += strings.ToLower(attr.Value)
		}
		if strings.Contains(key, "token") && evidence.HoldsAny(key, []string{"prompt", "completion", "input", "output"}) &&
			!evidence.HoldsAny(strings.ToLower(attr.Key), []string{"max", "limit", "estimate", "budget"}) && (isObject || number(attr.Value) > 0) {
			return true
		}
	}
	return false
}

// ReadAgentsUsage reads an agent's span as one model call, if it names a model and sums up its usage.
// The Claude Agent SDK's instrumentation and hosted agents report nothing finer.
func ReadAgentsUsage(record *evidence.Record) (facts Facts, ok bool) {
	attrs := record.Attrs
	if attrs.Get(openInferenceKind) != "AGENT" && attrs.Get("gen_ai.operation.name") != "invoke_agent" {
		return facts, false
	}
	said := valuesOf(attrs)
	facts.Role, facts.HTTP.SDKRetry, facts.ShowsTries = Model, -1, true
	readModel(record, &facts, &said)
	facts.Target.Name, facts.Turn = cmp.Or(facts.Target.Name, attrs.Get("llm.model_name")), Turn{}
	readUsage(record, &facts, sendersOf(record), &said)
	if facts.Turn.Usage == nil {
		return facts, false
	}
	facts.Turn.Usage.Summed = true
	return facts, facts.Target.Name != ""
}
