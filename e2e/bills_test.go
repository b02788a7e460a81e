package e2e

import (
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/retrylens/retrylens/e2e/browser"
	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store/storetest"
	"github.com/retrylens/retrylens/query"
	"github.com/retrylens/retrylens/web"
)

func TestFromABillToTheSettingBehindASpike(t *testing.T) {
	t.Parallel()
	db := storetest.Open(t)
	server := httptest.NewServer(web.New(web.Config{Reader: query.New(db.Conn), Store: db}))
	t.Cleanup(server.Close)
	page := browser.Open(t, server.URL)
	page.Visit("/bills")
	page.Expect("main", "No bill yet")
	page.Inspect("bills-empty")

	// One call a day, and on the last day nine attempts at it, one of which only the tap saw.
	spike := bill.DayOf(time.Now()).From.AddDate(0, 0, -2)
	call := storetest.Call(storetest.Model, spike.Add(time.Hour), 3, 3)
	call.Attempts[0].Usage.FromTap, call.Attempts[0].Billing = true, run.Unlogged
	runs := []*run.Run{storetest.Run(1, call)}
	runs[0].Findings = []run.Finding{{
		Rule: "nested-retries", Severity: run.Warning, Grade: run.GradeObserved, Call: 1,
		Message: "Two layers retried.", Fix: "Set max_retries=0.", WastedUSD: call.RetryCostUSD,
	}}
	for days := 1; days <= 3; days++ {
		runs = append(runs, storetest.Run(1+days, storetest.Call(storetest.Model, spike.AddDate(0, 0, -days).Add(time.Hour))))
	}
	storetest.Write(t, db, runs...)

	folder := t.TempDir()
	choose := func(name, text string) {
		path := filepath.Join(folder, name)
		if err := os.WriteFile(path, []byte(strings.ReplaceAll(text, "DAY", spike.Format(time.DateOnly))), 0o600); err != nil {
			t.Fatal(err)
		}
		browser.Run(page, chromedp.SetUploadFiles(chromedp.CSS("[name=file]"), []string{path}))
	}
	const header = "date;provider;model;cost_usd\n"
	page.Visit("/bills/imports")
	choose("cost.csv", header+"DAY;openai;gpt-4o;1.200\n")
	page.Expect("#preview .notice", "The file cannot be used.", `cost.csv was not imported: row 2, column cost_usd: "1.200" can be`, "under Decimal mark")
	choose("cost.csv", header+"DAY;openai;gpt-4o;0,12\n")
	page.Expect("#preview .facts", "$0.12")
	page.Follow("#preview button")
	page.Expect("main", "Imported cost.csv.", "The gap of $0.04")
	page.Expect("#gap", "$0.08", "The tap saw 1 request", "+$0.01", "+$0.03", "$0.12")

	page.Visit("/bills/imports")
	choose("cost.csv", header+"DAY;openai;gpt-4o;0,20\n")
	page.Expect("#preview:has(.facts)", "Replaces:", "cost.csv", "$0.12", "$0.20")
	page.Follow("#preview button")
	page.Expect("main", "The gap of $0.12")

	// The click that leaves the field also starts a new preview.
	page.Visit("/bills/imports")
	choose("usage.csv", "date,provider,model,input_tokens,output_tokens\nDAY,openai,gpt-4o,80000,0\n")
	page.Expect("#preview .facts", "80,000")
	page.Click("[name=account]")
	page.Press("acme")
	page.Follow("#preview button")
	page.Expect("main", "Imported usage.csv.", "Some days may count twice.")

	page.Visit("/bills/imports")
	choose("usage.csv", "date,provider,model,input_tokens,output_tokens\nDAY,openai,gpt-4o,80000,0\n")
	page.Expect("#preview:has(.facts)", "would count twice", "under the account acme")
	page.Expect("tbody tr:nth-child(3)", "replaced")
	page.Inspect("bills-preview")
	for _, name := range []string{"usage.csv", "cost.csv"} {
		page.Click("tbody tr:first-child button[popovertarget]")
		page.Expect(".confirm:popover-open", "Undo the import of "+name+"?")
		page.Follow(".confirm:popover-open .primary")
		page.Expect("main", "Undid the import of "+name+".")
	}

	choose("azure.csv", "UsageDate,ServiceName,Meter,Cost,Currency\n2025-01-14,Foundry Models,Zephyr Inp Tokens,2,EUR\n2025-01-14,Storage,Hot LRS,8,EUR\n")
	page.Expect("#preview .notice", "in EUR", "under Exchange rate")
	page.Click("[name=rate]")
	page.Press("1.25" + kb.Tab)
	page.Expect("#preview:has(.facts)", "Zephyr Inp Tokens, $2.50", "Left out 1 row of other services, worth $10.00.")
	page.Follow("#preview button")
	page.Expect(".tiles", "$2.50")
	page.Follow(".notice a[href*=meters]")
	page.InspectLayout("bills-meters")
	page.Set("[name=model]", "zephyr-1")
	page.Follow("#meters .primary")
	page.Expect("main", "Mapped Zephyr Inp Tokens", "zephyr-1")

	page.Visit("/bills")
	page.Expect("main", "The gap of $0.04")
	page.Inspect("bills")
	browser.Run(page, chromedp.Focus(chromedp.CSS(".chart a:not([tabindex])")))
	page.Press(kb.ArrowLeft + kb.ArrowLeft + kb.ArrowRight + kb.ArrowRight)
	page.Submit()
	page.Expect("main", "Retries added most: $0.08.", "Set max_retries=0.")
	page.Inspect("bills-compare")
	page.Follow("#change-runs a")
	page.Expect("main", "Set max_retries=0.")
}
