package web

import (
	"encoding/csv"
	"fmt"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store/storetest"
)

// submit sends JSON to the API and a form elsewhere. It checks the answer as get does.
func (s site) submit(method, path, body string, status int, wanted ...string) string {
	s.t.Helper()
	answer := s.send(method, path, strings.NewReader(body), "Content-Type", "application/x-www-form-urlencoded")
	text := answer.Header().Get("Location") + answer.Body.String()
	if answer.Code != status {
		s.t.Fatalf("%s %s %.100s: status %d, want %d: %.3000s", method, path, body, answer.Code, status, text)
	}
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			s.t.Errorf("%s %s %.100s lacks %q", method, path, body, want)
		}
	}
	return text
}

// casesIn returns the form fields that choose every case of a page.
func casesIn(page string) (fields string) {
	for _, match := range regexp.MustCompile(`name="case" value="([^"]+)"`).FindAllStringSubmatch(page, -1) {
		fields += "&case=" + url.QueryEscape(match[1])
	}
	return fields
}

func TestCaseAPI(t *testing.T) {
	s := siteWith(t)
	s.get("/api/v1/cases", 200, `{"cases":[],"next_cursor":null}`)
	s.get("/cases", 200, "No write is in doubt")
	first := storetest.Doubtful(1, longAgo, 3)
	storetest.Write(t, s.store, first, storetest.Doubtful(2, time.Now(), 1))
	listed := s.get("/api/v1/cases?older_than=48h", 200, `"id":"case1"`, `"run_id":"`+first.ID, `"tool":"pay"`, `"state":"open"`, `"next_cursor":null`)
	if count := gjson.Get(listed, "cases.#").Int(); count != 1 {
		t.Errorf("%d cases are older than 48h", count)
	}
	const decisions = "/api/v1/cases/case1/decisions"
	s.submit("POST", decisions, `{"state":"duplicated","note":" twice "}`, 200, `"state":"duplicated"`, `"note":"twice"`, `"handoff":"Case case1`)
	s.submit("POST", decisions, `{"state":"open","version":"`+gjson.Get(listed, "cases.0.version").Str+`"}`, 409, "changed since you loaded it")
	s.submit("POST", "/api/v1/cases/nope/decisions", `{"state":"open"}`, 404, "No case has the id")
	for _, bad := range []string{`{"state":"withdrawn"}`, `{"note":"x"}`, `{"state":"open","by":"x"}`, `{"state":"open","note":"` + strings.Repeat("é", 2001) + `"}`, ``} {
		s.submit("POST", decisions, bad, 400)
	}
	s.submit("POST", "/api/v1/cases/decisions", `{"state":"compensated","cases":[{"id":"case1"},{"id":"case2"},{"id":"case1"}]}`, 204)
	if got := gjson.Get(s.get("/api/v1/cases/case1", 200), "history.#.state").Raw; got != `["duplicated","compensated"]` {
		t.Errorf("history: %s", got)
	}
	s.get("/api/v1/cases?state=open", 200, `"cases":[]`)
	s.get("/api/v1/cases/nope", 404)
	for _, bad := range []string{"state=x", "step=x", "kind=x", "drills=x", "outcome=x", "older_than=2", "opened_from=x", "cursor=x", "order=x", "limit=1001"} {
		name, _, _ := strings.Cut(bad, "=")
		s.get("/api/v1/cases?"+bad, 400, `{"error":"`+name)
	}
}

func TestStaleFormKeepsTheNoteAndSavesNothing(t *testing.T) {
	s := siteWith(t, storetest.Doubtful(1, longAgo, 3), storetest.Doubtful(2, longAgo, 1))
	all, one := casesIn(s.get("/cases?range=1h", 200, "up to 3 times")), casesIn(s.get("/cases/case1", 200))
	s.submit("POST", "/cases/case1/decisions", "state=happened&note=first"+one, 303, "/cases/case1")
	s.submit("POST", "/cases/case1/decisions", "state=duplicated&note=second"+one, 409, "Your decision was not saved", ">second</textarea>", ">first</p>")
	again := s.submit("POST", "/cases/decisions?tool=pay", "state=not_happened&note=both"+all, 409, "1 of the 2 cases changed", `value="both"`, " checked ")
	s.get("/api/v1/cases/case2", 200, `"history":[]`)
	s.submit("POST", "/cases/decisions", "state=happened", 400, "Choose at least one case")
	s.submit("POST", "/cases/decisions?tool=pay", "state=not_happened"+casesIn(again), 303, "/cases?tool=pay")
	s.get("/cases", 200, "The queue is clear")
	s.get(fmt.Sprintf("/runs/%032x", 2), 200, "Case closed: Did not happen", `href="/cases/case2"`)
}

