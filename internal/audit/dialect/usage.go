package dialect

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/audit/wire"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// absent stands for a count that the record does not have.
const absent = -1

// counts are a model span's token counts as it states them, and what its sender says they include.
// With no flag set that is the gen_ai convention: input includes the cache, and output the reasoning.
type counts struct {
	input, output, total                           int64
	cacheRead, cacheWrite, cacheWrite1h, reasoning int64
	inputAudio, cacheReadAudio, outputAudio        int64
	tier                                           string
	// cacheApart says that input leaves the cache's reads and writes out.
	cacheApart bool
	// reasoningApart says that output leaves the reasoning out.
	reasoningApart bool
	// countsCache says that the sender reports every cache hit, so that no count means no hit.
	countsCache bool
	// omits names work that may have been billed and that the counts leave out.
	omits string
	// answered is the provider's own usage object, where the span carries it.
	answered *run.Usage
}

// tokens reads a count. What is no count gives one that cannot be true.
func tokens(text string) int64 {
	if count := number(text); count >= 0 || text == "" {
		return count
	}
	return run.MaxTokens + 1
}

// tokensAt reads the first count that an object has at one of the paths.
func tokensAt(object gjson.Result, paths ...string) int64 {
	for _, path := range paths {
		if found := object.Get(path); found.Type == gjson.Number {
			return tokens(found.Raw)
		}
	}
	return absent
}

// take reads a provider's usage object, which has the given name in its answer.
func (c *counts) take(name, object string) {
	if object = AsJSON(object); strings.HasPrefix(object, "{") {
		c.answered = cmp.Or(wire.Read(`{"`+name+`":`+object+`}`).Usage, c.answered)
	}
}

func readUsage(record *evidence.Record, facts *Facts, set senderSet, said *values) {
	c := counts{
		input: tokens(said[inputTokens]), output: tokens(said[outputTokens]), total: number(said[totalTokens]),
		cacheRead: tokens(said[cacheReadTokens]), cacheWrite: tokens(said[cacheWriteTokens]), cacheWrite1h: tokens(said[cacheWrite1hTokens]),
		inputAudio: tokens(said[inputAudioTokens]), cacheReadAudio: tokens(said[cacheReadAudioTokens]), outputAudio: tokens(said[outputAudioTokens]),
		reasoning: tokens(said[reasoningTokens]), tier: said[serviceTier],
	}
	for s := range set.generalFirst() {
		if s.count != nil {
			s.count(record, facts, &c)
		}
	}
	turn := &facts.Turn
	turn.Usage = c.usage(cmp.Or(facts.Target.Name, turn.ResponseModel))
	if whole := c.answered; whole != nil && (turn.Usage == nil || whole.Input >= turn.Usage.Input) {
		// Some libraries keep the object with which a stream opened, and count its output themselves.
		whole.Output, whole.Tier = max(whole.Output, min(c.output, run.MaxTokens)), cmp.Or(whole.Tier, run.TierName(c.tier))
		turn.Usage, c.countsCache = whole, true
	}
	if turn.Usage != nil {
		turn.CacheCounted = c.countsCache || c.cacheRead != absent || c.cacheWrite != absent
		if turn.Usage.Omits = c.omits; c.cacheApart && !turn.CacheCounted && !turn.Embedding {
			turn.Usage.Omits = "the prompt cache"
		}
		turn.Usage.CacheUnseen = !turn.CacheCounted && !c.cacheApart && !turn.Embedding && turn.Usage.Input >= shortestCached
	}
}

// shortestCached is the fewest tokens that the large providers put into their prompt cache.
const shortestCached = 1024

// usage returns nil when the counts are absent or cannot be true.
func (c *counts) usage(model string) *run.Usage {
	// No served request has zero tokens: libraries write zeros where they know nothing.
	if max(c.input, c.output) == absent || max(c.input, c.output, c.cacheRead, c.cacheWrite, c.reasoning) == 0 ||
		max(c.input, c.output, c.reasoning, c.cacheRead, c.cacheWrite, c.cacheWrite1h, c.inputAudio, c.cacheReadAudio, c.outputAudio) > run.MaxTokens {
		return nil
	}
	usage := run.Usage{
		Input: max(c.input, 0), Output: max(c.output, 0), Reasoning: max(c.reasoning, 0), Tier: run.TierName(c.tier),
		CacheRead: max(c.cacheRead, 0), CacheWrite: max(c.cacheWrite, 0),
	}
	// The total, and a part that is larger than its whole, prove what an unknown sender leaves out.
	cached, beyond := usage.CacheRead+usage.CacheWrite, c.total-usage.Input-usage.Output
	if c.cacheApart || usage.Input < cached || beyond == cached && beyond != usage.Reasoning || beyond == cached+usage.Reasoning {
		usage.Input, beyond = usage.Input+cached, beyond-cached
	}
	switch {
	case c.reasoningApart, usage.Output < usage.Reasoning, usage.Reasoning > 0 && beyond >= usage.Reasoning:
		usage.Output += usage.Reasoning
	case beyond <= 0 || c.total > run.MaxTokens || c.output == absent || c.reasoning > 0:
	case evidence.HoldsAny(strings.ToLower(model), thinkApart):
		usage.Output, usage.Reasoning = usage.Output+beyond, beyond
	case cached == 0 && strings.Contains(model, "claude"):
		// Bedrock's total includes the cache, and does not say what was read and what was written.
		usage.Input, c.cacheApart, c.countsCache = usage.Input+beyond, false, false
	}
	usage.CacheWrite1h = min(max(c.cacheWrite1h, 0), usage.CacheWrite)
	usage.InputAudio, usage.OutputAudio = min(max(c.inputAudio, 0), usage.Input), min(max(c.outputAudio, 0), usage.Output)
	usage.CacheReadAudio = min(max(c.cacheReadAudio, 0), usage.CacheRead, usage.InputAudio)
	return &usage
}

// thinkApart are the models whose APIs count thinking in the total and not in the output.
var thinkApart = []string{"gemini", "gemma", "grok"}
