package web

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/scope"
	"github.com/retrylens/retrylens/internal/store/storetest"
)

// BenchmarkPages times whole answers with 500,000 runs of five calls stored over 10 days, for 100,000 users.
func BenchmarkPages(b *testing.B) {
	const distinct, copies = 5000, 100
	const gap = 10 * 24 * time.Hour / copies
	runs := make([]*run.Run, distinct)
	for i := range runs {
		start := time.Now().Add(-gap * time.Duration(i) / distinct)
		model, tool := storetest.Call(storetest.Model, start), storetest.Call(storetest.Tool, start)
		tool.Target.Name = fmt.Sprint("tool-", i%20)
		runs[i] = storetest.Run(i+2, model, tool, model, tool, storetest.Call(storetest.Model, start, 1+i%7/6*2))
		runs[i].Service = fmt.Sprint("service-", i%8)
		runs[i].Tags = scope.Scope{}.With("environment", "production").With("version", "1").With("label.tenant", fmt.Sprint("tenant-", i%50)).Tags
		if runs[i].Retries > 0 {
			runs[i].Findings = []run.Finding{{Rule: "no-backoff", Grade: run.GradeObserved, Target: storetest.Model, WastedAttempts: 2}}
		}
	}
	s := siteWith(b, runs...)
	for i := 1; i < copies; i++ {
		if err := s.store.Conn.Exec(b.Context(), `INSERT INTO runs SELECT * REPLACE (anchor - toIntervalSecond($1) AS anchor,
			start - toIntervalSecond($1) AS start, lower(hex(sipHash128(id, $1))) AS id, concat('user-', toString(rand() % 100000)) AS user)
			FROM (SELECT * FROM runs WHERE startsWith(id, '00000000'))`, i*int(gap.Seconds())); err != nil {
			b.Fatal(err)
		}
	}
	if totals := s.get("/api/v1/totals", 200); !strings.Contains(totals, `"runs":500000`) {
		b.Fatal(totals)
	}
	storetest.Write(b, s.store, longRun())

	for _, page := range [][2]string{
		{"overview/day", "/"}, {"overview/all", "/?range=all"}, {"list/day", "/runs"}, {"list/all", "/runs?range=all"},
		{"list/filtered", "/runs?range=all&tool=tool-3&has=retries&sort=cost"}, {"search", "/runs?q=" + runs[7].ID},
		{"run", "/runs/" + runs[7].ID}, {"run/11024-attempts", "/runs/" + longRun().ID},
		{"findings/day", "/findings"}, {"findings/all", "/findings?range=all"}, {"tools/day", "/tools"}, {"tools/all", "/tools?range=all"},
		{"costs/service", "/costs?range=30d"}, {"costs/user", "/costs?range=30d&by=user"}, {"costs/label", "/costs?range=30d&by=label.tenant"},
		{"costs/model", "/costs?range=30d&by=model"}, {"releases", "/releases"},
	} {
		b.Run(page[0], func(b *testing.B) {
			s.t = b
			var took []time.Duration
			for b.Loop() {
				began := time.Now()
				s.get(page[1], 200)
				took = append(took, time.Since(began))
			}
			b.ReportMetric(float64(took[0].Milliseconds()), "first-ms")
			slices.Sort(took)
			b.ReportMetric(float64(took[(len(took)-1)*95/100].Milliseconds()), "p95-ms")
		})
	}
}
