package notifier

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/alert/channel"
	"github.com/retrylens/retrylens/internal/store"
)

const (
	// restFactor keeps a check that reads much, such as a week's window, to a small share of the time.
	restFactor = 20
	// idleRest is the pause between checks while no run is audited, when only the clock or a bill can change the answer.
	idleRest = 15 * time.Second
)

// lastCheck is what decides when a trigger is checked again.
type lastCheck struct {
	at, changed time.Time
	rest        time.Duration
	audits      int64
}

func (n *Notifier) isDue(t *alert.Trigger) bool {
	last := n.checked[t.ID]
	// On a shared ClickHouse, other processes audit unseen.
	if n.store.Sole && last.audits == n.audits.Load() && last.changed.Equal(t.Changed) {
		last.rest = max(last.rest, min(idleRest, cmp.Or(t.Window(), t.Patience(), time.Hour)/10))
	}
	return !n.now().Before(last.at.Add(last.rest))
}

// watch checks the triggers that no audit sets off.
func (n *Notifier) watch(ctx context.Context, triggers []alert.Trigger) error {
	firing, err := store.Recall(ctx, n.store, "alerts", n.reader.FiringAlerts)
	if err != nil {
		return err
	}
	byTrigger := map[string][]alert.Alert{}
	for _, a := range firing {
		byTrigger[a.TriggerID] = append(byTrigger[a.TriggerID], a)
	}
	renew := n.now().Sub(n.renewed) > channel.Lease/5
	for i := range triggers {
		t := &triggers[i]
		if renew {
			n.renewed = n.now()
			n.renewLeases(ctx, t, byTrigger[t.ID])
		}
		if began, audits := time.Now(), n.audits.Load(); n.isDue(t) {
			err = errors.Join(err, n.check(ctx, t, byTrigger[t.ID]))
			n.checked[t.ID] = lastCheck{n.now(), t.Changed, min(restFactor*time.Since(began), time.Minute), audits}
		}
		delete(byTrigger, t.ID)
	}
	for _, orphans := range byTrigger {
		err = errors.Join(err, n.settle(ctx, orphans, nil))
	}
	return err
}

func (n *Notifier) check(ctx context.Context, t *alert.Trigger, firing []alert.Alert) error {
	var found []alert.Alert
	var err error
	switch {
	case t.Event == alert.WeeklyDigest:
		err = n.sendDigest(ctx, t)
	case t.Event == alert.CaseOpen:
		found, err = n.overdueCases(ctx, t)
	case t.Event == alert.Regression:
		found, err = n.regressions(ctx, t)
	case t.Event == alert.BillGap:
		found, err = n.billGaps(ctx, t)
	case t.Event == alert.ServiceSilent:
		found, err = n.silentServices(ctx, t, firing)
	case t.Window() > 0:
		found, err = n.windowOver(ctx, t)
	}
	if err != nil {
		return err
	}
	return n.settle(ctx, firing, found)
}

// settle resolves the firing alerts that were not found again, and raises what is new. Of one
// trigger, a lasting alert is known by its service.
func (n *Notifier) settle(ctx context.Context, firing, found []alert.Alert) (err error) {
	var silences []alert.Silence
	if slices.ContainsFunc(firing, func(a alert.Alert) bool { return a.Silenced }) {
		if silences, err = n.silences(ctx); err != nil {
			return err
		}
	}
	var ended []alert.Alert
	for _, a := range firing {
		at := slices.IndexFunc(found, func(again alert.Alert) bool { return again.Lasting && again.Service == a.Service })
		// One that outlasts its silence ends quietly, to be raised afresh and sent.
		unsilenced := a.Silenced && !a.SilencedBy(silences)
		if at >= 0 && !unsilenced {
			found = slices.Delete(found, at, at+1)
		} else if a.Step == alert.Told {
			a.Step, a.Resolved = alert.ResolvedWaiting, n.now().UTC()
			ended = append(ended, a)
		}
	}
	if err := n.outbox.WriteAlerts(ctx, ended); err != nil {
		return err
	}
	return n.raise(ctx, found)
}

// renewLeases keeps conditions firing at the receivers that resolve what they stop hearing of.
// A renewal is no new message: it is not logged, and the next makes up for one that fails.
func (n *Notifier) renewLeases(ctx context.Context, t *alert.Trigger, firing []alert.Alert) {
	for _, to := range t.Notify {
		for _, a := range firing {
			if channel.KindOf(to.Type).Leased && a.Step == alert.Told && !a.Silenced {
				renewal := &alert.Message{Notice: alert.NewNotice([]alert.Alert{a}, n.BaseURL)}
				alert.LinkTraces(renewal.Notice.Alerts, n.TraceURL)
				if n.sender.Send(ctx, to, renewal).State != alert.Delivered {
					break
				}
			}
		}
	}
}
