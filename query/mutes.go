package query

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/scope"
	"github.com/retrylens/retrylens/internal/store"
)

// Mutes returns the mutes in force, newest first.
func (r *Reader) Mutes(ctx context.Context) (run.Mutes, error) {
	list, err := collect(ctx, r, `SELECT rule, service, target, scope, reason, author, at
		FROM (SELECT * FROM mutes ORDER BY at DESC LIMIT 1 BY rule, service, target, scope) WHERE reason != '' ORDER BY at DESC`,
		nil, func(m *run.Mute) []any {
			return []any{&m.Rule, &m.Service, &m.Target, asJSON{m}, &m.Reason, &m.By, &m.At}
		})
	if err != nil {
		return nil, fmt.Errorf("read mutes: %w", err)
	}
	return list, nil
}

// mutedValues holds the values that mutes name, by key. Findings are told apart by these alone, so
// that a mute for staging or for one user splits a group in two and no further.
type mutedValues map[string][]string

func mutedValuesOf(mutes run.Mutes) mutedValues {
	named := mutedValues{}
	for i := range mutes {
		for key, value := range mutes[i].Scope().With(scope.Service, "").All() {
			named[key] = append(named[key], value)
		}
	}
	return named
}

func (m mutedValues) keys() []string { return slices.Sorted(maps.Keys(m)) }

// sql selects the array that scopeOf takes.
func (m mutedValues) sql() (string, []any) {
	var values []string
	var args []any
	for _, key := range m.keys() {
		value, valueArgs := store.RunScope(key)
		values = append(values, "if("+value+" IN ?, "+value+", unhex('ff'))")
		args = slices.Concat(args, valueArgs, []any{append(m[key], "")}, valueArgs)
	}
	return "CAST([" + strings.Join(values, ", ") + "] AS Array(String))", args
}

func (m mutedValues) scopeOf(values []string) (s scope.Scope) {
	for i, key := range m.keys() {
		s = s.With(key, values[i])
	}
	return s
}
