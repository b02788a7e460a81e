// Package bill sets what providers charged against what telemetry reported. It is pure:
// its sub-packages read files and admin APIs, and package query loads both sides.
package bill

import (
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/run"
)

// Day is the length of a billing day. Every provider counts days in UTC.
const Day = 24 * time.Hour

// The providers whose own exports are read, under their names in the price catalogue.
const (
	OpenAI     = "openai"
	Anthropic  = "anthropic"
	OpenRouter = "openrouter"
)

// Period is a half-open range of time.
type Period struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// DayOf returns the UTC day that holds t.
func DayOf(t time.Time) Period {
	from := t.UTC().Truncate(Day)
	return Period{from, from.Add(Day)}
}

// WholeDays widens p to UTC days.
func (p Period) WholeDays() Period { return Period{DayOf(p.From).From, DayOf(p.To.Add(-1)).To} }

// Contains reports whether all of other lies in p.
func (p Period) Contains(other Period) bool {
	return !other.From.Before(p.From) && !other.To.After(p.To)
}

// Overlaps reports whether p and other share an instant.
func (p Period) Overlaps(other Period) bool {
	return p.From.Before(other.To) && other.From.Before(p.To)
}

func (p Period) intersect(other Period) Period {
	if other.From.After(p.From) {
		p.From = other.From
	}
	if other.To.Before(p.To) {
		p.To = other.To
	}
	return p
}

// Union returns the shortest period that holds both. The zero Period holds nothing.
func (p Period) Union(other Period) Period {
	if p.From.IsZero() || other.From.Before(p.From) {
		p.From = other.From
	}
	if other.To.After(p.To) {
		p.To = other.To
	}
	return p
}

// Words writes the period in UTC, as in "2026-03-01 to 2026-03-14", with both days included.
// It has clock times unless it is of whole days.
func (p Period) Words() string {
	first, last := p.From.UTC().Format(time.DateOnly), p.To.UTC().Add(-1).Format(time.DateOnly)
	switch {
	case !p.Contains(p.WholeDays()):
		return p.From.UTC().Format(time.DateTime) + " to " + p.To.UTC().Format(time.DateTime)
	case first == last:
		return first
	}
	return first + " to " + last
}

// Scope is who a charge belongs to. As a filter, an empty field matches everything.
type Scope struct {
	Key       string `json:"key,omitempty"`
	Project   string `json:"project,omitempty"`
	Workspace string `json:"workspace,omitempty"`
}

func (s Scope) matches(of Scope) bool {
	return (s.Key == "" || s.Key == of.Key) &&
		(s.Project == "" || s.Project == of.Project) &&
		(s.Workspace == "" || s.Workspace == of.Workspace)
}

// Line is one row of a bill. It lies within one day.
type Line struct {
	Period
	Scope
	Provider string
	// Model is spelled as on the bill. It is empty where the bill is not itemised by model.
	Model string
	// Item names a charge that is not for a model's tokens, such as web search.
	Item string
	// CallID is the response id, on bills that list single calls.
	CallID string
	// Unserved marks a gateway's row for a call that no provider answered.
	Unserved bool
	// LongContext marks tokens that were billed at the rate for long prompts.
	LongContext bool
	// Meter is set on a cloud's bill.
	Meter Meter

	// Each of these is unset where the bill does not say.
	Requests *int64
	Usage    *run.Usage
	Cost     *decimal.Decimal
}

// Totals are the sums of a bill. A figure that the bill lacks is nil.
type Totals struct {
	Requests     *int64           `json:"requests"`
	InputTokens  *int64           `json:"input_tokens"`
	OutputTokens *int64           `json:"output_tokens"`
	CostUSD      *decimal.Decimal `json:"cost_usd"`
}

// Add adds a line's figures.
func (t *Totals) Add(line *Line) {
	addCount(&t.Requests, line.Requests)
	if line.Usage != nil {
		addCount(&t.InputTokens, &line.Usage.Input)
		addCount(&t.OutputTokens, &line.Usage.Output)
	}
	addMoney(&t.CostUSD, line.Cost)
}

func addCount(sum **int64, n *int64) {
	switch {
	case n == nil:
	case *sum == nil:
		*sum = new(*n)
	default:
		*sum = new(**sum + *n)
	}
}

func addMoney(sum **decimal.Decimal, usd *decimal.Decimal) {
	switch {
	case usd == nil:
	case *sum == nil:
		*sum = usd
	default:
		*sum = new((*sum).Add(*usd))
	}
}

// Measure is a kind of figure that a provider exports. A file replaces earlier ones only in its own.
type Measure string

// The measures. OpenAI exports the usage of embeddings apart from that of other models.
const (
	Tokens          Measure = "tokens"
	EmbeddingTokens Measure = "embedding_tokens"
	Dollars         Measure = "dollars"
)

// Grain says what a bill's rows are.
type Grain string

// The grains.
const (
	// Buckets are a provider's sums over minutes, hours or days.
	Buckets Grain = "buckets"
	// Calls are a provider's list of single calls.
	Calls Grain = "calls"
	// GatewayCalls are a gateway's log of calls, with its own estimate of their cost.
	GatewayCalls Grain = "gateway_calls"
)
