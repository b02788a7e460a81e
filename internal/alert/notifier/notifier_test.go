package notifier_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/alert/channel"
	"github.com/retrylens/retrylens/internal/alert/notifier"
	"github.com/retrylens/retrylens/internal/alert/outbox"
	"github.com/retrylens/retrylens/internal/audit/audittest"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/scope"
	"github.com/retrylens/retrylens/query"
)

// overBudget lists the numbers of the runs that have the finding.
func (r *rig) overBudget() (numbers string) {
	r.WaitAudited()
	var list struct{ Runs []run.Run }
	r.GetJSON("/api/v1/runs?rule=budget-exceeded&order=asc", &list)
	for _, found := range list.Runs {
		numbers += strings.TrimLeft(found.ID, "0")
	}
	return numbers
}

func TestARunAlertsOnceAndOnlyWhenItIsNews(t *testing.T) {
	r := newRig(t)
	earlier := retrying(1, 5)
	r.Write(earlier[1:]...)
	saved := r.save(alert.Draft{Name: "Retries", Metric: "retries", Limit: "3"})
	r.Write(earlier[0])
	imported := retrying(2, 5)
	r.importRecords(imported[1:])
	r.Write(slices.Concat(imported[:1], retrying(3, 3), retrying(4, 5, evidence.Drill, "outage"))...)
	r.expect()

	runaway := retrying(5, 5)
	r.Write(runaway[1:]...)
	r.expect("Retries: A run of support reached 5 retries, 2 over the limit of 3 per run. " +
		"get_order took 5 retries: one call became 6 attempts after 503 (layer: unknown). " + r.URL + "/runs/" + runaway[0].Trace.String())

	r.Write(runaway...)
	_, err := r.Reaudit(t.Context())
	r.check(err)
	r.Server = r.Restart()
	r.expect()
	if got := r.overBudget(); got != "1245" {
		t.Errorf("runs %s have the finding", got)
	}
	r.check(r.Notifier.Remove(t.Context(), saved.ID, ""))
	if got := r.overBudget(); got != "" {
		t.Errorf("runs %s keep the finding", got)
	}
}

func TestATaskAlertsOnceOverAllItsRuns(t *testing.T) {
	r := newRig(t)
	r.save(alert.Draft{Name: "Tasks", Metric: "retries", Limit: "3", Per: "task", Target: "get_order"})
	r.Write(slices.Concat(retrying(1, 2, "session.id", "it's"), retrying(2, 2, "session.id", "other"))...)
	r.expect()
	r.Write(retrying(3, 2, "session.id", "it's")...)
	r.expect("The task it's of support reached 4 retries, 1 over the limit of 3 per task.")
	r.Write(retrying(4, 1, "session.id", "it's")...)
	r.expect()
	if got := r.overBudget(); got != "34" {
		t.Errorf("runs %s have the finding", got)
	}
}

func TestAnOutageOfFiveThousandRunsMakesAFewMessages(t *testing.T) {
	r := newRig(t)
	r.save(alert.Draft{Name: "Retries", Metric: "retries", Limit: "0"})
	wave := func(first, count int) {
		var records []evidence.Record
		for i := range count {
			records = append(records, retrying(first+i, 1)...)
		}
		r.Write(records...)
	}
	for i := range 3 {
		wave(1+i, 1)
		r.expect("A run of support")
	}
	// The clock goes back, so that the pause lasts however long the waves take.
	r.Notifier.Shift(-time.Hour)
	wave(4, 997)
	r.expect()
	wave(1001, 4000)
	r.expect()
	r.Notifier.Shift(time.Hour + 30*time.Second)
	if n := r.expect("Retries: 4,997 alerts")[0]; len(n.Alerts) != 20 || n.Count != 4997 {
		t.Errorf("%d of %d alerts are listed", len(n.Alerts), n.Count)
	}
}

func TestDeliveryRetriesAsItWouldHaveOthersDo(t *testing.T) {
	r := newRig(t)
	saved := r.save(alert.Draft{Name: "Retries", Metric: "retries", Limit: "0"})
	r.answers = []int{429, 500, 200, 410, 503}
	r.Write(retrying(1, 1)...)
	r.expect("1 retry")
	r.Write(retrying(2, 2)...)
	r.Notifier.Shift(5 * time.Minute)
	r.expect()
	r.Notifier.Shift(6 * time.Minute)
	r.expect("1 retry")
	r.Notifier.Shift(11 * time.Minute)
	r.expect("1 retry", "2 retries")
	r.Write(retrying(3, 3)...)
	r.expect("3 retries")
	r.check(r.Notifier.Remove(t.Context(), saved.ID, ""))
	r.Notifier.Shift(time.Hour)
	r.expect()

	var log struct{ Deliveries []alert.Message }
	r.GetJSON("/api/v1/deliveries", &log)
	var got []string
	for _, m := range log.Deliveries {
		got = append(got, fmt.Sprintln(m.State, len(m.Tries), m.Tries[len(m.Tries)-1].Result))
	}
	want := "failed 2 not sent: the channel was removed\nfailed 1 410 Gone\ndelivered 3 200 OK\n"
	if strings.Join(got, "") != want || len(slices.Compact(r.ids)) != 3 {
		t.Errorf("the log is %q, under the ids %q", got, r.ids)
	}

	for tries, middle := range map[int]time.Duration{1: time.Second, 4: 8 * time.Second, 200: 5 * time.Minute} {
		if a, b := notifier.WaitAfter(tries), notifier.WaitAfter(tries); a == b || a < middle/2 || a > middle*3/2+1 {
			t.Errorf("after %d tries it waits %s or %s", tries, a, b)
		}
	}
}

