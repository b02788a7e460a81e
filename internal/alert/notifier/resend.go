package notifier

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/retrylens/retrylens/internal/alert"
)

// Why a message cannot be sent again.
var (
	ErrNotFailed = errors.New("the message has not failed")
	ErrNoChannel = errors.New("the message has no channel")
)

// Resend puts a message that failed for good back in the outbox, under its id. If its channel has been
// replaced, as for a wrong URL, it goes to the channel of that type that was added last.
func (n *Notifier) Resend(ctx context.Context, id string) (alert.Message, error) {
	message, err := n.reader.Delivery(ctx, id)
	if err != nil {
		return message, err
	}
	if !message.CanResend() {
		return message, ErrNotFailed
	}
	triggers, err := n.store.Triggers(ctx)
	if err != nil {
		return message, err
	}
	var channels []alert.Channel
	if t := alert.Find(triggers, message.TriggerID); t != nil {
		channels = slices.DeleteFunc(slices.Clone(t.Notify), func(c alert.Channel) bool { return c.Type != message.Channel.Type })
	}
	if len(channels) == 0 {
		return message, ErrNoChannel
	}
	to := cmp.Or(alert.FindChannel(channels, message.Channel.ID), &channels[len(channels)-1])
	now := n.now().UTC()
	message.Channel, message.State, message.Due, message.Resent = *to, alert.Pending, now, now
	defer n.nudge()
	return message, n.outbox.WriteMessages(ctx, message)
}
