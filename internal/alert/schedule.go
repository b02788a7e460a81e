package alert

import (
	"cmp"
	"strings"
	"time"
	_ "time/tzdata" // a container may have no zone files
)

// Schedule is when a weekly digest is sent. The JSON names are those of the API.
type Schedule struct {
	// Weekday is its English name in lower case, and At a time such as 09:00.
	Weekday  string `json:"weekday,omitempty"`
	At       string `json:"at,omitempty"`
	TimeZone string `json:"time_zone,omitempty"`
}

const clock = "15:04"

// parsed checks a schedule as it was typed, and fills in Monday, 09:00 and UTC.
func (s Schedule) parsed() (Schedule, error) {
	day, known := weekdayOf(cmp.Or(strings.TrimSpace(s.Weekday), "monday"))
	if !known {
		return s, Invalidf("weekday", "%.40q is not a day such as monday", s.Weekday)
	}
	at, err := time.Parse(clock, cmp.Or(strings.TrimSpace(s.At), "09:00"))
	if err != nil {
		return s, Invalidf("at", "%.40q is not a time of day such as 09:00 or 17:30", s.At)
	}
	zone, err := time.LoadLocation(strings.TrimSpace(s.TimeZone))
	// "Local" would differ from one replica to the next.
	if err != nil || zone == time.Local {
		return s, Invalidf("time_zone", "%.40q is not a time zone such as Europe/Berlin", s.TimeZone)
	}
	return Schedule{strings.ToLower(day.String()), at.Format(clock), zone.String()}, nil
}

func weekdayOf(name string) (time.Weekday, bool) {
	for day := range time.Weekday(7) {
		if strings.EqualFold(name, day.String()) || strings.EqualFold(name, day.String()[:3]) {
			return day, true
		}
	}
	return 0, false
}

// Zone is where the schedule's clock hangs.
func (s Schedule) Zone() *time.Location {
	zone, _ := time.LoadLocation(s.TimeZone) // It was checked when it was saved.
	return cmp.Or(zone, time.UTC)
}

func (s Schedule) words() string {
	day, _ := weekdayOf(s.Weekday)
	return day.String() + " at " + s.At + ", " + s.TimeZone
}

// LastDue returns the latest time of sending that is not after now.
func (s Schedule) LastDue(now time.Time) time.Time {
	now = now.In(s.Zone())
	day, _ := weekdayOf(s.Weekday)
	at, _ := time.Parse(clock, s.At)
	for date := now.Day() - int(now.Weekday()-day+7)%7; ; date -= 7 {
		if due := time.Date(now.Year(), now.Month(), date, at.Hour(), at.Minute(), 0, 0, now.Location()); !due.After(now) {
			return due
		}
	}
}

// NextDue returns the first time of sending after now.
func (s Schedule) NextDue(now time.Time) time.Time {
	// A week is an hour longer or shorter when the clocks change.
	return s.LastDue(s.LastDue(now).AddDate(0, 0, 8))
}
