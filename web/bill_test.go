package web

import (
	"cmp"
	"encoding/csv"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/bill/sheet"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store/storetest"
)

func TestBillsThroughTheAPI(t *testing.T) {
	at := time.Date(2025, 3, 4, 12, 0, 0, 0, time.UTC)
	s := siteWith(t, storetest.Run(1, storetest.Call(storetest.Model, at.AddDate(0, 0, -1))), storetest.Run(2, storetest.Call(storetest.Model, at, 3)))
	const file = "date,provider,model,cost_usd\n2025-03-04,openai,gpt-4o,0.05\n2025-03-04,openai,=<b>x,1\n"
	send := func(method, path string, body io.Reader, status int) gjson.Result {
		t.Helper()
		answer := s.send(method, "/api/v1/bills/imports"+path, body, "Content-Type", "application/x-www-form-urlencoded") // curl's default
		if answer.Code != status {
			t.Fatalf("%s %s: %d %s", method, path, answer.Code, answer.Body)
		}
		return gjson.Parse(answer.Body.String())
	}

	if preview := send("POST", "?preview=true", strings.NewReader(file), http.StatusOK); preview.Get("cost_usd").Str != "1.05" || preview.Get("id").Exists() {
		t.Errorf("preview: %s", preview)
	}
	if refusal := send("POST", "", strings.NewReader(file+"2025-03-04,openai,o3,lots\n"), http.StatusUnprocessableEntity); !strings.Contains(refusal.Raw, "row 4, column cost_usd") {
		t.Errorf("refusal: %s", refusal)
	}
	send("POST", "?preview=yes", strings.NewReader(file), http.StatusBadRequest)
	send("POST", "", io.MultiReader(strings.NewReader(strings.Repeat(" ", sheet.MaxSize+1<<20))), http.StatusRequestEntityTooLarge)
	s.get("/api/v1/bills/imports", http.StatusOK, `"imports":[]`)

	first := send("POST", "?name=march.csv", strings.NewReader(file), http.StatusCreated).Get("id").Str
	second := send("POST", "", strings.NewReader(file), http.StatusCreated)
	if second.Get("replaces.0.id").Str != first {
		t.Errorf("the second import: %s", second)
	}
	s.get("/api/v1/bills", http.StatusOK, `"billed_usd":"1.05"`, `"billed_not_logged_usd":"1.02"`)
	s.get("/bills.csv?range=all", http.StatusOK, "2025-03-04,closed,openai,gpt-4o,,,,,0.05,false,3,12000,0,0.03,", ",'=<b>x,")
	if page := s.get("/bills?range=all", http.StatusOK, "=&lt;b&gt;x"); strings.Contains(page, "<b>x") {
		t.Error("a model's name became markup")
	}

	const day = "?from=2025-03-04T00:00:00Z&to=2025-03-05T00:00:00Z"
	s.get("/api/v1/bills/compare"+day, http.StatusOK, `"change_usd":"0.02"`, `{"cause":"retries","usd":"0.02"`, `"billed_usd":"1.05"`)
	s.get("/bills/compare.csv"+day+"&before_from=2025-03-01", http.StatusOK, "runs,0.03,0,1,")
	s.get("/bills/compare?range=all", http.StatusBadRequest, "needs a period")

	send("DELETE", "/"+first, nil, http.StatusOK)
	send("DELETE", "/"+first, nil, http.StatusNotFound)
	send("DELETE", "/"+second.Get("id").Str, nil, http.StatusOK)
	s.get("/api/v1/bills", http.StatusOK, `"rows":[]`)
}

func (s site) importBill(rows string) {
	s.t.Helper()
	s.submit("POST", "/api/v1/bills/imports", "date,provider,model,cost_usd\n"+rows, http.StatusCreated)
}

func TestTheChartKeepsCostAfterAnImportApart(t *testing.T) {
	today := bill.DayOf(time.Now()).From
	s := siteWith(t, storetest.Run(1, storetest.Call(storetest.Model, today)))
	s.importBill(today.Format(time.DateOnly) + ",openai,gpt-4o,0.015\n")
	storetest.Write(t, s.store, storetest.Run(2, storetest.Call(storetest.Model, time.Now(), 2)))
	page := s.get("/bills", http.StatusOK, "$0.01 logged, $0.015 billed, and $0.02 in no bill yet", "Last 30 days")
	if strings.Contains(page, `href="/runs?range=30d"`) {
		t.Error("the page's own default range is carried on to other pages")
	}
}

