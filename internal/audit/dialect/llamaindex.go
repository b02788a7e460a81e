package dialect

import (
	"strings"

	"github.com/retrylens/retrylens/internal/evidence"
)

// llamaIndex corrects OpenInference's spans of LlamaIndex, which has one for each method of a model's class.
var llamaIndex = sender{
	entries: []entry{{
		name: "LlamaIndex through OpenInference", ran: true,
		shows:  "Model and tool calls.",
		tokens: "Complete.",
	}},
	scopes: []string{"llama_index"},
	role: func(record *evidence.Record) (Role, bool) {
		_, method, _ := strings.Cut(record.Name, ".")
		return Other, strings.HasPrefix(method, "_prepare")
	},
	read: func(record *evidence.Record, facts *Facts) {
		if facts.Role != Model {
			return
		}
		// A stream's span ends when the generator is returned, before the request is sent. Only its events come later.
		for _, event := range record.Events {
			facts.End = max(facts.End, event.Time)
		}
	},
}
