package enforce

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shopspring/decimal"
	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/budget"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/scope"
)

func TestACostLimitEndsOneRun(t *testing.T) {
	r := newRig(t, blocking(budget.Cost, "1", "run"))
	r.expect("requests of 30 cents", r.passing(Request{Run: "a"}, costing(30)), 4)
	r.expect("requests that reach it exactly", r.passing(Request{Run: "b"}, costing(25)), 4)
	r.expect("unpriced requests", r.passing(Request{Run: "c", Model: "free"}, costing(30)), 30)
	r.expect("requests with no answer", r.passing(Request{Run: "d", Bytes: 80}, Outcome{}), 30)
	r.expect("answers with no usage, to 20 tokens", r.passing(Request{Run: "e", Bytes: 80}, Outcome{Answer: `{"id":"c1"}`}), 5)

	r.source.Budgets[0].Limit = decimal.NewFromInt(2)
	r.sync()
	r.expect("after the limit was raised", r.passing(Request{Run: "a"}, costing(30)), 3)
	r.source.Budgets = nil
	r.sync()
	r.expect("armed without budgets", r.Armed(), false)
	r.expect("after it was removed", r.passing(Request{Run: "a"}, costing(30)), 30)
}

func TestARunIsDoneOnceItWantsMoreRetriesThanItMay(t *testing.T) {
	r := newRig(t, blocking(budget.Retries, "2", "run"))
	again := Request{Run: "a", Prompt: "p"}
	for _, outcome := range []Outcome{failure, failure, costing(1)} {
		r.expect("a try within the limit", r.send(again, outcome), true)
	}
	r.expect("first attempts at the limit", r.passing(Request{Run: "a"}, costing(1)), 30)
	r.expect("a prompt that fails", r.passing(again, failure), 1)
	r.expect("first attempts after a refusal", r.passing(Request{Run: "a"}, costing(1)), 0)
	r.expect("another run's tries", r.passing(Request{Run: "b", Prompt: "p"}, failure), 3)

	r = newRig(t, blocking(budget.Retries, "0", "run"))
	r.expect("first attempts under a limit of 0", r.passing(Request{Run: "a"}, costing(1)), 30)
	r.expect("a retry that the SDK declares", r.send(Request{Run: "a", Resend: true}, costing(1)), false)
}

func TestATaskSharesItsBudget(t *testing.T) {
	r := newRig(t, blocking(budget.Cost, "1", "task"))
	r.send(Request{Run: "a", Task: "t"}, costing(60))
	r.expect("the task's next run", r.passing(Request{Run: "b", Task: "t"}, costing(20)), 2)
	r.expect("a run outside any task", r.passing(Request{Run: "c"}, costing(20)), 5)
}

func TestWindowsOnRepeatsSpareFirstAttempts(t *testing.T) {
	billedFailure := costing(10)
	billedFailure.Failed = true
	for _, test := range []struct {
		metric      budget.Metric
		limit       string
		tries       int
		sparesFirst bool
	}{
		{budget.Retries, "5", 6, true},
		{budget.RetryCost, "0.25", 4, true},
		{budget.Multiplication, "3", 3, true},
		{budget.Waste, "0.25", 4, false},
		{budget.Cost, "0.25", 3, false},
	} {
		t.Run(string(test.metric), func(t *testing.T) {
			r := newRig(t, blocking(test.metric, test.limit, "1h"))
			storm := Request{Run: "a", Prompt: "p"}
			r.expect("tries of a storm", r.passing(storm, billedFailure), test.tries)
			r.expect("another run with the same prompt", r.send(Request{Run: "b", Prompt: "p"}, costing(0)), test.sparesFirst)
			r.expect("a first attempt of the storm's run", r.send(Request{Run: "a"}, costing(0)), test.sparesFirst)
			r.clock = r.clock.Add(time.Hour)
			r.expect("a try an hour later", r.send(storm, costing(0)), true)
		})
	}
}

