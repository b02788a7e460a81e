package notifier

import (
	"context"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/alert/channel"
	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/internal/run"
)

const (
	// giveUpAfter is the age at which a message stops being tried.
	giveUpAfter = 24 * time.Hour
	// recordTimeout bounds the write of a try's result, which a shutdown waits for.
	recordTimeout = 10 * time.Second
)

// waitAfter is the pause after so many tries: about 1 s, doubling to 5 min, each ±50%.
func waitAfter(tries int) (wait time.Duration) {
	waits := backoff.ExponentialBackOff{InitialInterval: time.Second, Multiplier: 2, RandomizationFactor: 0.5, MaxInterval: 5 * time.Minute}
	for range tries {
		wait = waits.NextBackOff()
	}
	return wait
}

// deliver starts the tries that are due; they last until life ends. A channel gets its messages
// one at a time and in order, so a receiver that is down sees a single stream of retries, and
// "resolved" never overtakes "firing".
func (n *Notifier) deliver(ctx, life context.Context, triggers []alert.Trigger) error {
	// Taken before the read: a try that ends during it would otherwise look due still.
	taken := map[string]bool{}
	for id := range n.sending.Range {
		taken[id.(string)] = true
	}
	pending, err := n.outbox.Pending(ctx)
	if err != nil {
		return err
	}
	if pending, err = n.holdSilenced(ctx, pending, taken); err != nil {
		return err
	}
	for _, message := range pending {
		id := message.Channel.ID
		if taken[id] {
			continue
		}
		var to *alert.Channel
		if t := alert.Find(triggers, message.TriggerID); t != nil {
			to = alert.FindChannel(t.Notify, id)
		}
		if to == nil {
			message.Tries = append(message.Tries, alert.Try{At: n.now().UTC()})
			n.finish(life, &message, channel.Outcome{State: alert.Failed, Result: "not sent: the channel was removed"})
			continue
		}
		if taken[id] = true; message.Due.After(n.now()) {
			continue
		}
		// The try is booked first, so that neither a crash nor a full disk can make a loop of it.
		message.Tries = append(message.Tries, alert.Try{At: n.now().UTC(), Result: "no answer was recorded"})
		message.Due = n.now().Add(waitAfter(message.TriesSinceSent())).UTC()
		if err := n.outbox.WriteMessages(ctx, message); err != nil {
			return err
		}
		n.sending.Store(id, true)
		n.tries.Go(func() {
			n.finish(life, &message, n.sender.Send(life, *to, &message))
			n.sending.Delete(id)
			n.nudge()
		})
	}
	return nil
}

// finish records how a message's last try ended.
func (n *Notifier) finish(ctx context.Context, message *alert.Message, outcome channel.Outcome) {
	message.State, message.Due = outcome.State, time.Time{}
	if outcome.RetryAfter > 0 {
		outcome.Result += ", Retry-After " + format.Duration(outcome.RetryAfter)
	}
	if outcome.State == alert.Pending {
		// The backoff comes on top of Retry-After, as its jitter is needed then most.
		due := n.now().Add(min(outcome.RetryAfter, giveUpAfter) + waitAfter(message.TriesSinceSent()))
		if due.Sub(run.Later(message.Created, message.Resent)) < giveUpAfter {
			message.Due = due.UTC()
		} else {
			message.State, outcome.Result = alert.Failed, outcome.Result+"; given up"
		}
	}
	message.Tries[len(message.Tries)-1].Result = outcome.Result
	if message.State == alert.Failed {
		n.log.Warn("a message was not delivered", "channel", message.Channel.Title(), "result", outcome.Result)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordTimeout)
	defer cancel()
	if err := n.outbox.WriteMessages(ctx, *message); err != nil {
		n.log.Error("a delivery could not be recorded", "message", message.ID, "error", err)
	}
}

// SendTest tries each of a trigger's channels once, now, and logs the results.
func (n *Notifier) SendTest(ctx context.Context, t *alert.Trigger) []alert.Message {
	now := n.now().UTC()
	test := newAlert(t, now.Format(time.RFC3339Nano))
	test.Event, test.Raised, test.URL = alert.Test, now, "/alerts"
	test.Summary, test.Cause = "This is a test.", "A real alert is sent on: "+t.Condition()+"."
	if t.Event == alert.WeeklyDigest {
		if digest, err := n.Digest(ctx, t, now); err == nil {
			test.Cause, test.Digest, test.Sections = test.Cause+" "+digest.Summary, digest.Digest, digest.Sections
		} else {
			n.log.Error("a test is sent without its digest", "error", err)
		}
	}
	messages := make([]alert.Message, len(t.Notify))
	var sending sync.WaitGroup
	for i, to := range t.Notify {
		messages[i] = alert.Message{
			ID: alert.NewID("msg", test.ID, to.ID), TriggerID: t.ID, Channel: to, Created: now,
			Notice: alert.NewNotice([]alert.Alert{test}, n.BaseURL), Tries: []alert.Try{{At: now}},
		}
		sending.Go(func() {
			outcome := n.sender.Send(ctx, to, &messages[i])
			if outcome.State == alert.Pending {
				outcome.State = alert.Failed
			}
			n.finish(ctx, &messages[i], outcome)
		})
	}
	sending.Wait()
	return messages
}
