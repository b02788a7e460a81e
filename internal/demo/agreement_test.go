package demo

import (
	"encoding/json"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/shopspring/decimal"
	"github.com/tidwall/gjson"

	"github.com/retrylens/retrylens/internal/app/apptest"
)

func sqlOf(t *testing.T, server *apptest.Server, query string) string {
	t.Helper()
	var table strings.Builder
	if err := server.WriteSQL(t.Context(), &table, query, false); err != nil {
		t.Errorf("%s: %v", query, err)
	}
	return strings.TrimSpace(table.String())
}

func apiOf(server *apptest.Server, path string) gjson.Result {
	var answer json.RawMessage
	server.GetJSON("/api/v1/"+path, &answer)
	return gjson.ParseBytes(answer)
}

// checkEveryWayOutAgrees holds SQL, /metrics and MCP to the API's totals.
func checkEveryWayOutAgrees(t *testing.T, server *apptest.Server) {
	totals := apiOf(server, "totals")
	agree := func(source string, names []string, values []string) {
		t.Helper()
		for i, name := range names {
			if want := totals.Get(name).String(); i >= len(values) || values[i] != want {
				t.Errorf("%s: %s should be %s, in %q", source, name, want, values)
			}
		}
	}
	inSQL := func(from string, names []string, columns ...string) {
		t.Helper()
		agree(from, names, strings.Split(sqlOf(t, server, "SELECT "+strings.Join(columns, ", ")+" FROM "+from), "\t"))
	}
	names := strings.Fields(`model_calls model_attempts tool_calls tool_attempts retries input_tokens output_tokens cost_usd retry_cost_usd loop_cost_usd
		unpriced_attempts usage_missing_attempts unknown_writes unlogged_calls inferred.unlogged_calls inferred.unlogged_cost_high_usd`)
	inSQL("runs_v1", append([]string{"runs"}, names...), "count()", "sum("+strings.ReplaceAll(strings.Join(names, "), sum("), ".", "_")+")")
	inSQL("attempts_v1", append(names[:8:8], "usage_missing_attempts"),
		"countIf(kind = 'model' AND NOT retry)", "countIf(kind = 'model')", "countIf(kind = 'tool' AND NOT retry)", "countIf(kind = 'tool')",
		"countIf(retry)", "sum(input_tokens)", "sum(output_tokens)", "sum(cost_usd)", "countIf(usage_missing)")

	costliest := apiOf(server, "findings").Get("findings.0")
	same(t, "the costliest finding in SQL", costliest.Get("observed.findings").Raw+"\t"+costliest.Get("observed.wasted_usd").Str, sqlOf(t, server,
		`SELECT count(), sum(wasted_usd) AS usd FROM findings_v1 WHERE grade = 'observed' GROUP BY rule, service, target ORDER BY usd DESC LIMIT 1`))

	text, _ := server.CallTool("get_totals", "{}")
	var overMCP []string
	for _, name := range append(names, "runs") {
		overMCP = append(overMCP, gjson.Get(text, name).String())
	}
	agree("MCP", append(names, "runs"), overMCP)
	text, _ = server.CallTool("list_findings", "{}")
	same(t, "the costliest finding over MCP", costliest.Get("observed.wasted_usd").Str, gjson.Get(text, "findings.0.observed.wasted_usd").Str)

	checkMetricsAgree(t, server, totals)
}

func checkMetricsAgree(t *testing.T, server *apptest.Server, totals gjson.Result) {
	metrics := server.Metrics()
	waste := decimal.RequireFromString(totals.Get("retry_cost_usd").Str).Add(decimal.RequireFromString(totals.Get("loop_cost_usd").Str))
	for series, want := range map[string]float64{
		`runs\{.*`: totals.Get("runs").Float(), `retries\{.*`: totals.Get("retries").Float(),
		`calls\{.*kind="model".*`: totals.Get("model_calls").Float(), `attempts\{.*kind="model".*`: totals.Get("model_attempts").Float(),
		`calls\{.*kind="tool".*`: totals.Get("tool_calls").Float(), `attempts\{.*kind="tool".*`: totals.Get("tool_attempts").Float(),
		`cost_usd\{.*`: totals.Get("cost_usd").Float(), `waste_usd\{.*`: waste.InexactFloat64(),
		`open_cases\{.*`: apiOf(server, "cases?state=open&limit=1000").Get("cases.#").Float(),
	} {
		var sum float64
		for _, found := range regexp.MustCompile(`(?m)^retrylens_`+series+` (\S+)$`).FindAllStringSubmatch(metrics, -1) {
			sum += gjson.Parse(found[1]).Num
		}
		if want == 0 || math.Abs(sum-want) > 1e-9 {
			t.Errorf("retrylens_%s adds up to %v, want %v", series, sum, want)
		}
	}
}

// checkTheManualOfSQL runs its queries, and holds the columns that it lists to the views'.
func checkTheManualOfSQL(t *testing.T, server *apptest.Server) {
	page, err := os.ReadFile("../../docs/reference/sql.md")
	queries := regexp.MustCompile("(?s)```sql\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	if err != nil || len(queries) != 5 {
		t.Fatalf("%d queries, %v", len(queries), err)
	}
	for _, query := range queries {
		if rows := sqlOf(t, server, query[1]); !strings.Contains(rows, "\n") {
			t.Errorf("%s gives only %q", query[1], rows)
		}
	}
	for _, view := range []string{"runs_v1", "attempts_v1", "findings_v1"} {
		_, section, _ := strings.Cut(string(page), "### "+view)
		section, _, _ = strings.Cut(section, "\n#")
		listed := strings.Fields("service environment version team user labels task")
		for _, row := range regexp.MustCompile("(?m)^\\| (`[^|]*) \\|").FindAllStringSubmatch(section, -1) {
			listed = append(listed, strings.Split(strings.ReplaceAll(row[1], "`", ""), ", ")...)
		}
		var columns []string
		for line := range strings.Lines(sqlOf(t, server, "DESCRIBE "+view)) {
			columns = append(columns, strings.Fields(line)[0])
		}
		same(t, "columns of "+view, slices.Sorted(slices.Values(listed)), slices.Sorted(slices.Values(columns)))
	}
}
