package dialect

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/evidence"
)

const (
	// liteLLMRaw is the span that holds the provider's request and answer, a field an attribute, as in llm.openai.usage.
	liteLLMRaw   = "raw_gen_ai_request"
	liteLLMUsage = "metadata.usage_object"
)

// liteLLM is LiteLLM's otel callback, in the library and the proxy, with its first and second kind of spans.
var liteLLM = sender{
	entries: []entry{{
		name: "LiteLLM, as a library or a proxy", ran: true,
		shows:  "Model calls, and [each try of the proxy](#gateways). By default it writes on the application's span; set `USE_OTEL_LITELLM_REQUEST_SPAN=true`.",
		tokens: "Complete, from its usage object.",
	}},
	sent:  func(record *evidence.Record) bool { return isLiteLLMScope(record) || record.Name == liteLLMRaw },
	marks: []string{"litellm.call_id", liteLLMUsage, "hidden_params"},
	names: names{Figures: {liteLLMUsage, "hidden_params"}},
	prepare: func(record *evidence.Record) {
		if record.Name == liteLLMRaw {
			derive(record, "gen_ai.input.messages", rawField(record, "messages", "contents", "input"))
		}
	},
	role: liteLLMRole,
	read: readLiteLLM,
	count: func(record *evidence.Record, _ *Facts, c *counts) {
		// Its own counts include the cache and the thinking for every provider.
		c.take("usage", cmp.Or(record.Attrs.Get(liteLLMUsage), rawField(record, "usage")))
		c.take("usageMetadata", rawField(record, "usageMetadata"))
	},
}

func isLiteLLMScope(record *evidence.Record) bool {
	return strings.HasPrefix(record.Origin.Scope, "litellm")
}

func rawField(record *evidence.Record, fields ...string) string {
	if record.Name != liteLLMRaw {
		return ""
	}
	for _, field := range fields {
		for _, attr := range record.Attrs {
			if rest, ok := strings.CutPrefix(attr.Key, "llm."); ok && strings.HasSuffix(rest, "."+field) {
				return attr.Value
			}
		}
	}
	return ""
}

func liteLLMCallType(record *evidence.Record) string {
	return record.Attrs.First("llm.request.type", "litellm.call_type", "gen_ai.operation.name")
}

func liteLLMRole(record *evidence.Record) (Role, bool) {
	kind := liteLLMCallType(record)
	switch {
	case record.Name == liteLLMRaw:
		return Model, true
	case strings.Contains(kind, "mcp"), kind == "execute_tool":
		return Other, false
	case evidence.HoldsAny(kind, []string{"delete", "cancel", "list", "file", "batch", "vector_store", "token", "moderation"}):
		return Other, true // These manage what the provider stores, or are free.
	case kind != "" && record.Attrs.First("gen_ai.request.model", "gen_ai.response.id") != "":
		return Model, true
	}
	// The proxy copies the model's name onto the spans of its database, cache and authentication.
	return Other, isLiteLLMScope(record)
}

func readLiteLLM(record *evidence.Record, facts *Facts) {
	if facts.Role != Model {
		step := record.Attrs.First("call_type", "litellm.service.call_type")
		facts.PicksDeployment = strings.HasPrefix(step, "async_get_available_deployment")
		facts.SendsUpstream = strings.HasSuffix(step, "track_llm_api_timing")
		return
	}
	attrs, turn, kind := record.Attrs, &facts.Turn, liteLLMCallType(record)
	// Its spans are written after the call, so none is the parent of a request.
	facts.Detached, facts.Inside = true, facts.providerSDK()
	if record.Name == liteLLMRaw {
		turn.ResponseID, turn.ResponseModel = rawField(record, "id", "responseId"), rawField(record, "model", "modelVersion")
		facts.Target.Name = turn.ResponseModel
		if len(attrs) > 0 && strings.HasPrefix(attrs[0].Key, "llm.") {
			facts.Target.Provider = providerOf(strings.Split(attrs[0].Key, ".")[1])
		}
		return
	}
	// Unless told otherwise it writes on the active span, where each call overwrites the one before.
	facts.OnOuterSpan = !isLiteLLMScope(record) || record.SpanKind == evidence.Server
	turn.Embedding = strings.Contains(kind, "embedding")
	turn.Fetch = strings.Contains(kind, "get_responses") || strings.HasSuffix(kind, "responses_management")
	turn.Local = isTrue(attrs.Get("litellm.cache_hit")) || isCacheHit(gjson.Parse(attrs.Get("hidden_params")))
	if turn.CallID = attrs.Get("litellm.call_id"); turn.ResponseID == turn.CallID {
		turn.ResponseID = "" // A failure has none.
	}
	// The proxy's client knows a model by its group, which then also stands as the answering model.
	if group := attrs.Get("litellm.model_group"); turn.ResponseModel == group {
		turn.ResponseModel = ""
	}
	if _, served, _ := strings.Cut(attrs.Get("litellm.provider.model"), "/"); served != "" && !strings.HasSuffix(served, facts.Target.Name) {
		facts.Target.Name, turn.ResponseModel = served, ""
	}
}

// isCacheHit serves the versions that have no litellm.cache_hit.
func isCacheHit(hidden gjson.Result) bool {
	cost := hidden.Get("response_cost")
	return hidden.Get("cache_hit").Bool() || hidden.Get("cache_key").Str != "" && cost.Type == gjson.Number && cost.Num == 0
}
