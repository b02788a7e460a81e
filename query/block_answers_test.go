package query_test

import (
	"errors"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store"
	"github.com/retrylens/retrylens/internal/store/storetest"
	"github.com/retrylens/retrylens/query"
)

// Runs are added, audited again with another start or the same version, merged and deleted, between
// questions about ranges that cut blocks. Totals and pages are held against the runs themselves.
func TestRememberedAnswersFollowEveryChange(t *testing.T) {
	r, s := stored(t)
	random, now := rand.New(rand.NewPCG(1, 2)), time.Now().UTC()
	moment := func() time.Time { return now.Add(-time.Duration(random.Int64N(int64(100 * time.Hour)))) }
	ranges := []query.Range{{}, {From: now.Add(-30 * time.Hour)}, {From: now.Add(-90 * time.Hour), To: now.Add(-5 * time.Hour)}}
	current := map[int]store.Row{}
	for step := range 10 {
		var rows []store.Row
		for _, number := range random.Perm(60)[:max(40-20*step, 2)] {
			audited := storetest.Run(number, storetest.Call(storetest.Model, moment(), 1+random.IntN(4)))
			row := storetest.Row(audited)
			if before, ok := current[number]; ok {
				row.Anchor, row.Version = before.Anchor, before.Version+uint64(step%2)
			}
			rows, current[number] = append(rows, row), row
		}
		err := s.WriteRuns(t.Context(), rows)
		if step%3 == 2 {
			err = errors.Join(err, s.Conn.Exec(t.Context(), "OPTIMIZE TABLE runs FINAL"))
		} else if step == 7 {
			err = errors.Join(err, s.Conn.Exec(t.Context(), "ALTER TABLE runs DELETE WHERE id < ? SETTINGS mutations_sync = 1", storetest.Run(5, rows[0].Run.Calls...).ID))
			for number := range 5 {
				delete(current, number)
			}
		}
		if err != nil {
			t.Fatal(err)
		}
		for _, during := range ranges {
			expectRuns(t, r, during, current)
		}
	}
}

func expectRuns(t *testing.T, r *query.Reader, during query.Range, current map[int]store.Row) {
	t.Helper()
	var want run.Summary
	var worst *run.Run
	for _, row := range current {
		if start := row.Run.Start; !start.Before(during.From) && (during.To.IsZero() || start.Before(during.To)) {
			want.Runs++
			want.Add(&row.Run.Totals)
			if worst == nil || row.Run.Retries > worst.Retries || row.Run.Retries == worst.Retries && start.After(worst.Start) {
				worst = row.Run
			}
		}
	}
	f, ctx := query.RunFilter{Range: during}, query.Together(t.Context())
	totals, totalsErr := r.Totals(ctx, f)
	list, listErr := r.Runs(ctx, f, query.Paging{Sort: "retries", Limit: 1})
	trend, trendErr := r.Trend(ctx, f, query.NewBuckets(totals.First, totals.Last, time.FixedZone("", 19800)))
	targets, err := r.Targets(ctx, f, 1)
	if err := errors.Join(totalsErr, listErr, trendErr, err); err != nil {
		t.Fatal(err)
	}
	var charted int64
	for _, point := range trend.Points {
		charted += point.Retries
	}
	if diff := cmp.Diff(want, totals.Summary, cmpopts.EquateEmpty()); diff != "" ||
		list.Runs[0].ID != worst.ID || charted != want.Retries || !targets[0].CostUSD.Equal(want.CostUSD) {
		t.Fatalf("%v: worst %s, want %s; %d retries charted, $%s by target\n%s", during, list.Runs[0].ID, worst.ID, charted, targets[0].CostUSD, diff)
	}
}
