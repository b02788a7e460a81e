package export

import (
	"cmp"
	"regexp"
	"strconv"
	"time"

	"github.com/retrylens/retrylens/internal/audit/price"
	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/bill/sheet"
)

var generationTime = regexp.MustCompile(`^gen-(\d{10})-`)

var openRouterCalls = layout{
	id: "openrouter-activity", title: "OpenRouter activity", provider: bill.OpenRouter, grain: bill.Calls,
	marks: []string{"generation_id"},
	needs: []string{"cost_total", "tokens_prompt", "tokens_completion"},
	when: func(row *sheet.Row) (bill.Period, error) {
		t, err := row.Time("created_at")
		// A spreadsheet saves a time with milliseconds as "28:18.6". The id holds the time too.
		if m := generationTime.FindStringSubmatch(row.Text("generation_id")); err != nil && m != nil {
			seconds, _ := strconv.ParseInt(m[1], 10, 64)
			t, err = time.Unix(seconds, 0).UTC(), nil
		}
		return instant(t), err
	},
	read: func(row *sheet.Row, line *bill.Line) {
		readCall(row, line, "generation_id")
		line.Model, line.Key = row.Text("model_permaslug", "model"), row.Text("api_key_name")
		line.Cost = row.Money("cost_total") // it includes cost_cache and the other parts
		if line.Usage = optionalUsage(row, "tokens_prompt", "tokens_completion"); line.Usage != nil {
			line.Usage.CacheRead = min(countOrZero(row, "tokens_cached"), line.Usage.Input)
		}
	},
}

// openRouterDays is the answer of OpenRouter's /api/v1/activity.
var openRouterDays = layout{
	id: "openrouter-daily", title: "OpenRouter daily activity", provider: bill.OpenRouter, grain: bill.Buckets,
	marks: []string{"model_permaslug", "usage", "date"},
	needs: []string{"requests", "prompt_tokens", "completion_tokens"},
	when:  dayIn("date"),
	read: func(row *sheet.Row, line *bill.Line) {
		line.Model, line.Requests = row.Text("model", "model_permaslug"), new(count(row, "requests"))
		line.Usage = optionalUsage(row, "prompt_tokens", "completion_tokens")
		line.Cost = new(required(row, "usage", row.Money))
	},
}

var liteLLM = layout{
	id: "litellm-spend", title: "LiteLLM spend logs", grain: bill.GatewayCalls,
	marks: []string{"request_id", "spend"},
	needs: []string{"startTime", "prompt_tokens", "completion_tokens"},
	when: func(row *sheet.Row) (bill.Period, error) {
		t, err := row.Time("startTime")
		return instant(t), err
	},
	read: func(row *sheet.Row, line *bill.Line) {
		readCall(row, line, "request_id")
		line.Model = row.Text("model", "model_group")
		if provider := row.Text("custom_llm_provider"); provider != "" {
			line.Provider = price.ProviderID(provider)
		} else {
			line.Provider = cmp.Or(price.Seller("", line.Model), "litellm")
		}
		line.Key, line.Project = row.Text("api_key"), row.Text("team_id")
		line.Usage, line.Cost = optionalUsage(row, "prompt_tokens", "completion_tokens"), row.Money("spend")
		line.Unserved = (row.True("cache_hit") || row.Word("status") == "failure") && (line.Cost == nil || line.Cost.IsZero())
	},
}

func readCall(row *sheet.Row, line *bill.Line, id string) {
	if line.CallID = row.Text(id); line.CallID == "" {
		row.Failf(id, "the value is missing")
	}
	line.Requests = new(int64(1))
}
