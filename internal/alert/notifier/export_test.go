package notifier

import (
	"context"
	"errors"
	"time"

	"github.com/retrylens/retrylens/internal/budget"
)

// Shift moves the notifier's clock on.
func (n *Notifier) Shift(by time.Duration) {
	before := n.now
	n.now = func() time.Time { return before().Add(by) }
}

// Step does what the loops would, until no message is due.
func (n *Notifier) Step(ctx context.Context) error {
	triggers, err := n.store.Triggers(ctx)
	clear(n.checked)
	err = errors.Join(err, n.watch(ctx, triggers), n.group(ctx, triggers))
	for err == nil {
		err = n.deliver(ctx, ctx, triggers)
		n.tries.Wait()
		select {
		case <-n.wake:
		default:
			return err
		}
	}
	return err
}

var WaitAfter = waitAfter

// TouchPossibleBreaches is the step of a save that depends on the metric.
func (n *Notifier) TouchPossibleBreaches(ctx context.Context, b *budget.Budget) error {
	return n.touchPossibleBreaches(ctx, b)
}
