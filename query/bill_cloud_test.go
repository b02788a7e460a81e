package query_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/retrylens/retrylens/internal/audit/price"
	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/bill/export"
	"github.com/retrylens/retrylens/internal/bill/sheet"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store/storetest"
	"github.com/retrylens/retrylens/query"
)

// callAt is a call of 100,000 tokens at list price.
func callAt(provider, model string) run.Call {
	call := storetest.Call(run.Target{Kind: run.ModelTarget, Provider: provider, Name: model}, noon)
	a := &call.Attempts[0]
	a.Usage = &run.Usage{Input: 1e5}
	a.Price = price.New(nil).Price(provider, model, noon, *a.Usage)
	call.CostUSD = a.Cost()
	return call
}

func TestCloudBillsMeetTheirTelemetry(t *testing.T) {
	deployment := callAt("azure.ai.openai", "gpt-4o-2024-11-20")
	deployment.Attempts[0].Target.Name, deployment.Attempts[0].ResponseModel = "prod", "gpt-4o-2024-11-20"
	r, s := stored(t, earlierRun(), storetest.Run(1, deployment), storetest.Run(2, callAt("aws.bedrock", "us.meta.llama3-3-70b-instruct-v1:0")),
		storetest.Run(3, callAt("gcp.vertex_ai", "gemini-2.0-flash-001")), storetest.Run(4, callAt("azure.ai.openai", "o3-mini")))
	// Azure bills twice the calls, AWS a tenth less for the same, and Google what was logged.
	importBill(t, s, bill.Import{}, `ChargePeriodStart,ProviderName,ServiceName,SkuMeter,PricingQuantity,PricingUnit,BilledCost,BillingCurrency
2025-03-04T12:00:00Z,Microsoft,Foundry Models,gpt 4o 1120 Inp glbl Tokens,200,1K,0.5,USD
2025-03-04T12:00:00Z,Microsoft,Foundry Models,Reasoner S Inp glbl Tokens,100,1K,0.11,USD
2025-03-04T12:00:00Z,AWS,Amazon Bedrock,USE1-Llama3-3-70B-input-tokens,100,1K tokens,0.0648,USD
2025-03-04T12:00:00Z,Google Cloud,Vertex AI,Gemini 2.0 Flash Text Input - Predictions,100000,count,0.01,USD
`)
	azure, aws := "4 closed gpt-4o: 0.5 - 0.25 = 0 + 0 + 0 + 0.25 [0 0]", "4 closed llama3-3-70b-instruct: 0.0648 - 0.072 = 0 + 0 + -0.0072 + 0 [0 0]"
	google := "4 closed gemini-2.0-flash-001: 0.01 - 0.01 = 0 + 0 + 0 + 0 [0 0]"
	unmapped := []string{azure, "4 closed : 0.11 - 0 = 0 + 0 + 0 + 0.11 [0 0]", "4 closed o3-mini: 0 - 0.11 = 0 + 0 + 0 + -0.11 [0 0]", aws, google}
	mapTo := func(m bill.Mapping) string {
		t.Helper()
		m.Meter = "Reasoner S Inp glbl Tokens"
		if err := s.MapMeter(t.Context(), m); err != nil {
			t.Fatal(err)
		}
		meters, err := r.BillMeters(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		return fmt.Sprint(len(meters), meters[0], meters[1])
	}
	if got := mapTo(bill.Mapping{Model: "o3-mini", Kind: bill.InputTokens}); !strings.HasSuffix(got, "{{Reasoner S Inp glbl Tokens o3-mini input} true azure 0.11}") {
		t.Errorf("meters: %s", got)
	}
	expectBills(t, r, query.BillFilter{}, azure, aws, "4 closed o3-mini: 0.11 - 0.11 = 0 + 0 + 0 + 0 [0 0]", google)
	if got := mapTo(bill.Mapping{}); !strings.HasPrefix(got, "4 {{Reasoner S Inp glbl Tokens  } false azure 0.11}") {
		t.Errorf("meters: %s", got)
	}
	if sum := expectBills(t, r, query.BillFilter{}, unmapped...).Totals; sum.UnknownMetersUSD.String() != "0.11" {
		t.Errorf("unknown meters: %s", sum.UnknownMetersUSD)
	}
}

func TestThePreviewHasTheDollarsBeforeAndAfter(t *testing.T) {
	r, s := stored(t, earlierRun())
	const usage, cost = "date,provider,model,input_tokens,output_tokens\n", "date,provider,model,cost_usd\n"
	importBill(t, s, bill.Import{Name: "usage"}, usage+"2025-03-03,openai,gpt-4o,1000000,0\n2025-03-04,openai,gpt-4o,2000000,0\n2025-03-05,openai,gpt-4o,4000000,0\n")
	for _, test := range []struct{ account, text, want string }{
		{"", cost + "2025-03-04,openai,gpt-4o,2\n2025-03-04,openai,gpt-4o,2.9\n", "5 to 4.9, replaces 0, may repeat 0"},
		{"acme", cost + "2025-03-04,openai,gpt-4o,5\n", "5 to 10, replaces 0, may repeat 1"},
		{"", usage + "2025-03-03,openai,gpt-4o,0,0\n2025-03-05,openai,gpt-4o,400000,0\n", "17.5 to 6, replaces 1, may repeat 0"},
	} {
		file, err := export.Read(strings.NewReader(test.text), sheet.Options{})
		if err != nil {
			t.Fatal(err)
		}
		p, err := r.PreviewUpload(t.Context(), query.BillUpload{Account: test.account, File: file})
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprintf("%s to %s, replaces %d, may repeat %d", p.BeforeUSD, p.AfterUSD, len(p.Replaces), len(p.OtherAccounts)); got != test.want {
			t.Errorf("got %s, want %s", got, test.want)
		}
	}
}

func TestTheRunsBehindTheGapAddUpToIt(t *testing.T) {
	lost := func(id int, target run.Target, at time.Time) *run.Run {
		call := storetest.Call(target, at, 3)
		for i, billing := range []run.Billing{run.Unlogged, run.Unlogged, run.Unmatched} { // the tap's is the only record
			call.Attempts[i].Usage.FromTap, call.Attempts[i].Billing = true, billing
		}
		return storetest.Run(id, call)
	}
	today := bill.DayOf(time.Now()).From
	r, s := stored(t, earlierRun(), lost(1, storetest.Model, noon), lost(2, storetest.Model, today),
		lost(3, run.Target{Kind: run.ModelTarget, Provider: "anthropic", Name: "claude-sonnet-4-5"}, noon))
	importBill(t, s, bill.Import{}, "date,provider,model,cost_usd\n2025-03-04,openai,gpt-4o,0.03\n"+today.Format(time.DateOnly)+",openai,gpt-4o,0.03\n")
	bills, err := r.Bills(t.Context(), query.BillFilter{})
	if err != nil {
		t.Fatal(err)
	}
	got := []string{fmt.Sprint("total ", bills.Totals.Logged.CostUSD, bills.Totals.Gap.TapProven, bills.Providers, bills.Unbilled)}
	for _, one := range bills.Runs {
		got = append(got, fmt.Sprint(strings.TrimLeft(one.ID, "0"), " ", one.Logged.CostUSD, one.Tapped.CostUSD))
	}
	if diff := cmp.Diff([]string{"total 0.01 0.02 [openai] [{anthropic 0.03}]", "1 0.01 0.02"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestLoopsAreACauseOfTheirOwn(t *testing.T) {
	turn, repeat := storetest.Call(storetest.Model, noon), storetest.Call(run.Target{Kind: run.ToolTarget, Name: "search"}, noon.Add(time.Minute))
	turn.Loop, turn.LoopCostUSD, repeat.Loop = 1, turn.CostUSD, 1
	looping := storetest.Run(2, turn, repeat, turn, repeat, storetest.Call(storetest.Model, noon.Add(time.Hour), 2))
	looping.LoopCostUSD = turn.CostUSD.Add(turn.CostUSD)
	looping.Loops = []run.Loop{{Tools: []string{"search"}, Rounds: 2, CostUSD: looping.LoopCostUSD}}
	r, _ := stored(t, storetest.Run(1, storetest.Call(storetest.Model, noon.Add(-bill.Day))), looping)
	c, err := r.Compare(t.Context(), query.Range(bill.DayOf(noon.Add(-bill.Day))), query.Range(bill.DayOf(noon)), "")
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprint(c.After.LoopCostUSD, c.Runs[0].LoopCostUSD)
	for _, part := range c.Parts {
		if !part.USD.IsZero() {
			got += fmt.Sprint(" ", part.Cause, " ", part.USD)
		}
	}
	if want := "0.02 0.02 retries 0.01 loops 0.02"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
