package notifier_test

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/alert/notifier"
	"github.com/retrylens/retrylens/internal/release"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/scope"
	"github.com/retrylens/retrylens/internal/store/storetest"
)

func TestTheDigestIsSentOnceAWeek(t *testing.T) {
	r := newRig(t)
	const day = 24 * time.Hour
	zone, err := time.LoadLocation("Asia/Kolkata")
	r.check(err)
	now := time.Now().In(zone)
	end := time.Date(now.Year(), now.Month(), now.Day()+1, 0, 0, 0, 0, zone)

	// Each run costs 3 cents with the fault and 1 without. Version 2 fixes one finding, and has another again.
	var runs []*run.Run
	add := func(count int, start time.Time, service, version string, tries int, rules ...string) {
		for range count {
			one := storetest.Run(len(runs)+1, storetest.Call(storetest.Model, start, tries))
			one.Service, one.Version = service, version
			for _, rule := range rules {
				one.Findings = append(one.Findings, run.Finding{Rule: rule, Grade: run.GradeObserved, Target: storetest.Model, WastedUSD: one.RetryCostUSD})
			}
			runs = append(runs, one)
		}
	}
	add(10, end.Add(-7*day-time.Second), "shop", "1", 3, "nested-retries", "no-backoff")
	add(18, end.Add(-7*day), "shop", "2", 1)
	add(2, end.Add(-time.Second), "shop", "2", 3, "no-backoff", "no-jitter")
	add(1, end, "shop", "2", 1)
	add(5, end.Add(-day), "other", "1", 3, "nested-retries")
	storetest.Write(t, r.Store, runs...)
	shop := scope.Scope{Service: "shop"}
	for _, rule := range []string{"nested-retries", "no-backoff"} {
		fix := release.Fix{ID: rule, Subject: release.Subject{Rule: rule, Target: "gpt-4o"}, Scope: shop, At: end.Add(-7 * day), KnownIn: []string{"1"}, Rate: 1}
		r.check(r.Store.WriteFix(t.Context(), fix, false))
	}
	r.check(r.Store.WriteMute(t.Context(), run.Mute{Topic: run.Topic{Rule: "no-jitter", Target: "gpt-4o"}, Reason: "known"}))

	saved := r.save(alert.Draft{Name: "Weekly", Event: alert.WeeklyDigest, Scope: shop,
		Schedule: alert.Schedule{Weekday: end.Weekday().String(), At: "8:30", TimeZone: zone.String()}})
	toDue := time.Until(end.Add(8*time.Hour + 30*time.Minute))
	r.Notifier.Shift(toDue - 10*time.Minute)
	r.expect()
	r.Notifier.Shift(10 * time.Minute)
	var text string
	for _, section := range r.expect("shop: cost $0.24, waste $0.04.")[0].Alerts[0].Sections {
		text += section.Title + ": " + strings.Join(section.Lines, " ") + " " + section.URL + "\n"
	}
	for _, want := range []string{
		"Cost: $0.24; the week before, $0.30 (down 20%). Waste: $0.04; the week before, $0.20 (down 80%). Runs: 20; the week before, 10. " + r.URL + "/costs?",
		"worth most: no-backoff of gpt-4o in shop: 2 runs, wasting $0.04. ",
		"Fixes confirmed: nested-retries of gpt-4o in shop stayed away in 20 runs, which saved about $0.40.",
		"Regressions: no-backoff of gpt-4o in shop is back, in 2 runs.", "Open cases: None. " + r.URL + "/cases?service=shop",
	} {
		if !strings.Contains(text, want) || strings.Contains(text, "no-jitter") {
			t.Errorf("the digest lacks %q, or names a muted finding:\n%s", want, text)
		}
	}

	// Neither a later hour of the same day, a restart nor another replica sends it again.
	draft := saved.Draft()
	draft.At = "09:30"
	_, err = r.Notifier.Save(t.Context(), saved.ID, &draft, "")
	r.check(err)
	r.Server = r.Restart()
	r.Notifier.Shift(toDue + 2*time.Hour)
	replica := notifier.New(r.Store, slog.Default())
	replica.Shift(toDue + 2*time.Hour)
	r.check(replica.Step(t.Context()))
	r.expect()

	// After weeks away, only the newest is sent.
	r.Notifier.Shift(23 * day)
	r.expect("Weekly: " + end.AddDate(0, 0, 14).Format("2 Jan") + " to ")
	r.expect()
}
