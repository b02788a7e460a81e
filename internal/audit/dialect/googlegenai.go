package dialect

import "github.com/retrylens/retrylens/internal/evidence"

// googleGenAI is OpenTelemetry's instrumentation of Google's SDK. It adds the thinking to the output of
// generate_content, and not to that of the Interactions API.
var googleGenAI = sender{
	entries: []entry{{
		name: "Gemini through OpenTelemetry's instrumentation", ran: true,
		shows:  "Model calls, of the Interactions API too.",
		tokens: "For the Interactions API, output leaves the thinking out.",
	}},
	scopes: []string{"opentelemetry.instrumentation.google_genai"},
	role: func(record *evidence.Record) (Role, bool) {
		return Model, isInteraction(record)
	},
	count: func(record *evidence.Record, _ *Facts, c *counts) {
		c.reasoningApart, c.countsCache = isInteraction(record), true
	},
}

func isInteraction(record *evidence.Record) bool {
	return record.Attrs.Get("gen_ai.operation.name") == "interactions.create"
}
