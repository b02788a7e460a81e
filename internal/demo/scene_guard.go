package demo

import (
	"context"
	"time"

	"github.com/retrylens/retrylens/guard"
	"github.com/retrylens/retrylens/internal/demo/scripted"
)

var briskPolicy = guard.Policy{FirstWait: 200 * time.Millisecond, BreakAfter: 3, BreakFor: 2 * time.Second}

// guardScenes show the remedy.
var guardScenes = []scene{
	{name: "naive", rules: []string{"blind-write-retry", "permanent-retried", "unknown-write"}, play: func(ctx context.Context, s *stage) {
		u, replies := sameFaults(s)
		u.ToolRetries.Framework = retryThrice
		id := u.run(ctx, replies...)
		s.highlight(func(h *Highlights) { h.Naive = id })
	}},
	{name: "guarded", rules: []string{"unknown-write"}, play: func(ctx context.Context, s *stage) {
		u, replies := sameFaults(s)
		u.player = u.Guard(briskPolicy)
		id := u.run(ctx, replies...)
		s.highlight(func(h *Highlights) { h.Guarded = id })
	}},
	{name: "parked and resumed", play: func(ctx context.Context, s *stage) {
		u := s.setUp(fulfilment)
		u.Tools, u.job.Task = append(u.Tools, printLabel), "ship-"+u.order
		u.backend.Deduplicates, u.provider.Faults = true, scripted.Script{scripted.RateLimited(time.Second)}
		u.fail(printLabel, unavailable.Times(3)...)
		u.player = u.Guard(briskPolicy)
		for _, wait := range []time.Duration{0, briskPolicy.BreakFor + time.Millisecond} {
			pause(ctx, wait)
			u.run(ctx, call(reserveStock, oneLamp), call(printLabel, byOrder), say("Ready for pickup."))
		}
	}},
	{name: "compensated", weight: 1, play: func(ctx context.Context, s *stage) {
		lockedOut(ctx, s.setUp(fulfilment))
	}},
	{name: "a compensation fails", play: func(ctx context.Context, s *stage) {
		u := s.setUp(fulfilment)
		u.fail(releaseStock, scripted.Fault{Status: 409, Message: "The item has already been picked."})
		lockedOut(ctx, u)
	}},
}

// sameFaults is one job under the same faults: an order that does not exist, and a mail server that
// sends the first two e-mails without saying so.
func sameFaults(s *stage) (*setup, []scripted.Reply) {
	u := s.setUp(support)
	u.order, u.job.User, u.contextTokens = "A-20417", customers[0], support.contextTokens
	u.backend.Data = shopData(u.order)
	u.fail(sendEmail, scripted.LoseAnswer, scripted.LoseAnswer)
	return u, []scripted.Reply{call(getOrder, `{"id":"A-0"}`), call(getOrder, byID), call(sendEmail, email), say("I have sent you one e-mail.")}
}

// lockedOut reserves stock, and is then denied the courier.
func lockedOut(ctx context.Context, u *setup) {
	u.fail(bookCourier, scripted.Fault{Status: 403, Message: "This depot's courier account is suspended."})
	u.player = u.Guard(briskPolicy)
	u.run(ctx, call(reserveStock, oneLamp), call(bookCourier, byOrder))
}
