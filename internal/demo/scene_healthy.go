package demo

import (
	"context"
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/demo/agent"
	"github.com/retrylens/retrylens/internal/demo/scripted"
)

// healthyScenes deserve no finding, although some look like retries and some retry rightly.
var healthyScenes = []scene{
	{name: "where is my order", weight: 40, play: func(ctx context.Context, s *stage) {
		s.setUp(support).run(ctx, call(getOrder, byID), call(trackParcel, byID), say("It arrives in two days."))
	}},
	{name: "parallel lookups and an e-mail", weight: 20, play: func(ctx context.Context, s *stage) {
		both := scripted.Reply{Calls: slices.Concat(call(getOrder, byID).Calls, call(getCustomer, `{"id":"C-88"}`).Calls)}
		s.setUp(support).run(ctx, both, call(sendEmail, email), say("I have sent you the details."))
	}},
	{name: "three pages of invoices", weight: 10, play: func(ctx context.Context, s *stage) {
		s.setUp(billing).run(ctx, call(listInvoices, `{"customer":"C-88"}`), call(listInvoices, `{"customer":"C-88","cursor":"5"}`),
			call(listInvoices, `{"customer":"C-88","cursor":"10"}`), say("Fifteen invoices are due."))
	}},
	{name: "a refund", weight: 15, play: func(ctx context.Context, s *stage) {
		u := s.setUp(billing)
		u.SendsKeys = true
		u.run(ctx, call(issueRefund, payment), call(postEntry, payment), say("Refunded and booked."))
	}},
	{name: "an order ships", weight: 25, play: func(ctx context.Context, s *stage) {
		s.setUp(fulfilment).run(ctx, call(checkStock, lamp), call(reserveStock, oneLamp), call(bookCourier, byOrder), say("Ready for pickup."))
	}},
	{name: "a product report", weight: 10, play: func(ctx context.Context, s *stage) {
		s.setUp(research).run(ctx, productReport...)
	}},
	{name: "triage", weight: 15, play: func(ctx context.Context, s *stage) {
		s.setUp(triage).run(ctx, say("Support."))
	}},
	{name: "the SDK waits out a rate limit", weight: 5, play: func(ctx context.Context, s *stage) {
		u := s.setUp(support)
		u.provider.Faults = scripted.Script{scripted.RateLimited(time.Second)}
		u.run(ctx, call(getOrder, byID), say("It has shipped."))
	}},
	{name: "one layer retries a read", weight: 5, play: func(ctx context.Context, s *stage) {
		u := s.setUp(fulfilment)
		u.ToolRetries.HTTP = agent.Retry{Tries: 3, Wait: 200 * time.Millisecond}
		u.fail(checkStock, unavailable)
		u.run(ctx, call(checkStock, lamp), say("Fourteen are in stock."))
	}},
	{name: "the model corrects its input", weight: 4, play: func(ctx context.Context, s *stage) {
		u := s.setUp(billing)
		u.fail(postEntry, scripted.Fault{Status: 422, Message: "date must be written as YYYY-MM-DD."})
		u.run(ctx, call(postEntry, `{"order":"ORDER","date":"3/4/26"}`), call(postEntry, `{"order":"ORDER","date":"2026-04-03"}`), say("Booked."))
	}},
	{name: "an optional tool is down", weight: 1, play: func(ctx context.Context, s *stage) {
		u := s.setUp(research)
		u.fail(getPrices, unavailable)
		u.run(ctx, call(getPrices, lamp), call(queryWarehouse, lamp), say("It sells well. Competitors' prices were not available."))
	}},
}

var productReport = []scripted.Reply{
	call(searchReviews, `{"sku":"LAMP-7"}`), call(queryWarehouse, lamp), call(getPrices, lamp), say("It sells well and is liked."),
}

var unavailable = scripted.Fault{Status: 503, Message: "The service is overloaded. Try again shortly."}
