package demo

import (
	"errors"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/retrylens/retrylens/e2e/browser"
	"github.com/retrylens/retrylens/internal/app"
	"github.com/retrylens/retrylens/internal/app/apptest"
	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store/engine/enginetest"
	"github.com/retrylens/retrylens/query"
)

func TestMain(m *testing.M) { os.Exit(enginetest.Run(m)) }

func TestOpeningReachesThePages(t *testing.T) {
	const token = "ingest-token"
	server := apptest.Start(t, func(o *app.Options) { o.IngestToken = token })
	pager, err := NewPager(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer pager.Close()
	for _, draft := range pager.Triggers() {
		if _, err := server.Notifier.Save(t.Context(), "", &draft, "demo"); err != nil {
			t.Fatal(err)
		}
	}
	d, err := New(t.Context(), server.OTLP, token)
	if err != nil {
		t.Fatal(err)
	}
	first := d.Open(t.Context())
	if err := errors.Join(d.Backfill(t.Context(), time.Now()), d.Close()); err != nil {
		t.Fatal(err)
	}
	server.WaitAudited()

	var totals run.Summary
	server.GetJSON("/api/v1/totals", &totals)
	if totals.Runs < int64(len(scenes)) || totals.UnpricedAttempts > 0 || !totals.RetryCostUSD.IsPositive() || totals.BreakerTrips == 0 {
		t.Errorf("totals = %+v", totals)
	}

	if err := d.ImportBills(t.Context(), server.Store.ImportBill); err != nil {
		t.Fatal(err)
	}
	var bills bill.Report
	server.GetJSON("/api/v1/bills", &bills)
	// Only an estimate's error is left unexplained.
	if sum := bills.Totals; !sum.Gap.Inferred.LikelyLow.IsPositive() || !sum.Gap.PriceDifference.IsNegative() ||
		sum.Gap.Inferred.UnexplainedLow.Abs().GreaterThan(sum.BilledUSD.Shift(-2)) {
		t.Errorf("the bill's totals = %+v", sum)
	}

	checkThePast(t, server)

	p := browser.Open(t, server.URL)
	p.Visit("/runs/" + first.Nested.String())
	p.Expect("h1", "1 call, 27 attempts, 3 × 3 × 3")

	p.Visit("/runs/" + first.Loop.String())
	p.Expect("#loop-1", "search_archive", "×20")
	p.Inspect("loop")
	p.Visit("/tasks/" + first.Redelivered)
	p.Expect("#passes", "Pass 1", "All of its work was thrown away", "Pass 2", "written again")
	p.Inspect("passes")

	p.Visit("/runs/" + first.Naive.String())
	p.Follow(`a[href^="/compare"]`)
	p.Inspect("compare-picker")
	p.Set("[name=b]", first.Guarded.String())
	p.Follow(".filters button")
	p.Expect(".columns > :first-child", "may have happened up to 3 times", "permanent-retried")
	p.Expect(".columns > :last-child", "handed off", "Unknown: send_email")
	p.Expect(".compared", "get_order", "send_email", "3 attempts", "1 attempt", "not called")
	p.Inspect("compare")

	p.Visit("/bills")
	p.Follow(`.page-head a[href="/bills/compare"]`)
	p.Expect("main", "Retries added most", "Billed but not logged added", "tell the model not to call the tool again")
	p.Visit("/breakers")
	p.Inspect("breakers")

	p.Visit("/compare?a=" + first.Naive.String() + "&b=none")
	p.Expect("main", `No run has the id "none"`)
	for _, outcome := range []string{"parked", "compensated"} {
		p.Visit("/runs?outcome=" + outcome)
		p.Expect("tbody", outcome)
	}

	checkEveryWayOutAgrees(t, server)
	checkTheManualOfSQL(t, server)
	checkFigures(t, server)
	checkEveryLink(t, server, "/runs/"+first.Nested.String(), "/runs/"+first.FiveLayers.String(), "/tasks/"+first.Redelivered)
}

func checkThePast(t *testing.T, server *apptest.Server) {
	var c query.Comparison
	server.GetJSON("/api/v1/bills/compare", &c)
	if c.Before.Bill == nil || c.After.Bill == nil {
		t.Fatalf("yesterday or the day before has no bill: %+v", c)
	}
	if growth := c.After.Bill.BilledUSD.Div(c.Before.Bill.BilledUSD).InexactFloat64(); growth < 1.5 || growth > 3.3 {
		t.Errorf("yesterday's bill is %.2f times the one before", growth)
	}
	for period, want := range map[bill.Period][]string{
		{From: c.Before.From.Add(-historyLength), To: c.Before.To}: {"no-progress-loop"}, c.After.Period: {"model-retry-loop", "unlogged-call"},
	} {
		var found struct{ Findings []run.Topic }
		server.GetJSON("/api/v1/findings?from="+period.From.Format(time.RFC3339)+"&to="+period.To.Format(time.RFC3339), &found)
		var rules []string
		for _, f := range found.Findings {
			rules = append(rules, f.Rule)
		}
		slices.Sort(rules)
		same(t, "rules of "+period.Words(), want, rules)
	}
}
