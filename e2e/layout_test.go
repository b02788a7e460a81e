package e2e

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/e2e/browser"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store/storetest"
	"github.com/retrylens/retrylens/query"
	"github.com/retrylens/retrylens/web"
)

// heavyRun stands for a few hundred thousand, each of a service and a tool with long names of their own.
func heavyRun(number int, at time.Time) *run.Run {
	const weight = 345_678
	usd := decimal.NewFromInt(int64(weight + number))
	tool := run.Target{Kind: run.ToolTarget, Name: fmt.Sprintf("mcp__enterprise_resource_planning__post_journal_entry_%03d", number)}
	model := storetest.Call(storetest.Model, at, 2)
	for i := range model.Attempts {
		model.Attempts[i].Price.USD = usd
	}
	model.CostUSD, model.RetryCostUSD = usd.Add(usd), usd
	r := storetest.Run(number, model, storetest.Call(tool, at.Add(time.Second), 2))
	r.Service, r.Task = fmt.Sprintf("payments-reconciliation-agent-production-eu-west-%03d", number), "month-end"
	r.ModelCalls, r.ModelAttempts, r.Retries, r.UnknownWrites, r.BreakerTrips, r.UnloggedCalls = weight, 2*weight, weight, weight, weight, weight
	r.InputTokens, r.TimeLost, r.UsageMissingAttempts = weight*weight, weight*time.Second, 1
	r.Findings = []run.Finding{{
		Rule: "nested-retries", Severity: run.Warning, Grade: run.GradeInferred, Target: tool, WastedUSD: usd, WastedAttempts: weight,
	}}
	return r
}

func TestLargeFiguresAndManyNamesKeepTheLayout(t *testing.T) {
	t.Parallel()
	const services = 120
	var runs []*run.Run
	for i := 1; i <= services; i++ {
		runs = append(runs, heavyRun(i, time.Now().Add(-time.Duration(i)*30*time.Minute)))
	}
	db := storetest.Open(t)
	storetest.Write(t, db, runs...)
	server := httptest.NewServer(web.New(web.Config{Reader: query.New(db.Conn), Store: db}))
	t.Cleanup(server.Close)

	p := browser.Open(t, server.URL)
	p.Visit("/?range=7d")
	p.Expect(".tiles", "≥ $82,977,240.00", "41,481,360")
	for _, path := range []string{"/", "/runs", "/runs/" + runs[0].ID, "/findings", "/tools", "/setup", "/bills", "/bills/compare", "/tasks/month-end"} {
		p.Visit(path + "?range=7d")
		p.InspectLayout(fmt.Sprintf("large%.14s", strings.ReplaceAll(path, "/", "-")))
	}
}
