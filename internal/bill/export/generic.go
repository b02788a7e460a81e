package export

import (
	"github.com/retrylens/retrylens/internal/audit/price"
	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/bill/sheet"
	"github.com/retrylens/retrylens/internal/run"
)

// generic is the CSV that docs/reference/bills.md defines for every other provider.
var generic = layout{
	id: "generic", title: "Generic CSV", grain: bill.Buckets,
	marks: []string{"date", "model"},
	needs: []string{"provider"},
	when:  dayIn("date"),
	read: func(row *sheet.Row, line *bill.Line) {
		if line.Provider = price.ProviderID(row.Text("provider")); line.Provider == "" {
			row.Failf("provider", "the value is missing")
		}
		line.Model, line.Item = row.Text("model"), row.Text("item")
		if line.Model != "" {
			line.Item = ""
		}
		line.Scope = bill.Scope{Key: row.Text("key"), Project: row.Text("project"), Workspace: row.Text("workspace")}
		requireDollars(row, "currency")
		line.Requests, line.Cost = row.Count("requests"), row.Money("cost_usd")
		if bill.IsEmbedding(line.Model) && row.Text("output_tokens") == "" && row.Text("input_tokens") != "" {
			line.Usage = &run.Usage{Input: count(row, "input_tokens")}
		} else if line.Usage = optionalUsage(row, "input_tokens", "output_tokens"); line.Usage != nil {
			line.Usage.CacheRead = countOrZero(row, "cache_read_tokens")
			line.Usage.CacheWrite = countOrZero(row, "cache_write_tokens")
			line.Usage.Tier = tierOf(row.Word("tier"))
		}
		if line.Cost == nil && line.Usage == nil {
			row.Failf("cost_usd", "the row has neither a cost nor input_tokens and output_tokens")
		}
	},
}
