package notifier_test

import (
	"strings"
	"testing"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/audit/audittest"
	"github.com/retrylens/retrylens/internal/evidence"
)

func TestABlockAtTheLimitAlertsWithALinkToStop(t *testing.T) {
	r := newRig(t)
	perRun := r.save(alert.Draft{Name: "Per run", Metric: "retries", Limit: "1", Action: "block"})
	r.save(alert.Draft{Name: "Hourly", Metric: "retries", Limit: "1", Per: "1h", Action: "block"})
	r.save(alert.Draft{Name: "Only told", Metric: "retries", Limit: "1", Per: "1h"})
	r.Write(trace(1, func(root audittest.Span) {
		turn := root.Model(0, 900).Fails("Error code: 400")
		turn.Tap(503, 0, 10)
		turn.Tap(503, 300, 310)
		turn.Tap(400, 800, 810).With(evidence.BlockedBy, perRun.ID, evidence.BlockedWhy, "It is spent.")
	})...)
	for _, notice := range r.expect("Hourly: All services together reached 1 retry, all of the limit per 1 h.", "Per run: A run of support was blocked. It is spent.") {
		if link := notice.Alerts[0].StopURL; !strings.HasSuffix(link, "/stops/new?run=00000000000000000000000000000001") {
			t.Errorf("%s links to %q", notice.Title, link)
		}
	}
}
