package price

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/run"
)

// A unit is something that has a rate.
type unit int

const (
	input unit = iota
	inputAudio
	inputImage
	cacheRead
	cacheReadAudio
	cacheReadImage
	cacheWrite
	cacheWrite1h
	cacheWrite12h
	output
	outputAudio
	outputImage
	reasoning
	// From here on they are fees, which the list gives per thousand.
	webSearch
	fileSearch
	request
	unitCount
)

var units = [unitCount]struct{ key, label string }{
	input:          {"input_mtok", "input"},
	inputAudio:     {"input_audio_mtok", "audio input"},
	inputImage:     {"input_image_mtok", "image input"},
	cacheRead:      {"cache_read_mtok", "cache read"},
	cacheReadAudio: {"cache_audio_read_mtok", "audio cache read"},
	cacheReadImage: {"cache_image_read_mtok", "image cache read"},
	cacheWrite:     {"cache_write_mtok", "cache write"},
	cacheWrite1h:   {"cache_write_1h_mtok", "cache write 1h"},
	cacheWrite12h:  {"cache_write_12h_mtok", "cache write 12h"},
	output:         {"output_mtok", "output"},
	outputAudio:    {"output_audio_mtok", "audio output"},
	outputImage:    {"output_image_mtok", "image output"},
	reasoning:      {"output_reasoning_mtok", "reasoning"},
	webSearch:      {"web_searches_kcount", "web search"},
	fileSearch:     {"storage_searches_kcount", "file search"},
	request:        {"requests_kcount", "request"},
}

func (u unit) isFee() bool { return u >= webSearch }

// rates holds a rate for each unit; nil where none is listed.
type rates [unitCount]*rate

// UnmarshalJSON passes over the units that no Usage counts.
func (r *rates) UnmarshalJSON(data []byte) error {
	var listed map[string]*rate
	if err := json.Unmarshal(data, &listed); err != nil {
		return err
	}
	for u := range unitCount {
		if r[u] = listed[units[u].key]; u.isFee() {
			r[u] = r[u].times(decimal.New(1000, 0))
		}
	}
	return nil
}

// rate is dollars per million. When a call's input is above a tier's start,
// all of its tokens take that tier's price.
type rate struct {
	Base  decimal.Decimal
	Tiers []tier
}

type tier struct {
	Start int64
	Price decimal.Decimal
}

// UnmarshalJSON reads a plain number or a base with tiers.
func (r *rate) UnmarshalJSON(data []byte) (err error) {
	type tiered rate
	if data[0] == '{' {
		err = json.Unmarshal(data, (*tiered)(r))
	} else {
		err = r.Base.UnmarshalJSON(data)
	}
	slices.SortFunc(r.Tiers, func(a, b tier) int { return cmp.Compare(a.Start, b.Start) })
	if err != nil || !plausible(r.Base) || slices.ContainsFunc(r.Tiers, func(t tier) bool { return !plausible(t.Price) }) {
		return fmt.Errorf("%.80s is not a price", data)
	}
	return nil
}

// plausible looks at the exponent, since arithmetic on 1e999999999 would not end.
func plausible(price decimal.Decimal) bool {
	const mostPlaces, largestExponent = 30, 6
	return !price.IsNegative() && price.Exponent() >= -mostPlaces && price.Exponent() <= largestExponent
}

func (r *rate) forInput(tokens int64) decimal.Decimal {
	perMillion := r.Base
	for _, tier := range r.Tiers {
		if tokens > tier.Start {
			perMillion = tier.Price
		}
	}
	return perMillion
}

func (r *rate) times(factor decimal.Decimal) *rate {
	if r == nil {
		return nil
	}
	scaled := &rate{Base: r.Base.Mul(factor)}
	for _, t := range r.Tiers {
		scaled.Tiers = append(scaled.Tiers, tier{t.Start, t.Price.Mul(factor)})
	}
	return scaled
}

// times multiplies the rates of tokens, and leaves the fees.
func (r rates) times(factor decimal.Decimal) rates {
	for u := range webSearch {
		r[u] = r[u].times(factor)
	}
	return r
}

// over fills the gaps in r from base.
func (r rates) over(base rates) rates {
	for u := range unitCount {
		r[u] = cmp.Or(r[u], base[u])
	}
	return r
}

