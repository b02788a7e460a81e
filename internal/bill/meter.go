package bill

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/run"
)

// Kind is what a cloud's meter counts.
type Kind string

// The kinds.
const (
	InputTokens  Kind = "input"
	OutputTokens Kind = "output"
	CacheRead    Kind = "cache_read"
	CacheWrite   Kind = "cache_write"
	CacheWrite1h Kind = "cache_write_1h"
	// AnyTokens is a model's tokens of all kinds, of which only the dollars can be compared.
	AnyTokens Kind = "tokens"
	// NotTokens is any other charge, such as provisioned throughput.
	NotTokens Kind = "other"
)

// Kinds lists them.
var Kinds = []Kind{InputTokens, OutputTokens, CacheRead, CacheWrite, CacheWrite1h, AnyTokens, NotTokens}

// Meter is how a cloud's bill names a charge.
type Meter struct {
	Name string
	// Kind is empty for a meter that is not known.
	Kind Kind
	Tier string
	// Tokens is its quantity, and nil where the bill has no explicit unit.
	Tokens *int64
}

// Mapping says what a meter stands for.
type Mapping struct {
	Meter string `json:"meter"`
	Model string `json:"model,omitempty"`
	// Kind is empty to withdraw a mapping.
	Kind Kind `json:"kind,omitempty"`
}

// Tidy trims what a user typed, and refuses what cannot be applied.
func (m *Mapping) Tidy() error {
	const longest = 500
	m.Meter, m.Model = strings.TrimSpace(m.Meter), strings.TrimSpace(m.Model)
	switch {
	case m.Meter == "":
		return errors.New("the meter is missing")
	case len(m.Meter) > longest || len(m.Model) > longest:
		return fmt.Errorf("a meter and a model can have %d bytes each", longest)
	case m.Kind == "" && m.Model == "", m.Kind == NotTokens:
		m.Model = ""
	case !slices.Contains(Kinds, m.Kind):
		return errors.New("the kind must be input, output, cache_read, cache_write, cache_write_1h, tokens or other")
	case m.Model == "":
		return errors.New("a meter of tokens needs its model, spelled as in your telemetry")
	}
	return nil
}

// Map reads a cloud's line as a charge of the given model and kind. One of no known kind keeps
// its dollars, under the meter's name.
func (l *Line) Map(model string, kind Kind) {
	l.Meter.Kind, l.Model, l.Item, l.Usage = kind, model, "", nil
	if kind == "" || kind == NotTokens {
		l.Model, l.Item = "", l.Meter.Name
	} else if l.Meter.Tokens != nil && kind != AnyTokens {
		l.Usage = kind.Usage(*l.Meter.Tokens)
		l.Usage.Tier = l.Meter.Tier
	}
}

// Usage returns n tokens of the kind.
func (k Kind) Usage(n int64) *run.Usage {
	switch k {
	case OutputTokens:
		return &run.Usage{Output: n}
	case CacheRead:
		return &run.Usage{Input: n, CacheRead: n}
	case CacheWrite:
		return &run.Usage{Input: n, CacheWrite: n}
	case CacheWrite1h:
		return &run.Usage{Input: n, CacheWrite: n, CacheWrite1h: n}
	}
	return &run.Usage{Input: n}
}

// IsUnknown reports whether the line is of a meter that nobody has mapped.
func (l *Line) IsUnknown() bool { return l.Meter.Name != "" && l.Meter.Kind == "" }

// MeterCost is what a file charges on a meter.
type MeterCost struct {
	Meter string          `json:"meter"`
	USD   decimal.Decimal `json:"usd"`
}

var (
	// incidental is what only one of a meter and a model's id has: a region, a maker, a date or a revision.
	incidental = regexp.MustCompile(`^((us|us-gov|eu|apac|au|jp|ca|global)\.)?([a-z]+\.)?|-\d+:\d+$|:\d+$|-\d\d-\d\d$|\b(\d{4,}|00\d|v[12])\b|\.0\b`)
	nameParts  = regexp.MustCompile(`[a-z]+|\d+`)
	fillers    = []string{"text", "instruct", "it", "preview", "latest", "exp", "maas", "meta", "cohere"}
)

// likeness is equal for a meter's and telemetry's names of a model, which differ more than Family
// allows: "Nova2.0Lite" is "us.amazon.nova-2-lite-v1:0", and "Gemini 3.0 Pro" is "gemini-3-pro-preview".
func likeness(model string) string {
	name := strings.NewReplacer("deepseek.", "deepseek-", "embeddings", "embed", "embedding", "embed").Replace(Family(model))
	var words, digits []string
	for _, part := range nameParts.FindAllString(incidental.ReplaceAllString(name, ""), -1) {
		if part[0] <= '9' {
			digits = append(digits, part)
		} else if !slices.Contains(fillers, part) {
			words = append(words, part)
		}
	}
	slices.Sort(words)
	return strings.Join(slices.Compact(words), " ") + " " + strings.Join(digits, "")
}

type providerModel struct{ provider, model string }

// spellAlike gives the lines and attempts of each model on a cloud's bill one name: the one that
// telemetry used most, which the price catalogue knows too. It returns the names that it changed.
func (in *Input) spellAlike() map[providerModel]string {
	alike := map[providerModel]providerModel{}
	like := func(provider, model string) providerModel {
		spelled := providerModel{provider, model}
		if _, known := alike[spelled]; !known {
			alike[spelled] = providerModel{provider, likeness(model)}
		}
		return alike[spelled]
	}
	names := map[providerModel]string{}
	for i := range in.Billed {
		if line := &in.Billed[i]; line.Meter.Name != "" && line.Model != "" {
			key := like(line.Provider, line.Model)
			names[key] = max(names[key], line.Model)
		}
	}
	requests, renamed := map[providerModel]int64{}, map[providerModel]string{}
	if len(names) == 0 {
		return renamed
	}
	for i := range in.Logged {
		requests[providerModel{in.Logged[i].Provider, in.Logged[i].Model}] += 1 + in.Logged[i].seen().Requests
	}
	for spelled, count := range requests {
		key := like(spelled.provider, spelled.model)
		most := requests[providerModel{key.provider, names[key]}]
		if name, billed := names[key]; billed && (count > most || count == most && spelled.model < name) {
			names[key] = spelled.model
		}
	}
	rename := func(provider string, model *string) {
		if name, ok := names[like(provider, *model)]; ok && *model != "" {
			renamed[providerModel{provider, *model}], *model = name, name
		}
	}
	for i := range in.Billed {
		rename(in.Billed[i].Provider, &in.Billed[i].Model)
	}
	for i := range in.Logged {
		rename(in.Logged[i].Provider, &in.Logged[i].Model)
	}
	return renamed
}
