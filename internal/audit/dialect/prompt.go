package dialect

import (
	"strings"

	"github.com/retrylens/retrylens/internal/evidence"
)

// Fingerprints are what stands for a model request's messages. See evidence.PromptEarlier and its neighbours.
type Fingerprints struct {
	Hash, Earlier, Opening, Complaint string
	Resumes                           bool
}

// ReadFingerprints reads the fingerprints among a record's or an event's attributes.
func ReadFingerprints(attrs evidence.Attrs) (prompt Fingerprints) {
	for _, attr := range attrs {
		switch attr.Key {
		case evidence.PromptHash:
			prompt.Hash = attr.Value
		case evidence.PromptEarlier:
			prompt.Earlier = attr.Value
		case evidence.PromptOpening:
			prompt.Opening = attr.Value
		case evidence.PromptComplaint:
			prompt.Complaint = attr.Value
		case evidence.PromptResumes:
			prompt.Resumes = isTrue(attr.Value)
		}
	}
	return prompt
}

// IsTokenLimit reports whether a finish reason says that the answer was cut at the limit on output tokens.
func IsTokenLimit(reason string) bool {
	return evidence.HoldsAny(strings.ToLower(reason), []string{"length", "max_tokens", "max_output_tokens"})
}

func (t *Turn) readFinishReason(reason string) {
	t.Truncated = IsTokenLimit(reason)
	t.Finished = t.Truncated || evidence.HoldsAny(strings.ToLower(reason), []string{"stop", "end_turn", "tool", "completed"})
}

// pauses are the exceptions with which LangGraph and Pydantic AI stop a run to wait for a person.
var pauses = []string{"GraphInterrupt", "NodeInterrupt", "ParentCommand", "ApprovalRequired", "CallDeferred"}

// Pauses reports whether a span ended by an exception that only steers its framework.
func Pauses(record *evidence.Record) bool {
	for _, event := range record.Events {
		if event.Name == "exception" && evidence.HoldsAny(event.Attrs.Get("exception.type"), pauses) {
			return true
		}
	}
	return evidence.HoldsAny(record.Attrs.Get("error.type"), pauses) || strings.HasPrefix(record.Message, "GraphInterrupt") ||
		strings.HasPrefix(record.Message, "(Interrupt(value=")
}