// divide sorts usage into units that do not overlap. A modality or reasoning stands apart only
// where it has a rate of its own.
func (r *rates) divide(u *run.Usage) (counts [unitCount]int64) {
	apart := func(own unit, count int64) int64 {
		if r[own] != nil {
			counts[own] = max(count, 0)
		}
		return counts[own]
	}
	read := max(u.CacheRead, 0)
	counts[cacheWrite1h], counts[cacheWrite12h] = max(u.CacheWrite1h, 0), max(u.CacheWrite12h, 0)
	counts[cacheWrite] = rest(u.CacheWrite, counts[cacheWrite1h]+counts[cacheWrite12h])
	uncached := rest(rest(u.Input, read), counts[cacheWrite]+counts[cacheWrite1h]+counts[cacheWrite12h])

	read -= apart(cacheReadAudio, min(u.CacheReadAudio, read))
	counts[cacheRead] = read - apart(cacheReadImage, min(u.CacheReadImage, read))
	uncached -= apart(inputAudio, min(u.InputAudio-u.CacheReadAudio, uncached))
	counts[input] = uncached - apart(inputImage, min(u.InputImage-u.CacheReadImage, uncached))
	counts[output] = rest(u.Output, apart(reasoning, u.Reasoning)+apart(outputAudio, u.OutputAudio)+apart(outputImage, u.OutputImage))
	counts[webSearch], counts[fileSearch] = max(u.WebSearches, 0), max(u.FileSearches, 0)
	apart(request, 1)
	return counts
}

// of returns a unit's rate. A class of the cache that has none costs what the wider class does.
func (r *rates) of(u unit) *rate {
	switch u {
	case cacheRead, cacheWrite:
		return cmp.Or(r[u], r[input])
	case cacheWrite1h, cacheWrite12h:
		return cmp.Or(r[u], r[cacheWrite], r[input])
	default:
		return r[u]
	}
}

// price is nil when tokens were used that have no rate.
func (r *rates) price(provider, model string, usage *run.Usage) *run.Price {
	if r[input] == nil && r[output] == nil {
		return nil
	}
	const usualTerms = 3
	price := &run.Price{Provider: provider, Model: model, Terms: make([]run.PriceTerm, 0, usualTerms)}
	if usage.Waived {
		price.Terms = append(price.Terms, run.PriceTerm{Label: "refused input", Tokens: usage.Input})
		return price
	}
	size := usage.Input
	if usage.Summed {
		size = 0 // A sum is long even where no request was.
	}
	for i, count := range r.divide(usage) {
		u := unit(i)
		switch rate := r.of(u); {
		case count == 0:
		case rate != nil:
			price.Terms = append(price.Terms, run.PriceTerm{Label: units[u].label, Tokens: count, PerMillion: rate.forInput(size), Fee: u.isFee()})
		case u.isFee():
			price.Unlisted = append(price.Unlisted, units[u].label)
		default:
			return nil
		}
	}
	if usage.OtherTools != "" {
		price.Unlisted = append(price.Unlisted, usage.OtherTools)
	}
	price.USD = sum(price.Terms)
	return price
}

// sum is exact. Rates and counts of the usual sizes are added up in integers, which allocate nothing.
func sum(terms []run.PriceTerm) (usd decimal.Decimal) {
	const places, largestRate, mostTokens = 6, 1e9, 1e9 / 2
	var total int64
	for _, term := range terms {
		rate, exponent := term.PerMillion.CoefficientInt64(), term.PerMillion.Exponent()
		usual := term.PerMillion.NumDigits() <= 9 && exponent >= -places && exponent <= 0
		for ; usual && exponent > -places; exponent-- {
			rate *= 10
		}
		if usual && rate >= 0 && rate <= largestRate && term.Tokens <= mostTokens {
			total += rate * term.Tokens
		} else {
			usd = usd.Add(term.PerMillion.Mul(decimal.New(term.Tokens, -6)))
		}
	}
	return run.AddUSD(usd, decimal.New(total, -6-places))
}

// rest is what part leaves of whole, and never negative.
func rest(whole, part int64) int64 { return max(whole, part) - part }
