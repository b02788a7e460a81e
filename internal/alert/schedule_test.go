package alert_test

import (
	"strings"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/alert"
)

func TestADigestIsDueByItsOwnClock(t *testing.T) {
	for _, c := range []struct{ weekday, at, zone, now, last, next string }{
		{"", "", "", "2026-03-04T12:00:00Z", "2026-03-02T09:00:00Z", "2026-03-09T09:00:00Z"},
		{"Mon", "9:00", "UTC", "2026-03-02T08:59:59Z", "2026-02-23T09:00:00Z", "2026-03-02T09:00:00Z"},
		{"monday", "09:00", "UTC", "2026-03-02T09:00:00Z", "2026-03-02T09:00:00Z", "2026-03-09T09:00:00Z"},
		{"MONDAY", "07:00", "Pacific/Auckland", "2026-03-01T19:00:00Z", "2026-03-02T07:00:00+13:00", "2026-03-09T07:00:00+13:00"},
		{"monday", "09:00", "Europe/Berlin", "2026-10-25T12:00:00Z", "2026-10-19T09:00:00+02:00", "2026-10-26T09:00:00+01:00"},
		// The clocks skip this time on the 29th.
		{"sunday", "02:30", "Europe/Berlin", "2026-03-29T12:00:00Z", "2026-03-29T03:30:00+02:00", "2026-04-05T02:30:00+02:00"},
	} {
		draft := alert.Draft{Event: alert.WeeklyDigest, Schedule: alert.Schedule{Weekday: c.weekday, At: c.at, TimeZone: c.zone}}
		watch, err := draft.ParseCondition()
		now, _ := time.Parse(time.RFC3339, c.now)
		if last, next := watch.LastDue(now).Format(time.RFC3339), watch.NextDue(now).Format(time.RFC3339); err != nil || last != c.last || next != c.next {
			t.Errorf("%+v: last %s, next %s, %v", c, last, next, err)
		}
	}
}

func TestABadScheduleNamesItsField(t *testing.T) {
	for field, draft := range map[string]alert.Draft{
		"weekday: \"":   {Event: alert.WeeklyDigest, Schedule: alert.Schedule{Weekday: "Montag"}},
		"at: \"":        {Event: alert.WeeklyDigest, Schedule: alert.Schedule{At: "25:00"}},
		"time_zone: \"": {Event: alert.WeeklyDigest, Schedule: alert.Schedule{TimeZone: "Local"}},
		"at: it does":   {Event: alert.BreakerTrip, Schedule: alert.Schedule{At: "09:00"}},
	} {
		if _, err := draft.ParseCondition(); err == nil || !strings.HasPrefix(err.Error(), field) {
			t.Errorf("%+v: %v", draft, err)
		}
	}
}
