package run

import (
	"strings"

	"github.com/shopspring/decimal"
)

// MaxTokens is ten times the largest context window on offer. A count above it is a fault of
// the sender, and the attempt's usage is missing rather than a figure that swamps all totals.
const MaxTokens = 100_000_000

// Usage counts tokens. Input includes cache reads and writes, CacheWrite includes CacheWrite1h
// and CacheWrite12h, and Output includes Reasoning.
type Usage struct {
	Input         int64 `json:"input_tokens"`
	Output        int64 `json:"output_tokens"`
	CacheRead     int64 `json:"cache_read_tokens,omitempty"`
	CacheWrite    int64 `json:"cache_write_tokens,omitempty"`
	CacheWrite1h  int64 `json:"cache_write_1h_tokens,omitempty"`
	CacheWrite12h int64 `json:"cache_write_12h_tokens,omitempty"`
	Reasoning     int64 `json:"reasoning_tokens,omitempty"`
	// InputAudio and InputImage are within Input, and include what was read from the cache.
	InputAudio     int64 `json:"input_audio_tokens,omitempty"`
	InputImage     int64 `json:"input_image_tokens,omitempty"`
	CacheReadAudio int64 `json:"cache_read_audio_tokens,omitempty"`
	CacheReadImage int64 `json:"cache_read_image_tokens,omitempty"`
	OutputAudio    int64 `json:"output_audio_tokens,omitempty"`
	OutputImage    int64 `json:"output_image_tokens,omitempty"`

	// WebSearches and FileSearches count the uses of the provider's built-in tools, which have a fee.
	WebSearches  int64 `json:"web_searches,omitempty"`
	FileSearches int64 `json:"file_searches,omitempty"`
	// OtherTools names the built-in tools that were used and whose fee the answer does not determine.
	OtherTools string `json:"other_tools,omitempty"`
	// Tier is such as "batch", "flex", "priority" or "fast", and empty for the standard rate.
	Tier string `json:"tier,omitempty"`
	// Geo is the geography that inference was confined to, such as "us".
	Geo string `json:"geo,omitempty"`
	// Steps are the parts of the counts above that were inferences of their own.
	Steps []Inference `json:"steps,omitempty"`
	// StatedUSD is the charge, where the provider's answer states it.
	StatedUSD *decimal.Decimal `json:"stated_usd,omitempty"`
	// Waived marks tokens that the provider counts and does not bill: a refusal before any output.
	Waived bool `json:"waived,omitempty"`

	// FromTap marks usage that only the tap reported.
	FromTap bool `json:"from_tap,omitempty"`
	// LowerBound marks usage read from a stream that was cut.
	LowerBound bool `json:"lower_bound,omitempty"`
	// Summed marks the usage of several requests, of which the size of each is not known.
	Summed bool `json:"summed,omitempty"`
	// Omits names work that may have been billed and that the sender does not count, such as "thinking".
	Omits string `json:"omits,omitempty"`
	// CacheUnseen marks usage from a sender that does not say how much input the cache served.
	// All input has the full rate, so the cost is at most its price.
	CacheUnseen bool `json:"cache_unseen,omitempty"`
}

// Declined is the Kind of a model's try that ended in a refusal, after which the provider asked another.
const Declined = "declined"

// An Inference is one that the provider ran within a request, beside the one that answered.
type Inference struct {
	// Kind is such as "compaction", "advisor" or "declined".
	Kind string `json:"kind"`
	// Model is empty for the model that answered.
	Model        string `json:"model,omitempty"`
	Input        int64  `json:"input_tokens"`
	Output       int64  `json:"output_tokens"`
	CacheRead    int64  `json:"cache_read_tokens,omitempty"`
	CacheWrite   int64  `json:"cache_write_tokens,omitempty"`
	CacheWrite1h int64  `json:"cache_write_1h_tokens,omitempty"`
}

// Include adds a step and its tokens.
func (u *Usage) Include(step Inference) {
	u.add(step, 1)
	u.Steps = append(u.Steps, step)
}

// Split takes out the steps that are chosen, and returns the usage of each as a request's of its own.
func (u Usage) Split(chosen func(Inference) bool) (rest Usage, steps []Inference, usages []Usage) {
	rest, rest.Steps = u, nil
	for _, step := range u.Steps {
		if !chosen(step) {
			rest.Steps = append(rest.Steps, step)
			continue
		}
		own := Usage{Tier: u.Tier, Geo: u.Geo, FromTap: u.FromTap, Waived: step.Kind == Declined && step.Output == 0}
		own.add(step, 1)
		rest.add(step, -1)
		steps, usages = append(steps, step), append(usages, own)
	}
	return rest, steps, usages
}

func (u *Usage) add(step Inference, sign int64) {
	u.Input += sign * step.Input
	u.Output += sign * step.Output
	u.CacheRead += sign * step.CacheRead
	u.CacheWrite += sign * step.CacheWrite
	u.CacheWrite1h += sign * step.CacheWrite1h
}

// Typical leaves out what was particular to one answer, so that it can stand for a like request.
func (u Usage) Typical() Usage {
	u, _, _ = u.Split(func(Inference) bool { return true })
	u.StatedUSD, u.Waived, u.WebSearches, u.FileSearches, u.OtherTools = nil, false, 0, 0, ""
	return u
}

// TierName turns a provider's word for a service tier or a speed into a Usage's Tier.
func TierName(word string) string {
	const longest = 40
	name := strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(word), "service_tier_"), "on_demand_")
	switch name {
	case "auto", "default", "standard", "standard_only", "on_demand", "unspecified", "traffic_type_unspecified", "none", "not_given":
		return ""
	}
	return strings.Clone(name[:min(len(name), longest)])
}

// Price is an attempt's cost and how it was worked out.
type Price struct {
	USD decimal.Decimal `json:"usd"`
	// Provider and Model name the catalogue entry or override that applied.
	Provider string      `json:"provider"`
	Model    string      `json:"model"`
	Terms    []PriceTerm `json:"terms"`
	// Stated marks a charge that the provider's answer stated.
	Stated bool `json:"stated,omitempty"`
	// Unlisted names what was used and has no listed rate, such as "the tier scale". USD then has
	// the standard rate in its place, or leaves it out.
	Unlisted []string `json:"unlisted,omitempty"`
}

// PriceTerm is one product in a cost formula.
type PriceTerm struct {
	// Label is such as "input", "cache read", "cache write 1h", "audio output" or "web search".
	Label      string          `json:"label"`
	Tokens     int64           `json:"tokens"`
	PerMillion decimal.Decimal `json:"usd_per_million"`
	// Fee marks a term whose Tokens count uses.
	Fee bool `json:"fee,omitempty"`
}
