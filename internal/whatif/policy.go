// Package whatif replays recorded attempts under another retry policy. It is pure, and all that
// it returns is inferred.
package whatif

import (
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/run"
)

// assumptions are stated beside every result.
var assumptions = []string{
	"A policy only takes attempts away. Each one that stays keeps its recorded time, wait and outcome, and no layer makes more tries than were recorded.",
	"A call is lost if the attempt that succeeded is cut. The rest of its run is replayed as recorded, though the agent might have stopped or gone another way.",
	"Dollars are the reported usage of the cut attempts, a lost call's answer included, and of the model turns and inner calls that only served them. An attempt with no price or usage adds nothing.",
	"Time is each cut attempt and the wait before it. Moments that overlap within a run count once, and attempts known only from a count add nothing.",
	"A breaker is shared by a service's runs. Failures in a row open it, a refusal such as a 404 counts as an answer, and one probe passes after each cooldown.",
	"A loop that is stopped saves its later rounds, and the run goes on as it did after the loop. A resume saves the calls that succeeded in a pass that was started over.",
	"Retries that the telemetry does not show are not replayed.",
}

// The values of Policy.Layer that pick a layer by its place in each call.
const (
	Outermost = "outermost"
	Innermost = "innermost"
)

// Layers lists the values of Policy.Layer.
var Layers = []string{
	Outermost, Innermost, string(run.HTTPLayer), string(run.SDKLayer), string(run.GatewayLayer), string(run.FrameworkLayer), string(run.AppLayer), string(run.ModelLayer),
}

// DefaultCooldown is how long a breaker stays open unless the policy says otherwise.
const DefaultCooldown = 30 * time.Second

// FewestLoopRounds is the least limit on a loop. Shorter runs of repeats are no loops, so none are recorded.
const FewestLoopRounds = 4

// Policy is a way to retry. Its parts combine, and the zero value changes nothing.
// The JSON names are those of the API.
type Policy struct {
	// Layer is the only one that retries. A layer that only falls back to another model stays on.
	Layer string `json:"layer,omitempty"`
	// Budget is the most retries of one run, counted as a budget counts them.
	Budget *int `json:"budget,omitempty"`
	// StopOnPermanent never sends a target again what it refused for good.
	StopOnPermanent bool `json:"stop_on_permanent,omitempty"`
	// BreakerAfter failures in a row open a service's breaker for a target, for Cooldown.
	BreakerAfter int           `json:"breaker_after,omitempty"`
	Cooldown     time.Duration `json:"cooldown_ns,omitempty"`
	// LoopRounds is the most rounds of a loop.
	LoopRounds int `json:"loop_rounds,omitempty"`
	// Resume has a job that failed carry on from a checkpoint, and not start over.
	Resume bool `json:"resume,omitempty"`
}

// stopsLoopBefore reports whether the policy ends a loop before a round of it.
func (p *Policy) stopsLoopBefore(round int) bool { return p.LoopRounds > 0 && round > p.LoopRounds }

// switchedOff marks the layers of a call that the policy stops from retrying.
func (p *Policy) switchedOff(call *run.Call) []bool {
	if p.Layer == "" || len(call.Layers) == 0 {
		return nil
	}
	off := make([]bool, len(call.Layers))
	for i := 1; i < len(call.Attempts); i++ {
		if call.Attempts[i].Target == call.Attempts[i-1].Target {
			off[call.LayerOf(i)] = true
		}
	}
	kept := -1
	for i, layer := range slices.Backward(call.Layers) {
		if off[i] && (p.Layer == Outermost || p.Layer == Innermost && kept < 0 || p.Layer == string(layer.Name)) {
			kept = i
		}
	}
	if kept >= 0 {
		off[kept] = false
	}
	return off
}
