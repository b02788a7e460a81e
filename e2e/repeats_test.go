package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/retrylens/retrylens/ingest"
	"github.com/retrylens/retrylens/internal/app"
	"github.com/retrylens/retrylens/internal/app/apptest"
	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/audit/crossrun"
	"github.com/retrylens/retrylens/internal/audit/price"
	"github.com/retrylens/retrylens/internal/config"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// repeatsOf writes all that a run says of work done again.
func repeatsOf(r *run.Run) (lines []string) {
	lines = append(lines, fmt.Sprint(r.Task, r.Retries, r.CostUSD, r.RetryCostUSD, r.LoopCostUSD, r.Inferred.RepeatedCostUSD))
	for _, pass := range r.Passes {
		lines = append(lines, fmt.Sprint(pass.Ended, pass.Layer, pass.PreviousRun, "→", pass.NextRun, pass.WastedUSD))
	}
	for _, found := range r.Findings {
		lines = append(lines, fmt.Sprint(found.Rule, found.Grade, found.Call, found.WastedUSD))
	}
	for _, c := range r.Cases {
		lines = append(lines, fmt.Sprint(c.ID, c.Kind, c.AtLeast, c.FirstIn))
	}
	return lines
}

func TestServeAgreesWithAuditOnRepeatsInAnyOrder(t *testing.T) {
	t.Parallel()
	const declared = "../testdata/repeats/celery--redelivered-double-refund/retrylens.yaml"
	settings, err := config.Load(declared)
	if err != nil {
		t.Fatal(err)
	}
	var records []evidence.Record
	files, _ := filepath.Glob("../testdata/repeats/*/traces.*")
	for _, file := range files {
		if _, err := ingest.ReadFile(file, func(some []evidence.Record) error {
			// Cases that were recorded apart share their orders, and would repeat each other's writes.
			for i := range some {
				some[i].Origin.Service = filepath.Base(filepath.Dir(file))
			}
			records = append(records, some...)
			return nil
		}); err != nil {
			t.Fatal(err)
		}
	}
	runs := audit.All(records, audit.Settings{Prices: price.New(nil), Tools: settings.Tools})
	crossrun.Amend(runs)
	want := map[string][]string{}
	// place is a run's position among those of its case.
	place, seen, linked := map[string]int{}, map[string]int{}, 0
	for _, r := range slices.DeleteFunc(runs, func(r *run.Run) bool { return !r.IsRun() }) {
		want[r.ID], place[r.ID] = repeatsOf(r), seen[r.Service]
		if seen[r.Service]++; len(r.Passes) > 0 && r.Passes[0].NextRun != "" {
			linked++
		}
	}
	if linked < 4 {
		t.Fatalf("only %d runs have a next pass", linked)
	}

	random := rand.New(rand.NewPCG(1, 5))
	for name, batchOf := range map[string]func(r *evidence.Record) int{
		"earlier runs first": func(r *evidence.Record) int { return place[r.Trace.String()] },
		"later runs first":   func(r *evidence.Record) int { return -place[r.Trace.String()] },
		"spans shuffled":     func(*evidence.Record) int { return random.IntN(5) },
	} {
		t.Run(name, func(t *testing.T) {
			server := apptest.Start(t, func(o *app.Options) { o.Config = declared })
			batches := map[int][]evidence.Record{}
			for i := range records {
				at := batchOf(&records[i])
				batches[at] = append(batches[at], records[i])
			}
			for _, at := range slices.Sorted(maps.Keys(batches)) {
				server.Write(batches[at]...)
			}
			for id := range want {
				var served run.Run
				server.GetJSON("/api/v1/runs/"+id, &served)
				if diff := cmp.Diff(want[id], repeatsOf(&served)); diff != "" {
					t.Errorf("%s:\n%s", served.Service, diff)
				}
			}
		})
	}
}
