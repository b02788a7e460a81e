package notifier

import (
	"context"
	"time"

	"github.com/retrylens/retrylens/internal/alert"
)

// A trigger's first few messages of an hour go out at once. Each further one waits twice as long
// as the one before, up to longestPause, and carries all the alerts raised meanwhile.
const (
	paceMemory     = time.Hour
	promptMessages = 3
	firstPause     = 30 * time.Second
	longestPause   = 5 * time.Minute
)

func pauseAfter(messages uint64) time.Duration {
	if messages < promptMessages {
		return 0
	}
	return min(firstPause<<min(messages-promptMessages, 8), longestPause)
}

// group puts untold alerts in the outbox. A group is fixed in one insert before its messages are
// written, so after a crash the same alerts make the same messages.
func (n *Notifier) group(ctx context.Context, triggers []alert.Trigger) error {
	if some, err := n.outbox.AnyUntold(ctx); err != nil || !some {
		return err
	}
	resting, err := n.restingTriggers(ctx)
	if err != nil {
		return err
	}
	untold, err := n.outbox.Untold(ctx, resting)
	if err != nil || len(untold) == 0 {
		return err
	}
	silences, err := n.silences(ctx)
	if err != nil {
		return err
	}
	assignGroups(untold, silences)
	if err := n.outbox.WriteAlerts(ctx, untold); err != nil {
		return err
	}
	if err := n.outbox.WriteMessages(ctx, n.messagesOf(untold, triggers)...); err != nil {
		return err
	}
	for i := range untold {
		untold[i].Step++
	}
	return n.outbox.WriteAlerts(ctx, untold)
}

func (n *Notifier) restingTriggers(ctx context.Context) (ids []string, err error) {
	paces, err := n.outbox.Paces(ctx, n.now().Add(-paceMemory))
	for _, pace := range paces {
		if n.now().Before(pace.Last.Add(pauseAfter(pace.Groups))) {
			ids = append(ids, pace.Trigger)
		}
	}
	return ids, err
}

// assignGroups moves waiting alerts into one group for each trigger and status. Silenced ones get none.
func assignGroups(untold []alert.Alert, silences []alert.Silence) {
	groups := map[[2]string]string{}
	for i := range untold {
		a := &untold[i]
		if a.Step == alert.Grouped || a.Step == alert.ResolvedGrouped {
			continue
		}
		// Whoever was told that a condition began is told that it ended, silence or not.
		if a.Step == alert.Waiting {
			a.Silenced = a.SilencedBy(silences)
		}
		if a.Step, a.Group = a.Step+1, ""; a.Silenced {
			continue
		}
		key := [2]string{a.TriggerID, string(a.Status())}
		if groups[key] == "" {
			groups[key] = alert.NewID("grp", a.ID, string(a.Status()))
		}
		a.Group = groups[key]
	}
}

func (n *Notifier) messagesOf(grouped []alert.Alert, triggers []alert.Trigger) (messages []alert.Message) {
	groups := map[string][]alert.Alert{}
	for _, a := range grouped {
		groups[a.Group] = append(groups[a.Group], a)
	}
	delete(groups, "")
	for id, group := range groups {
		t := alert.Find(triggers, group[0].TriggerID)
		if t == nil {
			continue
		}
		notice, now := alert.NewNotice(group, n.BaseURL), n.now().UTC()
		alert.LinkTraces(notice.Alerts, n.TraceURL)
		for _, to := range t.Notify {
			messages = append(messages, alert.Message{
				ID: alert.MessageID(id, to.ID), TriggerID: t.ID, Channel: to, Created: now, Notice: notice,
				State: alert.Pending, Tries: []alert.Try{}, Due: now,
			})
		}
	}
	return messages
}
