package enforce

import (
	"fmt"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/budget"
	"github.com/retrylens/retrylens/internal/format"
)

// slicesPerWindow is how finely a window slides. It forgets a slice once that slice's start has left it.
const slicesPerWindow = 100

// Budget is one that observes or blocks.
type Budget struct {
	ID string `json:"id"`
	budget.Budget
}

// SliceLength is that of the slices in which a window's use is counted, and 0 for any other budget.
func (b *Budget) SliceLength() time.Duration { return b.Window() / slicesPerWindow }

// A rule is a budget in force.
type rule struct {
	Budget
	sliceLength time.Duration
	// While an account has counted less than most and reserved less than little, it is far from its limit.
	most, little decimal.Decimal
	// shared is the one account of a budget that is neither per run nor per task.
	shared *account
}

func newRule(b Budget) *rule {
	r := &rule{sliceLength: b.SliceLength()}
	if r.set(b); b.Per != budget.PerRun && b.Per != budget.PerTask {
		r.shared = &account{rule: r}
	}
	return r
}

// set gives amounts the exponent that prices have, since decimals of two exponents are slow to compare.
func (r *rule) set(b Budget) {
	const places = 12
	if r.Budget = b; b.Metric.InDollars() {
		r.Limit = b.Limit.Add(decimal.New(0, -places))
		r.most, r.little = b.Limit.Mul(decimal.New(9, -1)).Round(places), b.Limit.DivRound(decimal.NewFromInt(40), places)
	}
}

// countsAlike reports whether the rule's accounts still hold for a changed budget.
func (r *rule) countsAlike(b *Budget) bool {
	return r.ID == b.ID && r.Scope == b.Scope && r.Target == b.Target && r.Metric == b.Metric && r.Per == b.Per
}

func (r *rule) sliceOf(at time.Time) int64 {
	if r.sliceLength == 0 {
		return 0
	}
	return at.UnixNano() / int64(r.sliceLength)
}

// An account is the use of a budget by one run, task, window or command.
type account struct {
	rule *rule
	// slices are in order of time. There is only one outside a window.
	slices   []slice
	total    budget.Spend
	reserved decimal.Decimal
	// guessed is the sum of the slices', and part of the total.
	guessed decimal.Decimal
	// refusedAt is the limit under which a request was refused.
	refusedAt *decimal.Decimal
	// runs holds what each run spent that was given to Gate.Audited, and audited their sum.
	runs    map[string]budget.Spend
	audited budget.Spend
}

type slice struct {
	number int64
	// own passed through this gate, and others did not.
	own, others budget.Spend
	// guessed stands for the answers that reported no usage. No audit counts it.
	guessed decimal.Decimal
}

func (a *account) slice(number int64) *slice {
	at := len(a.slices)
	for at > 0 && a.slices[at-1].number >= number {
		at--
	}
	if at == len(a.slices) || a.slices[at].number != number {
		a.slices = slices.Insert(a.slices, at, slice{number: number})
	}
	return &a.slices[at]
}

func (a *account) add(at time.Time, spend budget.Spend) {
	s := a.slice(a.rule.sliceOf(at))
	s.own, a.total = s.own.Plus(spend), a.total.Plus(spend)
}

func (a *account) guess(at time.Time, usd decimal.Decimal) {
	s := a.slice(a.rule.sliceOf(at))
	s.guessed, a.guessed, a.total.USD = s.guessed.Add(usd), a.guessed.Add(usd), a.total.USD.Add(usd)
}

// learn takes in what the audit found in a slice. That includes an unknown part of the gate's own
// count, so only what exceeds the whole of it is surely others'. Nothing is ever counted twice.
func (a *account) learn(number int64, audited budget.Spend) {
	s := a.slice(number)
	beyond := audited.Minus(s.own)
	// What was known to be others' stays so, unless a new audit finds less in all.
	others := budget.Spend{
		Calls:    max(beyond.Calls, min(s.others.Calls, audited.Calls)),
		Attempts: max(beyond.Attempts, min(s.others.Attempts, audited.Attempts)),
		Retries:  max(beyond.Retries, min(s.others.Retries, audited.Retries)),
		USD:      decimal.Max(beyond.USD, decimal.Min(s.others.USD, audited.USD)),
	}
	s.others, a.total = others, a.total.Minus(s.others).Plus(others)
}

func (a *account) learnRun(id string, spent budget.Spend) {
	if a.runs == nil {
		a.runs = map[string]budget.Spend{}
	}
	a.audited, a.runs[id] = a.audited.Minus(a.runs[id]).Plus(spent), spent
	a.learn(0, a.audited)
}

func (a *account) spent(now time.Time) budget.Spend {
	for gone := a.rule.sliceOf(now) - slicesPerWindow; len(a.slices) > 0 && a.slices[0].number <= gone; a.slices = a.slices[1:] {
		s := &a.slices[0]
		a.total, a.guessed = a.total.Minus(s.own).Minus(s.others).Minus(budget.Spend{USD: s.guessed}), a.guessed.Sub(s.guessed)
	}
	return a.total
}

// exhaust ends a run, task or command that asked for more than its limit. A refused retry adds
// nothing to the count, so without this its other requests would go on.
func (a *account) exhaust() {
	if a.rule.sliceLength == 0 {
		a.refusedAt = new(a.rule.Limit)
	}
}

func (a *account) exhausted() bool {
	return a.refusedAt != nil && a.refusedAt.Equal(a.rule.Limit) && a.rule.Refuses(a.total, true)
}

func (a *account) limitsCost() bool { return a.rule.Metric == budget.Cost }

// isHeld reports whether requests in flight have reserved what is left.
func (a *account) isHeld() bool {
	return a.reserved.IsPositive() && !a.isAmple() && a.total.USD.Add(a.reserved).Cmp(a.rule.Limit) >= 0
}

// isAmple reports whether the budget would last if the requests in flight cost four times their estimates.
func (a *account) isAmple() bool {
	return a.total.USD.LessThan(a.rule.most) && a.reserved.LessThan(a.rule.little)
}

// why avoids the words by which libraries take an error for a rate limit or an overlong prompt.
func (a *account) why(spent budget.Spend, held bool) string {
	r := a.rule
	use := r.Metric.Phrase(r.Metric.Of(spent).Sub(a.guessed))
	if a.guessed.IsPositive() {
		use += fmt.Sprintf(", and an estimated %s for answers that reported no usage", format.Money(a.guessed))
	}
	if held {
		use += fmt.Sprintf(", and %s reserved for requests in flight", format.Money(a.reserved))
	}
	why := fmt.Sprintf("The budget “%s” is spent: it allows %s per %s, and has counted %s.", r.Name, r.Metric.Phrase(r.Limit), r.Unit(), use)
	if r.SparesFirstAttempts() {
		why += " First attempts still pass."
	}
	return why
}
