package ingest_test

import (
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"

	"github.com/retrylens/retrylens/ingest"
	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/audit/price"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

var prices = price.New(nil)

func audited(records []evidence.Record) []*run.Run {
	return audit.All(records, audit.Settings{Prices: prices})
}

// verdicts holds what must not depend on a file's format, by run.
func verdicts(t *testing.T, records []evidence.Record) map[string]string {
	t.Helper()
	all := map[string]string{}
	for _, r := range audited(records) {
		totals, err := json.Marshal(r.Totals)
		if err != nil {
			t.Fatal(err)
		}
		all[r.ID] = string(totals)
		for _, finding := range r.Findings {
			all[r.ID] += fmt.Sprint(" ", finding.Rule, finding.SpanIDs)
		}
	}
	return all
}

// readExport reads a file that `live/run exports` wrote with the real tool.
func readExport(t *testing.T, name string) (all []evidence.Record) {
	t.Helper()
	rejections, err := ingest.ReadFile(filepath.Join("testdata", "exports", name+".zst"), func(records []evidence.Record) error {
		all = append(all, records...)
		return nil
	})
	if err != nil || rejections.Rejected > 0 {
		t.Fatal(rejections, err)
	}
	checkNoPrompt(t, all)
	return all
}

func checkNoPrompt(t *testing.T, records []evidence.Record) {
	t.Helper()
	for _, record := range records {
		if kept := fmt.Sprint(record.Message, record.Attrs, record.Events); strings.Contains(kept, "Marzipan") || strings.Contains(kept, "Thistledown") {
			t.Fatalf("a prompt or an answer was kept: %s", kept)
		}
	}
}

func TestARecordingIsAuditedAlikeThroughEveryTool(t *testing.T) {
	original := readExport(t, "otlp.jsonl")
	want, copies := verdicts(t, original), []evidence.Record(nil)
	for _, name := range []string{"phoenix.csv", "phoenix.jsonl", "phoenix-api.json", "console.txt", "zipkin.json", "jaeger.json"} {
		records := readExport(t, name)
		if diff := cmp.Diff(want, verdicts(t, records)); diff != "" || len(records) != len(original) {
			t.Errorf("%s has %d of %d spans:\n%s", name, len(records), len(original), diff)
		}
		copies = append(copies, records...)
	}
	if diff := cmp.Diff(want, verdicts(t, copies)); diff != "" {
		t.Errorf("the copies together:\n%s", diff)
	}
	for _, r := range audited(copies) {
		if r.Service != "langgraph" {
			t.Errorf("the service is %q: Phoenix's copy, which has none, was preferred", r.Service)
		}
	}
	alone, _ := json.Marshal(audited(original))
	if together, _ := json.Marshal(audited(slices.Concat(copies, original))); string(together) != string(alone) {
		t.Error("copies with rounded times changed the runs")
	}
}

func summary(r *run.Run) string {
	return fmt.Sprintf("%s %s/%s/%s/%s: models %d/%d, tools %d/%d, tokens %d+%d", r.ID, r.Service, r.Environment, r.Version, r.User,
		r.ModelAttempts, r.ModelCalls, r.ToolAttempts, r.ToolCalls, r.InputTokens, r.OutputTokens)
}

func TestLangSmithsRunsMatchTheLedger(t *testing.T) {
	runs := audited(readExport(t, "langsmith.jsonl"))
	if len(runs) != 1 || !strings.HasSuffix(summary(runs[0]), "models 2/2, tools 3/1, tokens 200+20") {
		t.Errorf("%d runs, the first %s", len(runs), summary(runs[0]))
	}
}

// These are written from the tools' schemas and documentation.
const (
	// The first generation came by OpenTelemetry, and Langfuse has taken the cached tokens out of its input.
	langfuseDownload = `{"trace": {"id": "000000000000000000000000000000a1", "userId": "u7", "release": "r2", "environment": "prod", "observations": []},
"observations": [
{"id": "00000000000000b1", "type": "GENERATION", "name": "chat", "startTime": "2026-03-01T10:00:00.000Z", "endTime": "2026-03-01T10:00:01.000Z",
 "input": "\"My dog is called Marzipan.\"", "usageDetails": {"input": 60, "output": 5},
 "metadata": "{\"attributes\":{\"gen_ai.operation.name\":\"chat\",\"gen_ai.request.model\":\"gpt-4.1\",\"gen_ai.usage.input_tokens\":\"100\",\"gen_ai.usage.output_tokens\":\"5\"},\"resourceAttributes\":{\"service.name\":\"shop\"},\"scope\":{\"name\":\"lib\"}}"},
{"id": "00000000000000b2", "type": "GENERATION", "name": "invoke_agent", "startTime": "2026-03-01T10:00:02.000Z", "endTime": "2026-03-01T10:00:03.000Z",
 "usageDetails": {"input": 100, "output": 5}, "metadata": {"attributes": {"openinference.span.kind": "CHAIN"}}}]}`

	langfuseTable = `id,trace_id,type,name,start_time,end_time,level,status_message,provided_model_name,usage_details,provided_usage_details,input,user_id
g-1,00000000-0000-0000-0000-0000000000a1,GENERATION,ask,2026-03-01 10:00:00.100000,2026-03-01 10:00:00.900000,ERROR,503 Service Unavailable,gpt-4.1,"{""input"":9}",{},My dog is called Marzipan.,u7
g-2,00000000-0000-0000-0000-0000000000a1,GENERATION,ask,2026-03-01 10:00:02.000000,2026-03-01 10:00:03.000000,DEFAULT,,gpt-4.1,,"{""input"":60,""input_cached_tokens"":40,""output"":5}",My dog is called Marzipan.,u7
t-1,00000000-0000-0000-0000-0000000000a1,TOOL,get_order,2026-03-01 10:00:04.000000,2026-03-01 10:00:05.000000,DEFAULT,,,{},{},"{""id"":1}",u7
`

	langfusePage = `{"meta": {"page": 1}, "data": [{"id": "g", "traceId": "a1", "type": "GENERATION", "startTime": "2026-03-01T11:00:00+01:00",
"model": "gpt-4.1", "usage": {"input": 100, "output": 5, "total": 105, "unit": "TOKENS"}}]}`

	cloudWatchSpan = `{"resource":{"attributes":{"service.name":"shop"}},"scope":{"name":"lib"},"traceId":"000000000000000000000000000000a1","spanId":"00000000000000b1",` +
		`"name":"chat","kind":"CLIENT","startTimeUnixNano":1772359200000000001,"endTimeUnixNano":1772359201000000001,"status":{"code":"UNSET"},` +
		`"attributes":{"gen_ai.operation.name":"chat","gen_ai.request.model":"gpt-4.1","gen_ai.usage.input_tokens":100,"gen_ai.usage.output_tokens":5}}`
	cloudWatchLog = `{"resource":{"attributes":{"service.name":"shop"}},"traceId":"000000000000000000000000000000a1","spanId":"00000000000000b1",` +
		`"timeUnixNano":1772359200500000000,"body":{"input":{"messages":[{"role":"user","content":"My dog is called Marzipan."}]}}}`
	cloudWatchQuery = `[{"@timestamp": "2026-03-01 10:00:01.000", "@message": ` + cloudWatchSpan + `}, {"@message": ` + cloudWatchLog + `}, {"@message": "started"}]`

	zipkinByTheCollector = `[[{"traceId": "a1", "id": "b1", "name": "execute_tool pay", "timestamp": 1772359200000000, "duration": 900000, "localEndpoint": {"serviceName": "shop"},
"tags": {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "pay", "error": "", "service.version": "r2"},
"annotations": [{"timestamp": 1772359200800000, "value": "exception|{\"exception.message\":\"503 Service Unavailable\"}|0"}]},
{"traceId": "a1", "id": "b1", "shared": true, "kind": "SERVER", "timestamp": 1772359200100000, "duration": 990000, "localEndpoint": {"serviceName": "bank"}},
{"traceId": "a1", "id": "b2", "timestamp": 1772359202000000, "duration": 900000, "localEndpoint": {"serviceName": "shop"},
"tags": {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "pay"}}]]`

	// A dataframe that came through Arrow holds NumPy's arrays, which print without commas.
	phoenixOldTable = `context.span_id,context.trace_id,name,span_kind,start_time,end_time,attributes.gen_ai,attributes.llm.input_messages
b1,a1,chat,LLM,2026-03-01 10:00:00+00:00,2026-03-01 10:00:01+00:00,"{'usage': {'input_tokens': 100.0, 'output_tokens': 5}, 'stop': array(['\xe9', ""it's""], dtype=object), 'seed': None}","[{'message.role': 'system', 'message.content': 'Be brief.'}
 {'message.role': 'user', 'message.content': 'My dog is called Marzipan.'}]"
`
	phoenixByColumns = `{"span_kind": {"b1": "LLM", "b2": "TOOL"}, "context.span_id": {"b1": "b1", "b2": "b2"}, "context.trace_id": {"b1": "a1", "b2": "a1"},
"start_time": {"b1": 1772359200000, "b2": 1772359201000}, "attributes.llm.token_count.prompt": {"b1": 100.0, "b2": null}, "attributes.llm.token_count.completion": {"b1": 5.0}}`

	// The model's run came by OpenTelemetry. LangSmith has estimated the prompt of the one that failed.
	langSmithTree = `{"runs": [{"id": "00000000-0000-0000-0000-0000000000b0", "run_type": "chain", "start_time": "2026-03-01T10:00:00.000001", "session_name": "shop",
"extra": {"metadata": {"OTEL_TRACE_ID": "000000000000000000000000000000a1"}}, "prompt_tokens": 109, "child_runs": [
{"id": "00000000-0000-0000-0000-0000000000b1", "run_type": "llm", "start_time": "2026-03-01T10:00:01", "end_time": "2026-03-01T10:00:02", "session_name": "shop",
 "error": "RateLimitError('429')", "prompt_tokens": 9, "extra": {"invocation_params": {"model": "gpt-4.1"}}},
{"id": "00000000-0000-0000-0000-0000000000b2", "run_type": "llm", "start_time": "2026-03-01T10:00:03", "end_time": "2026-03-01T10:00:04", "session_name": "shop",
 "prompt_tokens": 100, "completion_tokens": 5, "extra": {"invocation_params": {"model": "gpt-4.1"}}}]}]}`

	monocleSpan = `{"name": "generate", "context": {"trace_id": "0xa1", "span_id": "0xb1"}, "kind": "SpanKind.INTERNAL", "start_time": "2026-03-01T10:00:00.000000Z",
"attributes": {"monocle_apptrace.version": "0.8.15", "span.type": "inference", "entity.1.type": "inference.openai", "entity.2.name": "gpt-4.1"},
"events": [{"name": "data.input", "attributes": {"input": ["{\"user\": \"My dog is called Marzipan.\"}"]}}, {"name": "metadata", "attributes": {"prompt_tokens": 100, "completion_tokens": 5}}]}`
)

func TestFormsFromSchemas(t *testing.T) {
	const answered, nameless = ": models 1/1, tools 0/0, tokens 100+5", "unknown_service///"
	quoted := fmt.Sprintf("%q", cloudWatchSpan)
	for _, c := range []struct{ name, content, want string }{
		{"Langfuse's download", langfuseDownload, "shop/prod/r2/u7" + answered},
		{"Langfuse's blob storage", langfuseTable, nameless + "u7: models 2/1, tools 1/1, tokens 100+5"},
		{"Langfuse's API", langfusePage, nameless + answered},
		{"CloudWatch's lines", cloudWatchSpan + "\n" + cloudWatchLog, "shop///" + answered},
		{"Logs Insights as JSON", cloudWatchQuery, "shop///" + answered},
		{"Logs Insights as CSV", "@timestamp,@message\n2026-03-01,\"" + strings.ReplaceAll(cloudWatchSpan, `"`, `""`) + "\"\n", "shop///" + answered},
		{"get-query-results", `{"results": [[{"field": "@ptr", "value": "x"}, {"field": "@message", "value": ` + quoted + `}]], "status": "Complete"}`, "shop///" + answered},
		{"filter-log-events", `{"events": [{"timestamp": 1772359201000, "message": ` + quoted + `}]}`, "shop///" + answered},
		{"the collector's Zipkin", zipkinByTheCollector, "shop//r2/: models 0/0, tools 2/1, tokens 0+0"},
		{"Phoenix through Arrow", phoenixOldTable, nameless + answered},
		{"Phoenix with another header", strings.Replace(phoenixOldTable, "attributes.gen_ai", "ATTRIBUTES.GEN_AI", 1), nameless + answered},
		{"Phoenix by columns", phoenixByColumns, nameless + ": models 1/1, tools 1/1, tokens 100+5"},
		{"LangSmith's tree", langSmithTree, "shop///: models 2/1, tools 0/0, tokens 100+5"},
		{"Monocle", monocleSpan, nameless + answered},
	} {
		t.Run(c.name, func(t *testing.T) {
			records, err := readContent(t, []byte(c.content))
			runs := audited(records)
			if err != nil || len(runs) != 1 {
				t.Fatalf("%d runs: %v", len(runs), err)
			}
			checkNoPrompt(t, records)
			if got, want := summary(runs[0]), "000000000000000000000000000000a1 "+c.want; got != want || runs[0].Start.Format("2006-01-02T15:04") != "2026-03-01T10:00" {
				t.Errorf("at %s\n got %s\nwant %s", runs[0].Start, got, want)
			}
		})
	}
}

func TestWhatAFormatLosesMakesNoRetry(t *testing.T) {
	const console = `{"name": %q, "context": {"trace_id": "a1", "span_id": "b%d"}, "kind": "INTERNAL", "start_time": 177235920%[2]d, "end_time": 177235920%[2]d.5, "attributes": {%s}}`
	const llm = `"openinference.span.kind": "LLM", "llm.model_name": "gpt-4.1"`
	cutPrompt := `[{"role": "system", "content": "` + strings.Repeat("x", 96)
	var zipkin string
	for turn := range 3 {
		zipkin += fmt.Sprintf(`{"traceId": "a1", "id": "b%d", "timestamp": 177235920%[1]d000000, "duration": 500000,
			"tags": {"gen_ai.operation.name": "chat", "gen_ai.system_instructions": "Be brief.", "gen_ai.input.messages": %q}}`, turn, cutPrompt)
	}
	for content, want := range map[string]string{
		fmt.Sprintf(console, "OpenAI._prepare_chat_with_tools", 1, llm) + fmt.Sprintf(console, "OpenAI.achat", 2, llm):   "models 1/1",
		fmt.Sprintf(console, "chat", 1, `"gen_ai.operation.name": "chat", "rpc.system": "aws-api", "retry_attempts": 2`): "models 3/1",
		zipkin: "models 3/3",
	} {
		records, err := readContent(t, []byte(content))
		if err != nil {
			t.Fatal(err)
		}
		if r := audited(records)[0]; !strings.Contains(summary(r), want) || r.Calls[0].PromptHash != "" {
			t.Errorf("%s with the prompt %q, want %s", summary(r), r.Calls[0].PromptHash, want)
		}
	}
}

func TestABadRowCostsOnlyItself(t *testing.T) {
	table := strings.Replace(langfuseTable, "2026-03-01 10:00:04.000000", "01/03/2026 10:00", 1)
	count := 0
	rejections, err := ingest.Files{}.ReadNamed("table", strings.NewReader(table), func(records []evidence.Record) error {
		count += len(records)
		return nil
	})
	if err != nil || count != 2 || rejections.Rejected != 1 || !strings.Contains(rejections.Reason, `"get_order": its startTime, "01/03/2026 10:00"`) {
		t.Errorf("%d records, %+v, %v", count, rejections, err)
	}
}

func TestRowsAreHandedOnBeforeTheFileEnds(t *testing.T) {
	const rows = 600
	padding := strings.Repeat("x", 2000)
	for name, text := range map[string]string{
		"a page":  `{"data": [` + strings.Repeat(`{"id": "g", "traceId": "a1", "type": "SPAN", "startTime": 1772359200, "input": "`+padding+`"},`, rows),
		"a table": "id,traceId,type,startTime,input\n" + strings.Repeat("g,a1,SPAN,1772359200,"+padding+"\n", rows),
	} {
		count := 0
		_, err := ingest.Files{}.ReadNamed(name, io.MultiReader(strings.NewReader(text), iotest.ErrReader(io.ErrClosedPipe)), func(records []evidence.Record) error {
			count += len(records)
			return nil
		})
		if count != rows || err == nil {
			t.Errorf("%s: %d of %d rows came before the error %v", name, count, rows, err)
		}
	}
}
