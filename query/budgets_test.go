package query_test

import (
	"slices"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/budget"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store/storetest"
	"github.com/retrylens/retrylens/query"
)

func TestATasksOtherRunsAreAddedUpBetweenThoseAtHand(t *testing.T) {
	s, start := storetest.Open(t), time.Now()
	var runs []*run.Run
	for i := range 10 {
		runs = append(runs, storetest.Run(i+1, storetest.Call(storetest.Tool, start.Add(time.Duration(i)*time.Second), 2)))
		runs[i].Task = "long"
	}
	storetest.Write(t, s, runs...)
	shares, err := query.New(s.Conn).TaskSpends(t.Context(), query.TaskQuestion{
		Budget: &budget.Budget{Per: budget.PerTask}, Tasks: []string{"long"}, AtHand: []*run.Run{runs[2], runs[8]},
	})
	var retries []int64
	for _, share := range shares {
		retries = append(retries, share.Retries)
	}
	if want := []int64{2, 5, 1}; err != nil || !slices.Equal(retries, want) {
		t.Errorf("the shares have %v retries, want %v (%v)", retries, want, err)
	}
}
