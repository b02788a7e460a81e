package demo

import (
	"context"
	"time"

	"github.com/retrylens/retrylens/internal/demo/agent"
	"github.com/retrylens/retrylens/internal/demo/scripted"
)

var retryThrice = agent.Retry{Tries: 3, Wait: 200 * time.Millisecond}

// writeScenes open a case of each kind. Most play only once, so that the queue stays short.
var writeScenes = []scene{
	{name: "three e-mails", weight: 1, rules: []string{"blind-write-retry", "unknown-write"}, play: func(ctx context.Context, s *stage) {
		u := s.setUp(support)
		u.ToolRetries.HTTP = retryThrice
		u.fail(sendEmail, scripted.LoseAnswer, scripted.LoseAnswer)
		u.run(ctx, call(getOrder, byID), call(sendEmail, email), say("I have sent you one e-mail with the details."))
	}},
	{name: "an undeclared write", rules: []string{"blind-write-retry", "unknown-write"}, play: func(ctx context.Context, s *stage) {
		u := s.setUp(support)
		u.fail(createTicket, scripted.Reset)
		open := call(createTicket, `{"order":"ORDER","topic":"damaged in transit"}`)
		u.run(ctx, open, open, say("I have opened a ticket."))
	}},
	{name: "the same key, deduplicated", weight: 1, rules: []string{"unknown-write"}, play: func(ctx context.Context, s *stage) {
		u := s.setUp(billing)
		u.SendsKeys, u.backend.Deduplicates, u.ToolRetries.HTTP = true, true, retryThrice
		u.fail(issueRefund, scripted.LoseAnswer)
		u.run(ctx, call(issueRefund, payment), say("Refunded."))
	}},
	{name: "the same key, which nobody promised to honour", rules: []string{"unknown-write"}, play: func(ctx context.Context, s *stage) {
		u := s.setUp(fulfilment)
		u.SendsKeys, u.ToolRetries.HTTP = true, retryThrice
		u.fail(bookCourier, scripted.LoseAnswer)
		u.run(ctx, call(bookCourier, byOrder), say("The courier is booked."))
	}},
	{name: "read back", rules: []string{"unknown-write"}, play: func(ctx context.Context, s *stage) {
		u := s.setUp(billing)
		u.fail(postEntry, scripted.LoseAnswer)
		u.run(ctx, call(postEntry, payment), call(findEntry, byOrder), say("The entry is in the ledger."))
	}},
	{name: "stopped", rules: []string{"unknown-write"}, play: func(ctx context.Context, s *stage) {
		u := s.setUp(billing)
		u.OnToolError = agent.HandOff
		u.fail(postEntry, scripted.LoseAnswer)
		u.run(ctx, call(postEntry, payment))
	}},
	{name: "a task starts over", rules: []string{"blind-write-retry", "unknown-write", "work-redone"}, play: func(ctx context.Context, s *stage) {
		u := s.setUp(fulfilment)
		u.OnToolError, u.job.Task = agent.Abort, "ship-"+u.order
		u.fail(bookCourier, scripted.LoseAnswer)
		for range 2 {
			u.run(ctx, call(checkStock, lamp), call(bookCourier, byOrder), say("The courier is booked."))
		}
	}},
	{name: "the same write twice", weight: 1, rules: []string{"duplicate-write"}, play: func(ctx context.Context, s *stage) {
		s.setUp(support).run(ctx, call(sendEmail, email), call(trackParcel, byID), call(sendEmail, email), say("You have mail."))
	}},
	{name: "stock reserved for nothing", rules: []string{"left-half-done"}, play: func(ctx context.Context, s *stage) {
		u := s.setUp(fulfilment)
		u.OnToolError = agent.Abort
		u.fail(bookCourier, noPickup)
		u.run(ctx, call(reserveStock, oneLamp), call(bookCourier, byOrder))
	}},
}

var noPickup = scripted.Fault{Status: 409, Message: "No courier serves this address."}
