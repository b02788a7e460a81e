package query

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/scope"
)

// asJSON scans a column of JSON into a value.
type asJSON struct{ into any }

func (j asJSON) Scan(column any) error {
	text, _ := column.(string)
	return json.Unmarshal([]byte(text), j.into)
}

func (r *Reader) alerts(ctx context.Context, clauses string, args ...any) ([]alert.Alert, error) {
	return collect(ctx, r, `SELECT step, grouped, body FROM alerts FINAL `+clauses, args, func(a *alert.Alert) []any {
		return []any{(*uint8)(&a.Step), &a.Group, asJSON{a}}
	})
}

func (r *Reader) messages(ctx context.Context, clauses string, args ...any) ([]alert.Message, error) {
	return collect(ctx, r, `SELECT body FROM messages FINAL `+clauses, args, func(m *alert.Message) []any { return []any{asJSON{m}} })
}

// AlertFilter picks alerts or messages, newest first.
type AlertFilter struct {
	Range   Range
	Trigger string
	Paging
}

// clauses asks for one row more than a page, by the time in column.
func (f AlertFilter) clauses(w *where, column string) (string, []any, error) {
	w.within(column, f.Range)
	w.addIfSet("trigger = ?", f.Trigger)
	err := w.past(column, "<", f.Cursor)
	return w.String() + "ORDER BY " + column + " DESC, id DESC LIMIT ?", append(w.args, f.Limit+1), err
}

// Alerts returns a page of alerts, and the cursor of the next.
func (r *Reader) Alerts(ctx context.Context, f AlertFilter) ([]alert.Alert, string, error) {
	w := &where{}
	w.in(scope.Apply(ctx), alertScope)
	clauses, args, err := f.clauses(w, "raised")
	if err != nil {
		return nil, "", err
	}
	alerts, err := r.alerts(ctx, clauses, args...)
	alerts, next := pageOf(alerts, f.Limit, func(a *alert.Alert) (time.Time, string) { return a.Raised, a.ID })
	if err != nil || len(alerts) == 0 {
		return alerts, next, err
	}
	const mostFailures = 2000
	w = &where{}
	w.add("NOT pending AND JSONExtractString(body, 'state') = ?", string(alert.Failed))
	w.within("created", Range{From: alerts[len(alerts)-1].Raised})
	w.addIfSet("trigger = ?", f.Trigger)
	failed, err := r.messages(ctx, w.String()+"ORDER BY created LIMIT ?", append(w.args, mostFailures)...)
	alert.MarkUndelivered(alerts, failed)
	return alerts, next, err
}

// Delivery returns the message with that id, or ErrNotFound.
func (r *Reader) Delivery(ctx context.Context, id string) (alert.Message, error) {
	found, err := r.messages(ctx, "WHERE id = ?", id)
	if err != nil || len(found) == 0 {
		return alert.Message{}, cmp.Or(err, ErrNotFound)
	}
	return found[0], nil
}

// Deliveries returns a page of the delivery log, and the cursor of the next.
func (r *Reader) Deliveries(ctx context.Context, f AlertFilter) ([]alert.Message, string, error) {
	clauses, args, err := f.clauses(&where{}, "created")
	if err != nil {
		return nil, "", err
	}
	messages, err := r.messages(ctx, clauses, args...)
	messages, next := pageOf(messages, f.Limit, func(m *alert.Message) (time.Time, string) { return m.Created, m.ID })
	return messages, next, err
}

// FiringAlerts returns the conditions that have not resolved.
func (r *Reader) FiringAlerts(ctx context.Context) ([]alert.Alert, error) {
	return r.alerts(ctx, `WHERE firing ORDER BY raised, id`)
}

// Silences returns those that have not expired, the first to expire first.
func (r *Reader) Silences(ctx context.Context) ([]alert.Silence, error) {
	w := &where{}
	w.within("until", Range{From: time.Now()})
	return collect(ctx, r, `SELECT id, trigger, service, scope, reason, until, author FROM (SELECT * FROM silences ORDER BY at DESC LIMIT 1 BY id)`+
		w.String()+`ORDER BY until`, w.args, func(s *alert.Silence) []any {
		return []any{&s.ID, &s.TriggerID, &s.Service, asJSON{&s.Scope}, &s.Reason, &s.Until, &s.By}
	})
}

// TriggerChange is one version of a budget or a watch. The JSON names are those of the API.
type TriggerChange struct {
	alert.Trigger
	Removed bool `json:"removed,omitempty"`
}

// TriggerHistory returns a trigger's versions, newest first.
func (r *Reader) TriggerHistory(ctx context.Context, id string) ([]TriggerChange, error) {
	return collect(ctx, r, `SELECT removed, definition FROM trigger_history WHERE id = ? ORDER BY at DESC`, []any{id},
		func(c *TriggerChange) []any { return []any{&c.Removed, asJSON{&c.Trigger}} })
}

// AlertCounts returns how many alerts each trigger raised in a range.
func (r *Reader) AlertCounts(ctx context.Context, within Range) (map[string]uint64, error) {
	w := &where{}
	w.within("raised", within)
	w.in(scope.Apply(ctx), alertScope)
	var counts map[string]uint64
	err := r.conn.QueryRow(ctx, `SELECT sumMap(map(toString(trigger), toUInt64(1))) FROM alerts FINAL`+w.String(), w.args...).Scan(&counts)
	return counts, err
}
