package mcpserver

import (
	"cmp"
	"context"
	"maps"
	"net/url"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func addTools(server *mcp.Server) {
	add[scoped](server, "get_totals", "Runs, calls, attempts, tokens, cost and waste, and what these figures cannot know.", getTotals)
	add[findingArguments](server, "list_findings",
		"What to change, most wasted money first. Each finding has its fix and an example run, with the file and line that made the retries "+
			"if the agent ran under `retrylens run`. Findings of different rules can count the same waste.", listFindings)
	add[runListArguments](server, "list_runs", "Runs with their totals and the rules that fired.", listRuns)
	add[runArguments](server, "get_run",
		"One run: its totals, its findings with their fixes, and the calls that were retried, failed or repeated, with the layers and code behind them.", getRun)
	add[costArguments](server, "get_costs", "Cost and waste by one dimension. Waste is retry_cost_usd plus loop_cost_usd.", getCosts)
	add[releaseArguments](server, "compare_releases",
		"Two versions of a service: their figures, and the findings that are new, gone or persisting. Without a and b, it lists the versions.", compareReleases)
	add[policyArguments](server, "what_if",
		"Replays recorded runs under another retry policy, and estimates the attempts and money saved and the calls lost. With no policy, it tries the usual ones.", whatIf)
	add[billArguments](server, "get_bill_gap",
		"What providers billed against what telemetry logged, in whole UTC days, and what explains the gap. It needs an imported bill.", getBillGap)
}

func getTotals(ctx context.Context, c *call) (object, error) {
	totals, err := c.show(ctx, "/totals", "/")
	if err != nil {
		return nil, err
	}
	gaps, err := c.get(ctx, "/gaps", c.params)
	maps.Copy(totals, gaps)
	return totals, err
}

func listRuns(ctx context.Context, c *call) (object, error) {
	c.params.Set("limit", cmp.Or(c.params.Get("limit"), "10"))
	answer, err := c.show(ctx, "/runs", "/runs")
	if err != nil {
		return nil, err
	}
	for _, r := range objects(answer["runs"]) {
		var findings []any
		for _, finding := range objects(r["findings"]) {
			findings = append(findings, only(finding, "rule", "grade", "target", "wasted_usd"))
		}
		r["findings"] = findings
	}
	answer["more"] = answer["next_cursor"] != nil
	return answer, nil
}

func getCosts(ctx context.Context, c *call) (object, error) {
	c.params.Set("limit", cmp.Or(c.params.Get("limit"), "20"))
	return c.show(ctx, "/breakdown", "/costs")
}

func compareReleases(ctx context.Context, c *call) (object, error) {
	if !c.params.Has("a") && !c.params.Has("b") {
		return c.show(ctx, "/releases", "/releases")
	}
	return c.show(ctx, "/releases/compare", "/releases/compare")
}

func whatIf(ctx context.Context, c *call) (object, error) {
	const examples = 3
	answer, err := c.show(ctx, "/what-if", "/what-if")
	if err != nil {
		return nil, err
	}
	if answer["chosen"] != nil {
		delete(answer, "usual")
	}
	for _, result := range append(objects(answer["usual"]), objects([]any{answer["chosen"]})...) {
		losses, _ := result["losses"].([]any)
		result["losses"] = losses[:min(len(losses), examples)]
	}
	recorded, _ := answer["recorded"].(object)
	for _, target := range objects(recorded["targets"]) {
		delete(target, "attempts")
	}
	assumptions, _ := answer["assumptions"].([]any)
	for i, assumption := range assumptions {
		assumptions[i] = own(textAt(assumption))
	}
	return answer, nil
}

func getBillGap(ctx context.Context, c *call) (object, error) {
	answer, err := c.show(ctx, "/bills", "/bills")
	if err != nil {
		return nil, err
	}
	var runs []any
	for _, r := range objects(answer["runs"]) {
		runs = append(runs, only(r, "id", "service", "start", "cost_usd"))
	}
	answer["runs"] = runs
	return only(answer, "page", "from", "to", "totals", "days", "providers", "unbilled", "telemetry_began", "runs"), nil
}

func (c *call) run(ctx context.Context, id string) (object, error) {
	r, err := c.get(ctx, "/runs/"+url.PathEscape(id), nil)
	if err == nil {
		r["page"] = own(c.api.Pages + "/runs/" + url.PathEscape(id))
		if link := textAt(r, "trace_url"); link != "" {
			r["trace_url"] = own(link)
		}
	}
	return r, err
}
