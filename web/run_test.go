package web

import (
	"encoding/csv"
	"fmt"
	"html"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/audit/audittest"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store"
	"github.com/retrylens/retrylens/internal/store/storetest"
)

var longAgo = time.Date(2024, 5, 6, 7, 8, 9, 0, time.UTC)

func TestAPIKeepsItsContract(t *testing.T) {
	s := siteWith(t)
	s.get("/api/v1/runs", 200, `"runs":[]`, `"next_cursor":null`)
	s.get("/api/v1/totals", 200, `"runs":0`, `"cost_usd":"0"`)
	s.get("/api/v1/gaps", 200, `"blind_services":[]`)

	nested := storetest.Run(0xa, storetest.Call(storetest.Model, longAgo, 3, 9))
	storetest.Write(t, s.store, nested, storetest.Run(2, storetest.Call(storetest.Tool, longAgo.Add(time.Hour))))
	totals := s.get("/api/v1/totals", 200, `"runs":2`, `"model_attempts":27`, `"cost_usd":"0.27"`, `"retry_cost_usd":"0.26"`)
	first := gjson.Parse(s.get("/api/v1/runs?limit=1&sort=retries", 200, `"findings":[]`, `"multiplication":27`, `"start":"2024-05-06T07:08:09Z"`))
	whole := gjson.Parse(s.get("/api/v1/runs/"+strings.ToUpper(nested.ID), 200, `"findings":[]`))
	keys := []string{"id", "service", "start", "end", "multiplication", "findings"}
	for key := range gjson.Parse(totals).Map() {
		if key != "runs" {
			keys = append(keys, key)
		}
	}
	for _, key := range keys {
		if entry := first.Get("runs.0." + key); !entry.Exists() || entry.Raw != whole.Get(key).Raw {
			t.Errorf("%s is %s in the list and %s in the run", key, entry.Raw, whole.Get(key).Raw)
		}
	}
	if got := whole.Get("calls.0.attempts.#").Int(); got != 27 {
		t.Errorf("%d attempts", got)
	}
	cursor := "&cursor=" + first.Get("next_cursor").String()
	s.get("/api/v1/runs?limit=1&sort=retries"+cursor, 200, `"tool_calls":1`, `"next_cursor":null`)
	s.get("/api/v1/runs?sort=cost"+cursor, 400, "another sort")
	s.get("/api/v1/totals?from=2024-05-06T09:08:09+02:00&to=2024-05-06T08:08:09Z", 200, `"runs":1`, `"model_calls":1`)
	s.get("/api/v1/runs/nothing", 404, `{"error":"No run has this id.`)

	for _, bad := range []string{
		"from=yesterday", "to=2024-05-06", "from=2025-01-01T00:00:00Z&to=2024-01-01T00:00:00Z", "range=1y", "tz=Mars",
		"limit=0", "limit=1001", "sort=id", "order=up", "cursor=abc", "class=bad", "has=x", "outcome=x",
		"min_multiplication=NaN", "user=" + strings.Repeat("u", 3000),
	} {
		name, _, _ := strings.Cut(bad, "=")
		s.get("/api/v1/runs?"+bad, 400, `{"error":"`+name)
		s.get("/runs.csv?"+strings.Replace(bad, "cursor=abc", "sort=x", 1)+"&limit=x", 400, "Bad Request")
	}
}

func TestOldRunsDoNotLookLikeNoData(t *testing.T) {
	s := siteWith(t)
	for _, page := range []string{"/", "/runs"} {
		s.get(page, 200, "OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:4318")
	}
	old := storetest.Run(1, storetest.Call(storetest.Model, longAgo))
	storetest.Write(t, s.store, old)
	for _, page := range []string{"/", "/runs"} {
		s.get(page, 200, "No runs in this time range", "6 May 2024", `href="`+page+`?range=all"`)
	}
	s.get("/runs?service=other", 200, "No run matches these filters")
	s.get("/runs?q=+"+old.ID+"+", 200, "/runs/"+old.ID)
	s.get("/runs?from=2024-05-06T09:00&tz=Europe/Berlin", 200, "6 May 2024 09:08:09", `href="/?from=2024-05-06T07%3A00%3A00Z&amp;tz=Europe%2FBerlin"`)
}

