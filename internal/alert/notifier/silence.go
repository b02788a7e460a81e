package notifier

import (
	"context"
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/store"
)

// silences returns those in force.
func (n *Notifier) silences(ctx context.Context) ([]alert.Silence, error) {
	known, err := store.Recall(ctx, n.store, "silences", n.reader.Silences)
	return slices.DeleteFunc(slices.Clone(known), func(s alert.Silence) bool { return s.Until.Before(time.Now()) }), err
}

// markSilenced ends the way of alerts that are raised during a silence, however long they would have waited.
func (n *Notifier) markSilenced(ctx context.Context, fresh []alert.Alert) error {
	silences, err := n.silences(ctx)
	for i := range fresh {
		if a := &fresh[i]; a.SilencedBy(silences) {
			a.Silenced, a.Step = true, alert.Told
		}
	}
	return err
}

// holdSilenced returns the pending messages that may be tried. Those that a silence has overtaken wait for its
// end, and with them the news that their conditions have ended. A message that it covers in part is split.
func (n *Notifier) holdSilenced(ctx context.Context, pending []alert.Message, busy map[string]bool) (free []alert.Message, err error) {
	if len(pending) == 0 {
		return nil, nil
	}
	silences, err := n.silences(ctx)
	if err != nil {
		return nil, err
	}
	var changed []alert.Message
	held := map[[2]string]bool{}
	for _, message := range pending {
		// A try that is under way will write the message itself.
		if busy[message.Channel.ID] {
			continue
		}
		waiting, rest := message.Notice.Split(func(a alert.Alert) bool {
			return held[[2]string{a.ID, message.Channel.ID}] || a.Status() == alert.Firing && a.SilencedBy(silences)
		})
		for _, a := range waiting.Alerts {
			held[[2]string{a.ID, message.Channel.ID}] = true
		}
		wasHeld := message.Held
		switch message.Held = len(rest.Alerts) == 0; {
		case !message.Held && len(waiting.Alerts) > 0:
			part := message
			part.ID, part.Notice, part.Held, part.Tries = alert.NewID("msg", message.ID, waiting.Alerts[0].ID), waiting, true, []alert.Try{}
			message.Notice = rest
			changed = append(changed, part, message)
		case message.Held != wasHeld:
			changed = append(changed, message)
		}
		if !message.Held {
			free = append(free, message)
		}
	}
	return free, n.outbox.WriteMessages(ctx, changed...)
}
