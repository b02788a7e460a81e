package e2e

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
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

	upload := func(name, cost string) {
		path := filepath.Join(t.TempDir(), name)
		text := fmt.Sprintf("date;provider;model;cost_usd\n%s;openai;gpt-4o;%s\n", spike.Format(time.DateOnly), cost)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		page.Visit("/bills/imports")
		browser.Run(page, chromedp.SetUploadFiles(chromedp.CSS("[name=file]"), []string{path}))
	}
	upload("broken.csv", "n/a")
	page.Expect("#preview .notice", `broken.csv was not imported: row 2, column cost_usd: "n/a" is not a number`)

	upload("first.csv", "0,12")
	page.Expect("#preview .facts", "$0.12")
	page.Follow("#preview button")
	page.Expect("main", "Imported first.csv.", "The gap of $0.04")
	page.Expect("#gap", "The tap saw 1 request", "$0.01", "The remaining $0.03")

	upload("second.csv", "0,20")
	page.Expect("#preview .notice", "Replaces:", "first.csv")
	page.Inspect("bills-preview")
	page.Follow("#preview button")
	page.Expect("main", "The gap of $0.12")
	page.Visit("/bills/imports")
	page.Follow(`[aria-label="Undo the import of second.csv"]`)
	page.Expect("main", "Undid the import of second.csv.")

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