func TestACrashWhileGroupingNeitherLosesNorRepeatsAnAlert(t *testing.T) {
	r := newRig(t)
	r.save(alert.Draft{Name: "Retries", Metric: "retries", Limit: "0"})
	r.Write(retrying(1, 1)...)
	r.expect("1 retry")
	// As if the process had died before it marked the group as told.
	told, _, err := query.New(r.Store.Conn).Alerts(t.Context(), query.AlertFilter{Paging: query.Paging{Limit: 1}})
	r.check(err)
	r.check(r.Store.Conn.Exec(t.Context(), "TRUNCATE TABLE alerts"))
	told[0].Step = alert.Grouped
	r.check(outbox.Outbox{Store: r.Store}.WriteAlerts(t.Context(), told))
	r.Write(retrying(2, 2)...)
	r.expect("2 retries")
}

func TestWindowsResolveAndSilencesExpire(t *testing.T) {
	r := newRig(t)
	saved := r.save(alert.Draft{Name: "Hourly", Metric: "retries", Limit: "5", Per: "1h", Scope: scope.Scope{Service: "support"}})
	r.importRecords(retrying(1, 9))
	r.Write(slices.Concat(retrying(2, 3), retrying(3, 2), retrying(4, 9, evidence.Drill, "outage"))...)
	r.expect()

	r.check(r.Store.WriteSilence(t.Context(), alert.Silence{ID: "a", TriggerID: saved.ID, Until: time.Now().Add(time.Hour)}))
	r.Write(retrying(5, 1)...)
	r.expect()
	r.expect()
	r.check(r.Store.WriteSilence(t.Context(), alert.Silence{ID: "a", TriggerID: saved.ID, Until: time.Now()}))
	fired := r.expect("Hourly: support reached 6 retries, 1 over the limit of 5 per 1 h. get_order of support took 6 retries, in 3 runs. " +
		r.URL + "/runs/00000000000000000000000000000002")

	r.Server = r.Restart()
	r.expect()
	r.Notifier.Shift(time.Hour)
	if resolved := r.expect("Resolved: Hourly"); resolved[0].Alerts[0].ID != fired[0].Alerts[0].ID {
		t.Error("another alert resolved")
	}
	r.expect()
}

func TestWatches(t *testing.T) {
	r := newRig(t)
	r.save(alert.Draft{Name: "Writes", Event: alert.UnknownWrite})
	r.save(alert.Draft{Name: "Other writes", Event: alert.UnknownWrite, Target: "refund"})
	r.save(alert.Draft{Name: "Trips", Event: alert.BreakerTrip})
	r.save(alert.Draft{Name: "Cases", Event: alert.CaseOpen, After: "1h"})
	r.save(alert.Draft{Name: "Quiet", Event: alert.ServiceSilent, After: "2h"})
	r.importRecords(unknownWrite(1))
	r.expect()

	rejected := func(number int) []evidence.Record {
		return trace(number, func(root audittest.Span) { root.Tool("get_stock", "{}", 0, 10).Fails("Breaker is open") })
	}
	failed := trace(3, func(root audittest.Span) { root.Tool("get_stock", "{}", 0, 10).Fails("HTTP 503") })
	r.Write(slices.Concat(unknownWrite(2), failed, rejected(4), rejected(5))...)
	r.expect("Trips: The breaker get_stock of support tripped.", "Writes: send_email of support may have happened. send_email got no clear answer (timeout)")

	r.Notifier.Shift(61 * time.Minute)
	r.expect("Cases: A case of send_email in support has been open for 1 h")
	r.Notifier.Shift(time.Hour)
	r.expect("Quiet: support has sent no run for 2 h")
	r.Notifier.Shift(72 * time.Hour)
	r.expect()
	r.Notifier.Shift(-74 * time.Hour)
	r.expect("Resolved: Quiet")
}

func TestTheConfigFileIsRecordedOnlyWhenItChanges(t *testing.T) {
	r := newRig(t)
	declare := func(limit alert.Number) alert.Trigger {
		draft := alert.Draft{Name: "File", Event: alert.BudgetExceeded, Metric: "retry_cost", Limit: limit,
			Notify: []alert.ChannelDraft{{Type: alert.Webhook, Access: alert.Access{URL: r.receiver}}}}
		declared, err := draft.Parse(channel.Parser(nil))
		r.check(err)
		declared.ID, declared.InConfig = "cfg_1", true
		r.check(r.Notifier.Declare(t.Context(), []alert.Trigger{declared}))
		stored, err := r.Store.Triggers(t.Context())
		r.check(err)
		return stored[0]
	}
	first, same, changed := declare("0.50"), declare("0.5"), declare("1")
	if !first.Changed.Equal(same.Changed) || changed.Limit.String() != "1" || first.Notify[0] != changed.Notify[0] || first.Notify[0].Access.Secret == "" {
		t.Errorf("%+v\n%+v\n%+v", first, same, changed)
	}
	if err := r.Notifier.Remove(t.Context(), "cfg_1", ""); err == nil {
		t.Error("a page can remove it")
	}
	r.check(r.Notifier.Declare(t.Context(), nil))
	history, err := query.New(r.Store.Conn).TriggerHistory(t.Context(), "cfg_1")
	if err != nil || len(history) != 3 || !history[0].Removed {
		t.Errorf("%+v, %v", history, err)
	}
}