func TestScopeAndTarget(t *testing.T) {
	window, perRun := blocking(budget.Cost, "1", "1h"), blocking(budget.Cost, "1", "run")
	window.Service, window.Target, perRun.Service, perRun.Target = "w", "big", "r", "big"
	r := newRig(t, window, perRun)
	of := func(service, model string) Request {
		return Request{Run: service, Model: model, Scope: scope.Scope{Service: service}}
	}
	r.expect("another service", r.passing(of("x", "big"), costing(50)), 30)
	r.expect("another model, before", r.passing(of("r", "small"), costing(50)), 30)
	r.expect("the window's model", r.passing(of("w", "big"), costing(50)), 2)
	r.expect("another model beside a spent window", r.passing(of("w", "small"), costing(50)), 30)
	r.expect("the run's model", r.passing(of("r", "big"), costing(50)), 2)
	r.expect("another model in a spent run", r.passing(of("r", "small"), costing(50)), 0)
}

func TestObservingMarksAndPasses(t *testing.T) {
	b := blocking(budget.Cost, "1", "run")
	b.Action = budget.Observe
	r, marked := newRig(t, b), 0
	for range 10 {
		var attrs evidence.Attrs
		ticket := r.Admit(t.Context(), Request{Run: "a"})
		ticket.Settle(costing(30))
		if ticket.Stamp(&attrs); ticket.Refusal() != nil {
			t.Fatal("an observing budget refused a request")
		}
		if attrs.Get(evidence.ObservedBy) == b.ID && strings.Contains(attrs.Get(evidence.BlockedWhy), "$1.00 per run") {
			marked++
		}
	}
	r.expect("marked requests", marked, 6)
}

func TestAuditedUseCountsOnce(t *testing.T) {
	b := blocking(budget.Cost, "1", "run")
	r := newRig(t, b)
	audit := func(id, usd string) {
		r.source.Uses = []Use{{Budget: b.ID, Subject: Subject{Run: id}, Spend: budget.Spend{USD: decimal.RequireFromString(usd)}}}
		r.sync()
	}
	r.send(Request{Run: "own"}, costing(50))
	audit("own", "0.5")
	r.expect("after its own request was audited", r.passing(Request{Run: "own"}, costing(10)), 5)

	audit("restarted", "0.5")
	r.send(Request{Run: "restarted"}, costing(30))
	audit("restarted", "0.5")
	r.expect("beside spend from elsewhere", r.passing(Request{Run: "restarted"}, costing(10)), 2)
}

func TestACommandCountsEveryLayerOfEveryRun(t *testing.T) {
	r := newRig(t)
	r.Gate = New(centPerToken{}, blocking(budget.Retries, "3", PerCommand).Budget)
	toolRetries := func(id string, retries int) {
		r.Audited(&run.Run{ID: id, Calls: []run.Call{{Target: run.Target{Kind: run.ToolTarget}, Attempts: make([]run.Attempt, retries+1)}}})
	}
	toolRetries("a", 1)
	toolRetries("a", 2)
	r.sync()
	r.expect("tries in another run", r.passing(Request{Run: "b", Prompt: "p"}, failure), 2)

	r.Gate = New(centPerToken{}, blocking(budget.Retries, "3", budget.PerRun).Budget)
	toolRetries("a", 4)
	r.expect("a budget of its own per run", [2]int{r.passing(Request{Run: "a"}, Outcome{}), r.passing(Request{Run: "b"}, Outcome{})}, [2]int{0, 30})
}

func TestStopsHoldWhatTheAuditPlaces(t *testing.T) {
	r := newRig(t)
	r.source.Stops = []Stop{{ID: "1", Subject: Subject{Run: "a"}}, {ID: "2", Subject: Subject{Task: "t"}}, {ID: "3", Subject: Subject{Service: "s"}}}
	r.source.Version = 7
	r.sync()
	for _, request := range []Request{{Run: "a"}, {Run: "b", Task: "t"}, {Run: "c", Scope: scope.Scope{Service: "s"}}, {Run: "d", Fallback: "s"}} {
		r.expect("stopped "+request.Run, r.send(request, Outcome{}), false)
	}
	unnamed := Request{Run: "e", Fallback: "tap/openai"}
	r.expect("a run that names no service", r.send(unnamed, Outcome{}), true)
	r.send(Request{Run: "f", Untraced: true}, failure)

	r.source.Runs = []Place{{Run: "e", Scope: scope.Scope{Service: "s"}}}
	r.sync()
	r.expect("the question", strings.Join(r.source.asked.Runs, ""), "edcba")
	r.expect("the version known with new runs", r.source.asked.Known, uint64(0))
	r.expect("that run, once audited", r.send(unnamed, Outcome{}), false)
	r.source.Stops = nil
	r.sync()
	r.expect("the version known with none", r.source.asked.Known, uint64(7))
	r.expect("after lifting", r.send(unnamed, Outcome{}), true)
}

