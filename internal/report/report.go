// Package report presents an offline audit, for people and as JSON, and decides whether it fails a build.
package report

import (
	"encoding/json"
	"io"

	"github.com/retrylens/retrylens/internal/run"
)

// Report is the audit of some files.
type Report struct {
	Totals run.Summary `json:"totals"`
	Runs   []*run.Run  `json:"runs"`
	// Breaches is nil unless a gate was asked for.
	Breaches []Breach `json:"breaches,omitzero"`
}

// New sums audited traces. One that is no run is not listed, but its breaker trips count.
func New(traces []*run.Run) *Report {
	r := &Report{Runs: []*run.Run{}}
	for _, trace := range traces {
		r.Totals.Add(&trace.Totals)
		if trace.IsRun() {
			r.Totals.Runs++
			r.Runs = append(r.Runs, trace)
		}
	}
	return r
}

// WriteJSON writes the report in the API's names.
func (r *Report) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}
