// Package breaker works out what circuit breakers did, from their events and from the attempts
// at their targets. It is pure.
package breaker

import (
	"cmp"
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/run"
)

// Memory is how long a breaker is taken to stay open with no sign of it. Libraries probe again
// within minutes, and a process can restart unseen.
const Memory = time.Hour

// Key identifies a breaker.
type Key struct {
	Service  string `json:"service"`
	Instance string `json:"instance,omitempty"`
	Name     string `json:"name"`
}

// Sign is a breaker event, or an attempt that shows a breaker letting a call through.
type Sign struct {
	RunID string
	// Caller is the run's service and instance, with the target's name.
	Caller Key
	At     time.Time
	// Event is nil for an attempt, which began at Sent and ended at At.
	Event  *run.BreakerEvent
	Sent   time.Time
	Failed bool
}

// Attempts lists the signs that a run's attempts are.
func Attempts(r *run.Run) (signs []Sign) {
	for i := range r.Calls {
		for j := range r.Calls[i].Attempts {
			a := &r.Calls[i].Attempts[j]
			signs = append(signs, Sign{RunID: r.ID, Caller: Key{r.Service, r.Instance, a.Target.Name}, At: a.End, Sent: a.Start, Failed: a.Failure != ""})
		}
	}
	return signs
}

// Outage is the time from a trip until the breaker closed.
type Outage struct {
	// RunID is the run in which the trip was seen.
	RunID string    `json:"run_id"`
	Start time.Time `json:"start"`
	// End is the last sign that the breaker was open, when Closed is not set.
	End    time.Time `json:"end"`
	Closed bool      `json:"closed"`
	// Trip is false when the evidence begins with the breaker already open.
	Trip bool `json:"trip"`
	// Announced is false when the times come from rejections and attempts, not from state events.
	Announced  bool        `json:"announced"`
	HalfOpened []time.Time `json:"half_opened,omitempty"`
	Reopenings int         `json:"reopenings"`
	Rejected   int         `json:"rejected"`
	// RejectedRuns has each run once.
	RejectedRuns []string `json:"-"`
}

// History is what one breaker did.
type History struct {
	Key
	Target  string
	Outages []Outage
}

// Replay returns every breaker's history, by key. It sorts signs.
func Replay(signs []Sign) []*History {
	slices.SortStableFunc(signs, func(a, b Sign) int {
		return cmp.Or(a.At.Compare(b.At), cmp.Compare(tieRank(a), tieRank(b)), cmp.Compare(a.RunID, b.RunID))
	})
	r := replay{byKey: map[Key]*machine{}, byCaller: map[Key]*machine{}}
	for _, sign := range signs {
		if sign.Event != nil {
			r.machineOf(sign).event(sign)
		} else if m := r.byCaller[sign.Caller]; m != nil {
			m.attempt(sign)
		}
	}
	var histories []*History
	for _, m := range r.machines {
		if len(m.Outages) > 0 {
			histories = append(histories, &m.History)
		}
	}
	slices.SortFunc(histories, func(a, b *History) int {
		return cmp.Or(cmp.Compare(a.Service, b.Service), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Instance, b.Instance))
	})
	return histories
}

// tieRank puts an opening before the rejection that it causes in the same instant.
func tieRank(sign Sign) int {
	if sign.Event != nil && sign.Event.Change == run.BreakerRejected {
		return 1
	}
	return 0
}

type replay struct {
	machines        []*machine
	byKey, byCaller map[Key]*machine
}

// machineOf finds an event's breaker. A library's rejection has only its target's name, and
// must not count as a second breaker beside the one that announced itself under its own.
func (r *replay) machineOf(sign Sign) *machine {
	event := sign.Event
	key := Key{event.Service, event.Instance, event.Name}
	m := r.byKey[key]
	if m == nil && event.Name == sign.Caller.Name {
		m = r.byCaller[sign.Caller]
		for _, other := range r.machines {
			if m == nil && other.Target == "" && other.Service == key.Service && other.Instance == key.Instance && other.openAt(sign.At) != nil {
				m = other
			}
		}
	}
	if m == nil {
		m = &machine{History: History{Key: key}}
		r.machines, r.byKey[key] = append(r.machines, m), m
	}
	if sign.Caller.Name != "" {
		r.byCaller[sign.Caller], m.Target = m, cmp.Or(m.Target, sign.Caller.Name)
	}
	return m
}
