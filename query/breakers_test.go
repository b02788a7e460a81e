package query_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/retrylens/retrylens/internal/audit"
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
		{From: runs[3].Start, To: runs[6].Start}: "open=false trips=0 reopenings=1 rejected=1 for=11s answered=0; get_price in 1 runs",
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

func TestABreakersOwnEventsOutrankInference(t *testing.T) {
	now := time.Now()
	var runs []*run.Run
	// add makes a run of a service that begins so many seconds ago.
	add := func(service string, ago int, build func(root audittest.Span)) {
		root := audittest.Root(5000)
		root.Trace = evidence.TraceID{2, byte(len(runs))}
		build(root)
		records, shift := root.Records(), now.Add(-time.Duration(ago)*time.Second).UnixNano()-root.Start
		for i := range records {
			records[i].Origin.Service, records[i].Start, records[i].End = service, records[i].Start+shift, records[i].End+shift
		}
		runs = append(runs, audit.Run(records, audit.Settings{Prices: audittest.Prices{}}))
	}
	says := func(under audittest.Span, name, change string) {
		under.Log("app", "", 0).With("event.name", "retrylens.breaker."+change, "retrylens.breaker.name", name)
	}
	db := func(change string) func(audittest.Span) {
		return func(root audittest.Span) { says(root, "db", change) }
	}
	stock := func(failure string) func(audittest.Span) {
		return func(root audittest.Span) {
			if tool := root.Tool("get_stock", "{}", 0, 100); failure != "" {
				tool.Fails(failure)
			}
		}
	}
	const rejection, minute, hour = "circuit breaker is open", 60, 3600
	add("long", 100*minute, db("opened"))
	add("long", 10*minute, db("closed"))
	add("two", 40*minute, db("opened"))
	add("two", 39*minute, stock(rejection))
	add("two", 38*minute, stock(""))
	add("two", 30*minute, db("closed"))
	add("one", 40*minute, stock("HTTP 503"))
	add("one", 40*minute, db("opened"))
	add("one", 39*minute, stock(rejection))
	add("one", 30*minute, db("closed"))
	add("probed", 2*hour, func(root audittest.Span) {
		says(root.Tool("get_stock", "{}", 0, 100).Fails("HTTP 503"), "db", "opened")
	})
	add("probed", 2*hour-30, stock(""))
	add("probed", 2*hour-90, db("closed"))
	add("stuck", 50*hour, db("opened"))
	add("dead", 200*hour, db("opened"))
	add("busy", 25*minute, func(root audittest.Span) { says(root, "stock", "opened") })
	for _, ago := range []int{24, 23, 22, 21, 20, 19, 5, 4} {
		add("busy", ago*minute, stock(rejection))
	}
	add("waits", 3*minute, func(root audittest.Span) {
		stock(rejection)(root)
		root.Tool("get_stock", "{}", 3000, 3100)
	})
	crossrun.Amend(runs)
	reader, _ := stored(t, runs...)

	for since, want := range map[time.Duration][]string{
		1000 * time.Hour: {
			"busy/stock open 25m0s, 1 trips, 8 rejected, 8 answered", "dead/db open 0s, 1 trips, 0 rejected, 0 answered",
			"long/db closed 1h30m0s, 1 trips, 0 rejected, 0 answered", "one/db closed 10m0s, 1 trips, 1 rejected, 1 answered",
			"probed/db closed 1m30s, 1 trips, 0 rejected, 0 answered", "stuck/db open 50h0m0s, 1 trips, 0 rejected, 0 answered",
			"two/db closed 10m0s, 1 trips, 0 rejected, 0 answered", "two/get_stock closed 1m0s, 1 trips, 1 rejected, 1 answered",
			"waits/get_stock closed 3s, 1 trips, 1 rejected, 0 answered",
		},
		15 * time.Minute: {
			"busy/stock open 15m0s, 0 trips, 2 rejected, 2 answered", "long/db closed 5m0s, 0 trips, 0 rejected, 0 answered",
			"stuck/db open 15m0s, 0 trips, 0 rejected, 0 answered", "waits/get_stock closed 3s, 1 trips, 1 rejected, 0 answered",
		},
	} {
		during := query.Range{From: now.Add(-since), To: now}
		found, err := reader.Breakers(t.Context(), during, "")
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		trips := 0
		for _, b := range found.Breakers {
			got, trips = append(got, fmt.Sprintf("%s/%s %s %s, %d trips, %d rejected, %d answered", b.Service, b.Name,
				map[bool]string{true: "open", false: "closed"}[b.Open], b.TimeOpen.Round(time.Second), b.Trips, b.Rejected, b.Answered)), trips+b.Trips
			f := query.RunFilter{Range: during, Service: b.Service, AnsweredWithout: b.RejectsAs}
			if b.Answered > 0 && len(listed(t, reader, f, query.Paging{Limit: 100})) != b.Answered {
				t.Errorf("the list of %+v does not have %d runs", f, b.Answered)
			}
		}
		slices.Sort(got)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("in the last %s (-want +got):\n%s", since, diff)
		}
		if totals, err := reader.Totals(t.Context(), query.RunFilter{Range: during}); err != nil || totals.BreakerTrips != int64(trips) {
			t.Errorf("the totals have %d trips and the breakers %d, %v", totals.BreakerTrips, trips, err)
		}
	}
}
