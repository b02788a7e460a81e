// Package notifier raises alerts, groups them into messages and delivers those. All of its state
// is in ClickHouse and every step can be repeated, so a crash at worst sends a message again
// under the same id.
//
// Any process raises alerts as it audits (observe.go). One then runs two loops: the first watches
// conditions (watch.go), the second fills the outbox (group.go) and empties it (deliver.go).
package notifier

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/alert/channel"
	"github.com/retrylens/retrylens/internal/alert/outbox"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store"
	"github.com/retrylens/retrylens/query"
)

const (
	// tick is how soon the loops see what another process wrote.
	tick = time.Second
	// passTimeout ends a pass on a connection that has gone silent.
	passTimeout = time.Minute
	// changeTimeout does the same for saving a budget, which can touch every stored run.
	changeTimeout = 5 * time.Minute
)

// Notifier is the alerting of one process.
type Notifier struct {
	// BaseURL starts the links in messages. Set it before anything is sent.
	BaseURL string
	// TraceURL links an alert to its trace in another tool.
	TraceURL run.TraceURL
	// Changed is called when a trigger has been stored, before that is confirmed.
	Changed func(context.Context)

	store  *store.Store
	reader *query.Reader
	outbox outbox.Outbox
	sender *channel.Sender
	log    *slog.Logger
	now    func() time.Time
	wake   chan struct{}

	// editing makes a change of triggers read and write as one step.
	editing sync.Mutex
	// sending holds the ids of the channels with a try under way.
	sending sync.Map
	tries   sync.WaitGroup
	// audits counts the batches that this process has stored.
	audits atomic.Int64

	// What follows belongs to the loop that watches.
	started time.Time
	checked map[string]lastCheck
	renewed time.Time
	// digested holds when each digest that this process has raised was due.
	digested map[string]time.Time
}

// New returns a Notifier that has yet to run.
func New(s *store.Store, log *slog.Logger) *Notifier {
	return &Notifier{
		Changed: func(context.Context) {},
		store:   s, reader: query.New(s.Conn), outbox: outbox.Outbox{Store: s}, sender: channel.NewSender(), log: log, now: time.Now,
		wake: make(chan struct{}, 1), started: time.Now(), checked: map[string]lastCheck{}, digested: map[string]time.Time{},
	}
}

// Run watches and delivers until ctx ends.
func (n *Notifier) Run(ctx context.Context) {
	var loops sync.WaitGroup
	loops.Go(func() { n.loop(ctx, nil, n.watch) })
	loops.Go(func() {
		n.loop(ctx, n.wake, func(pass context.Context, triggers []alert.Trigger) error {
			if err := n.group(pass, triggers); err != nil {
				return err
			}
			return n.deliver(pass, ctx, triggers)
		})
	})
	loops.Wait()
	n.tries.Wait()
}

func (n *Notifier) loop(ctx context.Context, wake <-chan struct{}, work func(context.Context, []alert.Trigger) error) {
	var failing, idle bool
	for {
		pass, cancel := context.WithTimeout(ctx, passTimeout)
		triggers, err := n.store.Triggers(pass)
		// One pass after the last trigger is gone clears up after it.
		if err == nil && (len(triggers) > 0 || !idle) {
			err = work(pass, triggers)
		}
		cancel()
		if err != nil && !failing && ctx.Err() == nil {
			n.log.Error("alerting failed and will be repeated", "error", err)
		}
		failing, idle = err != nil, err == nil && len(triggers) == 0
		select {
		case <-ctx.Done():
			return
		case <-wake:
		case <-time.After(tick):
		}
	}
}

func (n *Notifier) nudge() {
	select {
	case n.wake <- struct{}{}:
	default:
	}
}

func (n *Notifier) raise(ctx context.Context, alerts []alert.Alert) error {
	fresh, err := n.outbox.Fresh(ctx, alerts)
	if err != nil || len(fresh) == 0 {
		return err
	}
	if err := n.markSilenced(ctx, fresh); err != nil {
		return err
	}
	defer n.nudge()
	return n.outbox.WriteAlerts(ctx, fresh)
}

// newAlert starts the trigger's alert about a subject.
func newAlert(t *alert.Trigger, subject ...string) alert.Alert {
	return alert.Alert{
		ID: alert.NewID("al", append([]string{t.ID}, subject...)...), TriggerID: t.ID, Name: t.Name, Event: t.Event,
		Scope: t.Scope, Target: t.Target, Metric: t.Metric, Per: t.Per,
	}
}
