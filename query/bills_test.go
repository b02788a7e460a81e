package query_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/audit/price"
	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/bill/export"
	"github.com/retrylens/retrylens/internal/bill/sheet"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store"
	"github.com/retrylens/retrylens/internal/store/storetest"
	"github.com/retrylens/retrylens/query"
)

func importBill(t *testing.T, s *store.Store, imported bill.Import, text string) string {
	t.Helper()
	file, err := export.Read(strings.NewReader(text), sheet.Options{})
	if err != nil {
		t.Fatal(err)
	}
	imported.Summary = file.Summary
	if err := s.ImportBill(t.Context(), &imported, file.Lines); err != nil {
		t.Fatal(err)
	}
	return imported.ID
}

// expectBills compares rows written as billed − logged = tap + bill + price + remainder [likely].
func expectBills(t *testing.T, r *query.Reader, f query.BillFilter, want ...string) *query.Bills {
	t.Helper()
	bills, err := r.Bills(t.Context(), f)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, row := range bills.Rows {
		text := fmt.Sprintf("%d %s %s: %s - %s", row.Day.Day(), row.State, row.Model, row.Billed.CostUSD, row.Logged.CostUSD)
		if g := row.Gap; g != nil {
			text += fmt.Sprintf(" = %s + %s + %s + %s [%s %s]",
				g.TapProven, g.BillProven, g.PriceDifference, g.Remainder, g.Inferred.LikelyLow, g.Inferred.LikelyHigh)
		}
		got = append(got, text)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	return bills
}

func abandon(a *run.Attempt) {
	a.Usage, a.Price, a.Billing = nil, nil, run.Abandoned
	a.Estimate = &run.Estimate{LowUSD: decimal.New(2, -3), HighUSD: decimal.New(1, -2)}
}

// earlierRun makes telemetry begin well before noon.
func earlierRun() *run.Run {
	return storetest.Run(99, storetest.Call(storetest.Model, noon.AddDate(0, 0, -2)))
}

func TestBillsSplitTheGap(t *testing.T) {
	// The name of a deployment is tied to a model only by the answer.
	call := storetest.Call(run.Target{Kind: run.ModelTarget, Provider: "openai", Name: "prod"}, noon, 3)
	abandon(&call.Attempts[0])
	call.Attempts[1].Usage.FromTap, call.Attempts[1].Billing = true, run.Unlogged
	call.Attempts[2].ResponseModel = "gpt-4o-2024-08-06"
	drill := storetest.Run(2, storetest.Call(storetest.Model, noon, 9))
	drill.Drill = "outage"
	overMidnight := storetest.Run(3, storetest.Call(storetest.Model, bill.DayOf(noon).To.Add(-time.Millisecond), 2))
	r, s := stored(t, earlierRun(), storetest.Run(1, call), drill, overMidnight)

	const header = "date,provider,model,key,input_tokens,output_tokens,cost_usd\n"
	first := header + "2025-03-01,openai,gpt-4o,live,4000,0,0.01\n2025-03-04,openai,gpt-4o,live,16000,0,0.036\n2025-03-04,openai,gpt-4o,lab,8000,0,0.018\n"
	importBill(t, s, bill.Import{}, first)
	importBill(t, s, bill.Import{}, first)
	whole := []string{"4 closed gpt-4o: 0.054 - 0.02 = 0.01 + 0 + -0.006 + 0.03 [0.002 0.01]", "1 before_telemetry gpt-4o: 0.01 - 0"}
	day := query.BillFilter{Range: query.Range{From: noon, To: noon.Add(time.Hour)}}
	bills := expectBills(t, r, day, whole[0])
	if len(bills.Runs) != 1 || bills.Runs[0].Service != "shop" || bills.Runs[0].Tapped.Requests != 1 || bills.Runs[0].Cut != 1 {
		t.Errorf("runs behind the gap: %+v", bills.Runs)
	}
	day.Key = "live"
	expectBills(t, r, day, "4 closed gpt-4o: 0.036 - 0.02 = 0.01 + 0 + -0.004 + 0.01 [0.002 0.01]")

	overlap := importBill(t, s, bill.Import{}, header+"2025-03-04,openai,gpt-4o,live,12000,0,0.03\n2025-03-05,openai,gpt-4o,live,4000,0,0.01\n")
	day.Range.To = noon.Add(bill.Day)
	expectBills(t, r, day, "5 closed gpt-4o: 0.01 - 0.01 = 0 + 0 + 0 + 0 [0 0]", "4 closed gpt-4o: 0.03 - 0.02 = 0.01 + 0 + 0 + 0 [0 0]")
	if err := s.UndoBills(t.Context(), overlap); err != nil {
		t.Fatal(err)
	}
	expectBills(t, r, query.BillFilter{}, whole[0], "2 first_day gpt-4o: 0 - 0.01 = 0 + 0 + 0 + -0.01 [0 0]", whole[1])
}

func TestOpenRouterIsJoinedCallByCall(t *testing.T) {
	// The SDK is OpenAI's, and that is all that the telemetry says of the provider.
	call := storetest.Call(run.Target{Kind: run.ModelTarget, Provider: "openai", Name: "openai/gpt-4o"}, noon, 4)
	abandon(&call.Attempts[0])
	abandon(&call.Attempts[1])
	for i, id := range []string{"", "gen-cut", "gen-unbilled", "gen-answered"} {
		call.Attempts[i].ResponseID = id
	}
	r, s := stored(t, earlierRun(), storetest.Run(1, call))
	const header = "generation_id,created_at,cost_total,tokens_prompt,tokens_completion,model_permaslug,api_key_name\n"
	const answered = "gen-answered,2025-03-04 12:00:01,0.011,4000,0,openai/gpt-4o-2024-08-06,live\n"
	importBill(t, s, bill.Import{}, header+"gen-cut,2025-03-04 12:00:00,0.004,1600,0,openai/gpt-4o,live\n"+answered)
	importBill(t, s, bill.Import{}, header+answered+"gen-other,2025-03-04 18:00:00,0.5,9000,0,openai/gpt-4o,lab\n")

	bills := expectBills(t, r, query.BillFilter{}, "4 closed gpt-4o: 0.515 - 0.02 = 0 + 0.004 + 0.001 + 0.49 [0.002 0.01]")
	var calls []string
	for _, c := range bills.Calls {
		calls = append(calls, fmt.Sprint(c.ID, " ", c.RunID != "", " ", c.BilledUSD, " ", c.LoggedUSD))
	}
	if diff := cmp.Diff([]string{"gen-other false 0.5 <nil>", "gen-cut true 0.004 <nil>", "gen-answered true 0.011 0.01"}, calls); diff != "" {
		t.Error(diff)
	}
	live := query.BillFilter{Filter: bill.Filter{Scope: bill.Scope{Key: "live"}, Model: "gpt-4o"}}
	if bills = expectBills(t, r, live, "4 closed gpt-4o: 0.015 - 0.02 = 0 + 0.004 + 0.001 + -0.01 [0 0]"); len(bills.Calls) != 2 {
		t.Errorf("calls of the key: %+v", bills.Calls)
	}
}

func TestOwnPricesAreTheListPrices(t *testing.T) {
	r, s := stored(t, earlierRun())
	config, err := json.Marshal(map[string]any{"prices": []price.Override{{Model: "house", Input: decimal.New(7, 0)}}})
	if err := errors.Join(err, s.ReviseConfig(t.Context(), string(config), true)); err != nil {
		t.Fatal(err)
	}
	importBill(t, s, bill.Import{}, "date,provider,model,input_tokens,output_tokens\n2025-03-04,acme,house,1000000,0\n")
	expectBills(t, r, query.BillFilter{}, "4 closed house: 7 - 0 = 0 + 0 + 0 + 7 [0 0]")
}

func TestASyncRetiresTheOneBefore(t *testing.T) {
	r, s := stored(t, earlierRun())
	for _, imported := range []bill.Import{{Name: "by hand"}, {Name: "old", Synced: true}, {Name: "lab", Account: "lab", Synced: true}, {Name: "new", Synced: true}} {
		importBill(t, s, imported, "date,provider,model,cost_usd\n2025-03-04,openai,o3,1\n")
	}
	imports, err := r.BillImports(t.Context())
	var names []string
	for _, imported := range imports {
		names = append(names, imported.Name)
	}
	if diff := cmp.Diff([]string{"new", "lab", "by hand"}, names); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestCompareNeedsNoBill(t *testing.T) {
	yesterday := noon.Add(-bill.Day)
	drill := storetest.Run(4, storetest.Call(storetest.Model, noon, 9))
	drill.Drill = "outage"
	r, _ := stored(t, drill, storetest.Run(1, storetest.Call(storetest.Model, yesterday)),
		storetest.Run(2, storetest.Call(storetest.Model, noon)), storetest.Run(3, storetest.Call(storetest.Model, noon, 4)))
	c, err := r.Compare(t.Context(), query.Range(bill.DayOf(yesterday)), query.Range(bill.DayOf(noon)), "")
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprint(c.ChangeUSD, c.Movers, strings.TrimLeft(c.Runs[0].ID, "0"))
	for _, part := range c.Parts {
		if !part.USD.IsZero() {
			got += fmt.Sprint(" ", part.Cause, " ", part.USD)
		}
	}
	if want := "0.04 [{shop gpt-4o 0.01 0.05}]3 runs 0.01 retries 0.03"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTheRunsAreOfTheServiceThatChanged(t *testing.T) {
	var runs []*run.Run
	for day, tries := range map[time.Time]int{noon.Add(-bill.Day): 1, noon: 4} {
		for service, attempts := range map[string]int{"support": tries, "nightly-report": 9} {
			for range 12 {
				one := storetest.Run(1+len(runs), storetest.Call(storetest.Model, day, attempts))
				one.Service = service
				runs = append(runs, one)
			}
		}
	}
	r, _ := stored(t, runs...)
	c, err := r.Compare(t.Context(), query.Range(bill.DayOf(noon.Add(-bill.Day))), query.Range(bill.DayOf(noon)), "")
	if err != nil {
		t.Fatal(err)
	}
	main, services := c.MainPart(), map[string]int{}
	for _, one := range c.Runs {
		services[one.Service]++
	}
	if got, want := fmt.Sprint(main.Cause, " ", main.USD, " ", main.Service, " ", services), "retries 0.36 support map[support:10]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
