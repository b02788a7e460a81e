package notifier_test

import (
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/audit/audittest"
	"github.com/retrylens/retrylens/internal/evidence"
)

func TestALoopTripsABudgetWhileItRuns(t *testing.T) {
	r := newRig(t)
	r.save(alert.Draft{Name: "Cost", Metric: "cost", Limit: "0.025"})
	r.save(alert.Draft{Name: "Hourly", Metric: "waste", Limit: "0.02", Per: "1h"})
	r.save(alert.Draft{Name: "Retries", Metric: "retries", Limit: "0"})
	r.save(alert.Draft{Name: "Waste", Metric: "waste", Limit: "$0.01", Target: "search"})
	const rounds = 12
	// The root span is left out: it is sent only when the run ends.
	spans := trace(1, func(root audittest.Span) {
		for round := range rounds {
			root.Turn(80*round, 80*round+40).With("gen_ai.provider.name", "openai")
			root.Tool("search", `{"q":"returns"}`, 80*round+50, 80*round+70).Returns("[]")
		}
	})[1:]

	r.Write(spans[:2*4]...)
	r.expect()
	r.Write(spans[2*4 : 2*5]...)
	r.expect("Waste: A run of support reached $0.0112 of waste, $0.0012 over the limit of $0.01 per run. " +
		"search took $0.0112 of waste: the model called search 5 times, with the same arguments and the same result.")
	r.Write(spans[2*5:]...)
	r.expect("Cost: A run of support reached a cost of $0.0336", "search of support took $0.0308 of waste, in 1 run.")
}

func TestARedeliveredJobTripsABudgetForThePassThatItRedid(t *testing.T) {
	r := newRig(t)
	r.save(alert.Draft{Name: "Waste", Metric: "waste", Limit: "0.002", Per: "task"})
	delivery := func(number int, failure string) []evidence.Record {
		return trace(number, func(root audittest.Span) {
			root.With("retrylens.task.id", "ticket").Turn(0, 1).Prompt("Refund order A-1.").With("gen_ai.provider.name", "openai")
			if failure != "" {
				root.Fails(failure)
			}
		})
	}
	first := delivery(1, "The ticket is locked.")
	for i := range first {
		first[i].Start, first[i].End = first[i].Start-int64(time.Minute), first[i].End-int64(time.Minute)
	}
	r.Write(first...)
	r.expect()
	r.Write(delivery(2, "")...)
	r.expect("The task ticket of support reached $0.0028 of waste")
}
