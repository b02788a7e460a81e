package query_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/audit/audittest"
	"github.com/retrylens/retrylens/internal/audit/crossrun"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/query"
)

func TestBreakersAreFollowedAcrossRuns(t *testing.T) {
	// A run every ten seconds: a failure, a rejection or a success of get_stock. get_price always fails.
	var runs []*run.Run
	for i, letter := range "frfrssfr" {
		at := 10_000 * i
		root := audittest.Root(at + 5000)
		root.Trace, root.Start = evidence.TraceID{1, byte(i)}, root.Start+int64(at)*1e6
		root.Tool("get_price", "{}", at, at+10).Fails("HTTP 503")
		if tool := root.Tool("get_stock", "{}", at, at+1000); letter != 's' {
			tool.Fails(map[rune]string{'f': "HTTP 503", 'r': "Breaker is open"}[letter])
		}
		if i == 3 {
			root.Fails("no stock data")
		}
		runs = append(runs, root.Audit(nil))
	}
	crossrun.Amend(runs)
	reader, _ := stored(t, runs...)

	for during, want := range map[query.Range]string{
		{}:                                       "open=true trips=2 reopenings=1 rejected=3 for=30s answered=2; get_price in 3 runs",
		{From: runs[3].Start, To: runs[6].Start}: "open=false trips=0 reopenings=1 rejected=2 for=30s answered=1; get_price in 1 runs",
	} {
		got, err := reader.Breakers(t.Context(), during, "")
		if err != nil || len(got.Breakers) != 1 || len(got.Unguarded) != 1 {
			t.Fatalf("got %+v, %v", got, err)
		}
		b, u := got.Breakers[0], got.Unguarded[0]
		if line := fmt.Sprintf("open=%v trips=%d reopenings=%d rejected=%d for=%s answered=%d; %s in %d runs",
			b.Open, b.Trips, b.Reopenings, b.Rejected, b.TimeOpen.Round(time.Second), b.Answered, u.Target, u.Runs); line != want {
			t.Errorf("\n got %s\nwant %s", line, want)
		}
		if totals, err := reader.Totals(t.Context(), query.RunFilter{Range: during}); err != nil || totals.BreakerTrips != int64(b.Trips) {
			t.Errorf("the totals have %d trips, %v", totals.BreakerTrips, err)
		}
	}
}
