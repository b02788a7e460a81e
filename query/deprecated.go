package query

import (
	"context"
	"time"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/alert/outbox"
	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/budget"
	"github.com/retrylens/retrylens/internal/store"
)

func (r *Reader) outbox() outbox.Outbox { return outbox.Outbox{Store: &store.Store{Conn: r.conn}} }

// UntoldAlerts returns the alerts whose messages are not yet in the outbox.
//
// Deprecated: It is the notifier's own state. Use [Reader.Alerts].
func (r *Reader) UntoldAlerts(ctx context.Context, resting []string) ([]alert.Alert, error) {
	return r.outbox().Untold(ctx, resting)
}

// Outbox returns the messages that are still to be delivered, oldest first.
//
// Deprecated: It is the notifier's own state. Use [Reader.Deliveries].
func (r *Reader) Outbox(ctx context.Context) ([]alert.Message, error) { return r.outbox().Pending(ctx) }

// Pace is how often a trigger has sent firing messages of late.
//
// Deprecated: It is the notifier's own state.
type Pace struct {
	Trigger string
	Groups  uint64
	Last    time.Time
}

// Paces returns the pace of each trigger that has fired since a time.
//
// Deprecated: It is the notifier's own state. Use [Reader.Deliveries].
func (r *Reader) Paces(ctx context.Context, since time.Time) ([]Pace, error) {
	found, err := r.outbox().Paces(ctx, since)
	paces := make([]Pace, len(found))
	for i := range found {
		paces[i] = Pace(found[i])
	}
	return paces, err
}

// PreviewBill finds the imports that a file overlaps.
//
// Deprecated: PreviewUpload also works out what the file does to the billed dollars.
func (r *Reader) PreviewBill(ctx context.Context, file bill.Import) (*BillPreview, error) {
	imports, err := r.BillImports(ctx)
	return previewAmong(imports, file), err
}

// TaskShares returns what each stored run of the tasks spent of a budget, by start.
//
// Deprecated: Its answer grows with the tasks. Use [Reader.TaskSpends].
func (r *Reader) TaskShares(ctx context.Context, b *budget.Budget, tasks []string, onlyAlerting bool) (shares []budget.Share, err error) {
	return r.taskSpends(ctx, TaskQuestion{Budget: b, Tasks: tasks, OnlyAlerting: onlyAlerting}, "id")
}
