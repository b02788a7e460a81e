package guard_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/retrylens/retrylens/guard"
	"github.com/retrylens/retrylens/internal/demo/scripted"
)

func TestEachClassGetsItsReaction(t *testing.T) {
	for name, c := range map[string]struct {
		script   scripted.Script
		requests int
		class    guard.Class
		stops    bool
	}{
		"two timeouts":       {scripted.Hang.Times(2), 3, "", false},
		"a reset":            {scripted.Script{scripted.Reset}, 2, "", false},
		"a rate limit":       {scripted.Script{scripted.RateLimited(time.Second)}, 2, "", false},
		"an outage":          {scripted.Script{unavailable.Forever()}, 3, guard.Outage, true},
		"a long Retry-After": {scripted.Script{scripted.RateLimited(time.Hour)}, 1, guard.Outage, true},
		"an empty quota":     {scripted.Script{{Status: 429, Code: "insufficient_quota"}}, 1, guard.Permanent, false},
		"404":                {scripted.Script{scripted.Status(404)}, 1, guard.Permanent, false},
		"422":                {scripted.Script{scripted.Status(422)}, 1, guard.InvalidInput, false},
		"a business rule":    {scripted.Script{{Status: 409, Message: "The account is blocked."}}, 1, guard.Rejected, false},
		"a lock":             {scripted.Script{{Status: 409, Message: "The row is locked."}}, 2, "", false},
		"403":                {scripted.Script{scripted.Status(403)}, 1, guard.Denied, true},
	} {
		t.Run(name, func(t *testing.T) {
			inShop(t, faults{"GET /orders": c.script}, func(s *shop) {
				ctx, run := s.start(guard.Config{})
				_, err := s.getOrder().Call(ctx, a1)
				s.expectClass(err, c.class)
				s.expect("GET /orders", c.requests, 0)
				if spans := len(s.spans.Ended()); spans != c.requests {
					s.Errorf("%d spans for %d attempts", spans, c.requests)
				}
				_, _ = s.listInvoices().Call(ctx, struct{}{})
				if reached := len(s.Ledger().Of("GET /invoices")) > 0; reached == c.stops || (run.Err() != nil) != c.stops {
					s.Errorf("another tool was reached: %v; Err() = %v", reached, run.Err())
				}
			})
		})
	}
}

func TestWaitsGrowToTheCapWithJitter(t *testing.T) {
	firsts := map[time.Duration]bool{}
	for range 5 {
		inShop(t, faults{"GET /orders": unavailable.Times(7)}, func(s *shop) {
			tool := s.getOrder()
			tool.Policy = guard.Policy{Tries: 8, BreakAfter: 8, FirstWait: time.Second, MaxWait: 10 * time.Second}
			_, err := tool.Call(s.Context(), a1)
			s.expectClass(err, "")
			for i, wait := range s.waits("GET /orders") {
				if middle := min(time.Second<<i, 8*time.Second); wait < middle*3/4 || wait > middle*5/4 {
					s.Errorf("wait %d = %s, want %s give or take a quarter", i+1, wait, middle)
				}
			}
			firsts[s.waits("GET /orders")[0]] = true
		})
	}
	if len(firsts) < 2 {
		t.Errorf("five runs all waited %v", firsts)
	}
}

func TestRetryAfterIsWaitedOut(t *testing.T) {
	inShop(t, faults{"GET /orders": {scripted.RateLimited(20 * time.Second)}}, func(s *shop) {
		_, _ = s.getOrder().Call(s.Context(), a1)
		if waits := s.waits("GET /orders"); len(waits) != 1 || waits[0] < 20*time.Second || waits[0] > 21*time.Second {
			s.Errorf("waits = %v, want one of just over 20s", waits)
		}
	})
}

func TestNoWaitOutlastsTheDeadline(t *testing.T) {
	inShop(t, faults{"GET /orders": {scripted.RateLimited(20 * time.Second)}}, func(s *shop) {
		ctx, cancel := context.WithTimeout(s.Context(), 5*time.Second)
		defer cancel()
		_, err := s.getOrder().Call(ctx, a1)
		s.expectClass(err, guard.RateLimited)
		if ctx.Err() != nil {
			s.Error("the call waited for a retry that could not be made")
		}
	})
}

