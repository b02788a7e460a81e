package run

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"
)

// TargetKind tells models from tools.
type TargetKind string

// The kinds of target.
const (
	ModelTarget TargetKind = "model"
	ToolTarget  TargetKind = "tool"
)

// Target is a model, under the name it was requested by, or a tool.
type Target struct {
	Kind     TargetKind `json:"kind"`
	Provider string     `json:"provider,omitempty"`
	Name     string     `json:"name"`
}

// LayerName says who repeated a try.
type LayerName string

// The layers, from the wire up.
const (
	HTTPLayer      LayerName = "http"
	SDKLayer       LayerName = "sdk"
	GatewayLayer   LayerName = "gateway"
	FrameworkLayer LayerName = "framework"
	AppLayer       LayerName = "app"
	QueueLayer     LayerName = "queue"
	ModelLayer     LayerName = "model"
	UnknownLayer   LayerName = "unknown"
)

// Layer is one place where a call was retried.
type Layer struct {
	Name LayerName `json:"name"`
	// Library is the code that retried, where the evidence names it.
	Library Library `json:"library,omitempty"`
	// Code is the innermost frame of the user's own code that made the layer's tries. Wraps is where the user's
	// function begins that a library ran again, which is where its decorator stands. Only the hooks show them.
	Code  *Code `json:"code,omitempty"`
	Wraps *Code `json:"wraps,omitempty"`

	TriesIn  int `json:"tries_in"`
	TriesOut int `json:"tries_out"`
	// Factor is TriesOut / TriesIn.
	Factor float64 `json:"factor"`
}

// Call is one thing the agent wanted done. It has at least one attempt.
type Call struct {
	// Target is that of the first attempt; a fallback's later attempts have another.
	Target        Target `json:"target"`
	Effect        Effect `json:"effect,omitempty"`
	Arguments     string `json:"arguments,omitempty"`
	ArgumentsHash string `json:"arguments_hash,omitempty"`
	// PromptHash is the fingerprint of a model call's first prompt.
	PromptHash string `json:"prompt_hash,omitempty"`
	// ByOrder marks tries that were joined by target and order, as no arguments were recorded.
	ByOrder bool      `json:"by_order,omitempty"`
	Start   time.Time `json:"start"`
	End     time.Time `json:"end"`
	// Failure is the class the call ended with, and empty for a success.
	Failure Class `json:"failure,omitempty"`
	// Within is the position in Run.Calls, from 1, of the tool call that made this one.
	Within int `json:"within,omitempty"`

	// Code is the innermost frame of the user's own code at the first attempt.
	Code *Code `json:"code,omitempty"`
	// Layers holds only layers that retried, outermost first.
	Layers   []Layer   `json:"layers,omitempty"`
	Attempts []Attempt `json:"attempts"`

	// AskedAgain marks a model turn spent only on asking again for a failed or malformed tool
	// call. All of its cost is retry cost.
	AskedAgain bool `json:"asked_again,omitempty"`
	// Job is the index in Run.Jobs of the job that made this call.
	Job int `json:"job,omitempty"`
	// Pass is the position in Run.Passes, from 1, of the pass that made this call.
	Pass int `json:"pass,omitempty"`
	// Redone marks a call whose work was thrown away and done again. All of its cost is retry cost.
	Redone bool `json:"redone,omitempty"`
	// Loop is the position in Run.Loops, from 1, on a loop's repeats and the model turns that asked for them.
	Loop int `json:"loop,omitempty"`
	// Repeated marks a model call whose prompt was sent again with no refusal in sight. It is inferred.
	Repeated bool `json:"repeated,omitempty"`
	// Correction marks a tool call that follows invalid input to the same tool, with other arguments.
	Correction bool `json:"correction,omitempty"`
	// Writes marks a tool that is declared a write, or undeclared and seen to send one.
	Writes bool `json:"writes,omitempty"`
	// WritesByName marks an undeclared tool with no request in sight, whose name says that it writes. It is inferred.
	WritesByName bool `json:"writes_by_name,omitempty"`
	// Reference is the write's business reference, where its owner declared one.
	Reference string `json:"reference,omitempty"`
	// Compensates is the tool whose write this call undoes.
	Compensates string `json:"compensates,omitempty"`
	// ReadsBack is the tool whose write this call says that it looks up.
	ReadsBack string `json:"reads_back,omitempty"`
	// Deduplicates marks a target that is declared to deduplicate by idempotency key.
	Deduplicates bool `json:"deduplicates,omitempty"`
	// Optional marks a tool that the run can do without.
	Optional bool `json:"optional,omitempty"`
	// Blind marks a call that may have made attempts that no evidence shows.
	Blind bool `json:"blind,omitempty"`
	// SuspectedRetries is inferred from a blind call's duration and is in no count.
	SuspectedRetries int `json:"suspected_retries,omitempty"`

	CostUSD      decimal.Decimal `json:"cost_usd"`
	RetryCostUSD decimal.Decimal `json:"retry_cost_usd"`
	LoopCostUSD  decimal.Decimal `json:"loop_cost_usd,omitzero"`
	// TimeLost runs from the first attempt's start to the last one's.
	TimeLost time.Duration `json:"time_lost_ns"`
}

// Last returns the call's final attempt.
func (c *Call) Last() *Attempt { return &c.Attempts[len(c.Attempts)-1] }

// WasteUSD is retry cost plus loop cost.
func (c *Call) WasteUSD() decimal.Decimal { return AddUSD(c.RetryCostUSD, c.LoopCostUSD) }

// SurelyWrites is stricter than Writes where a request is in sight, since many undeclared tools read by POST.
func (c *Call) SurelyWrites() bool {
	const created = 201
	if c.Effect == Write || c.WritesByName || !c.Writes {
		return c.Effect == Write || c.WritesByName
	}
	named := NamedEffect(c.Target.Name)
	return named == Write || named != Read && c.Last().Status == created
}

// ReferenceToLookUp is the declared business reference, else the identifiers among the arguments.
func (c *Call) ReferenceToLookUp() string {
	const most = 3
	identifiers := Identifiers(c.Arguments)
	return cmp.Or(c.Reference, strings.Join(identifiers[:min(most, len(identifiers))], ", "))
}

// Retries counts the attempts after the first.
func (c *Call) Retries() int { return len(c.Attempts) - 1 }

// LayerOf returns the index in Layers of the layer that made the retry at index i.
func (c *Call) LayerOf(i int) int {
	for layer, number := range c.Attempts[i].Path {
		if number != c.Attempts[i-1].Path[layer] {
			return layer
		}
	}
	return 0
}

// LoggedAttempts counts the attempts that are not silent.
func (c *Call) LoggedAttempts() int {
	logged := 0
	for i := range c.Attempts {
		if !c.Attempts[i].Silent {
			logged++
		}
	}
	return logged
}

// Factor returns the most tries that a layer made of one try from above, and whether it made as many of each.
func (c *Call) Factor(layer int) (most int, even bool) {
	for i := range c.Attempts {
		if path := c.Attempts[i].Path; layer < len(path) {
			most = max(most, path[layer])
		}
	}
	return most, most*c.Layers[layer].TriesIn == c.Layers[layer].TriesOut
}

// Factors writes the layers' factors, outermost first, as in "3 × 9". It is empty unless each layer made
// as many tries every time: three tries and then a fallback that answers are not 2 × 2.
func (c *Call) Factors() string {
	factors := make([]string, len(c.Layers))
	for layer := range c.Layers {
		most, even := c.Factor(layer)
		if !even {
			return ""
		}
		factors[layer] = strconv.Itoa(most)
	}
	return strings.Join(factors, " × ")
}
