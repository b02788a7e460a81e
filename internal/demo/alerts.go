package demo

import (
	"context"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/scope"
)

// Pager is the receiver of the demo's alerts. Its webhook fails the first try of every message,
// so that the delivery log shows a retry.
type Pager struct {
	*http.Server
	url  string
	seen sync.Map
}

// NewPager starts the receiver on loopback.
func NewPager(ctx context.Context) (*Pager, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Pager{url: "http://" + listener.Addr().String()}
	p.Server = &http.Server{Handler: http.HandlerFunc(p.receive), ReadHeaderTimeout: time.Minute}
	go func() { _ = p.Serve(listener) }() // ends with Close
	return p, nil
}

func (p *Pager) receive(w http.ResponseWriter, r *http.Request) {
	if id := r.Header.Get("Webhook-Id"); id != "" {
		if _, again := p.seen.LoadOrStore(id, true); !again {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}
}

// Triggers are budgets and watches that the opening scenes set off. The window resolves a minute later.
func (p *Pager) Triggers() []alert.Draft {
	webhook := []alert.ChannelDraft{{Type: alert.Webhook, Access: alert.Access{URL: p.url + "/webhook"}}}
	slack := []alert.ChannelDraft{{Type: alert.Slack, Access: alert.Access{URL: p.url + "/slack"}}}
	onPlan := func(plan string) scope.Scope { return scope.Scope{}.With(scope.LabelPrefix+"plan", plan) }
	return []alert.Draft{
		{Name: "Trial plan", Event: alert.BudgetExceeded, Scope: onPlan(blockedPlan), Metric: "cost", Limit: "0.12", Action: "block", Notify: slack},
		{Name: "Paid plan", Event: alert.BudgetExceeded, Scope: onPlan(observedPlan), Metric: "cost", Limit: "0.12", Action: "observe", Notify: slack},
		{Name: "Runaway runs", Event: alert.BudgetExceeded, Metric: "retries", Limit: "20", Per: "run", Notify: webhook},
		{Name: "Wasteful runs", Event: alert.BudgetExceeded, Metric: "waste", Limit: "0.15", Per: "run", Notify: slack},
		{Name: "Retry storm", Event: alert.BudgetExceeded, Metric: "retries", Limit: "200", Per: "1m", Notify: slack},
		{Name: "Writes in doubt", Event: alert.UnknownWrite, Notify: slack},
		{Name: "Breakers", Event: alert.BreakerTrip, Notify: webhook},
	}
}
