package query

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/retrylens/retrylens/internal/scope"
	"github.com/retrylens/retrylens/internal/store"
)

var (
	caseScope  = store.JSONScope("record", "tags")
	alertScope = store.JSONScope("body")
)

// tagsSQL selects what asTags scans.
const tagsSQL = `arrayStringConcat(arrayMap((key, value) -> concat(encodeURLFormComponent(key), '=', encodeURLFormComponent(value)), tags.key, tags.value), '&')`

type asTags struct{ into *scope.Tags }

func (t asTags) Scan(column any) error {
	text, _ := column.(string)
	fields, err := url.ParseQuery(text)
	*t.into = scope.Of(fields).Tags
	return err
}

// in keeps the rows that lie in a scope.
func (w *where) in(s scope.Scope, read store.ScopeReader) {
	if s != (scope.Scope{}) {
		condition, args := read.In(s)
		w.add(condition, args...)
	}
}

// inPickedScope keeps the runs of the context's scope. A question put to byBlock needs no such condition.
func (w *where) inPickedScope(ctx context.Context) { w.in(scope.Apply(ctx), store.RunScope) }

// narrowed puts the context's scope beside each mention of inBlocks, and its arguments in their places.
func narrowed(ctx context.Context, sql string, args []any) (string, []any) {
	picked := scope.Apply(ctx)
	if picked == (scope.Scope{}) {
		return sql, args
	}
	condition, conditionArgs := store.RunsIn(picked)
	parts := strings.Split(sql, inBlocks)
	var all []any
	for _, before := range parts[:len(parts)-1] {
		taken := strings.Count(before, "?")
		all, args = slices.Concat(all, args[:taken], conditionArgs), args[taken:]
	}
	return strings.Join(parts, inBlocks+" AND "+condition), append(all, args...)
}

// ScopeValues returns, by key, some of the values that the runs of a range have. Users are too many to offer.
func (r *Reader) ScopeValues(ctx context.Context, during Range) (map[string][]string, error) {
	const mostValues, mostKeys = 200, 40
	type row struct {
		key    string
		values []string
	}
	// Without FINAL a replaced audit may add a value that finds nothing, which is cheap and harmless.
	rows, err := byBlock(ctx, r, during, `SELECT {block}, key, groupUniqArray(?)(toString(value))
		FROM runs ARRAY JOIN arrayPushFront(tags.key, 'service') AS key, arrayPushFront(tags.value, service) AS value
		WHERE is_run AND value != '' AND {blocks} GROUP BY block, key ORDER BY count() DESC LIMIT ? BY block`,
		[]any{mostValues, mostKeys}, func(r *row) []any { return []any{&r.key, &r.values} })
	all := map[string][]string{}
	for _, row := range rows {
		all[row.key] = append(all[row.key], row.values...)
	}
	for i, key := range slices.Sorted(maps.Keys(all)) {
		if all[key] = firstNames(all[key], mostValues); i >= mostKeys && strings.HasPrefix(key, scope.LabelPrefix) {
			delete(all, key)
		}
	}
	return all, err
}

// restKey stands for every value that a question does not name. No name holds it, as ingest keeps text valid.
const restKey = "\xff"

// namedOrRest is SQL for a value if it is in a list, which is an argument and never empty, and else for restKey.
func namedOrRest(value string) string { return "if(" + value + " IN ?, " + value + ", unhex('ff'))" }
