package demo

import (
	"fmt"

	"github.com/retrylens/retrylens/internal/demo/agent"
	"github.com/retrylens/retrylens/internal/demo/scripted"
	"github.com/retrylens/retrylens/internal/run"
)

// The demo is an online shop with five agents.

// ToolTable is what the shop's owners would declare, beyond what their telemetry says.
var ToolTable = run.ToolTable{issueRefund.Name: {Deduplicates: true}, printLabel.Name: {Deduplicates: true}}

// service is one deployed agent.
type service struct {
	name, prompt  string
	team, version string
	model         agent.Model
	streams       bool
	blind         bool
	contextTokens int64
	users         []string
	tools         []agent.Tool
}

var (
	getOrder       = agent.Tool{Name: "get_order", Route: "GET /orders"}
	getCustomer    = agent.Tool{Name: "get_customer", Route: "GET /customers"}
	trackParcel    = agent.Tool{Name: "track_parcel", Route: "GET /parcels"}
	sendEmail      = agent.Tool{Name: "send_email", Route: "POST /emails", Reference: "order"}
	createTicket   = agent.Tool{Name: "create_ticket", Route: "POST /tickets", Undeclared: true}
	checkWarranty  = agent.Tool{Name: "check_warranty", Route: "GET /warranties"}
	listInvoices   = agent.Tool{Name: "list_invoices", Route: "GET /invoices"}
	getRate        = agent.Tool{Name: "get_exchange_rate", Route: "GET /rates"}
	issueRefund    = agent.Tool{Name: "issue_refund", Route: "POST /refunds", Reference: "order", Deduplicates: true}
	postEntry      = agent.Tool{Name: "post_ledger_entry", Route: "POST /entries", Reference: "order"}
	findEntry      = agent.Tool{Name: "find_ledger_entry", Route: "GET /entries", ReadsBack: postEntry.Name}
	checkStock     = agent.Tool{Name: "check_stock", Route: "GET /stock"}
	reserveStock   = agent.Tool{Name: "reserve_stock", Route: "POST /reservations", Reference: "order"}
	releaseStock   = agent.Tool{Name: "release_stock", Route: "DELETE /reservations", Compensates: reserveStock.Name}
	bookCourier    = agent.Tool{Name: "book_courier", Route: "POST /pickups", Reference: "order"}
	printLabel     = agent.Tool{Name: "print_label", Route: "POST /labels", Reference: "order", Deduplicates: true}
	quoteShipping  = agent.Tool{Name: "quote_shipping", Route: "GET /quotes"}
	askSupplier    = agent.Tool{Name: "get_supplier_eta", Route: "GET /deliveries"}
	searchReviews  = agent.Tool{Name: "search_reviews", Route: "GET /reviews"}
	searchArchive  = agent.Tool{Name: "search_archive", Route: "GET /articles"}
	getPayroll     = agent.Tool{Name: "get_payroll", Route: "GET /payroll"}
	queryWarehouse = agent.Tool{Name: "query_warehouse", Route: "GET /exports"}
	getPrices      = agent.Tool{Name: "get_competitor_prices", Route: "GET /prices", Optional: true}
)

var (
	customers = []string{"cust-1042", "cust-2210", "cust-3187", "cust-4471", "cust-5029", "cust-6634", "cust-7805"}

	support = service{
		name: "support-agent", team: "customer-care", version: "4.2.1", prompt: "Where is my order ORDER?",
		model: agent.Model{Provider: "openai", Name: "gpt-4.1"}, streams: true, contextTokens: 6000, users: customers,
		tools: []agent.Tool{getOrder, getCustomer, trackParcel, sendEmail, createTicket},
	}
	billing = service{
		name: "billing-agent", team: "finance", version: "2.0.3", prompt: "Settle the account for order ORDER.",
		model: agent.Model{Provider: "anthropic", Name: "claude-sonnet-4-5"}, contextTokens: 14000, users: []string{"finance-emea", "finance-us"},
		tools: []agent.Tool{listInvoices, getRate, issueRefund, postEntry, findEntry},
	}
	fulfilment = service{
		name: "fulfilment-agent", team: "logistics", version: FixedVersion, prompt: "Get order ORDER ready to ship.",
		model: agent.Model{Provider: "openai", Name: "gpt-4.1-mini"}, contextTokens: 3500, users: []string{"depot-north", "depot-south", "depot-west"},
		tools: []agent.Tool{checkStock, reserveStock, releaseStock, bookCourier, quoteShipping, askSupplier},
	}
	research = service{
		name: "research-agent", team: "product", version: "0.7.0", prompt: "How is the desk lamp doing this quarter?",
		model: agent.Model{Provider: "openai", Name: "gpt-5"}, contextTokens: 48000, users: []string{"team-pricing", "team-product"},
		tools: []agent.Tool{searchReviews, searchArchive, getPayroll, queryWarehouse, getPrices},
	}
	triage = service{
		name: "inbox-triage", team: "customer-care", version: "1.1.0", prompt: "Which team should get this e-mail about ORDER?",
		model: agent.Model{Provider: "openai", Name: "gpt-4o-mini"}, blind: true, contextTokens: 1200, users: []string{"shared-inbox"},
	}

	services = []service{support, billing, fulfilment, research, triage}
)

// The arguments that the scenes' models use most.
const (
	byID    = `{"id":"ORDER"}`
	byOrder = `{"order":"ORDER"}`
	lamp    = `{"id":"LAMP-7"}`
	email   = `{"order":"ORDER","to":"customer@example.com","subject":"Your order has shipped"}`
	payment = `{"order":"ORDER","amount":"89.00","currency":"EUR"}`
	oneLamp = `{"id":"R-ORDER","order":"ORDER","sku":"LAMP-7","quantity":1}`
)

func shopData(order string) map[string][]scripted.Item {
	data := map[string][]scripted.Item{
		"orders":     {{"id": order, "status": "shipped", "sku": "LAMP-7", "customer": "C-88"}},
		"customers":  {{"id": "C-88", "email": "customer@example.com", "tier": "plus"}},
		"parcels":    {{"id": order, "status": "in transit", "days_left": 2}},
		"rates":      {{"id": "EUR-USD", "rate": "1.09"}},
		"stock":      {{"id": "LAMP-7", "available": 14}},
		"quotes":     {{"id": order, "price": "6.90"}},
		"deliveries": {{"id": "LAMP-7", "days_left": 9}},
		"reviews":    {{"sku": "LAMP-7", "stars": 5}, {"sku": "LAMP-7", "stars": 4}},
		"articles":   {{"id": "lamp recall", "hits": 0}},
		"exports":    {{"id": "LAMP-7", "sold": 1840}, {"id": "payroll-2", "people": 41}},
		"prices":     {{"id": "LAMP-7", "lowest": "79.00"}},
	}
	for i := range 3 * scripted.PageSize {
		data["invoices"] = append(data["invoices"], scripted.Item{"id": fmt.Sprintf("INV-%d", 700+i), "customer": "C-88", "due": 40 + 7*i})
	}
	return data
}
