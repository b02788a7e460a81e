package store

import (
	"strings"

	"github.com/retrylens/retrylens/internal/scope"
)

func scopeColumns(rows []Row) []Column {
	type tag struct{ key, value string }
	// Most runs of a batch share their tags.
	lists := map[scope.Tags][]tag{}
	n := nest(rows, func(r *Row) []tag {
		list, known := lists[r.Run.Tags]
		if !known {
			for key, value := range (scope.Scope{Tags: r.Run.Tags}).All() {
				list = append(list, tag{key, value})
			}
			lists[r.Run.Tags] = list
		}
		return list
	})
	return []Column{
		n.labels("tags.key", func(t *tag) string { return t.key }),
		n.labels("tags.value", func(t *tag) string { return t.value }),
	}
}

// A ScopeReader gives SQL for a row's value under a key of its scope, and the arguments of that.
type ScopeReader func(key string) (string, []any)

// RunScope reads the scope of a row of runs.
func RunScope(key string) (string, []any) {
	if key == scope.Service || key == scope.User {
		return key, nil
	}
	return "tags.value[indexOf(tags.key, ?)]", []any{key}
}

// JSONScope reads a scope from a column of JSON, whose tags stand in the object at the given path.
func JSONScope(column string, tagsAt ...any) ScopeReader {
	return func(key string) (string, []any) {
		var path []any
		if key != scope.Service && key != scope.User {
			path = append(path, tagsAt...)
		}
		if name, isLabel := strings.CutPrefix(key, scope.LabelPrefix); isLabel {
			path, key = append(path, "labels"), name
		}
		path = append(path, key)
		return "JSONExtractString(" + column + strings.Repeat(", ?", len(path)) + ")", path
	}
}

// In returns the condition, with its arguments, that a row lies in a scope.
func (read ScopeReader) In(s scope.Scope) (condition string, args []any) {
	condition = "true"
	for key, wanted := range s.All() {
		value, valueArgs := read(key)
		if wanted == scope.None {
			wanted = ""
		}
		condition, args = condition+" AND "+value+" = ?", append(append(args, valueArgs...), wanted)
	}
	return condition, args
}

// RunsIn returns the condition, with its arguments, that a row of runs lies in a scope.
func RunsIn(s scope.Scope) (string, []any) { return ScopeReader(RunScope).In(s) }
