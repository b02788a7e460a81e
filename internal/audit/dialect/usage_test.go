package dialect_test

import (
	"fmt"
	"testing"

	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/intake/scrub"
)

func TestWhatACountIncludes(t *testing.T) {
	const in, out, total = "gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens", "gen_ai.usage.total_tokens"
	const read, thought = "gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.reasoning.output_tokens"
	for _, c := range []struct {
		name, scope, model string
		attrs              []string
		// want is input, cache reads, cache writes, those for an hour, output, and what is left out.
		want string
	}{
		{"the total agrees", "any", "m", []string{in, "9000", out, "200", read, "6000", total, "9200"}, "9000 6000 0 0 200 "},
		{"the total shows the cache apart", "strands", "m", []string{in, "9000", out, "200", read, "6000", total, "15200"}, "15000 6000 0 0 200 "},
		{"the total shows the reasoning apart", "any", "m", []string{in, "100", out, "200", thought, "50", total, "350"}, "100 0 0 0 250 "},
		{"Gemini's total has its thinking", "any", "gemini-2.5-pro", []string{in, "100", out, "200", total, "900"}, "100 0 0 0 800 "},
		{"an excess that nothing explains", "any", "gpt-4.1", []string{in, "100", out, "200", total, "900"}, "100 0 0 0 200 "},
		{"a total that only adds two counts", "opentelemetry.instrumentation.bedrock", "m", []string{in, "9000", out, "200", read, "6000", total, "9200"}, "15000 6000 0 0 200 "},
		{"InvokeModel", "opentelemetry.instrumentation.botocore", "m", []string{in, "9", out, "2", "rpc.method", "InvokeModel"}, "9 0 0 0 2 the prompt cache"},
		{"an interaction", "opentelemetry.instrumentation.google_genai", "m", []string{"gen_ai.operation.name", "interactions.create", in, "9", out, "20", thought, "5"}, "9 0 0 0 25 "},
		{"compaction", "com.anthropic.sdk.python", "m", []string{in, "9", out, "2", "anthropic.beta", `["compact-2026-01-12"]`}, "9 0 0 0 2 compaction"},
		{"Vercel AI 4", "ai", "m", []string{
			"ai.operationId", "ai.generateText.doGenerate", "ai.model.provider", "anthropic.messages", in, "9000", out, "2",
			"ai.response.providerMetadata", `{"anthropic":{"cacheCreationInputTokens":10,"cacheReadInputTokens":6000}}`,
		}, "15010 6000 10 0 2 "},
		{"Vercel AI 6", "ai", "m", []string{
			"ai.operationId", "ai.generateText.doGenerate", "ai.model.provider", "amazon-bedrock", in, "9000", out, "2", "ai.usage.inputTokenDetails.cacheReadTokens", "6000",
		}, "9000 6000 0 0 2 "},
		{"LangChain's writes by lifetime", "openinference.instrumentation.langchain", "m", []string{
			"openinference.span.kind", "LLM", "llm.token_count.prompt", "900", "llm.token_count.completion", "2", "output.value",
			`{"generations": [[{"message": {"kwargs": {"usage_metadata": {"input_tokens": 900, "output_tokens": 2, "total_tokens": 902,
				"input_token_details": {"cache_creation": 0, "ephemeral_5m_input_tokens": 100, "ephemeral_1h_input_tokens": 700}}}}}]]}`,
		}, "900 0 800 700 2 "},
		{"Langfuse's parts", "langfuse-sdk", "m", []string{
			"langfuse.observation.type", "generation", "langfuse.observation.usage_details",
			`{"input":100,"input_cache_read":800,"output":20,"output_reasoning":30,"total":950}`,
		}, "900 800 0 0 50 "},
	} {
		span := record(evidence.Span, c.scope, append([]string{"gen_ai.operation.name", "chat", "gen_ai.request.model", c.model}, c.attrs...)...)
		scrub.Record(span)
		u := dialect.Read(span).Turn.Usage
		if u == nil || fmt.Sprintf("%d %d %d %d %d %s", u.Input, u.CacheRead, u.CacheWrite, u.CacheWrite1h, u.Output, u.Omits) != c.want {
			t.Errorf("%s: got %+v, want %s", c.name, u, c.want)
		}
	}
}
