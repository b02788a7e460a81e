package export

import (
	"cmp"
	"strings"

	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/bill/sheet"
	"github.com/retrylens/retrylens/internal/run"
)

var anthropicUsageCSV = layout{
	id: "anthropic-usage", title: "Anthropic usage", provider: bill.Anthropic, grain: bill.Buckets,
	marks: []string{"usage_input_tokens_no_cache"},
	needs: []string{"usage_date_utc", "usage_input_tokens_cache_write_5m", "usage_input_tokens_cache_write_1h", "usage_input_tokens_cache_read", "usage_output_tokens"},
	when:  startingAt("usage_date_utc"),
	read: func(row *sheet.Row, line *bill.Line) {
		line.Model, line.Scope = row.Text("model_version", "model"), consoleScope(row)
		readAnthropicUsage(row, line, "usage_input_tokens_no_cache", "usage_input_tokens_cache_read",
			"usage_input_tokens_cache_write_5m", "usage_input_tokens_cache_write_1h", "usage_output_tokens")
	},
}

var anthropicUsageJSON = layout{
	id: "anthropic-usage", title: "Anthropic usage", provider: bill.Anthropic, grain: bill.Buckets,
	marks: []string{"starting_at", "uncached_input_tokens"},
	when:  anthropicBucket,
	read: func(row *sheet.Row, line *bill.Line) {
		if row.Text("uncached_input_tokens", "output_tokens") == "" {
			return
		}
		line.Model, line.Scope = row.Text("model"), apiScope(row)
		readAnthropicUsage(row, line, "uncached_input_tokens", "cache_read_input_tokens",
			"cache_creation_ephemeral_5m_input_tokens", "cache_creation_ephemeral_1h_input_tokens", "output_tokens")
		line.Requests = row.Count("requests")
	},
}

// The analytics endpoints answer with rows, not buckets, whose dimensions are under "group".
const askByDay = "ask again with time_bucket_width=1d"

var anthropicAnalyticsUsage = layout{
	id: "anthropic-analytics-usage", title: "Anthropic usage", provider: bill.Anthropic, grain: bill.Buckets,
	marks: []string{"starting_at", "usage_uncached_input_tokens"},
	when:  anthropicBucket, byDay: askByDay,
	read: func(row *sheet.Row, line *bill.Line) {
		line.Model, line.Scope, line.Requests = row.Text("group_model"), apiScope(row), row.Count("usage_requests")
		readAnthropicUsage(row, line, "usage_uncached_input_tokens", "usage_cache_read_input_tokens",
			"usage_cache_creation_ephemeral_5m_input_tokens", "usage_cache_creation_ephemeral_1h_input_tokens", "usage_output_tokens")
	},
}

var anthropicAnalyticsCost = layout{
	id: "anthropic-analytics-cost", title: "Anthropic costs", provider: bill.Anthropic, grain: bill.Buckets,
	marks: []string{"starting_at", "cost_amount"},
	when:  anthropicBucket, byDay: askByDay,
	read: func(row *sheet.Row, line *bill.Line) {
		readAnthropicCents(row, line, "cost_amount", "cost_currency")
		line.Requests = row.Count("cost_requests")
	},
}

// readAnthropicUsage adds up the four input counts, which Anthropic keeps disjoint.
func readAnthropicUsage(row *sheet.Row, line *bill.Line, uncached, read, write5m, write1h, output string) {
	usage := run.Usage{CacheRead: count(row, read), CacheWrite1h: count(row, write1h), Output: count(row, output)}
	usage.CacheWrite = count(row, write5m) + usage.CacheWrite1h
	usage.Input = count(row, uncached) + usage.CacheRead + usage.CacheWrite
	usage.Tier = cmp.Or(tierOf(row.Word("service_tier", "group_service_tier", "usage_type")), tierOf(row.Word("speed", "group_speed")))
	line.Usage, line.LongContext = &usage, strings.HasSuffix(row.Word("context_window", "group_context_window"), "1m")
}

var anthropicCostCSV = layout{
	id: "anthropic-cost", title: "Anthropic costs", provider: bill.Anthropic, grain: bill.Buckets,
	marks: []string{"usage_date_utc", "cost_usd"},
	when:  dayIn("usage_date_utc"),
	read: func(row *sheet.Row, line *bill.Line) {
		line.Scope, line.Cost = consoleScope(row), new(required(row, "cost_usd", row.Money))
		readAnthropicCharge(row, line)
	},
}

var anthropicCostJSON = layout{
	id: "anthropic-cost", title: "Anthropic costs", provider: bill.Anthropic, grain: bill.Buckets,
	marks: []string{"starting_at", "amount"},
	when:  anthropicBucket,
	read: func(row *sheet.Row, line *bill.Line) {
		if row.Text("amount", "currency") == "" {
			return
		}
		readAnthropicCents(row, line, "amount", "currency")
	},
}

func readAnthropicCents(row *sheet.Row, line *bill.Line, amount, currency string) {
	requireDollars(row, currency)
	cents := required(row, amount, row.Money)
	line.Scope, line.Cost = apiScope(row), new(cents.Shift(-2))
	readAnthropicCharge(row, line)
}

func readAnthropicCharge(row *sheet.Row, line *bill.Line) {
	if kind := row.Word("cost_type", "group_cost_type"); kind != "" && !strings.HasPrefix(kind, "token") {
		line.Item = strings.ReplaceAll(kind, "_", " ")
		return
	}
	line.Model = row.Text("model", "group_model")
}

func anthropicBucket(row *sheet.Row) (bill.Period, error) {
	return between(row, "starting_at", "ending_at")
}

func consoleScope(row *sheet.Row) bill.Scope {
	return bill.Scope{Key: row.Text("api_key"), Workspace: row.Text("workspace")}
}

// apiScope names the default workspace, for which the API has no id. A report that is not
// grouped by workspace looks the same. A product, such as claude_code, stands as the project.
func apiScope(row *sheet.Row) bill.Scope {
	if group := row.First("rbac_group_id", "group_rbac_group_id"); group != "" {
		row.Failf(group, "a user's usage is listed under each of their groups, so the rows do not add up: ask again without this grouping")
	}
	return bill.Scope{
		Key: row.Text("api_key_id", "group_api_key_id"), Project: row.Text("product", "group_product"),
		Workspace: cmp.Or(row.Text("workspace_id", "group_workspace_id"), "Default"),
	}
}

// anthropicIdle is a report whose buckets are all empty.
var anthropicIdle = layout{
	id: "anthropic-idle", title: "Anthropic report without usage", provider: bill.Anthropic, grain: bill.Buckets,
	marks: []string{"starting_at", "ending_at"}, maxColumns: 2,
	when: anthropicBucket, read: func(*sheet.Row, *bill.Line) {},
}
