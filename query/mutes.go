package query

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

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

type mutesKey struct{}

// mutesOnce is filled by whichever read comes first.
type mutesOnce struct {
	sync.Once
	mutes run.Mutes
	err   error
}

func sharingMutes(ctx context.Context) context.Context {
	return context.WithValue(ctx, mutesKey{}, new(mutesOnce))
}

// sharedMutes is Mutes, read once for all the reads that are made Together.
func (r *Reader) sharedMutes(ctx context.Context) (run.Mutes, error) {
	shared, ok := ctx.Value(mutesKey{}).(*mutesOnce)
	if !ok {
		return r.Mutes(ctx)
	}
	shared.Do(func() { shared.mutes, shared.err = r.Mutes(ctx) })
	return shared.mutes, shared.err
}

// markMuted marks the muted among the findings of a run. Every finding that leaves this package passes through it.
func (r *Reader) markMuted(ctx context.Context, findings []run.Finding, of scope.Scope) error {
	if len(findings) == 0 {
		return nil
	}
	mutes, err := r.sharedMutes(ctx)
	for i := range findings {
		if mute := mutes.Of(findings[i].Topic(of.Service), of); mute != nil {
			findings[i].Muted, findings[i].MuteReason = true, mute.Reason
		}
	}
	return err
}

// readFindings decodes a run's findings_json.
func (r *Reader) readFindings(ctx context.Context, text string, of scope.Scope) (findings []run.Finding, err error) {
	if err := json.Unmarshal([]byte(text), &findings); err != nil {
		return nil, err
	}
	return orEmpty(findings), r.markMuted(ctx, findings, of)
}

// hasUnmutedFinding returns the condition that a run has a finding that none of the mutes covers.
// The mutes travel as lists, one for each set of keys that their scopes name.
func hasUnmutedFinding(mutes run.Mutes) (string, []any) {
	const between = "\x00"
	lists := map[string][]string{}
	for i := range mutes {
		keys, values := []string{}, []string{mutes[i].Rule, mutes[i].Target}
		for key, value := range mutes[i].Scope().All() {
			if value == scope.None {
				value = ""
			}
			keys, values = append(keys, key), append(values, value)
		}
		lists[strings.Join(keys, between)] = append(lists[strings.Join(keys, between)], strings.Join(values, between))
	}
	condition, args := "true", []any{}
	for _, keys := range slices.Sorted(maps.Keys(lists)) {
		values := []string{"found", "about"}
		for key := range strings.FieldsFuncSeq(keys, func(r rune) bool { return r == 0 }) {
			value, valueArgs := store.RunScope(key)
			values, args = append(values, value), append(args, valueArgs...)
		}
		condition, args = condition+" AND concatWithSeparator(char(0), "+strings.Join(values, ", ")+") NOT IN ?", append(args, lists[keys])
	}
	return "arrayExists((found, about) -> " + condition + ", findings.rule, findings.name)", args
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
		values = append(values, namedOrRest(value))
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
