package notifier_test

import (
	"slices"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/audit/audittest"
	"github.com/retrylens/retrylens/internal/evidence"
)

// tapped is a model request that fails so many times and then succeeds, as only the tap has seen it.
func tapped(number, failures int) []evidence.Record {
	records := trace(number, func(root audittest.Span) {
		for i := range failures {
			root.Tap(503, 20*i, 20*i+10)
		}
		root.Tap(200, 800, 810)
	})[1:]
	for i := range records {
		records[i].Parent, records[i].Origin.Service = evidence.SpanID{}, "tap/openai"
		records[i].Attrs.Set(evidence.TapState, evidence.TapPending)
	}
	return records
}

func revised(records []evidence.Record, state string) []evidence.Record {
	records = slices.Clone(records)
	for i := range records {
		records[i].Revision, records[i].Attrs = 1, slices.Clone(records[i].Attrs)
		records[i].Attrs.Set(evidence.TapState, state)
	}
	return records
}

func TestARunOfTheTapAloneAlertsOnlyOnceItHasSettled(t *testing.T) {
	r := newRig(t)
	r.save(alert.Draft{Name: "Retries", Metric: "retries", Limit: "3"})
	claimed, alone := tapped(1, 4), tapped(2, 5)
	r.Write(slices.Concat(claimed, alone)...)
	r.expect()
	r.Write(slices.Concat(revised(claimed, evidence.TapMoved), revised(alone, evidence.TapSettled))...)
	r.expect("A run of tap/openai reached 5 retries")
}

func TestAWindowNeverAddsTelemetryToTapRecordsThatItMayClaim(t *testing.T) {
	r := newRig(t)
	r.save(alert.Draft{Name: "Hourly", Metric: "retries", Limit: "5", Per: "1h"})
	waiting := tapped(1, 4)
	r.Write(slices.Concat(waiting, retrying(2, 3))...)
	r.expect()
	r.Write(revised(waiting, evidence.TapSettled)...)
	r.Notifier.Shift(time.Minute)
	r.expect("All services together reached 7 retries")
}

func TestAWindowOfTheTapAloneDoesNotWait(t *testing.T) {
	r := newRig(t)
	r.save(alert.Draft{Name: "Hourly", Metric: "retries", Limit: "5", Per: "1h"})
	r.Write(slices.Concat(revised(tapped(1, 4), evidence.TapSettled), tapped(2, 2))...)
	r.expect("reached 6 retries, 1 over the limit of 5 per 1 h. gpt-4.1 of tap/openai took 6 retries, in 2 runs.")
}
