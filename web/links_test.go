package web

import (
	"html"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store/storetest"
	"github.com/retrylens/retrylens/query"
)

// linkIn is the first address of a page that starts so.
func linkIn(t *testing.T, page, start string) string {
	t.Helper()
	_, main, _ := strings.Cut(page, "<main")
	match := regexp.MustCompile(`href="(` + regexp.QuoteMeta(start) + `[^"#]*)`).FindStringSubmatch(main)
	if match == nil {
		t.Fatalf("no link starts with %s", start)
	}
	return html.UnescapeString(match[1])
}

func TestTimeAndLinks(t *testing.T) {
	tokyo, err := time.LoadLocation("Asia/Tokyo")
	if err != nil {
		t.Fatal(err)
	}
	threeDaysAgo, yesterday := time.Now().AddDate(0, 0, -3), query.DayBefore(time.Now().In(tokyo))
	old, twin := storetest.Run(1, storetest.Call(storetest.Tool, threeDaysAgo, 2, 2)), storetest.Run(2, storetest.Call(storetest.Tool, threeDaysAgo))
	old.ID, old.Task, twin.Task = "abcdef12"+old.ID[8:], "..", "."
	old.Findings = []run.Finding{{Rule: "no-backoff", Severity: run.Warning, Grade: run.GradeObserved, Target: storetest.Tool}}
	// Three tries, and then a fallback that answers.
	uneven := storetest.Call(storetest.Model, yesterday.From.Add(time.Minute), 2, 3)
	uneven.Attempts, uneven.Layers[1].TriesOut, uneven.Layers[1].Factor = uneven.Attempts[:4], 4, 2
	fellBack := storetest.Run(3, uneven)
	s := siteWith(t, old, twin, fellBack, storetest.Run(4, storetest.Call(storetest.Model, yesterday.To)))

	t.Run("the zone is remembered, and yesterday is its own", func(t *testing.T) {
		zone := cookieOf(s.send("GET", "/runs?tz=Asia/Tokyo", nil))
		page := s.send("GET", "/runs?range=yesterday", nil, "Cookie", zone).Body.String()
		if !strings.Contains(page, "00:01:00</time>") || !strings.Contains(page, "1 run ·") {
			t.Errorf("with the cookie %s: %s", zone, page)
		}
		if api := s.send("GET", "/api/v1/totals?range=yesterday&tz=Asia/Tokyo", nil); cookieOf(api) != "" || !strings.Contains(api.Body.String(), `"runs":1`) {
			t.Errorf("%v: %s", api.Header(), api.Body)
		}
		s.get("/bills?range=yesterday&tz=Asia/Tokyo", 200, "from="+yesterday.From.In(tokyo).Format(time.DateOnly)+"T00")
	})

	t.Run("an old run's links reach back to it", func(t *testing.T) {
		for _, picked := range []string{"", "?range=1h"} {
			page := s.get("/runs/"+old.ID+picked, 200)
			s.get(linkIn(t, page, "/findings/no-backoff"), 200, "Example runs", "Last 7 days")
			s.get(linkIn(t, page, "/compare"), 200, twin.ID)
			s.get(linkIn(t, page, "/runs?"), 200, old.ID)
		}
		s.get("/findings/no-backoff?service=shop&target=lookup", 200, "Example runs")
		s.get("/findings/no-backoff?service=shop&target=lookup&range=1h", 200, "No such finding")
		s.get(linkIn(t, s.get("/findings/no-backoff", 200, "Where this rule fired"), "/findings/no-backoff?range=7d&amp;service"), 200, "Example runs")
	})

	t.Run("compare takes the ids that lists show", func(*testing.T) {
		s.get("/compare?a=ABCDEF12", 200, twin.ID)
		s.get("/compare?a=abcdef12&b="+twin.ID, 200, "Two runs side by side")
		s.get("/compare?a=00000000", 400, "Several runs")
		s.get("/compare?a=abcdef13", 404)
	})

	t.Run("parts of a run and tasks with dots for ids lead where they say", func(t *testing.T) {
		for _, part := range []string{"/calls/1?page=2", "/calls/1/attempts/2"} {
			s.get("/runs/"+old.ID+part, 200, `?call=1#call-1">Back to the run`)
		}
		for _, r := range []*run.Run{old, twin} {
			s.get(linkIn(t, s.get("/runs/"+r.ID, 200), "/tasks/-"), 200, "Task "+r.Task+"<", r.ID)
		}
	})

	t.Run("factors show only where they are true", func(t *testing.T) {
		s.get("/runs/"+old.ID, 200, "4 attempts, 2 × 2")
		for _, page := range []string{s.get("/runs/"+fellBack.ID, 200, "4 attempts</h1>", "up to</small>"), s.get("/runs?q="+fellBack.ID, 200)} {
			if untrue := regexp.MustCompile(`2 × \d|> ?= ?<`).FindString(page); untrue != "" {
				t.Errorf("four attempts read %q", untrue)
			}
		}
	})

	t.Run("a tool's name loses stray spaces", func(t *testing.T) {
		s.submit("PUT", "/api/v1/tools/lookup%20", `{"effect":"read"}`, 200)
		s.submit("POST", "/tools/edit?name=+lookup+", "changes=1&effect=write", 303)
		if tools := s.get("/api/v1/tools", 200, `"effect":"write"`); strings.Count(tools, `"declaration"`) != 1 {
			t.Error(tools)
		}
	})
}
