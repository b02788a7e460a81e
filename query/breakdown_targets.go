package query

import "github.com/retrylens/retrylens/internal/run"

// targetSources has what a breakdown by model or by tool adds up. A model has the cost of the attempts
// that it answered, and the waste of the calls that began at it. A tool costs nothing itself, so it has
// the model turns that were wasted on it.
var targetSources = map[string][]source{
	"model": {
		usingRuns(run.ModelTarget, "models"),
		{key: "a.name", join: "ARRAY JOIN model_tries AS a", figures: map[string]string{
			"model_calls": "a.opens > 0", "model_attempts": "1", "retries": "a.opens = 0",
			"input_tokens": "a.input_tokens", "output_tokens": "a.output_tokens", "cost_usd": "a.cost_usd",
			"unpriced_attempts": "a.unpriced", "usage_missing_attempts": "a.reported IN ('broken', 'unreported')",
		}},
		{key: "t.name", join: "ARRAY JOIN targets AS t", only: "t.kind = 'model'", figures: map[string]string{
			"retry_cost_usd": "t.retry_cost_usd", "loop_cost_usd": "t.loop_cost_usd",
			"cost_at_most_attempts": "t.cost_at_most", "cost_at_least_attempts": "t.cost_at_least",
			"uncosted_retry_attempts": "t.uncosted_retries", "uncosted_loop_attempts": "t.uncosted_loops",
		}},
	},
	"tool": {
		usingRuns(run.ToolTarget, "tools"),
		{key: "t.name", join: "ARRAY JOIN targets AS t", only: "t.kind = 'tool'", figures: map[string]string{
			"tool_calls": "t.calls", "tool_attempts": "t.attempts", "retries": "t.attempts - t.calls",
		}},
		{key: "c.tool", join: "ARRAY JOIN charges AS c", only: "c.tool != ''", figures: map[string]string{
			"cost_usd": "c.retry_cost_usd + c.loop_cost_usd", "retry_cost_usd": "c.retry_cost_usd", "loop_cost_usd": "c.loop_cost_usd",
		}},
	},
}

// usingRuns counts a run for each name in one of its lists. So that groups add up, it belongs to the first that it called.
func usingRuns(kind run.TargetKind, list string) source {
	first := "used = targets.name[indexOf(targets.kind, '" + string(kind) + "')]"
	figures := map[string]string{}
	for _, f := range runFigures {
		figures[f.name] = f.ofRun + " AND " + first
	}
	figures["runs_using"] = "is_run"
	return source{key: "used", join: "ARRAY JOIN " + list + " AS used", figures: figures}
}
