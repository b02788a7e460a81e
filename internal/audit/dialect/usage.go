package dialect

import (
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// absent stands for a count that the record does not have.
const absent = -1

// counts are a model span's token counts as it states them, and what its sender says they include.
// The zero value of each flag is the gen_ai convention.
type counts struct {
	input, output, total                           int64
	cacheRead, cacheWrite, cacheWrite1h, reasoning int64
	tier                                           string
	// cacheApart says that input leaves the cache's reads and writes out.
	cacheApart bool
	// reasoningApart says that output leaves the reasoning out.
	reasoningApart bool
	// countsCache says that the sender reports every cache hit, so that no count means no hit.
	countsCache bool
}

// tokens reads a count. What is no count gives one that cannot be true.
func tokens(text string) int64 {
	if count := number(text); count >= 0 || text == "" {
		return count
	}
	return run.MaxTokens + 1
}

func readUsage(record *evidence.Record, facts *Facts, set senderSet, said *values) {
	c := counts{
		input: tokens(said[inputTokens]), output: tokens(said[outputTokens]), total: number(said[totalTokens]),
		cacheRead: tokens(said[cacheReadTokens]), cacheWrite: tokens(said[cacheWriteTokens]), cacheWrite1h: tokens(said[cacheWrite1hTokens]),
		reasoning: tokens(said[reasoningTokens]), tier: said[serviceTier],
	}
	for s := range set.generalFirst() {
		if s.count != nil {
			s.count(record, facts, &c)
		}
	}
	if c.input != absent || c.output != absent {
		facts.Turn.Usage, facts.Turn.CacheCounted = c.usage(), c.countsCache || c.cacheRead != absent
	}
}

// usage returns nil when the counts cannot be true.
func (c *counts) usage() *run.Usage {
	if max(c.input, c.output, c.reasoning, c.cacheRead, c.cacheWrite, c.cacheWrite1h) > run.MaxTokens {
		return nil
	}
	usage := run.Usage{
		Input: max(c.input, 0), Output: max(c.output, 0), Reasoning: max(c.reasoning, 0),
		CacheRead: max(c.cacheRead, 0), CacheWrite: max(c.cacheWrite, 0), CacheWrite1h: max(c.cacheWrite1h, 0),
	}
	// Input cannot be smaller than a part of it, so such a sender leaves the cache out.
	if cached := usage.CacheRead + usage.CacheWrite; c.cacheApart || usage.Input < cached {
		usage.Input += cached
	}
	if c.reasoningApart || usage.Output < usage.Reasoning {
		usage.Output += usage.Reasoning
	}
	// No served request has zero tokens: libraries write zeros where they know nothing.
	if usage.Input+usage.Output == 0 {
		return nil
	}
	usage.CacheWrite1h = min(usage.CacheWrite1h, usage.CacheWrite)
	usage.Tier = run.TierName(c.tier)
	return &usage
}
