package web

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/bill/export"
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
	send("POST", "", io.MultiReader(strings.NewReader(strings.Repeat(" ", export.MaxSize+1))), http.StatusRequestEntityTooLarge)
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

func TestARiseThatWasNeverLoggedIsNamed(t *testing.T) {
	at := time.Date(2025, 3, 4, 12, 0, 0, 0, time.UTC)
	s := siteWith(t, storetest.Run(1, storetest.Call(storetest.Model, at.AddDate(0, 0, -2))),
		storetest.Run(2, storetest.Call(storetest.Model, at.AddDate(0, 0, -1))), storetest.Run(3, storetest.Call(storetest.Model, at, 2)))
	for billed, wanted := range map[string][]string{
		"0.02":  {"Retries added most: $0.01."},
		"0.025": {"Retries added most: $0.01.", "Billed but not logged added $0.005."},
		"0.07":  {"Billed but not logged added most: $0.05.", "Retries added most to the logged cost: $0.01."},
	} {
		s.importBill("2025-03-03,openai,gpt-4o,0.01\n2025-03-04,openai,gpt-4o," + billed + "\n")
		page := s.get("/bills/compare?from=2025-03-04&to=2025-03-05", http.StatusOK, wanted...)
		if named := strings.Count(page, `class="notice retry"`); named != len(wanted) {
			t.Errorf("billed %s: %d causes are named, want %d", billed, named, len(wanted))
		}
	}
}
