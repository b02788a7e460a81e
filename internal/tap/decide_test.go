package tap

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/audit/price"
	"github.com/retrylens/retrylens/internal/budget"
	"github.com/retrylens/retrylens/internal/enforce"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/scope"
)

// threeCents is an answer that costs that much.
const threeCents = `{"id":"c1","model":"gpt-4.1","choices":[{"finish_reason":"stop"}],"usage":{"prompt_tokens":3000,"completion_tokens":3000}}`

func traceparent(run int) string { return fmt.Sprintf("00-%032x-b7ad6b7169203331-01", run) }

func gateOf(metric budget.Metric, limit int64, per string, within scope.Scope) *enforce.Gate {
	return enforce.New(price.New(nil), budget.Budget{
		Name: "Cap", Scope: within, Metric: metric, Limit: decimal.NewFromInt(limit), Per: per, Action: budget.Block,
	})
}

// counting answers 503 to a body that asks for trouble.
func counting(requests *atomic.Int64) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "trouble") {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, threeCents)
	}
}

func TestLoopsSpendTheLimitAndOneRequest(t *testing.T) {
	for _, clients := range []int{1, 50} {
		var served atomic.Int64
		r := newRig(t, counting(&served))
		r.proxy.Gate = gateOf(budget.Cost, 1, budget.PerRun, scope.Scope{})
		var loops sync.WaitGroup
		for range clients {
			loops.Go(func() {
				for range 100 {
					if r.sendUnrecorded(http.MethodPost, chatPath, question, "Traceparent", traceparent(1)).status != http.StatusOK {
						return
					}
				}
			})
		}
		if loops.Wait(); served.Load() > 34 || clients == 1 && served.Load() < 34 {
			t.Errorf("%d clients got %d answers at $0.03 for $1, want 34", clients, served.Load())
		}
	}
}

func TestARefusalIsRecordedAndToolsPass(t *testing.T) {
	var served atomic.Int64
	r := newRig(t, counting(&served), "up=503")
	r.proxy.Gate = gateOf(budget.Cost, 0, "1h", scope.Scope{})
	got := r.send(http.MethodPost, chatPath, question)
	if got.status != http.StatusBadRequest || got.header.Get("X-Should-Retry") != "false" || !strings.Contains(got.body, `"code":"retrylens_blocked"`) {
		t.Errorf("got %d, %v, %s", got.status, got.header, got.body)
	}
	wantAttrs(t, got.record, evidence.BlockedBy, "Cap", "error.type", "400", "gen_ai.request.model", "gpt-4.1", evidence.TapFault, "")
	if knock := r.send(http.MethodPost, chatPath, question); knock.record.Trace != got.record.Trace || served.Load() != 0 {
		t.Errorf("a second try began another run, or %d requests were sent", served.Load())
	}
	// The refusals took no step of the drill.
	for _, want := range []int{http.StatusServiceUnavailable, http.StatusOK} {
		if mail := r.send(http.MethodPost, "/up/v1/messages", `{"to":"a@example.com"}`); mail.status != want {
			t.Errorf("a tool's request got %d, want %d", mail.status, want)
		}
	}
}

func TestAStormIsCutAndFirstAttemptsPass(t *testing.T) {
	trouble := strings.Replace(question, "order", "trouble", 1)
	for name, header := range map[string][]string{"traced": {"Traceparent", traceparent(1)}, "untraced": nil} {
		var served atomic.Int64
		r := newRig(t, counting(&served))
		r.proxy.Gate = gateOf(budget.Retries, 2, "1h", scope.Scope{})
		var statuses []int
		for _, body := range []string{trouble, trouble, trouble, trouble, question, trouble, question} {
			statuses = append(statuses, r.send(http.MethodPost, chatPath, body, header...).status)
		}
		statuses = append(statuses, r.send(http.MethodPost, chatPath, trouble, "Traceparent", traceparent(2)).status)
		if got, want := fmt.Sprint(statuses), "[503 503 503 400 200 400 200 503]"; got != want {
			t.Errorf("%s: %s, want %s", name, got, want)
		}
	}
}

func TestEveryWayOutGivesTheReservationBack(t *testing.T) {
	var arrived atomic.Int64
	r := newRig(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		switch arrived.Add(1); {
		case strings.Contains(string(body), "stream"):
			<-request.Context().Done()
		case strings.Contains(string(body), "reset"):
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(http.StatusInternalServerError)
	}))
	// One reservation for this model takes all of the budget.
	r.proxy.Gate = gateOf(budget.Cost, 1, "1h", scope.Scope{})
	r.abandon(chatPath, `{"model":"o1-pro","stream":true}`, func() bool { return arrived.Load() == 1 })
	await(t, r.records)
	r.send(http.MethodPost, chatPath, `{"model":"o1-pro","input":"reset"}`)
	r.send(http.MethodPost, chatPath, `{"model":"o1-pro"}`)
	r.upstream.Close()
	r.send(http.MethodPost, chatPath, `{"model":"o1-pro"}`)

	over, cancel := context.WithCancel(t.Context())
	cancel()
	for i, want := range []bool{false, true} {
		if blocked := r.proxy.Gate.Admit(over, enforce.Request{Model: "o1-pro"}).Blocked(); blocked != want {
			t.Errorf("request %d afterwards: blocked is %t", i, blocked)
		}
	}
}

func TestClaimsAreReadAndOursAreDropped(t *testing.T) {
	forwarded := make(chan http.Header, 1)
	r := newRig(t, http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) { forwarded <- request.Header }))
	r.proxy.Gate = gateOf(budget.Cost, 0, "1h", scope.Scope{Service: "support", User: "u 1"}.With("label.tenant", "acme").With("environment", "prod"))
	for _, test := range []struct {
		header  []string
		baggage string
	}{
		{[]string{
			"retrylens-service", "support", "Retrylens-Task", "t1", "Retrylens-User", "u 1", "Retrylens-Label-Tenant", "acme",
			"Retrylens-Environment", "prod", "Baggage", "retrylens.task.id=other",
		}, ""},
		{[]string{
			"Baggage", "retrylens.task.id=t1, user.id=u%201;p,retrylens.service=support",
			"Baggage", "card=4242,retrylens.label.tenant=acme,deployment.environment.name=prod",
		}, "user.id=u%201;p,card=4242,deployment.environment.name=prod"},
	} {
		got := r.send(http.MethodPost, chatPath, question, test.header...)
		if got.status != http.StatusBadRequest || got.record.Origin.Service != "support" {
			t.Errorf("%q: status %d, service %q", test.header, got.status, got.record.Origin.Service)
		}
		wantAttrs(t, got.record, "retrylens.task.id", "t1", "user.id", "u 1", "retrylens.label.tenant", "acme", "card", "")
		r.send(http.MethodGet, "/up/orders", "", test.header...)
		if header := await(t, forwarded); header.Get("Baggage") != test.baggage || strings.Contains(strings.ToLower(fmt.Sprint(header)), "retrylens") {
			t.Errorf("%q was forwarded as %q", test.header, header)
		}
	}
	if other := r.send(http.MethodPost, chatPath, question, "Retrylens-Service", "support"); other.status != http.StatusOK {
		t.Errorf("a request outside the scope got %d", other.status)
	}
}
