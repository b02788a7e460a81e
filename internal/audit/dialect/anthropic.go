package dialect

import (
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// anthropicSDK is the spans that Anthropic's SDKs make by themselves: one for all of a call's tries, which it counts.
var anthropicSDK = sender{
	scopes: []string{"com.anthropic.sdk"},
	names:  names{finishReason: {"anthropic.message.stop_reason"}},
	read: func(_ *evidence.Record, facts *Facts) {
		if facts.Role == Model {
			facts.Inside, facts.ShowsTries = Retrier{run.SDKLayer, run.AnthropicSDK}, true
		}
	},
}
