package mcpserver

import (
	"context"
	"fmt"
	"slices"
	"strconv"
)

func getRun(ctx context.Context, c *call) (object, error) {
	r, err := c.run(ctx, c.params.Get("id"))
	if err != nil {
		return nil, err
	}
	calls := objects(r["calls"])
	for i, one := range calls {
		one["call"] = i + 1
	}
	if wanted := c.params.Get("call"); wanted != "" {
		one := callAt(r, wanted)
		if one == nil {
			return nil, fmt.Errorf("call: the run's calls are 1 to %d", len(calls))
		}
		one["page"] = r["page"]
		return one, nil
	}
	var troubled []any
	for _, one := range calls {
		if attempts := objects(one["attempts"]); len(attempts) > 1 || hasFinding(r, one) || len(only(one, "failure", "asked_again", "redone", "loop")) > 0 {
			one["attempts"], one["failures"] = len(attempts), failuresOf(attempts)
			troubled = append(troubled, one)
		}
	}
	r["calls"], r["untroubled_calls"] = troubled, len(calls)-len(troubled)
	return r, nil
}

// callAt returns the call at a position, from 1, or nil.
func callAt(r object, position string) object {
	calls := objects(r["calls"])
	if n, err := strconv.Atoi(position); err == nil && n >= 1 && n <= len(calls) {
		return calls[n-1]
	}
	return nil
}

func hasFinding(r, call object) bool {
	return slices.ContainsFunc(objects(r["findings"]), func(finding object) bool { return textAt(finding, "call") == textAt(call, "call") })
}

// failuresOf counts a call's failed attempts by class and cause, with the first error of each.
func failuresOf(attempts []object) (failures []any) {
	alike := map[[2]string]object{}
	for _, attempt := range attempts {
		kind := [2]string{textAt(attempt, "failure"), textAt(attempt, "cause")}
		if kind[0] == "" {
			continue
		}
		if alike[kind] == nil {
			alike[kind] = only(attempt, "failure", "cause", "error")
			failures = append(failures, alike[kind])
		}
		count, _ := alike[kind]["attempts"].(int)
		alike[kind]["attempts"] = count + 1
	}
	return failures
}
