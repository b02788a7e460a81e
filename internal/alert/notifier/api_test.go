package notifier_test

import (
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/budget"
	"github.com/retrylens/retrylens/query"
)

// call checks an answer's status, and that its body holds each wanted text.
func (r *rig) call(method, path, body string, status int, wanted ...string) string {
	r.t.Helper()
	request, err := http.NewRequest(method, r.URL+path, strings.NewReader(body))
	r.check(err)
	answer, err := http.DefaultClient.Do(request)
	r.check(err)
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	r.check(err)
	if answer.StatusCode != status || slices.ContainsFunc(wanted, func(want string) bool { return !strings.Contains(string(text), want) }) {
		r.t.Errorf("%s %s %s: %s %.600s, want %d with %q", method, path, body, answer.Status, text, status, wanted)
	}
	return string(text)
}

func TestTheAPIKeepsItsContractAndItsSecrets(t *testing.T) {
	r := newRig(t)
	notify := `"notify":[{"type":"webhook","url":"` + r.receiver + `/t0ken"}]`
	created := gjson.Parse(r.call("POST", "/api/v1/budgets", `{"name":"<b>","metric":"retries","limit":2,"per":"run",`+notify+`}`, 201, `"secret":"whsec_`))
	id, channel := created.Get("id").Str, created.Get("notify.0.id").Str
	shown := []string{
		r.call("POST", "/api/v1/budgets", `{"name":"Cost","service":"a","target":"b","metric":"retry_cost","limit":"0.10","per":"1h",`+notify+`}`, 201, `"limit":"0.1"`),
		r.call("PUT", "/api/v1/budgets/"+id, `{"name":"<b>","metric":"retries","limit":0,"notify":[{"id":"`+channel+`"}]}`, 200, `"limit":"0"`),
		r.call("POST", "/api/v1/watches", `{"name":"Gap","event":"bill_gap","limit":5}`, 201),
		r.call("POST", "/api/v1/budgets/"+id+"/test", "", 200, `"state":"delivered"`),
	}
	r.Write(retrying(1, 1)...)
	r.expect("<b>: A run of support", "<b>: This is a test.")
	silence := gjson.Get(r.call("POST", "/api/v1/silences", `{"for":"1h","trigger_id":"`+id+`","reason":"<b>"}`, 201), "id").Str
	for path, want := range map[string]string{
		"/api/v1/budgets": `"Cost"`, "/api/v1/budgets/" + id: `"limit":"2"`, "/api/v1/watches": `"Gap"`, "/api/v1/alerts": `"value":"1"`,
		"/api/v1/deliveries?limit=1": `"next_cursor":"1`, "/api/v1/silences": silence, "/api/v1/what-if?budget=0": `"calls_lost":1`,
		"/api/v1/budgets/preview?metric=retries&limit=0&per=1m": `"fired":1`,
		"/alerts": "&lt;b&gt;", "/alerts/deliveries": "200 OK", "/alerts/triggers/" + id: "Over 2 retries per run",
	} {
		shown = append(shown, r.call("GET", path, "", 200, want))
	}
	for _, body := range shown {
		if strings.Contains(body, "whsec_") || strings.Contains(body, "t0ken") || strings.Contains(body, "<b>") {
			t.Errorf("a secret or markup shows in %.300s", body)
		}
	}

	for field, value := range map[string]string{
		"name": `"a\r\nBcc: b"`, "metric": `"tokens"`, "limit": `null`, "per": `"fortnight"`, "event": `"bill_gap"`, "after": `"1h"`,
		"notify": `[{"type":"pager","url":"http://pager.test"}]`,
	} {
		fields := map[string]string{"name": `"a"`, "metric": `"retries"`, "limit": "1"}
		fields[field] = value
		var pairs []string
		for name, value := range fields {
			pairs = append(pairs, `"`+name+`":`+value)
		}
		r.call("POST", "/api/v1/budgets", "{"+strings.Join(pairs, ",")+"}", 400, `"error":"`+field)
	}
	r.call("POST", "/api/v1/silences", `{"for":"ever"}`, 400)
	r.call("GET", "/api/v1/what-if?layer=all", "", 400)
	r.call("DELETE", "/api/v1/silences/"+silence, "", 204)
	r.call("DELETE", "/api/v1/watches/"+id, "", 404)
	r.call("DELETE", "/api/v1/budgets/"+id, "", 204)
	r.call("GET", "/api/v1/budgets/"+id, "", 404)
}

func TestSQLCountsAsTheAuditDoes(t *testing.T) {
	r := newRig(t)
	files, err := filepath.Glob("../../../testdata/recorded/*/traces.jsonl")
	r.check(err)
	r.Import(files...)
	rows, err := r.Store.Runs(t.Context(), "is_run")
	r.check(err)
	for _, b := range []budget.Budget{
		{Metric: budget.Retries}, {Metric: budget.RetryCost}, {Metric: budget.Multiplication}, {Metric: budget.Waste}, {Metric: budget.Cost},
		{Metric: budget.Waste, Target: "get_order"}, {Metric: budget.Cost, Target: "gpt-4o-mini"},
		{Metric: budget.Retries, Target: "gpt-4o-mini"}, {Metric: budget.RetryCost, Target: "get_order"},
	} {
		b.Per = budget.PerRun
		var tallies []budget.Tally
		for _, row := range rows {
			if spent, last := b.Spent(row.Run); spent.Calls > 0 || !last.IsZero() || b.Target == "" {
				tallies = append(tallies, budget.Tally{Spend: spent, Count: 1})
			}
		}
		got, err := query.New(r.Store.Conn).PreviewBudget(t.Context(), &b, query.Range{})
		r.check(err)
		if diff := cmp.Diff(b.Preview(tallies), got); diff != "" || got.Fired == 0 {
			t.Errorf("%+v fired %d times: %s", b, got.Fired, diff)
		}
	}
}

func TestABillGapAlertsOnceADay(t *testing.T) {
	r := newRig(t)
	day := time.Now().UTC().AddDate(0, 0, -2)
	began := retrying(1, 0)
	for i := range began {
		began[i].Start, began[i].End = began[i].Start-int64(96*time.Hour), began[i].End-int64(96*time.Hour)
	}
	r.Write(began...)
	r.call("POST", "/api/v1/watches", `{"name":"Gap","event":"bill_gap","limit":"5","notify":[{"type":"webhook","url":"`+r.receiver+`"}]}`, 201)
	bill := "date,provider,model,cost_usd\n" + day.Format(time.DateOnly) + ",openai,gpt-4.1,12.50\n" +
		day.AddDate(0, 0, -1).Format(time.DateOnly) + ",openai,gpt-4.1,5.00\n"
	r.call("POST", "/api/v1/bills/imports?name=bill.csv", bill, 201)
	r.expect("openai billed $12.50 more than telemetry reports, $7.50 over the limit of $5.00. The largest gap is $12.50, for gpt-4.1.")
	r.expect()
}