func TestARiseInTheBillIsToldForWhatItIs(t *testing.T) {
	at := time.Date(2025, 3, 4, 12, 0, 0, 0, time.UTC)
	claude := run.Target{Kind: run.ModelTarget, Provider: "anthropic", Name: "claude-sonnet-4-5"}
	s := siteWith(t, storetest.Run(1, storetest.Call(storetest.Model, at.AddDate(0, 0, -2))),
		storetest.Run(2, storetest.Call(storetest.Model, at.AddDate(0, 0, -1))), storetest.Run(3, storetest.Call(storetest.Model, at, 2)),
		storetest.Run(4, storetest.Call(claude, at.AddDate(0, 0, -1))), storetest.Run(5, storetest.Call(claude, at)))
	// An attempt has 4,000 tokens, which cost $0.01. A bill without tokens comes first, as it would not replace them.
	for _, test := range [][]string{
		{",,0.07", "Higher prices or calls that were not logged added most: $0.05.", "Retries added most to the logged cost: $0.01."},
		{"8000,0,0.02", "Retries added most: $0.01."},
		{"10000,0,0.025", "Retries added most: $0.01.", "Billed but not logged added $0.005."},
		{"28000,0,0.07", "Billed but not logged added most: $0.05.", "Retries added most to the logged cost: $0.01."},
		{"8000,0,0.04", "Higher prices on the bill added most: $0.02.", "Retries added most to the logged cost: $0.01."},
	} {
		before := map[bool]string{true: ",,0.01", false: "4000,0,0.01"}[test[0][0] == ',']
		s.submit("POST", "/api/v1/bills/imports", "date,provider,model,input_tokens,output_tokens,cost_usd\n"+
			"2025-03-03,openai,gpt-4o,"+before+"\n2025-03-04,openai,gpt-4o,"+test[0]+"\n", http.StatusCreated)
		page := s.get("/bills/compare?from=2025-03-04&to=2025-03-05", http.StatusOK,
			append(test[1:], "The bill covers openai only.", "$0.01 at anthropic in the later period")...)
		if named := strings.Count(page, `class="notice retry"`); named != len(test[1:]) {
			t.Errorf("billed %s: %d causes are named, want %d", test[0], named, len(test[1:]))
		}
	}
}

func TestAPageAndItsCSVHoldTheSameWholeDays(t *testing.T) {
	noon := func(day int) time.Time { return time.Date(2025, 11, day, 12, 0, 0, 0, time.UTC) }
	var runs []*run.Run
	for day := -1; day <= 31; day++ {
		runs = append(runs, storetest.Run(10+day, storetest.Call(storetest.Model, noon(day))))
	}
	s := siteWith(t, runs...)
	s.importBill("2025-10-30,openai,gpt-4o,64\n2025-10-31,openai,gpt-4o,1\n2025-11-01,openai,gpt-4o,2\n2025-11-30,openai,gpt-4o,4\n2025-12-01,openai,gpt-4o,8\n")
	for picked, want := range map[string]string{
		"tz=Europe/Berlin&from=2025-11-01T00:00&to=2025-12-01T00:00":         "2025-11-01-to-2025-11-30 6",
		"tz=Europe/Berlin&from=2025-10-31T23:00:00Z&to=2025-11-30T23:00:00Z": "2025-11-01-to-2025-11-30 6",
		"tz=Europe/Berlin&from=2025-11-01T00:00:00Z&to=2025-12-01T00:00:00Z": "2025-11-01-to-2025-11-30 6",
		"tz=America/Los_Angeles&from=2025-11-01&to=2025-11-30T23:59":         "2025-11-01-to-2025-11-30 6",
		"tz=Asia/Kolkata&first_day=2025-11-01&last_day=2025-11-30":           "2025-11-01-to-2025-11-30 6",
		"first_day=2025-10-01&last_day=2025-10-31":                           "2025-10-01-to-2025-10-31 1", // telemetry began on the 30th
	} {
		answer := s.send("GET", "/bills.csv?"+picked, nil)
		rows, err := csv.NewReader(answer.Body).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		sum := func(name string) (usd decimal.Decimal) {
			for _, row := range rows[1:] {
				usd = usd.Add(decimal.RequireFromString(cmp.Or(row[slices.Index(rows[0], name)], "0")))
			}
			return usd
		}
		if got := answer.Header().Get("Content-Disposition") + " " + sum("billed_usd").String(); got != "attachment; filename=bills-"+strings.Replace(want, " ", ".csv ", 1) {
			t.Errorf("%s: got %s, want %s", picked, got, want)
		}
		s.get("/bills?"+picked, http.StatusOK, "The gap of $"+sum("gap_usd").StringFixed(2), "Last month")
	}
	s.get("/bills/compare?tz=Europe/Berlin&from=2025-11-01&to=2025-12-01&before_from=2025-10-01&before_to=2025-11-01", http.StatusOK,
		"2025-11-01 to 2025-11-30 against 2025-10-01 to 2025-10-31")
	s.get("/bills?first_day=2025-11-02&last_day=2025-11-01", http.StatusBadRequest, "later than the last")
}
