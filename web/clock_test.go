package web

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/store/storetest"
)

func TestRunsOfAWrongClockAreNamedAndMoveNoChart(t *testing.T) {
	s, now := siteWith(t), time.Now()
	storetest.Write(t, s.store,
		storetest.Run(1, storetest.Call(storetest.Model, now.Add(-20*time.Hour), 2)),
		storetest.Run(2, storetest.Call(storetest.Model, now.Add(time.Minute), 2)))
	barWidth := func(page string) string {
		return regexp.MustCompile(`per [\d.]+\W\w+ since`).FindString(s.get(page, 200))
	}
	day, all := barWidth("/?range=24h"), barWidth("/?range=all")
	if day == "" || strings.Contains(s.get("/", 200), "The clock of") {
		t.Fatalf("bars are %q, or a clock that is a minute ahead is called wrong", day)
	}

	storetest.Write(t, s.store,
		storetest.Run(3, storetest.Call(storetest.Model, now.AddDate(1, 0, 0), 2)),
		storetest.Run(4, storetest.Call(storetest.Model, time.Unix(86400, 0), 2)))
	s.get("/api/v1/totals?range=15m", 200, `"runs":1,`)
	s.get("/api/v1/totals", 200, `"runs":4,`)
	s.get("/", 200, "in the future", "in the distant past")
	if gotDay, gotAll := barWidth("/?range=24h"), barWidth("/?range=all"); gotDay != day || gotAll != all {
		t.Errorf("bars are %q and %q, and were %q and %q", gotDay, gotAll, day, all)
	}
}
