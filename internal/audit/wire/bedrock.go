package wire

import (
	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/run"
)

// converseUsage reads Converse, and Amazon's own models under InvokeModel. The input leaves the cache out.
func converseUsage(reported gjson.Result) run.Usage {
	count := func(name string) int64 { return max(reported.Get(name+"s").Int(), reported.Get(name+"Count").Int()) }
	usage := bedrockUsage(count("inputToken"), count("outputToken"), count("cacheReadInputToken"), count("cacheWriteInputToken"))
	usage.CacheWrite1h = min(reported.Get(`cacheDetails.#(ttl=="1h").inputTokens`).Int(), usage.CacheWrite)
	return usage
}

// invocationUsage reads the counts that InvokeModel adds to any model's answer: to the last
// event of a stream, or else as headers.
func (k kept) invocationUsage() run.Usage {
	if metrics := k.get("amazon-bedrock-invocationMetrics"); metrics.Exists() {
		return converseUsage(metrics)
	}
	count := func(name string) int64 { return k.get(bedrockHeaders + name + "-token-count").Int() }
	return bedrockUsage(count("input"), count("output"), count("cache-read-input"), count("cache-write-input"))
}

func bedrockUsage(uncached, output, read, written int64) run.Usage {
	return run.Usage{Input: uncached + read + written, Output: output, CacheRead: read, CacheWrite: written}
}
