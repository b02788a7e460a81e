// Package outbox keeps the notifier's work in ClickHouse: the alerts that are still to be told,
// and the messages that are still to be delivered.
package outbox

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/store"
)

// Outbox reads and writes the tables alerts and messages.
type Outbox struct{ Store *store.Store }

// Fresh returns those of the alerts that were never raised, as they are to be stored first.
func (o Outbox) Fresh(ctx context.Context, alerts []alert.Alert) ([]alert.Alert, error) {
	if len(alerts) == 0 {
		return nil, nil
	}
	var known []string
	ids := store.ColumnOf("id", alerts, func(a *alert.Alert) string { return a.ID }).Values
	if err := o.Store.Conn.QueryRow(ctx, `SELECT groupUniqArray(id) FROM alerts WHERE id IN ?`, ids).Scan(&known); err != nil {
		return nil, fmt.Errorf("find earlier alerts: %w", err)
	}
	seen := map[string]bool{}
	for _, id := range known {
		seen[id] = true
	}
	var fresh []alert.Alert
	now := time.Now().UTC()
	for _, a := range alerts {
		if !seen[a.ID] {
			seen[a.ID], a.Step, a.Raised = true, alert.Waiting, now
			fresh = append(fresh, a)
		}
	}
	return fresh, nil
}

// WriteAlerts moves alerts on to their Step, all or none.
func (o Outbox) WriteAlerts(ctx context.Context, alerts []alert.Alert) error {
	if len(alerts) == 0 {
		return nil
	}
	type row = alert.Alert
	return o.Store.Insert(ctx, "alerts",
		store.ColumnOf("id", alerts, func(a *row) string { return a.ID }),
		store.ColumnOf("step", alerts, func(a *row) uint8 { return uint8(a.Step) }),
		store.ColumnOf("untold", alerts, func(a *row) bool { return a.Step != alert.Told && a.Step != alert.ResolvedTold }),
		store.ColumnOf("firing", alerts, func(a *row) bool { return a.Lasting && a.Resolved.IsZero() }),
		store.ColumnOf("trigger", alerts, func(a *row) string { return a.TriggerID }),
		store.ColumnOf("case_id", alerts, func(a *row) string { return a.CaseID }),
		store.ColumnOf("raised", alerts, func(a *row) time.Time { return a.Raised }),
		store.ColumnOf("grouped", alerts, func(a *row) string { return a.Group }),
		store.ColumnOf("body", alerts, func(a *row) []byte { return store.PlainJSON(a) }),
	)
}

// WriteMessages puts messages in the outbox, or records their tries. A message as it was first
// written never replaces one that has been tried.
func (o Outbox) WriteMessages(ctx context.Context, messages ...alert.Message) error {
	if len(messages) == 0 {
		return nil
	}
	type row = alert.Message
	return o.Store.Insert(ctx, "messages",
		store.ColumnOf("id", messages, func(m *row) string { return m.ID }),
		// A try is written when it starts and when it ends. Of equal versions the later insert wins.
		store.ColumnOf("version", messages, func(m *row) uint32 { return uint32(len(m.Tries)) }),
		store.ColumnOf("pending", messages, func(m *row) bool { return m.State == alert.Pending }),
		store.ColumnOf("paced", messages, func(m *row) bool { return m.Notice.Status == alert.Firing && m.Notice.Alerts[0].Event != alert.Test }),
		store.ColumnOf("trigger", messages, func(m *row) string { return m.TriggerID }),
		store.ColumnOf("created", messages, func(m *row) time.Time { return m.Created }),
		store.ColumnOf("body", messages, func(m *row) []byte { return store.PlainJSON(m) }),
	)
}

// AnyUntold reports whether Untold has anything to return, which an idle server knows without asking.
func (o Outbox) AnyUntold(ctx context.Context) (bool, error) {
	return store.Recall(ctx, o.Store, "alerts", func(ctx context.Context) (some bool, err error) {
		err = o.Store.Conn.QueryRow(ctx, `SELECT toBool(count() > 0) FROM alerts FINAL WHERE untold`).Scan(&some)
		return some, err
	})
}

// Untold returns the alerts whose messages are not yet in the outbox, oldest first, but for
// those of the resting triggers that wait to fire.
func (o Outbox) Untold(ctx context.Context, resting []string) ([]alert.Alert, error) {
	alerts := []alert.Alert{}
	err := o.Store.EachRow(ctx, func(rows driver.Rows) error {
		var a alert.Alert
		var body []byte
		if err := rows.Scan((*uint8)(&a.Step), &a.Group, &body); err != nil {
			return err
		}
		err := json.Unmarshal(body, &a)
		alerts = append(alerts, a)
		return err
	}, `SELECT step, grouped, body FROM alerts FINAL WHERE untold AND NOT (step = ? AND trigger IN ?) ORDER BY raised, id`,
		uint8(alert.Waiting), resting)
	return alerts, err
}

// Pending returns the messages that are still to be delivered, oldest first.
func (o Outbox) Pending(ctx context.Context) ([]alert.Message, error) {
	shared, err := store.Recall(ctx, o.Store, "messages", o.readPending)
	messages := slices.Clone(shared)
	for i := range messages {
		messages[i].Tries = slices.Clone(messages[i].Tries)
	}
	return messages, err
}

func (o Outbox) readPending(ctx context.Context) ([]alert.Message, error) {
	messages := []alert.Message{}
	err := o.Store.EachRow(ctx, func(rows driver.Rows) error {
		var m alert.Message
		var body []byte
		if err := rows.Scan(&body); err != nil {
			return err
		}
		err := json.Unmarshal(body, &m)
		messages = append(messages, m)
		return err
	}, `SELECT body FROM messages FINAL WHERE pending ORDER BY created, id`)
	return messages, err
}

// Pace is how often a trigger has sent firing messages of late.
type Pace struct {
	Trigger string
	Groups  uint64
	Last    time.Time
}

// Paces returns the pace of each trigger that has fired since a time.
func (o Outbox) Paces(ctx context.Context, since time.Time) (paces []Pace, err error) {
	err = o.Store.Conn.Select(ctx, &paces, `SELECT toString(trigger) AS Trigger, uniqExact(created) AS Groups, max(created) AS Last
		FROM messages FINAL WHERE paced AND created >= fromUnixTimestamp64Micro(toInt64(?)) GROUP BY trigger`, max(since.UnixMicro(), 0))
	return paces, err
}
