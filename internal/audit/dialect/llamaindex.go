package dialect

import (
	"strings"

	"github.com/retrylens/retrylens/internal/evidence"
)

// readLlamaIndex corrects OpenInference's spans of LlamaIndex, which has one for each method of a model's class.
func readLlamaIndex(record *evidence.Record, facts *Facts) {
	if facts.Role != Model {
		return
	}
	if _, method, _ := strings.Cut(record.Name, "."); strings.HasPrefix(method, "_prepare") {
		*facts = Facts{Start: facts.Start, End: facts.End, Error: facts.Error}
		return
	}
	// A stream's span ends when the generator is returned, before the request is sent. Only its events come later.
	for _, event := range record.Events {
		facts.End = max(facts.End, event.Time)
	}
}
