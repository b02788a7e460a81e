package run

import (
	"slices"
	"time"

	"github.com/shopspring/decimal"
)

// Severity ranks a finding.
type Severity string

// The severities. Critical findings may have changed or exposed something outside the agent.
const (
	Critical Severity = "critical"
	Warning  Severity = "warning"
)

// Grade says whether evidence shows something or only suggests it.
type Grade string

// The grades.
const (
	GradeObserved Grade = "observed"
	GradeInferred Grade = "inferred"
)

// Finding is one rule firing on one run.
type Finding struct {
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	Grade    Grade    `json:"grade"`
	Target   Target   `json:"target,omitzero"`
	// Call is the position in Run.Calls, from 1, of the call that the finding is about.
	Call    int      `json:"call,omitempty"`
	Message string   `json:"message"`
	Fix     string   `json:"fix"`
	SpanIDs []string `json:"span_ids"`
	// OtherRuns are the runs that the finding also rests on.
	OtherRuns []string `json:"other_runs,omitempty"`
	// The waste has the finding's grade. Findings of different rules can count the same waste.
	WastedUSD      decimal.Decimal `json:"wasted_usd"`
	WastedTime     time.Duration   `json:"wasted_time_ns"`
	WastedAttempts int             `json:"wasted_attempts"`
	// Muted is set as a stored run is read, never by an audit.
	Muted      bool   `json:"muted,omitempty"`
	MuteReason string `json:"mute_reason,omitempty"`
}

// Unmuted returns the findings that count: all but the muted.
func Unmuted(findings []Finding) []Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return f.Muted })
}

// WasteBound says how WastedUSD may be off, given the bound of its run's cost. An inferred amount is the top of an estimate.
func (f *Finding) WasteBound(ofRun Bound) Bound {
	if f.Grade == GradeInferred {
		return Bound{MayBeLess: true}
	}
	return ofRun
}
