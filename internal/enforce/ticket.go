package enforce

import (
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/audit/wire"
	"github.com/retrylens/retrylens/internal/budget"
	"github.com/retrylens/retrylens/internal/evidence"
)

// Ticket is a gate's decision about one request. It must be settled, however the request ends.
type Ticket struct {
	gate    *Gate
	request Request
	run     *subject
	start   time.Time

	blockedBy, why, link string
	observers            []string
	tight                bool

	// The gate's lock guards the rest.
	accounts                  []*account
	reserved, cost            decimal.Decimal
	failed, settled, repeated bool
}

// Outcome is how a request ended.
type Outcome struct {
	// Answer is the attribute evidence.Answer. It is empty where no answer began.
	Answer string
	// Read spares the reading of Answer, for a caller that has done that.
	Read   *wire.Answer
	Failed bool
}

func (t *Ticket) refuse(by, why, link string) {
	t.blockedBy, t.why, t.link, t.observers, t.accounts, t.settled = by, why, link, nil, nil, true
}

// Blocked reports whether the request was refused.
func (t *Ticket) Blocked() bool { return t.blockedBy != "" }

// Tight reports whether the caller's next request may hang on this one's real cost, so that the
// ticket should be settled before the caller has the whole answer.
func (t *Ticket) Tight() bool { return t.tight }

// Stamp notes on the request's record what stood against it.
func (t *Ticket) Stamp(attrs *evidence.Attrs) {
	switch {
	case t.Blocked():
		attrs.Set(evidence.BlockedBy, t.blockedBy)
	case len(t.observers) > 0:
		attrs.Set(evidence.ObservedBy, strings.Join(t.observers, " "))
	default:
		return
	}
	attrs.Set(evidence.BlockedWhy, t.why)
}

// Fail makes the run's next equal request a repeat, before this one's cost is known.
func (t *Ticket) Fail() {
	t.gate.mu.Lock()
	defer t.gate.mu.Unlock()
	t.fail()
}

func (t *Ticket) fail() {
	if !t.failed && !t.settled {
		t.failed = true
		t.run.noteFailure(t)
	}
}

// Settle puts the request's cost in the place of its reservation. Only the first call counts.
func (t *Ticket) Settle(outcome Outcome) {
	answer := outcome.Read
	if answer == nil {
		answer = new(wire.Read(outcome.Answer))
	}
	g := t.gate
	g.mu.Lock()
	defer g.mu.Unlock()
	if t.settled {
		return
	}
	if outcome.Failed {
		t.fail()
	}
	if t.settled = true; answer.Usage != nil {
		t.cost = g.tariffs.charge(&t.request, answer, t.start)
	}
	for _, a := range t.accounts {
		if a.limitsCost() {
			a.reserved = a.reserved.Sub(t.reserved)
			a.add(t.start, budget.Spend{USD: t.cost})
			// Or a loop of OpenAI's streams, which report usage only on request, would never be stopped.
			if answer.Usage == nil && answer.ID != "" && !answer.Background {
				a.guess(t.start, g.tariffs.of(&t.request, t.start).input(&t.request))
			}
		}
	}
	t.chargeWaste()
	if t.request.Untraced && !t.failed {
		g.subjects.forget(t.run) // Such a run ends with its first success.
	}
	g.wake()
}

// chargeWaste counts the cost of a failed request, once that is known and the request was repeated.
func (t *Ticket) chargeWaste() {
	if !t.settled || !t.repeated {
		return
	}
	for _, a := range t.accounts {
		if !a.limitsCost() {
			a.add(t.start, budget.Spend{USD: t.cost})
		}
	}
}
