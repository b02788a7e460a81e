package web

import (
	"html"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/audit/audittest"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store/storetest"
)

func TestMutedFindingLeavesTheListAndIsMarkedInItsRun(t *testing.T) {
	trace := audittest.Root(100).With("retrylens.task.id", "pay-1")
	trace.Tool("pay", `{"id":"INV-1"}`, 0, 50).Fails("timeout").HTTP("POST", "http://bank/payments", 0, 1, 49)
	r := trace.Audit(nil)
	s := siteWith(t, r)
	const list, group = "/findings?range=all&rule=unknown-write", "/findings/unknown-write?range=all&amp;service=support&amp;target=pay"
	s.get("/findings", 200, "No runs in this time range")
	s.get(list, 200, group, "/runs?range=all&amp;rule=unknown-write&amp;service=support&amp;target=pay")
	s.get(html.UnescapeString(group), 200, "/runs/"+r.ID, "got no clear answer")
	s.get("/findings/nope", 404)
	flags := func(want bool) {
		t.Helper()
		for path, flag := range map[string]string{
			"/runs?range=all": `class="badge bad"`, "/tasks/" + r.Task: `class="badge bad"`,
			"/runs/" + r.ID: `class="tile bad"`, "/compare?a=" + r.ID + "&b=" + r.ID: `class="badge bad"`,
		} {
			if got := strings.Contains(s.get(path, 200), flag); got != want {
				t.Errorf("%s flags the finding: %t", path, got)
			}
		}
	}
	flags(true)

	s.submit("POST", "/api/v1/mutes", `{"rule":"unknown-write","target":"pay","reason":" "}`, 400, "say why")
	s.submit("POST", "/api/v1/mutes", `{"rule":"nope","target":"pay","reason":"x"}`, 400, "no rule")
	s.submit("POST", "/api/v1/mutes", `{"rule":"unknown-write","target":"pay","reason":"a test bank"}`, 200)
	s.get(list, 200, "Every finding here is muted", "pay in every service")
	s.get("/runs/"+r.ID, 200, "<b>Muted:</b> a test bank", "Decide the case")
	s.get("/runs?range=all", 200, "1 muted")
	flags(false)
	s.get("/api/v1/findings?rule=unknown-write", 200, `"reason":"a test bank"`, `"observed":{"findings":1,"runs":1`)

	s.submit("POST", "/api/v1/mutes", `{"rule":"unknown-write","target":"pay","service":"support","reason":"twice"}`, 200)
	lifted := s.send("POST", "/mutes/lift", strings.NewReader("rule=unknown-write&target=pay&service=support"), "Content-Type", "application/x-www-form-urlencoded")
	cookie, _, _ := strings.Cut(lifted.Header().Get("Set-Cookie"), ";")
	if page := s.send("GET", list, nil, "Cookie", cookie).Body.String(); !strings.Contains(page, "stays hidden where another covers it: every service") {
		t.Errorf("lifting one of two mutes does not say that the finding stays hidden: %.3000s", page)
	}
	s.submit("DELETE", "/api/v1/mutes?rule=unknown-write&target=pay&service=support", "", 404)
	s.submit("DELETE", "/api/v1/mutes?rule=unknown-write&target=pay", "", 200, `{"mutes":[]}`)
	s.get(list, 200, group)
}

func TestInferredCostIsAnUpperBound(t *testing.T) {
	r := storetest.Run(1, storetest.Call(storetest.Model, time.Now()))
	r.UsageMissingAttempts = 1
	r.Findings = []run.Finding{{Rule: "unlogged-call", Grade: run.GradeInferred, Target: storetest.Model, WastedUSD: decimal.New(25, -2), WastedAttempts: 1}}
	s := siteWith(t, r)
	for _, path := range []string{"/", "/findings", "/findings/unlogged-call?service=shop&target=gpt-4o", "/runs/" + r.ID} {
		s.get(path, 200, "up to $0.25")
	}
}
