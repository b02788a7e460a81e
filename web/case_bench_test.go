package web

import (
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/cases"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store/storetest"
)

// BenchmarkCases times whole answers with 100,000 cases stored, half of them decided.
func BenchmarkCases(b *testing.B) {
	const batches, size = 20, 5000
	s := siteWith(b)
	for batch := range batches {
		runs, seen := make([]*run.Run, size), make([]cases.Seen, size)
		for i := range runs {
			runs[i] = storetest.Doubtful(batch*size+i, longAgo.Add(time.Duration(i)*time.Minute), 2)
			seen[i].ID = runs[i].Cases[0].ID
		}
		storetest.Write(b, s.store, runs...)
		if err := s.store.Decide(b.Context(), seen[:size/2], cases.Decision{State: cases.Happened, Note: "in the ledger"}); err != nil {
			b.Fatal(err)
		}
	}
	for _, page := range [][2]string{{"queue", "/cases"}, {"case", "/cases/case7"}, {"run", "/runs/" + storetest.Doubtful(7, longAgo, 1).ID}} {
		b.Run(page[0], func(b *testing.B) {
			s.t = b
			for b.Loop() {
				s.get(page[1], 200)
			}
		})
	}
}
