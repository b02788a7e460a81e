package dialect

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// langChainUsage holds the usage_metadata that was found inside a dropped answer.
const langChainUsage = "retrylens.langchain.usage"

// langChain is LangChain and LangGraph, under whichever tracer.
var langChain = sender{
	entries: []entry{{
		name: "LangChain and LangGraph, under any tracer", ran: true,
		shows:  "Model and tool calls, and the retries of nodes. Hits of its cache are not counted.",
		tokens: "Complete, from its `usage_metadata`. On Vertex, output leaves the thinking out.",
	}},
	scopes:  []string{"langchain", "langsmith"},
	marks:   []string{"langsmith.span.kind", "langfuse.observation.metadata.ls_integration", "langfuse.observation.metadata.langgraph_node"},
	prepare: keepLangChainAnswer,
	read:    readLangChain,
	count:   countLangChain,
}

func keepLangChainAnswer(record *evidence.Record) {
	dump := record.Attrs.First("output.value", "gen_ai.completion")
	if !strings.Contains(dump[:min(len(dump), 20)], `"generations"`) {
		return
	}
	message := gjson.Get(dump, "generations.0.0.message.kwargs")
	derive(record, langChainUsage, message.Get("usage_metadata").Raw)
	id := cmp.Or(gjson.Get(dump, "llm_output.id").Str, message.Get("response_metadata.id").Str, message.Get("id").Str)
	// LangChain makes up an id of its own when the provider gave none.
	if !strings.HasPrefix(id, "run-") && !strings.HasPrefix(id, "lc_") {
		derive(record, evidence.ResponseID, id)
	}
}

func readLangChain(record *evidence.Record, facts *Facts) {
	// LangChain.js switches the SDK's retries off and makes its own.
	inNode := facts.Role == Model && strings.HasPrefix(record.Origin.Scope, "@")
	if inNode || record.Name == "RunnableWithFallbacks" || record.Name == "RunnableRetry" {
		facts.Inside = Retrier{run.FrameworkLayer, run.LangChain}
	}
	switch facts.Role {
	case Model:
		// Its cache repeats the usage of the answer that it kept, and adds that this costs nothing.
		cost := usageMetadata(record).Get("total_cost")
		facts.Turn.Local = cost.Type == gjson.Number && cost.Num == 0
	case Other:
		// Every span below a node inherits its metadata; only the node's own is named after it.
		if node := langChainMetadata(record, "langgraph_node"); node != "" && strings.Contains(record.Name, node) {
			facts.Step = langChainMetadata(record, "langgraph_checkpoint_ns")
		}
	}
}

func langChainMetadata(record *evidence.Record, name string) string {
	return cmp.Or(gjson.Get(record.Attrs.Get("metadata"), name).String(),
		record.Attrs.First("traceloop.association.properties."+name, "langsmith.metadata."+name, "langfuse.observation.metadata."+name))
}

func usageMetadata(record *evidence.Record) gjson.Result {
	return gjson.Parse(record.Attrs.First(langChainUsage, "langsmith.metadata.usage_metadata"))
}

// countLangChain adds the parts that tracers leave out. On Vertex, the output leaves the thinking out, which the total shows.
func countLangChain(record *evidence.Record, _ *Facts, c *counts) {
	usage := usageMetadata(record)
	if !usage.IsObject() {
		return
	}
	in, out := usage.Get("input_token_details"), usage.Get("output_token_details")
	for _, tier := range []string{"priority", "flex"} {
		if in.Get(tier).Exists() {
			c.tier = tier
		}
	}
	c.input, c.output = max(c.input, tokensAt(usage, "input_tokens")), max(c.output, tokensAt(usage, "output_tokens"))
	c.total = max(c.total, tokensAt(usage, "total_tokens"))
	c.cacheRead = max(c.cacheRead, tokensAt(in, "cache_read", c.tier+"_cache_read"))
	c.cacheWrite1h = max(c.cacheWrite1h, tokensAt(in, "ephemeral_1h_input_tokens"))
	// Where it knows the writes by their lifetime, cache_creation is 0.
	byLifetime := max(c.cacheWrite1h, 0) + max(tokensAt(in, "ephemeral_5m_input_tokens"), 0)
	c.cacheWrite = max(c.cacheWrite, tokensAt(in, "cache_creation", c.tier+"_cache_creation"), byLifetime)
	c.reasoning = max(c.reasoning, tokensAt(out, "reasoning", c.tier+"_reasoning"))
	c.inputAudio, c.outputAudio = max(c.inputAudio, tokensAt(in, "audio")), max(c.outputAudio, tokensAt(out, "audio"))
}
