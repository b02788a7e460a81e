package notifier

import (
	"context"
	"time"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/scope"
	"github.com/retrylens/retrylens/query"
)

// sendDigest raises the digest that was last due, unless that was before the watch was saved. Its id comes
// from its date, so a restart, another replica or a change of the hour does not send it again.
func (n *Notifier) sendDigest(ctx context.Context, t *alert.Trigger) error {
	due := t.LastDue(n.now())
	if due.Before(t.Changed) || due.Equal(n.digested[t.ID]) {
		return nil
	}
	// The week ends at midnight, so that its last runs have settled and a day is never split.
	a, err := n.Digest(ctx, t, time.Date(due.Year(), due.Month(), due.Day(), 0, 0, 0, 0, due.Location()))
	if err != nil {
		return err
	}
	a.ID = newAlert(t, due.Format(time.DateOnly)).ID
	if err := n.raise(ctx, []alert.Alert{a}); err != nil {
		return err
	}
	n.digested[t.ID] = due
	return nil
}

// Digest returns a watch's digest of the seven days up to a time, without raising it.
func (n *Notifier) Digest(ctx context.Context, t *alert.Trigger, end time.Time) (alert.Alert, error) {
	a := newAlert(t, end.Format(time.RFC3339Nano))
	digest, err := n.reader.Digest(query.Together(scope.Within(ctx, t.Scope)), end.In(t.Zone()))
	if err == nil {
		digest.Tell(&a)
	}
	return a, err
}
