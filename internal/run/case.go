package run

import (
	"encoding/hex"
	"time"

	"github.com/zeebo/xxh3"
)

// CaseKind says why a person has to look.
type CaseKind string

// The kinds of case.
const (
	UnknownWriteCase       CaseKind = "unknown_write"
	FailedCompensationCase CaseKind = "failed_compensation"
	DuplicateWriteCase     CaseKind = "duplicate_write"
)

// Step is what the agent did after a write's outcome became unknown.
type Step string

// The steps. The first three are safe.
const (
	SameKey  Step = "same_key"
	ReadBack Step = "read_back"
	// Stopped means that the write was neither sent again nor looked up.
	Stopped    Step = "stopped"
	BlindRetry Step = "blind_retry"
	// Repeated is the step of a duplicate, whose outcome was never in doubt.
	Repeated Step = "repeated"
)

// Case is a write whose outcome a person has to establish.
type Case struct {
	// ID is the same in every audit of the run.
	ID   string   `json:"id"`
	Kind CaseKind `json:"kind"`
	Tool string   `json:"tool"`
	// Call is the position in Run.Calls, from 1.
	Call          int       `json:"call"`
	At            time.Time `json:"at"`
	Arguments     string    `json:"arguments,omitempty"`
	ArgumentsHash string    `json:"arguments_hash,omitempty"`
	// Undeclared marks a tool that counts as a write only for the HTTP method it sent.
	Undeclared bool `json:"undeclared,omitempty"`
	// ByName marks a tool that counts as a write only for its name. The case is inferred, and in no count.
	ByName bool   `json:"by_name,omitempty"`
	Cause  string `json:"cause"`
	Step   Step   `json:"step"`
	// AtLeast and AtMost bound how often the write may have happened.
	AtLeast int `json:"at_least"`
	AtMost  int `json:"at_most"`
	// Deduplicated marks a write that succeeded under the same key at a target declared to
	// deduplicate. It happened exactly once, so the case closes by itself.
	Deduplicated bool `json:"deduplicated,omitempty"`
	// Reference is the business reference to look up in the target.
	Reference string `json:"reference,omitempty"`
	// ReadBackTool is the tool that looked the write up, else the one declared for that.
	ReadBackTool string `json:"read_back_tool,omitempty"`
	// FirstIn is the other run that had made a duplicated write before.
	FirstIn string `json:"first_in,omitempty"`
	// RepeatedIn lists the task's other runs that sent the write again.
	RepeatedIn []string `json:"repeated_in,omitempty"`
	SpanIDs    []string `json:"span_ids"`
}

// CaseID makes an id of what tells a case from all others.
func CaseID(identity string) string {
	sum := xxh3.HashString128(identity).Bytes()
	return hex.EncodeToString(sum[:10])
}
