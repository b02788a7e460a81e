package query_test

import (
	"fmt"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store"
	"github.com/retrylens/retrylens/internal/store/storetest"
	"github.com/retrylens/retrylens/query"
)

func wasting(rule string, target run.Target, grade run.Grade, cents int64, lost time.Duration) run.Finding {
	return run.Finding{Rule: rule, Severity: run.Warning, Target: target, Grade: grade, WastedUSD: decimal.New(cents, -2), WastedTime: lost, WastedAttempts: 2}
}

func runWith(number int, service string, findings ...run.Finding) *run.Run {
	r := storetest.Run(number, storetest.Call(storetest.Model, noon.Add(time.Duration(number)*time.Hour)))
	r.Service, r.Findings = service, findings
	return r
}

func TestFindingsKeepGradesApartAndRankByTheLarger(t *testing.T) {
	model, tool, observed, inferred := storetest.Model, storetest.Tool, run.GradeObserved, run.GradeInferred
	runs := []*run.Run{
		runWith(1, "shop", wasting("a", model, observed, 10, time.Second), wasting("a", model, observed, 10, time.Second), wasting("a", model, inferred, 15, 0)),
		runWith(2, "shop", wasting("a", model, observed, 1, 0), wasting("b", tool, observed, 0, time.Minute)),
		runWith(3, "bank", wasting("a", model, inferred, 30, 0)),
	}
	runs[0].UsageMissingAttempts = 1
	reader, s := stored(t, append(runs, runWith(4, "shop", wasting("gone", tool, observed, 99, 0)))...)
	replaced := storetest.Row(runWith(4, "shop"))
	replaced.Version++
	if err := s.WriteRuns(t.Context(), []store.Row{replaced}); err != nil {
		t.Fatal(err)
	}
	grouped := func(f query.FindingFilter) (lines []string) {
		found, err := reader.Findings(t.Context(), f, time.UTC)
		if err != nil {
			t.Fatal(err)
		}
		for _, g := range found.Groups {
			line := fmt.Sprint(g.Topic)
			for _, w := range []query.Waste{g.Observed, g.Inferred} {
				var hours []int
				for i, count := range w.Trend {
					for range count {
						hours = append(hours, found.Buckets.Range(i).From.Hour())
					}
				}
				line += fmt.Sprintf(" | %d in %d $%s %s %d %v %v", w.Findings, w.Runs, w.USD, w.Time, w.Attempts, w.Unpriced, hours)
			}
			lines = append(lines, line)
		}
		return lines
	}
	// Added up, the second group's 36 cents would come first.
	all := []string{
		"{a bank gpt-4o} | 0 in 0 $0 0s 0 false [] | 1 in 1 $0.3 0s 2 false [15]",
		"{a shop gpt-4o} | 3 in 2 $0.21 2s 6 true [13 13 14] | 1 in 1 $0.15 0s 2 false [13]",
		"{b shop lookup} | 1 in 1 $0 1m0s 2 false [14] | 0 in 0 $0 0s 0 false []",
	}
	for f, want := range map[query.FindingFilter][]string{
		{}:                                        all,
		{Sort: "time"}:                            {all[2], all[1], all[0]},
		{Topic: run.Topic{Service: "bank"}}:       all[:1],
		{Topic: run.Topic{Target: "lookup"}}:      all[2:],
		{Topic: run.Topic{Rule: "a"}}:             all[:2],
		{Severity: "critical"}:                    nil,
		{Range: query.Range{From: runs[2].Start}}: all[:1],
		{Range: query.Range{To: noon}}:            nil,
	} {
		if diff := gocmp.Diff(want, grouped(f)); diff != "" {
			t.Errorf("%+v: %s", f, diff)
		}
	}
	if found, _ := reader.Findings(t.Context(), query.FindingFilter{}, time.UTC); !found.Buckets.Range(found.Buckets.Count).From.After(replaced.Run.Start) {
		t.Error("the trend ends before the last run, which is healthy")
	}
	// Run 2 has rule a and the target lookup, but in different findings.
	if ids := listed(t, reader, query.RunFilter{Rule: "a", Target: "lookup"}, query.Paging{Limit: 9}); len(ids) > 0 {
		t.Errorf("listed %v", ids)
	}
}

func TestMuteCoversItsTargetUntilLifted(t *testing.T) {
	onModel, onTool := wasting("a", storetest.Model, run.GradeObserved, 1, 0), wasting("a", storetest.Tool, run.GradeObserved, 1, 0)
	reader, s := stored(t, runWith(1, "shop", onModel, onTool), runWith(2, "bank", onTool))
	for _, step := range []struct{ service, reason, want string }{
		{"shop", "known", "[{a shop lookup}]"},
		{"", "everywhere", "[{a bank lookup} {a shop lookup}]"},
		{"", "", "[{a shop lookup}]"},
		{"shop", "", "[]"},
	} {
		if err := s.WriteMute(t.Context(), run.Mute{Topic: onTool.Topic(step.service), Reason: step.reason}); err != nil {
			t.Fatal(err)
		}
		found, err := reader.Findings(t.Context(), query.FindingFilter{}, time.UTC)
		var muted []run.Topic
		for _, g := range found.Groups {
			if g.Mute != nil {
				muted = append(muted, g.Topic)
			}
		}
		if err != nil || fmt.Sprint(muted) != step.want {
			t.Errorf("after %+v: %v, %v", step, muted, err)
		}
	}
}
