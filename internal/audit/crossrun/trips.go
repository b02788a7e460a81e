package crossrun

import (
	"time"

	"github.com/retrylens/retrylens/internal/breaker"
	"github.com/retrylens/retrylens/internal/run"
)

// A few events are enough to know a breaker's state. An event can name its breaker, its target or
// both, so it is filed under either, and under its process for those that have neither in common.
var (
	breakersNamed = &topic{name: "breaker", reach: breaker.Trust, nearest: 12}
	breakersOfAll = &topic{name: "breakers", reach: breaker.Trust, nearest: 12}
	// What a breaker said of its state holds, however many rejections have come since.
	breakerReports  = &topic{name: "reported", reach: breaker.Trust, nearest: 12}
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
		if breaker.Reports(&event) {
			keys = append(keys, breakerReports.key(event.Service, event.Instance))
		}
		summaries = append(summaries, Summary{Keys: keys, At: event.At, Place: i + 1, Breaker: &breakerEvent{r.Instance, event}})
	}
	return summaries
}

func wantBreakers(s *scene) (wants []Want) {
	unaimed, rejected := map[string][]time.Time{}, map[caller]bool{}
	for _, summary := range s.summaries {
		if summary.Breaker == nil {
			continue
		}
		event := &summary.Breaker.Event
		switch {
		case event.Change == run.BreakerOpened && event.Target.Name == "":
			unaimed[summary.Service] = append(unaimed[summary.Service], summary.At)
		case event.Change == run.BreakerRejected && event.Name == event.Target.Name:
			rejected[caller{summary.Service, event.Name}] = true
		}
		// A stored rejection comes in when a failure near it arrives late.
		if event.Change == run.BreakerRejected {
			wants = append(wants, breakerReports.want(summary.At, event.Service, event.Instance))
		}
		if summary.fresh {
			// The breaker may have announced itself with no target, and others may have been told that there is none.
			wants = append(wants, breakersNamed.want(summary.At, summary.Service, summary.Breaker.Caller, ""),
				unguardedRuns.want(summary.At, summary.Service, event.Target.Name))
		}
	}
	// The failure at which a breaker opened shows whose rejections are its own.
	for c := range rejected {
		for _, at := range unaimed[c.service] {
			wants = append(wants, troubledCalls.want(at, c.service, c.target))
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
		} else if call := summary.Trouble; call != nil && call.Failure != "" && !summary.fresh {
			// With no time of sending, it is no probe.
			signs = append(signs, breaker.Sign{Caller: breaker.Key{Service: summary.Service, Name: call.Target.Name}, At: call.End, Failed: true})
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
