// Package audit works out a run's calls, attempts and findings from its evidence.
// It is pure: no I/O and no clock.
package audit

import (
	"time"

	"github.com/retrylens/retrylens/internal/run"
)

// Pricer prices a model attempt at its date. It returns nil for an unpriced model.
type Pricer interface {
	Price(provider, model string, at time.Time, usage run.Usage) *run.Price
}

// Settings is all that an audit depends on beside the evidence.
type Settings struct {
	Prices Pricer
	Tools  run.ToolTable
}
