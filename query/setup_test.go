package query_test

import (
	"slices"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store/storetest"
	"github.com/retrylens/retrylens/query"
)

func TestSetupFollowsTheLatestRuns(t *testing.T) {
	// A history has a letter for each run, the oldest first: + shows SDK retries, - lacks them, . has no occasion.
	histories := map[string]query.Sight{
		"..": query.NoOccasion, "--.": query.Missing, "---+": query.Visible, "-+.": query.Visible,
		"+-": query.Partly, "+-+": query.Partly, "+-++++++++++++++++++++": query.Visible,
	}
	var runs []*run.Run
	for history := range histories {
		for i, mark := range history {
			r := storetest.Run(len(runs)+1, storetest.Call(storetest.Model, noon.Add(time.Duration(i)*time.Second)))
			r.Service, r.Visibility.Instrumentation = history, []string{"otel " + string(rune('a'+i))}
			switch mark {
			case '+':
				r.Visibility.Seen = []run.Signal{run.SDKRetries}
			case '-':
				r.Visibility.Missing = []run.Signal{run.SDKRetries}
			}
			runs = append(runs, r)
		}
	}
	reader, _ := stored(t, runs...)
	services, err := reader.Setup(t.Context(), query.Range{})
	if err != nil || len(services) != len(histories) {
		t.Fatalf("%d services, %v", len(services), err)
	}
	for _, s := range services {
		latest := []string{"otel " + string(rune('a'+len(s.Service)-1))}
		if s.Signals[0].Sight != histories[s.Service] || s.Runs != len(s.Service) || !slices.Equal(s.Libraries, latest) {
			t.Errorf("%s: %+v", s.Service, s)
		}
	}
	if services, err = reader.Setup(t.Context(), query.Range{From: noon.Add(10 * time.Second)}); err != nil || len(services) != 1 {
		t.Errorf("%d services in the last seconds, %v", len(services), err)
	}
}

func TestSetupNoticesAnAnswerInTwoRootlessRuns(t *testing.T) {
	var runs []*run.Run
	for i, id := range []string{"msg_0123456789abcdef", "msg_0123456789abcdef", "chatcmpl-7", "chatcmpl-7"} {
		r := storetest.Run(i+1, storetest.Call(storetest.Model, noon))
		r.Calls[0].Last().ResponseID, r.Visibility.Missing = id, []run.Signal{run.RootSpan}
		runs = append(runs, r)
	}
	reader, _ := stored(t, runs...)
	if services, err := reader.Setup(t.Context(), query.Range{}); err != nil || services[0].CountedTwice != 1 {
		t.Errorf("%+v, %v", services, err)
	}
}

func TestSetupAwaitsTheRootSpanOfARunUnderWay(t *testing.T) {
	var runs []*run.Run
	for i, ago := range []time.Duration{time.Minute, time.Hour} {
		r := storetest.Run(i+1, storetest.Call(storetest.Model, time.Now().Add(-ago)))
		r.Service, r.Outcome, r.Visibility.Missing = ago.String(), run.Unfinished, []run.Signal{run.RootSpan}
		runs = append(runs, r)
	}
	reader, _ := stored(t, runs...)
	services, err := reader.Setup(t.Context(), query.Range{})
	if err != nil || len(services) != len(runs) {
		t.Fatalf("%d services, %v", len(services), err)
	}
	for _, s := range services {
		if lacksRoot := len(s.Gaps()) > 0; lacksRoot != (s.Service == time.Hour.String()) {
			t.Errorf("last heard of %s ago: gaps %v", s.Service, s.Gaps())
		}
	}
}