func TestPagesSayWhatIsNotKnown(t *testing.T) {
	trace := audittest.Root(100)
	trace.Turn(0, 50).With("gen_ai.request.model", "unlisted")
	unsure := trace.Audit(nil)
	unsure.Visibility.Blind = []run.BlindSpot{{Layer: run.SDKLayer, Remedy: "Trace the HTTP client."}}
	unsure.Visibility.Sampled, unsure.Calls[0].Blind = true, true
	s := siteWith(t, unsure)
	crashed := storetest.Row(&run.Run{ID: strings.Repeat("c", 32), Service: "support", Start: unsure.Start})
	crashed.SetAside = "index out of range"
	if err := s.store.WriteRuns(t.Context(), []store.Row{crashed}); err != nil {
		t.Fatal(err)
	}

	for _, path := range []string{"/?range=all", "/runs?range=all", "/runs/" + unsure.ID} {
		body := s.get(path, 200, "≥ 1×", ">unpriced<", "1 unpriced attempt")
		if claim := regexp.MustCompile(`>(\$0|1×)<`).FindString(body); claim != "" {
			t.Errorf("%s claims %s", path, claim)
		}
	}
	s.get("/?range=all", 200, "1 run that may hide retries", "1 sampled run", "1 run set aside", "has=set_aside")
	s.get("/runs/"+unsure.ID, 200, "Trace the HTTP client.")
	s.get("/runs?range=all&has=set_aside", 200, crashed.Run.ID)
	s.get("/runs/"+crashed.Run.ID, 200, crashed.SetAside)
	s.get("/api/v1/totals", 200, `"runs":1`)
	s.get("/api/v1/gaps", 200, `{"blind_runs":1,"sampled_runs":1,"cut_runs":0,"set_aside_runs":1,"blind_services":["support"]}`)
	s.get("/runs.csv?range=all", 200, ",1000,100,,,1,")
}

func TestUsersTextStaysTextAndEveryLinkWorks(t *testing.T) {
	const text = `=1+"'><img src=x>/?#`
	call := storetest.Call(run.Target{Kind: run.ToolTarget, Name: text}, longAgo, 2, 2)
	call.Arguments, call.Attempts[0].Error, call.Attempts[0].Cause = text, text, text
	r := storetest.Run(1, call)
	r.Service, r.Name, r.User, r.Handoff, r.Drill = text, text, text, text, text
	r.Findings = []run.Finding{{Rule: "no-backoff", Severity: run.Warning, Message: text, Fix: text, Call: 1, SpanIDs: []string{"01"}}}
	r.Skipped = []run.Skipped{{Target: call.Target, At: longAgo, Error: text, SpanIDs: []string{"01"}}}
	s := siteWith(t, r)

	links, forbidden := regexp.MustCompile(`(?:href|src|hx-get)="([^"#]+)`), regexp.MustCompile(`<img src=x| style=| on\w+=|<script>`)
	seen := map[string]bool{}
	for _, page := range []string{"/?range=all", "/runs?range=all", "/runs/" + r.ID} {
		for _, link := range links.FindAllStringSubmatch(s.get(page, 200, html.EscapeString(text)), -1) {
			if path := html.UnescapeString(link[1]); !seen[path] && !strings.Contains(path, ".csv") && !strings.Contains(path, "/v1/evidence") {
				seen[path] = true
				if found := forbidden.FindString(s.get(path, 200)); found != "" && !strings.HasPrefix(path, "/static/") {
					t.Errorf("%s holds %s", path, found)
				}
			}
		}
	}
	rows, err := csv.NewReader(strings.NewReader(s.get("/runs.csv?range=all", 200))).ReadAll()
	if err != nil || len(rows) != 2 || rows[1][2] != "'"+text {
		t.Errorf("CSV: %q, %v", rows, err)
	}
}

// longRun has 2,500 calls of four attempts each, and then one of 1,024.
func longRun() *run.Run {
	var calls []run.Call
	for i := range 2500 {
		calls = append(calls, storetest.Call(storetest.Model, longAgo.Add(time.Duration(i)*time.Second), 2, 2))
	}
	return storetest.Run(1, append(calls, storetest.Call(storetest.Tool, longAgo.Add(time.Hour), 4, 4, 4, 4, 4))...)
}

func TestALongRunIsPaged(t *testing.T) {
	r := longRun()
	s := siteWith(t, r)
	for query, want := range map[string]string{"": "Rows 1 to 200 of 2,501", "?call=2501": "Attempts 1 to 250 of 1,024", "?page=99": "Rows 2,401 to 2,501"} {
		if size := len(s.get("/runs/"+r.ID+query, 200, want)); size > 1<<20 {
			t.Errorf("%s is %d bytes", query, size)
		}
	}
	s.get(fmt.Sprintf("/runs/%s/calls/2501?page=5", r.ID), 200, "Attempt 1024")
	s.get(fmt.Sprintf("/runs/%s/calls/1/attempts/4", r.ID), 200, "4,000 input × $2.5/M = $0.01")
	s.get(fmt.Sprintf("/runs/%s/calls/1/attempts/5", r.ID), 404, "no such attempt")
}
