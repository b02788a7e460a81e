package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/budget"
)

type triggerRow struct {
	Changed    time.Time `ch:"at"`
	Definition string    `ch:"definition"`
	Access     string    `ch:"access"`
}

// Triggers returns the budgets and watches in force, by name, with access to their channels.
func (s *Store) Triggers(ctx context.Context) ([]alert.Trigger, error) {
	rows, err := Recall(ctx, s, "trigger_history", func(ctx context.Context) (rows []triggerRow, err error) {
		err = s.Conn.Select(ctx, &rows, `SELECT at, definition, access FROM (SELECT * FROM trigger_history ORDER BY at DESC LIMIT 1 BY id)
			WHERE NOT removed ORDER BY lowerUTF8(JSONExtractString(definition, 'name')), id`)
		return rows, err
	})
	triggers := make([]alert.Trigger, len(rows))
	for i := 0; i < len(rows) && err == nil; i++ {
		t := &triggers[i]
		var access []alert.Access
		err = errors.Join(json.Unmarshal([]byte(rows[i].Definition), t), json.Unmarshal([]byte(rows[i].Access), &access))
		for j := range min(len(t.Notify), len(access)) {
			t.Notify[j].Access = access[j]
		}
		if t.Changed = rows[i].Changed; t.IsBudget() {
			t.Action = cmp.Or(t.Action, budget.Alert) // Release 1 stored none.
		}
	}
	if err != nil {
		return nil, fmt.Errorf("read budgets and watches: %w", err)
	}
	return triggers, nil
}

// WriteTrigger appends a version of a trigger, or its removal, at the time of its Changed.
func (s *Store) WriteTrigger(ctx context.Context, t *alert.Trigger, removed bool) error {
	access := valuesOf(t.Notify, func(c *alert.Channel) alert.Access { return c.Access })
	if removed {
		access = nil
	}
	return s.Insert(ctx, "trigger_history", Column{"id", []string{t.ID}}, Column{"at", []time.Time{t.Changed}}, Column{"removed", []bool{removed}},
		Column{"definition", [][]byte{PlainJSON(t)}}, Column{"access", [][]byte{PlainJSON(access)}})
}

// WriteSilence starts a silence, or moves its end.
func (s *Store) WriteSilence(ctx context.Context, silence alert.Silence) error {
	return s.Insert(ctx, "silences", Column{"id", []string{silence.ID}}, Column{"trigger", []string{silence.TriggerID}},
		Column{"service", []string{silence.Service}}, Column{"reason", []string{silence.Reason}}, Column{"until", []time.Time{silence.Until}},
		Column{"author", []string{silence.By}}, Column{"scope", [][]byte{PlainJSON(silence.Scope)}})
}

// PlainJSON encodes a value that holds nothing that JSON can refuse, such as a float or a time from telemetry.
func PlainJSON(value any) []byte {
	text, _ := json.Marshal(value)
	return text
}
