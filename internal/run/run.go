// Package run defines what an audit produces: a run with its calls, attempts and findings.
// The JSON names are those of the API.
package run

import (
	"cmp"
	"time"

	"github.com/retrylens/retrylens/internal/scope"
)

// Outcome says how a run ended.
type Outcome string

// The outcomes of a run.
const (
	// Unfinished runs have no root span, or none yet.
	Unfinished  Outcome = "unfinished"
	Succeeded   Outcome = "succeeded"
	Failed      Outcome = "failed"
	Parked      Outcome = "parked"
	HandedOff   Outcome = "handed_off"
	Compensated Outcome = "compensated"
)

// Run is the audit of one trace.
type Run struct {
	ID       string    `json:"id"`
	Service  string    `json:"service"`
	Instance string    `json:"instance,omitempty"`
	Name     string    `json:"name"`
	Task     string    `json:"task,omitempty"`
	User     string    `json:"user,omitempty"`
	Start    time.Time `json:"start"`
	End      time.Time `json:"end"`
	Outcome  Outcome   `json:"outcome"`
	scope.Tags
	// TagsCut marks a run that had more labels, or longer tags, than are kept.
	TagsCut bool `json:"tags_cut,omitempty"`
	// Handoff is what the agent told a person when it stopped.
	Handoff string `json:"handoff,omitempty"`
	// Drill names the fault script that the run was exposed to.
	Drill string `json:"drill,omitempty"`

	Totals
	// Multiplication is attempts / calls, and 0 for a run that made no attempt.
	Multiplication float64 `json:"multiplication"`
	// LoggedAttempts counts the attempts that a trace viewer shows as a model or tool span.
	LoggedAttempts int           `json:"logged_attempts"`
	TimeLost       time.Duration `json:"time_lost_ns"`

	// Calls are ordered by start.
	Calls    []Call    `json:"calls"`
	Skipped  []Skipped `json:"skipped,omitempty"`
	Findings []Finding `json:"findings"`
	Cases    []Case    `json:"cases,omitempty"`
	// Blocks, Passes and Loops are ordered by start.
	Blocks []Block `json:"blocks,omitempty"`
	Passes []Pass  `json:"passes,omitempty"`
	Loops  []Loop  `json:"loops,omitempty"`
	Jobs   []Job   `json:"jobs,omitempty"`
	// BreakerEvents are ordered by time.
	BreakerEvents []BreakerEvent `json:"breaker_events,omitempty"`
	Visibility    Visibility     `json:"visibility"`
	Passage       Passage        `json:"passage,omitempty"`

	// Evidence counts the distinct records, and their revisions, that the audit read.
	Evidence int `json:"evidence"`
	// Cut marks a run with more evidence than one audit reads. Its figures are lower bounds.
	Cut bool `json:"cut,omitempty"`
	// Provisional marks a run that only the tap has seen, and that may yet prove to be part of another.
	Provisional bool `json:"provisional,omitempty"`
}

// IsRun reports whether the trace holds a model or tool call, even one that cannot be read. Other traces are not counted
// or listed, but may carry breaker events.
func (r *Run) IsRun() bool {
	return len(r.Calls) > 0 || len(r.Skipped) > 0 || len(r.Blocks) > 0 || len(r.Visibility.Unread) > 0
}

// Scope says where the run belongs.
func (r *Run) Scope() scope.Scope { return scope.Scope{Service: r.Service, User: r.User, Tags: r.Tags} }

// ByStart orders runs by start, and by id where that is the same.
func ByStart(a, b *Run) int { return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.ID, b.ID)) }

// SkipReason says why a requested call never reached its target.
type SkipReason string

// The reasons for a skip.
const (
	BreakerOpen  SkipReason = "breaker_open"
	BadArguments SkipReason = "bad_arguments"
	// NotSent is a failure with no stated cause that made no request, of a tool whose requests show.
	NotSent SkipReason = "not_sent"
	// Paused is a try that stopped to wait for approval before it had written anything.
	Paused SkipReason = "paused"
)

// Skipped is a try that never reached its target. It is shown, but is no attempt.
type Skipped struct {
	Target        Target     `json:"target"`
	Reason        SkipReason `json:"reason"`
	At            time.Time  `json:"at"`
	Arguments     string     `json:"arguments,omitempty"`
	ArgumentsHash string     `json:"arguments_hash,omitempty"`
	Error         string     `json:"error,omitempty"`
	// Optional marks a tool that the run can do without.
	Optional bool `json:"optional,omitempty"`
	// Told is what the model was given in place of a result.
	Told    *Reply   `json:"told,omitempty"`
	SpanIDs []string `json:"span_ids"`
}

// BreakerChange is what a breaker was seen to do.
type BreakerChange string

// What a breaker can be seen to do.
const (
	BreakerOpened     BreakerChange = "open"
	BreakerHalfOpened BreakerChange = "half_open"
	BreakerClosed     BreakerChange = "closed"
	BreakerRejected   BreakerChange = "rejected"
)

// BreakerEvent is one sign of a breaker. Whether it is a trip depends on other runs.
type BreakerEvent struct {
	Service  string `json:"service"`
	Instance string `json:"instance,omitempty"`
	// Name is the breaker's own name, else its target's.
	Name string `json:"name"`
	// Target is zero when the event was not made within a call.
	Target Target        `json:"target,omitzero"`
	Change BreakerChange `json:"change"`
	// From is the state before the change, where the evidence says it.
	From    BreakerChange `json:"from,omitempty"`
	At      time.Time     `json:"at"`
	Library string        `json:"library,omitempty"`
	SpanID  string        `json:"span_id"`
}
