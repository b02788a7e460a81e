package dialect

import (
	"strings"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// anthropicSDK is the spans that Anthropic's SDKs make by themselves: one for all of a call's tries, which it counts.
var anthropicSDK = sender{
	entries: []entry{{
		name: "Anthropic's SDKs, by themselves", ran: true,
		shows:  "Model calls, with the number of their retries.",
		tokens: "Complete, with the one-hour cache. Compaction and the advisor are left out, so the cost is marked as at least.",
	}},
	scopes: []string{"com.anthropic.sdk"},
	names: names{
		finishReason:       {"anthropic.message.stop_reason"},
		serviceTier:        {"anthropic.response.service_tier"},
		cacheWrite1hTokens: {"anthropic.usage.cache_creation.ephemeral_1h_input_tokens"},
	},
	read: func(_ *evidence.Record, facts *Facts) {
		if facts.Role == Model {
			facts.Inside, facts.ShowsTries = Retrier{run.SDKLayer, run.AnthropicSDK}, true
		}
	},
	count: func(record *evidence.Record, _ *Facts, c *counts) {
		// It adds up the inferences that answered, and leaves out those that compacted the context or advised.
		c.countsCache = true
		if beta := record.Attrs.Get("anthropic.beta"); strings.Contains(beta, "compact") || record.Attrs.Get("anthropic.message.stop_reason") == "compaction" {
			c.omits = "compaction"
		} else if strings.Contains(beta, "advisor") {
			c.omits = "the advisor"
		}
	},
}