func TestCaseIsLabelledAndOutlivesItsRun(t *testing.T) {
	r := storetest.Doubtful(1, longAgo, 2)
	r.Outcome, r.Drill, r.Handoff, r.Cases[0].RepeatedIn = run.Parked, "drop-answer", "Ask finance.", []string{"abc"}
	s := siteWith(t, r)
	s.get("/cases", 200, "run parked", ">drill<", ">undeclared<", "blind retry", "INV-1")
	if err := s.store.Conn.Exec(t.Context(), "TRUNCATE TABLE runs"); err != nil {
		t.Fatal(err)
	}
	s.get("/cases/case1", 200, "past its retention", "drop-answer", "Ask finance.", `href="/runs/abc"`)
}

func TestNamesAndNotesStayText(t *testing.T) {
	const name = `=a/b%2F?'"<i>{x:String}\`
	r := storetest.Doubtful(1, time.Now(), 2)
	r.Service, r.Calls[0].Target.Name, r.Cases[0].Tool, r.Cases[0].Reference, r.Cases[0].Arguments = name, name, name, name, name
	r.Findings = []run.Finding{{Rule: "unknown-write", Target: r.Calls[0].Target, Message: name}}
	s, escaped := siteWith(t, r), url.QueryEscape(name)
	s.submit("POST", "/cases/decisions", "case=case1&state=open&note="+escaped, 303)
	s.submit("POST", "/mutes", "rule=no-backoff&target="+escaped+"&reason="+escaped, 303)
	s.submit("PUT", "/api/v1/tools/"+url.PathEscape(name), fmt.Sprintf(`{"rejections":[%q]}`, name), 200, `"reaudited_runs":1`)
	for _, path := range []string{
		"/cases?tool=" + escaped + "&q=" + escaped, "/cases/case1", "/findings", "/tools", "/tools/edit?name=" + escaped,
		"/findings/unknown-write?service=" + escaped + "&target=" + escaped,
	} {
		if body := s.get(path, 200, html.EscapeString(name)); strings.Contains(body, "<i>") || strings.Contains(body, "card empty") {
			t.Errorf("%s holds markup, or found nothing", path)
		}
	}
	rows, err := csv.NewReader(strings.NewReader(s.get("/cases.csv", 200))).ReadAll()
	if err != nil || len(rows) != 2 {
		t.Fatal(rows, err)
	}
	for i, column := range rows[0] {
		if slices.Contains([]string{"service", "tool", "reference", "arguments", "note"}, column) && rows[1][i] != "'"+name {
			t.Errorf("%s is %q", column, rows[1][i])
		}
	}
}

func TestTheNextCaseIsTheOneAfterItInTheFilteredQueue(t *testing.T) {
	var runs []*run.Run
	for i := 1; i <= 3; i++ {
		runs = append(runs, storetest.Doubtful(i, longAgo.Add(time.Duration(i)*time.Hour), 1))
	}
	s := siteWith(t, runs...)
	for path, next := range map[string]string{"case2": "case1", "case1": "case3", "case2?order=asc": "case3"} {
		s.get("/cases/"+path, 200, `name="next" value="`+next+`"`)
	}
	if page := s.get("/cases/case1?q=case1", 200); strings.Contains(page, `name="next"`) {
		t.Error("the only case of its queue offers a next")
	}
	s.submit("POST", "/cases/case2/decisions?order=asc", "state=happened&next=case3&case=case2", 303, "/cases/case3?order=asc")
	s.get("/cases/case1?order=asc", 200, `name="next" value="case3"`)
	// Someone else closes the case that the page took for the next.
	s.submit("POST", "/api/v1/cases/case3/decisions", `{"state":"happened"}`, 200)
	s.submit("POST", "/cases/case2/decisions?order=asc", "state=duplicated&next=case3&case=case2", 303, "/cases/case1?order=asc")
	s.submit("POST", "/cases/case1/decisions?order=asc", "state=happened&next=case3&case=case1", 303, "/cases?order=asc")
}