func TestARequestWaitsForReservations(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, blocking(budget.Cost, "1", "run"))
		r.patience = patience
		first := r.Admit(t.Context(), Request{Run: "a"})
		time.AfterFunc(time.Second, func() { first.Settle(failure) })
		began := time.Now()
		r.expect("refused after the other failed", r.Admit(t.Context(), Request{Run: "a"}).Refusal() != nil, false)
		r.expect("its wait", time.Since(began), time.Second)
		refusal := r.Admit(t.Context(), Request{Run: "a"}).Refusal()
		r.expect("refused beside one that lasts", refusal != nil && strings.Contains(string(refusal.Body), "$40.96 reserved"), true)
		r.expect("both waits", time.Since(began), time.Second+patience)
	})
}

func TestRefusalsHaveEachProvidersShape(t *testing.T) {
	r := newRig(t, blocking(budget.Cost, "0", "run"))
	r.source.PagesURL = "http://pages"
	r.sync()
	for path, want := range map[string]map[string]string{
		"/v1/chat/completions":             {"error.code": "retrylens_blocked", "error.type": "invalid_request_error"},
		"/v1/messages":                     {"type": "error", "error.type": "invalid_request_error", "error.code": "retrylens_blocked"},
		"/models/claude:streamRawPredict":  {"type": "error"},
		"/v1beta/models/g:generateContent": {"error.code": "400", "error.status": "FAILED_PRECONDITION", "error.details.0.reason": "retrylens_blocked"},
		"/model/nova/converse":             {"code": "retrylens_blocked"},
	} {
		refusal := r.Admit(t.Context(), Request{Run: "a", Path: path}).Refusal()
		body := gjson.ParseBytes(refusal.Body)
		for field, value := range want {
			r.expect(path+" "+field, body.Get(field).String(), value)
		}
		r.expect(path, refusal.Status == http.StatusBadRequest && refusal.Header.Get("X-Should-Retry") == "false", true)
		r.expect(path, refusal.Header.Get("X-Amzn-Errortype") != "", strings.HasSuffix(path, "converse"))
		r.expect(path, body.Get("[error.message,message].0").Str, "retrylens_blocked: The budget “Cap” is spent: it allows a cost of $0 per run, "+
			"and has counted a cost of $0. The request was not sent. See http://pages/runs/a")
	}
}

type away struct{}

func (away) Ask(context.Context, Question) (State, error) { return State{}, errors.New("away") }

func TestARemoteGateKeepsWhatItLastKnew(t *testing.T) {
	b := blocking(budget.Cost, "1", "1h")
	b.Scope = scope.Scope{}.With("label.tenant", "acme")
	r := newRig(t)
	r.source.Budgets = []Budget{b}
	r.source.Uses = []Use{{Budget: b.ID, Slice: r.clock.UnixNano() / int64(b.SliceLength()), Spend: budget.Spend{USD: decimal.New(8, -1)}}}
	server := httptest.NewServer(Handler(&r.source, "secret"))
	defer server.Close()
	r.expect("a wrong token is refused", r.Sync(t.Context(), Remote{server.URL, "wrong"}) != nil && !r.Armed(), true)
	r.expect("the right one", r.Sync(t.Context(), Remote{server.URL, "secret"}), nil)
	r.expect("a source that is away", r.Sync(t.Context(), away{}) != nil, true)
	r.expect("requests", r.passing(Request{Run: "a", Scope: b.Scope}, costing(10)), 2)
}
