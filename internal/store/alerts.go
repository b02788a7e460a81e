package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/retrylens/retrylens/internal/alert"
)

// RaiseAlerts stores those of the alerts that were never raised, and counts them.
func (s *Store) RaiseAlerts(ctx context.Context, alerts []alert.Alert) (int, error) {
	// This keeps a query within ClickHouse's limit on its length.
	const idsPerQuery = 5000
	seen := map[string]bool{}
	for some := range slices.Chunk(alerts, idsPerQuery) {
		var known []string
		ids := valuesOf(some, func(a *alert.Alert) string { return a.ID })
		if err := s.Conn.QueryRow(ctx, `SELECT groupUniqArray(id) FROM alerts WHERE id IN (?)`, ids).Scan(&known); err != nil {
			return 0, fmt.Errorf("find earlier alerts: %w", err)
		}
		for _, id := range known {
			seen[id] = true
		}
	}
	var fresh []alert.Alert
	now := time.Now().UTC()
	for _, a := range alerts {
		if !seen[a.ID] {
			seen[a.ID], a.Step, a.Raised = true, alert.Waiting, now
			fresh = append(fresh, a)
		}
	}
	return len(fresh), s.WriteAlerts(ctx, fresh)
}

// WriteAlerts moves alerts on to their Step, all or none.
func (s *Store) WriteAlerts(ctx context.Context, alerts []alert.Alert) error {
	if len(alerts) == 0 {
		return nil
	}
	type row = alert.Alert
	return s.Insert(ctx, "alerts",
		columnOf("id", alerts, func(a *row) string { return a.ID }),
		columnOf("step", alerts, func(a *row) uint8 { return uint8(a.Step) }),
		columnOf("untold", alerts, func(a *row) bool { return a.Step != alert.Told && a.Step != alert.ResolvedTold }),
		columnOf("firing", alerts, func(a *row) bool { return a.Lasting && a.Resolved.IsZero() }),
		columnOf("trigger", alerts, func(a *row) string { return a.TriggerID }),
		columnOf("case_id", alerts, func(a *row) string { return a.CaseID }),
		columnOf("raised", alerts, func(a *row) time.Time { return a.Raised }),
		columnOf("grouped", alerts, func(a *row) string { return a.Group }),
		columnOf("body", alerts, func(a *row) []byte { return plainJSON(a) }),
	)
}

// WriteMessages puts messages in the outbox, or records their tries. A message as it was first
// written never replaces one that has been tried.
func (s *Store) WriteMessages(ctx context.Context, messages ...alert.Message) error {
	if len(messages) == 0 {
		return nil
	}
	type row = alert.Message
	return s.Insert(ctx, "messages",
		columnOf("id", messages, func(m *row) string { return m.ID }),
		// A try is written when it starts and when it ends. Of equal versions the later insert wins.
		columnOf("version", messages, func(m *row) uint32 { return uint32(len(m.Tries)) }),
		columnOf("pending", messages, func(m *row) bool { return m.State == alert.Pending }),
		columnOf("paced", messages, func(m *row) bool { return m.Notice.Status == alert.Firing && m.Notice.Alerts[0].Event != alert.Test }),
		columnOf("trigger", messages, func(m *row) string { return m.TriggerID }),
		columnOf("created", messages, func(m *row) time.Time { return m.Created }),
		columnOf("body", messages, func(m *row) []byte { return plainJSON(m) }),
	)
}
