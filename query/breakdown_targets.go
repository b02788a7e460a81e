package query

import "github.com/retrylens/retrylens/internal/run"

// targetSources has what a breakdown by model or by tool adds up. A model has the cost of the attempts
// that it answered, and the waste of the calls that began at it. A tool costs nothing itself, so it has
// the model turns that were wasted on it.
var targetSources = map[string][]source{
	"model": {
		usingRuns(run.ModelTarget, "models"),
		{facts: attemptFacts, key: "{name}", figures: map[string]string{
			"model_calls": "{calls}", "model_attempts": "{attempts}", "retries": "{attempts} - {calls}",
			"input_tokens": "{input}", "output_tokens": "{output}", "cost_usd": "{cost_usd}",
			"unpriced_attempts": "{unpriced}", "usage_missing_attempts": "{attempts} * ({reported} IN ('broken', 'unreported'))",
		}},
		{facts: targetFacts, key: "{name}", only: "{kind} = 'model'", figures: map[string]string{
			"retry_cost_usd": "{retry_cost_usd}", "loop_cost_usd": "{loop_cost_usd}",
			"cost_at_most_attempts": "{cost_at_most}", "cost_at_least_attempts": "{cost_at_least}",
			"uncosted_retry_attempts": "{uncosted_retries}", "uncosted_loop_attempts": "{uncosted_loops}",
		}},
	},
	"tool": {
		usingRuns(run.ToolTarget, "tools"),
		{facts: targetFacts, key: "{name}", only: "{kind} = 'tool'", figures: map[string]string{
			"tool_calls": "{calls}", "tool_attempts": "{attempts}", "retries": "{attempts} - {calls}",
		}},
		{facts: facts{join: "ARRAY JOIN charges AS c", notRolledUp: true}, key: "c.tool", only: "c.tool != ''", figures: map[string]string{
			"cost_usd": "c.retry_cost_usd + c.loop_cost_usd", "retry_cost_usd": "c.retry_cost_usd", "loop_cost_usd": "c.loop_cost_usd",
		}},
	},
}

// usingRuns counts a run for each name in one of its lists. So that groups add up, it belongs to the first that it called.
func usingRuns(kind run.TargetKind, list string) source {
	first := "used = targets.name[indexOf(targets.kind, '" + string(kind) + "')]"
	figures := map[string]string{}
	for _, name := range runFigures {
		figures[name] = runFacts.sums[name] + " AND " + first
	}
	figures["runs_using"] = "is_run"
	return source{facts: facts{join: "ARRAY JOIN " + list + " AS used", notRolledUp: true}, key: "used", figures: figures}
}
