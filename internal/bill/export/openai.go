package export

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/bill/sheet"
	"github.com/retrylens/retrylens/internal/run"
)

// OpenAI's CSV columns are its API's fields, so one layout reads both.

var openAIUsage = layout{
	id: "openai-usage", title: "OpenAI usage", provider: bill.OpenAI, grain: bill.Buckets,
	marks: []string{"num_model_requests", "output_tokens"},
	needs: []string{"input_tokens"},
	when:  openAIBucket,
	read: func(row *sheet.Row, line *bill.Line) {
		if !readOpenAIUsage(row, line) {
			return
		}
		line.Usage.Output = count(row, "output_tokens")
		line.Usage.CacheRead = countOrZero(row, "input_cached_tokens")
		line.Usage.CacheWrite = countOrZero(row, "input_cache_write_tokens")
		if line.Usage.Tier = tierOf(row.Word("service_tier")); row.True("batch") {
			line.Usage.Tier = "batch"
		}
	},
}

var openAIEmbeddings = layout{
	id: "openai-embeddings", title: "OpenAI embeddings usage", provider: bill.OpenAI, grain: bill.Buckets,
	marks: []string{"num_model_requests", "input_tokens"},
	when:  openAIBucket,
	read: func(row *sheet.Row, line *bill.Line) {
		if !readOpenAIUsage(row, line) {
			return
		}
		if line.Model = cmp.Or(line.Model, "embeddings"); row.Has("input_cached_tokens") || !bill.IsEmbedding(line.Model) {
			row.Failf("output_tokens", "the column is missing, which only the usage of embeddings can do without")
		}
	},
}

// readOpenAIUsage reports false for an idle bucket.
func readOpenAIUsage(row *sheet.Row, line *bill.Line) bool {
	if row.Text("num_model_requests", "input_tokens", "output_tokens") == "" {
		line.Requests, line.Usage = new(int64(0)), &run.Usage{}
		return false
	}
	line.Model, line.Scope = row.Text("model"), openAIScope(row)
	line.Requests = new(count(row, "num_model_requests"))
	line.Usage = &run.Usage{Input: count(row, "input_tokens")}
	return true
}

// tokenItem matches a line item such as "gpt-4o-2024-08-06, cached input" or "batch api | o3, output".
var tokenItem = regexp.MustCompile(`(?i)^(?:.*\| ?)?([^,]+), ?.*(?:input|output|cache|tokens)`)

var openAICost = layout{
	id: "openai-cost", title: "OpenAI costs", provider: bill.OpenAI, grain: bill.Buckets,
	marks: []string{"amount_value"},
	when:  openAIBucket,
	read: func(row *sheet.Row, line *bill.Line) {
		if row.Text("amount_value", "amount_currency", "line_item") == "" {
			line.Cost = new(decimal.Zero)
			return
		}
		requireDollars(row, "amount_currency")
		line.Scope = openAIScope(row)
		line.Cost = new(required(row, "amount_value", row.Money))
		item := row.Text("line_item")
		if m := tokenItem.FindStringSubmatch(item); m != nil {
			line.Model = m[1]
		} else if bill.IsEmbedding(item) {
			line.Model = item
		} else {
			line.Item = item
		}
	},
}

// openAIActivity is the export of the older dashboard.
var openAIActivity = layout{
	id: "openai-activity", title: "OpenAI activity", provider: bill.OpenAI, grain: bill.Buckets,
	marks: []string{"n_context_tokens_total"},
	needs: []string{"timestamp", "n_requests", "n_generated_tokens_total"},
	when:  dayIn("timestamp"),
	read: func(row *sheet.Row, line *bill.Line) {
		line.Model, line.Scope = row.Text("model", "snapshot_id"), openAIScope(row)
		line.Requests = new(count(row, "n_requests"))
		line.Usage = &run.Usage{Input: count(row, "n_context_tokens_total"), Output: count(row, "n_generated_tokens_total")}
	},
}

// openAIScope goes by ids, because only the cost export has names.
func openAIScope(row *sheet.Row) bill.Scope {
	return bill.Scope{Key: row.Text("api_key_id"), Project: row.Text("project_id")}
}

// openAIBucket prefers Unix time, unless a spreadsheet has rounded it to something like 1.79E+09.
func openAIBucket(row *sheet.Row) (bill.Period, error) {
	period, err := between(row, "start_time", "end_time")
	if err != nil || strings.Contains(row.Word("start_time"), "e") {
		if iso, isoErr := between(row, "start_time_iso", "end_time_iso"); isoErr == nil {
			return iso, nil
		}
	}
	return period, err
}

// openAIIdle is an export of a period without usage, which has only the times of its buckets.
var openAIIdle = layout{
	id: "openai-idle", title: "OpenAI export without usage", provider: bill.OpenAI, grain: bill.Buckets,
	marks: []string{"start_time", "end_time"}, maxColumns: 5,
	when: openAIBucket, read: func(*sheet.Row, *bill.Line) {},
}
