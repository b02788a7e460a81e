package notifier

import (
	"context"
	"crypto/rand"
	"errors"
	"reflect"
	"slices"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/alert/channel"
	"github.com/retrylens/retrylens/internal/budget"
	"github.com/retrylens/retrylens/internal/rule"
	"github.com/retrylens/retrylens/internal/store"
	"github.com/retrylens/retrylens/query"
)

// ErrInConfig refuses a change that the next start would undo.
var ErrInConfig = errors.New("it is declared in the config file")

// Save creates a trigger or, given an id, replaces one. A signing secret that it had to make is
// in the result's channel, and nowhere else that can be read.
func (n *Notifier) Save(ctx context.Context, id string, draft *alert.Draft, by string) (alert.Trigger, error) {
	n.editing.Lock()
	defer n.editing.Unlock()
	triggers, err := n.store.Triggers(ctx)
	if err != nil {
		return alert.Trigger{}, err
	}
	var before *alert.Trigger
	if id == "" {
		id = alert.NewID("trg", rand.Text())
	} else if before, err = editable(triggers, id); err != nil {
		return alert.Trigger{}, err
	}
	known := alert.ChannelsOf(triggers)
	if before != nil {
		known = append(slices.Clone(before.Notify), known...)
	}
	t, err := draft.Parse(channel.Parser(known))
	if err != nil {
		return t, err
	}
	t.ID = id
	made := fillSecrets(&t, known)
	if err := n.change(ctx, before, &t, by); err != nil {
		return t, err
	}
	for _, i := range made {
		t.Notify[i].NewSecret = t.Notify[i].Access.Secret
	}
	return t, nil
}

// Remove ends a trigger. Its history, alerts and delivery log stay.
func (n *Notifier) Remove(ctx context.Context, id, by string) error {
	n.editing.Lock()
	defer n.editing.Unlock()
	triggers, err := n.store.Triggers(ctx)
	if err != nil {
		return err
	}
	before, err := editable(triggers, id)
	if err != nil {
		return err
	}
	return n.change(ctx, before, nil, by)
}

func editable(triggers []alert.Trigger, id string) (*alert.Trigger, error) {
	t := alert.Find(triggers, id)
	switch {
	case t == nil:
		return nil, query.ErrNotFound
	case t.InConfig:
		return nil, ErrInConfig
	}
	return t, nil
}

// Declare makes declared the config file's part of the triggers.
func (n *Notifier) Declare(ctx context.Context, declared []alert.Trigger) error {
	n.editing.Lock()
	defer n.editing.Unlock()
	triggers, err := n.store.Triggers(ctx)
	if err != nil {
		return err
	}
	for _, t := range declared {
		t.Notify = slices.Clone(t.Notify)
		before, known := alert.Find(triggers, t.ID), alert.ChannelsOf(triggers)
		if before != nil {
			known = append(slices.Clone(before.Notify), known...)
		}
		fillSecrets(&t, known)
		if before == nil || !reflect.DeepEqual(before.Draft(), t.Draft()) || !slices.Equal(before.Notify, t.Notify) {
			err = errors.Join(err, n.change(ctx, before, &t, ""))
		}
	}
	for i := range triggers {
		if before := &triggers[i]; before.InConfig && alert.Find(declared, before.ID) == nil {
			err = errors.Join(err, n.change(ctx, before, nil, ""))
		}
	}
	return err
}

// fillSecrets gives each channel that needs a secret and came without the one that its address already
// has, since a receiver verifies with one. It makes the others, and returns their indexes.
func fillSecrets(t *alert.Trigger, known []alert.Channel) (made []int) {
	for i := range t.Notify {
		c := &t.Notify[i]
		newSecret := channel.KindOf(c.Type).NewSecret
		if newSecret == nil || c.Access.Secret != "" {
			continue
		}
		if same := alert.FindChannel(known, c.ID); same != nil {
			c.Access.Secret = same.Access.Secret
			continue
		}
		c.Access.Secret, made = newSecret(), append(made, i)
	}
	return made
}

// change stores a trigger's creation, new version or removal, and brings findings up to date.
// Once it is stored it has happened, so nothing after that is an error.
func (n *Notifier) change(ctx context.Context, before, after *alert.Trigger, by string) error {
	// A write that is cut off by a client's leaving could land or not.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), changeTimeout)
	defer cancel()
	written := after
	if after == nil {
		written = new(*before)
	}
	written.Changed, written.By = n.now().UTC(), by
	err := n.store.WriteTrigger(ctx, written, after == nil)
	if n.Changed(ctx); err != nil {
		return err
	}
	audited := func(t *alert.Trigger) bool { return t != nil && t.IsBudget() && t.Window() == 0 }
	wasAudited, isAudited, saved := audited(before), audited(after), written.Budget
	if !wasAudited && !isAudited {
		return nil
	}
	n.store.Eventually(ctx, "apply a changed budget to the stored runs", func(ctx context.Context) error {
		err := n.store.Revise(ctx)
		if err == nil && wasAudited {
			_, err = n.store.TouchRuns(ctx, store.Reaudit, "has(findings.rule, ?)", rule.BudgetExceeded.ID)
		}
		if err == nil && isAudited {
			err = n.touchPossibleBreaches(ctx, &saved)
		}
		return err
	})
	return nil
}

func (n *Notifier) touchPossibleBreaches(ctx context.Context, b *budget.Budget) error {
	// Sums over all targets bound those of one, and the longest call bounds any multiplication.
	bound := map[budget.Metric]string{
		budget.Retries: "arraySum(charges.retries)", budget.RetryCost: "retry_cost_usd",
		budget.Multiplication: "arrayMax(" + store.EveryAttempt("opens") + ")",
		budget.Waste:          "retry_cost_usd + loop_cost_usd", budget.Cost: "cost_usd",
	}[b.Metric]
	inScope, args := store.RunsIn(b.Scope)
	_, err := n.store.TouchRuns(ctx, store.Reaudit,
		inScope+" AND (notEmpty(charges.at) OR ?) AND (toFloat64("+bound+") >= ? OR ? AND task != '')",
		append(args, b.Metric == budget.Cost, b.Limit.InexactFloat64(), b.Per == budget.PerTask)...)
	return err
}
