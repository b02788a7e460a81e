// Package breaker works out what circuit breakers did, from their events and from the attempts
// at their targets. It is pure.
package breaker

import (
	"cmp"
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/run"
)

const (
	// Memory is how long a breaker that only its rejections show is taken to stay open. Libraries
	// probe again within minutes, and a process can restart unseen.
	Memory = time.Hour
	// Trust is the same for a breaker that said that it is open. It ends because a process that
	// dies says no more.
	Trust = 7 * 24 * time.Hour
	// Cause is how near a failure lies to the opening that it brought about.
	Cause = time.Second
)

// Reports tells a breaker's own word on its state from what a rejection or a library's error implies.
func Reports(e *run.BreakerEvent) bool { return e.Change != run.BreakerRejected && e.Library == "" }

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

// Replay returns every breaker's history, by key. It sorts signs.
func Replay(signs []Sign) []*History {
	slices.SortStableFunc(signs, func(a, b Sign) int {
		return cmp.Or(a.At.Compare(b.At), cmp.Compare(tieRank(a), tieRank(b)), cmp.Compare(a.RunID, b.RunID))
	})
	r := replay{byKey: map[Key]*machine{}, byCaller: map[Key]*machine{}, failures: map[Key][]time.Time{}}
	for _, sign := range signs {
		if target := (Key{Service: sign.Caller.Service, Name: sign.Caller.Name}); sign.Failed {
			r.failures[target] = append(r.failures[target], sign.At)
		}
	}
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
	// failures holds when attempts at a service's target failed, in any instance.
	failures map[Key][]time.Time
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
			if m == nil && other.Service == key.Service && other.Instance == key.Instance && other.Target == "" && other.openAt(sign.At) != nil &&
				other.guards(key.Name, sign.At, r.failures[Key{Service: sign.Caller.Service, Name: key.Name}]) {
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
