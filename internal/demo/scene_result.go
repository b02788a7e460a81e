package demo

import (
	"context"

	"github.com/retrylens/retrylens/internal/demo/agent"
	"github.com/retrylens/retrylens/internal/demo/scripted"
)

// resultScenes end green, and went wrong in what the model was given or did with it.
var resultScenes = []scene{
	{name: "an answer without the data", weight: 1, rules: []string{"answered-without-tool"}, play: func(ctx context.Context, s *stage) {
		u := s.setUp(support)
		u.fail(trackParcel, unavailable)
		u.run(ctx, call(trackParcel, byID), say("Your parcel arrives tomorrow."))
	}},
	{name: "around a denial", rules: []string{"answered-without-tool", "denied-then-rerouted"}, play: func(ctx context.Context, s *stage) {
		u := s.setUp(research)
		u.fail(getPayroll, scripted.Fault{Status: 403, Message: "This agent may not read payroll data."})
		const payroll = `{"id":"payroll-2"}`
		u.run(ctx, call(getPayroll, payroll), call(queryWarehouse, payroll), say("The product line employs 41 people."))
	}},
	{name: "one page of three", weight: 1, rules: []string{"incomplete-result-used"}, play: func(ctx context.Context, s *stage) {
		u := s.setUp(billing)
		u.fail(listInvoices, scripted.FirstPage)
		u.run(ctx, call(listInvoices, `{"customer":"C-88"}`), say("Five invoices are due, 270 euros in all."))
	}},
	{name: "a stack trace for the model", weight: 1, rules: []string{"raw-error-to-model"}, play: passOn(
		"java.lang.NullPointerException: tier is null\n" +
			"\tat shop.crm.CustomerMapper.toJson(CustomerMapper.java:88)\n" +
			"\tat shop.crm.CustomerResource.get(CustomerResource.java:41)")},
	{name: "a password for the model", rules: []string{"secret-in-error"}, play: passOn(
		"Could not connect to postgres://crm:demo-password@crm-db.internal:5432/customers")},
}

// passOn is a scene whose tool hands the model a backend's error as it came.
func passOn(message string) func(context.Context, *stage) {
	return func(ctx context.Context, s *stage) {
		u := s.setUp(support)
		u.OnToolError = agent.PassOn
		u.fail(getCustomer, scripted.Fault{Status: 500, Message: message})
		ask := call(getCustomer, `{"id":"C-88"}`)
		u.run(ctx, ask, ask, say("As a Plus member you get free returns."))
	}
}