func TestIncompleteResultsAreFailures(t *testing.T) {
	for want, fault := range map[string]scripted.Fault{"5 of 15 items": scripted.FirstPage, "24h0m": scripted.Stale} {
		inShop(t, faults{"GET /invoices": {fault, scripted.OK, fault.Forever()}}, func(s *shop) {
			tool := s.listInvoices()
			if got, err := tool.Call(s.Context(), struct{}{}); err != nil || got.Cursor == "" {
				s.Errorf("after one retry: %+v, %v", got, err)
			}
			if got, err := tool.Call(s.Context(), struct{}{}); err == nil || got.Items != nil || !strings.Contains(err.Error(), want) {
				s.Errorf("got %+v, %v; want no items and an error with %q", got, err, want)
			}
			s.expect("GET /invoices", 5, 0)
		})
	}
}

func TestOneBudgetForAllGoroutines(t *testing.T) {
	inShop(t, faults{"GET /orders": {unavailable.Forever()}}, func(s *shop) {
		const callers, budget = 20, 7
		s.Faults["GET /orders"][0].Delay = time.Second // every first try is under way before one fails
		tool := s.getOrder()
		tool.Policy.BreakAfter = 1000
		ctx, run := s.start(guard.Config{Budget: guard.Budget{Retries: budget}})
		var calling sync.WaitGroup
		for i := range callers {
			calling.Go(func() { _, _ = tool.Call(ctx, order{fmt.Sprint(i)}) })
		}
		calling.Wait()
		s.expect("GET /orders", callers+budget, 0)
		if !errors.Is(run.Err(), guard.ErrBudgetSpent) {
			s.Errorf("Err() = %v", run.Err())
		}
	})
}

func TestToolsInsideToolsDoNotMultiply(t *testing.T) {
	inShop(t, faults{"GET /orders": {unavailable.Forever()}}, func(s *shop) {
		outer := &guard.Read[order, item]{Name: "outer", Do: s.getOrder().Call}
		_, err := outer.Call(s.Context(), a1)
		s.expectClass(err, guard.Outage)
		s.expect("GET /orders", 3, 0)
	})
}

func TestBreakerIsSharedByRuns(t *testing.T) {
	inShop(t, faults{"GET /orders": unavailable.Times(6)}, func(s *shop) {
		tool := s.getOrder()
		play := func(requestsSoFar int, want guard.Outcome) guard.Report {
			s.Helper()
			ctx, run := s.start(guard.Config{Tools: []guard.Tool{tool}})
			if _, err := run.Offer(ctx); err == nil {
				run.Dispatch(ctx, "1", "get_order", `{"order":"A-1"}`)
			}
			s.expect("GET /orders", requestsSoFar, 0)
			return s.expectEnd(ctx, run, nil, want)
		}
		play(3, guard.HandedOff)
		play(5, guard.HandedOff)
		if report := play(5, guard.HandedOff); !strings.HasPrefix(report.Reason, "get_order is unavailable") {
			s.Errorf("reason = %q", report.Reason)
		}
		time.Sleep(31 * time.Second)
		play(6, guard.HandedOff)
		time.Sleep(31 * time.Second)
		play(7, guard.Completed)

		var events []string
		for _, span := range s.spans.Started() {
			for _, event := range span.Events() {
				events = append(events, strings.TrimPrefix(event.Name, "retrylens.breaker."))
			}
		}
		if got, want := strings.Join(events, " "), "opened rejected half_opened opened half_opened closed"; got != want {
			s.Errorf("events = %s, want %s", got, want)
		}
	})
}

func TestRefusalsDoNotOpenTheBreaker(t *testing.T) {
	inShop(t, nil, func(s *shop) {
		tool := s.getOrder()
		for range 10 {
			_, _ = tool.Call(s.Context(), order{"none"})
		}
		s.expect("GET /orders", 10, 0)
	})
}

func TestRunGoesOnWithoutAnOptionalTool(t *testing.T) {
	inShop(t, faults{"GET /invoices": {unavailable.Forever()}}, func(s *shop) {
		optional := s.listInvoices()
		optional.Optional, optional.Policy.BreakAfter = true, 2
		for range 2 {
			ctx, run := s.start(guard.Config{Tools: []guard.Tool{s.getOrder(), optional}})
			result := run.Dispatch(ctx, "1", "list_invoices", "")
			offered, err := run.Offer(ctx)
			if !result.IsError || err != nil || !slices.Equal(offered, []string{"get_order"}) {
				s.Errorf("result %+v, then offered %v, %v", result, offered, err)
			}
			if report := s.expectEnd(ctx, run, nil, guard.Completed); len(report.Failed) != 1 {
				s.Errorf("the report does not name what was missing: %s", report)
			}
		}
		s.expect("GET /invoices", 2, 0)
	})
}
