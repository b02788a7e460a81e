package notifier_test

import (
	"strings"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/audit/audittest"
	"github.com/retrylens/retrylens/internal/cases"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/query"
)

func TestADecidedCaseWithNewEvidenceIsQueuedAndTold(t *testing.T) {
	r := newRig(t)
	r.save(alert.Draft{Name: "Writes", Event: alert.UnknownWrite})
	r.save(alert.Draft{Name: "Waiting", Event: alert.CaseOpen, After: "1h"})
	send := func(number int) []evidence.Record {
		return trace(number, func(root audittest.Span) {
			root.With("session.id", "task").Tool("send_email", `{"to":"anna"}`, 0, 900).Fails("timeout").HTTP("POST", "http://shop.test/emails", 0, 0, 800)
		})
	}
	r.Write(send(1)...)
	id := r.expect("Writes:")[0].Alerts[0].CaseID
	decide := func(state cases.State) {
		r.check(r.Store.Decide(t.Context(), []cases.Seen{{ID: id}}, cases.Decision{State: state, Note: "in the\noutbox", By: "ana"}))
	}
	check := func(queued bool, said, unsaid string) {
		t.Helper()
		var one struct{ Handoff string }
		r.GetJSON("/api/v1/cases/"+id, &one)
		if !strings.Contains(one.Handoff, said) || strings.Contains(one.Handoff, unsaid) {
			t.Errorf("the handoff should say %q and not %q:\n%s", said, unsaid, one.Handoff)
		}
		for _, path := range []string{"/cases", "/cases.csv", "/api/v1/cases?state=" + query.QueuedCases} {
			if strings.Contains(r.request("GET", path, 200), id) != queued {
				t.Errorf("in %s: want the case queued = %v", path, queued)
			}
		}
	}
	check(true, "may have happened", "Settled")
	decide(cases.Happened)
	check(false, "- It happened. Decided by ana", "may have happened")

	// The task's next run sends it again, which the first run learns by a new audit.
	later := send(2)
	for i := range later {
		later[i].Start, later[i].End = later[i].Start+2e9, later[i].End+2e9
	}
	r.Write(later...)
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline) && !strings.Contains(r.request("GET", "/api/v1/alerts", 200), "new evidence"); {
		time.Sleep(50 * time.Millisecond)
	}
	r.check(r.Notifier.Step(t.Context()))
	check(true, "after the decision shows more sends", "Do not send it again")
	r.Notifier.Shift(2 * time.Hour)
	r.check(r.Notifier.Step(t.Context()))
	r.check(r.Notifier.Step(t.Context()))
	told := map[string]int{}
	for _, n := range r.notices {
		for _, a := range n.Alerts {
			if a.CaseID == id && strings.Contains(a.Summary, "new evidence") {
				told[a.Name]++
			}
		}
	}
	if told["Writes"] != 1 || told["Waiting"] != 1 {
		t.Errorf("the watches told of it %v times", told)
	}
	decide(cases.Duplicated)
	check(false, "Undo the copies", "Check again")
}
