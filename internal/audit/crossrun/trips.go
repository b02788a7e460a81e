package crossrun

import (
	"time"

	"github.com/retrylens/retrylens/internal/breaker"
	"github.com/retrylens/retrylens/internal/run"
)

// A few events are enough to know a breaker's state. An event can name its breaker, its target or
// both, so it is filed under either, and under its process for those that have neither in common.
var (
	breakersNamed   = &topic{name: "breaker", reach: 2 * breaker.Memory, nearest: 12}
	breakersOfAll   = &topic{name: "breakers", reach: 2 * breaker.Memory, nearest: 12}
	breakersAtCalls = &topic{name: "guarded", reach: breaker.Memory, nearest: 1, onRequest: true}
)

type breakerEvent struct {
	// Caller is the run's instance. The event may be another process's.
	Caller string           `json:"caller"`
	Event  run.BreakerEvent `json:"event"`
}

func summariseBreakers(r *run.Run) (summaries []Summary) {
	for i, event := range r.BreakerEvents {
		event.SpanID = ""
		keys := []Key{
			breakersNamed.key(event.Service, event.Instance, event.Name),
			breakersOfAll.key(event.Service, event.Instance),
			breakersAtCalls.key(r.Service, event.Target.Name),
		}
		if byTarget := breakersNamed.key(r.Service, r.Instance, event.Target.Name); byTarget != keys[0] {
			keys = append(keys, byTarget)
		}
		summaries = append(summaries, Summary{Keys: keys, At: event.At, Place: i + 1, Breaker: &breakerEvent{r.Instance, event}})
	}
	return summaries
}

func wantBreakers(s *scene) (wants []Want) {
	for _, summary := range s.summaries {
		if summary.fresh && summary.Breaker != nil {
			// The breaker may have announced itself with no target, and others may have been told that there is none.
			wants = append(wants, breakersNamed.want(summary.At, summary.Service, summary.Breaker.Caller, ""),
				unguardedRuns.want(summary.At, summary.Service, summary.Breaker.Event.Target.Name))
		}
	}
	return wants
}

// countTrips gives each trip to the run in which it was seen.
func countTrips(s *scene, notes Notes) {
	var signs []breaker.Sign
	guarded := map[string]bool{}
	for _, summary := range s.summaries {
		if b := summary.Breaker; b != nil {
			guarded[summary.Service] = true
			caller := breaker.Key{Service: summary.Service, Instance: b.Caller, Name: b.Event.Target.Name}
			signs = append(signs, breaker.Sign{RunID: summary.Run, Caller: caller, At: summary.At, Event: &b.Event})
		}
	}
	for _, r := range s.runs {
		if guarded[r.Service] {
			signs = append(signs, breaker.Attempts(r)...)
		}
	}
	for _, success := range s.successes {
		if success.OfInstance {
			caller := breaker.Key{Service: success.Service, Instance: success.Instance, Name: success.Target}
			signs = append(signs, breaker.Sign{Caller: caller, Sent: time.Unix(0, success.At), At: time.Unix(0, success.End)})
		}
	}
	for _, history := range breaker.Replay(signs) {
		for _, outage := range history.Outages {
			if outage.Trip {
				notes.of(outage.RunID).Trips++
			}
		}
	}
}
