package enforce

import (
	"context"
	"flag"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/budget"
	"github.com/retrylens/retrylens/internal/run"
)

func init() {
	_ = flag.Set("rapid.seed", "19")
	_ = flag.Set("rapid.nofailfile", "true")
}

// centPerToken prices each token of any model but "free" at a cent.
type centPerToken struct{}

func (centPerToken) Price(_, model string, _ time.Time, usage run.Usage) *run.Price {
	if model == "free" {
		return nil
	}
	return &run.Price{USD: decimal.New(usage.Output+usage.Input, -2)}
}

func costing(cents int) Outcome {
	return Outcome{Answer: fmt.Sprintf(`{"usage":{"prompt_tokens":0,"completion_tokens":%d}}`, cents)}
}

var failure = Outcome{Failed: true}

func blocking(metric budget.Metric, limit, per string) Budget {
	return Budget{"b-" + per, budget.Budget{Name: "Cap", Metric: metric, Limit: decimal.RequireFromString(limit), Per: per, Action: budget.Block}}
}

// fixed is a source with one answer. It keeps the last question.
type fixed struct {
	State
	asked Question
}

func (f *fixed) Ask(_ context.Context, q Question) (State, error) {
	f.asked = q
	return f.State, nil
}

// A rig is a gate with a clock that stands still, and no patience.
type rig struct {
	*Gate
	t       testing.TB
	clock   time.Time
	source  fixed
	prompts int
}

func newRig(t testing.TB, budgets ...Budget) *rig {
	t.Helper()
	r := &rig{Gate: New(centPerToken{}), t: t, clock: time.Unix(1_800_000_000, 0)}
	r.now, r.patience, r.source.Budgets = func() time.Time { return r.clock }, 0, budgets
	r.sync()
	return r
}

func (r *rig) sync() {
	if err := r.Sync(context.Background(), &r.source); err != nil {
		r.t.Fatal(err)
	}
}

// send reports whether a request passed. One without a prompt has a new one.
func (r *rig) send(request Request, outcome Outcome) bool {
	if r.prompts++; request.Prompt == "" {
		request.Prompt = strconv.Itoa(r.prompts)
	}
	ticket := r.Admit(context.Background(), request)
	ticket.Settle(outcome)
	return ticket.Refusal() == nil
}

// passing counts how many of 30 requests pass.
func (r *rig) passing(request Request, outcome Outcome) (passed int) {
	for range 30 {
		if r.send(request, outcome) {
			passed++
		}
	}
	return passed
}

func (r *rig) expect(what string, got, want any) {
	r.t.Helper()
	if got != want {
		r.t.Errorf("%s: %v, want %v", what, got, want)
	}
}
