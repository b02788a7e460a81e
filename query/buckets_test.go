package query_test

import (
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store/storetest"
	"github.com/retrylens/retrylens/query"
)

// These put their clocks back at night, by half an hour, at midnight and to midnight.
var changingZones = []string{"Europe/Berlin", "America/New_York", "Australia/Lord_Howe", "America/Santiago", "America/Havana"}

func TestDaysKeepToTheClockWhenItChanges(t *testing.T) {
	for _, name := range changingZones {
		zone, err := time.LoadLocation(name)
		if err != nil {
			t.Fatal(err)
		}
		for now := time.Date(2040, 1, 1, 12, 0, 0, 0, zone); now.Year() == 2040; now = now.AddDate(0, 0, 1) {
			b := query.NewBuckets(now.AddDate(0, 0, -50), now, zone)
			day, before := b.Range(b.Count-2), now.AddDate(0, 0, -1).Day()
			first, _ := b.Of(day.From)
			last, _ := b.Of(day.To.Add(-1))
			if day != query.DayBefore(now) || first != b.Count-2 || last != first || day.From.In(zone).Day() != before ||
				day.From.Add(-1).In(zone).Day() == before || day.To.Add(-1).In(zone).Day() != before || day.To.In(zone).Day() != now.Day() {
				t.Fatalf("the day before %s is %v, in the buckets %d to %d of %d", now, day, first, last, b.Count)
			}
		}
	}
}

func TestARunCountsOnItsOwnDayAfterTheClocksGoBack(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	var runs []*run.Run
	for _, day := range []int{1, 24, 25, 26, 45} {
		for _, minute := range []int{0, 24*60 - 1} {
			runs = append(runs, storetest.Run(len(runs)+1, storetest.Call(storetest.Model, time.Date(2026, 10, day, 0, minute, 0, 0, berlin))))
		}
	}
	db := storetest.Open(t)
	storetest.Write(t, db, runs...)
	trend, err := query.New(db.Conn).Trend(t.Context(), query.RunFilter{}, query.NewBuckets(runs[0].Start, runs[len(runs)-1].Start, berlin))
	if err != nil {
		t.Fatal(err)
	}
	for _, day := range []int{1, 24, 25, 26, 45} {
		if calls := trend.Points[day-1].Calls; calls != 2 {
			t.Errorf("%d calls on %s", calls, trend.Range(day-1).From.In(berlin))
		}
	}
}
