package otlp_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/otlp"
	"github.com/retrylens/retrylens/internal/otlp/otlptest"
)

const goodSpan = `{"traceId":"5B8EFFF798038103D269B633813FC60C","spanId":"eee19b7ec3c1b174","name":"good","startTimeUnixNano":"5"%s}`

func decodeSpans(t *testing.T, spans ...string) otlp.Export {
	t.Helper()
	var export otlp.Export
	request := `{"resourceSpans":[{"scopeSpans":[{"spans":[` + strings.Join(spans, ",") + `]}]}]}`
	if err := export.DecodeJSON(otlp.Traces, []byte(request)); err != nil {
		t.Fatal(err)
	}
	return export
}

// The collector's library translates each recording, so our two readers check each other.
var visible = cmpopts.IgnoreUnexported(otlp.Export{})

func TestJSONAndProtobufGiveTheSameRecords(t *testing.T) {
	files, _ := filepath.Glob("../../testdata/recorded/*/*.jsonl")
	if len(files) == 0 {
		t.Fatal("no recordings")
	}
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(content)) {
			traces, tracesErr := new(ptrace.JSONUnmarshaler).UnmarshalTraces([]byte(line))
			logs, logsErr := new(plog.JSONUnmarshaler).UnmarshalLogs([]byte(line))
			encodedLogs, err := new(plog.ProtoMarshaler).MarshalLogs(logs)
			request := append(otlptest.Proto(traces), encodedLogs...)
			document := []byte(line)
			var fromJSON, fromProto otlp.Export
			err = errors.Join(tracesErr, logsErr, err,
				fromJSON.DecodeDocument(document), fromProto.DecodeProto(otlp.SignalOf(request), request))
			// Ingest reads the next export into the same bytes, so no record may point into them.
			clear(request)
			copy(document, strings.Repeat("#", len(document)))
			if diff := cmp.Diff(fromJSON, fromProto, visible); diff != "" || err != nil {
				t.Fatalf("%s: %v\n%s", file, err, diff)
			}
			if want := traces.SpanCount() + logs.LogRecordCount(); len(fromJSON.Records) != want {
				t.Fatalf("%s: %d records, want %d", file, len(fromJSON.Records), want)
			}
		}
	}
}

func TestOffSpecJSONIsRead(t *testing.T) {
	want := decodeSpans(t, fmt.Sprintf(goodSpan, `,"kind":3,"status":{"code":2}`))
	got := decodeSpans(t, `{"trace_id":"W47/95gDgQPSabYzgT/GDA==","SpanID":"7uGbfsPBsXQ=","parentSpanId":"","name":"good",
		"startTimeUnixNano":5,"endTimeUnixNano":"3","kind":"SPAN_KIND_CLIENT","status":{"code":"STATUS_CODE_ERROR"},
		"events":null,"future":{"a":[1]}}`)
	if diff := cmp.Diff(want, decodeSpans(t, fmt.Sprintf(goodSpan, `,"kind":3.0,"status":{"code":2.0}`)), visible); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(want, got, visible); diff != "" || len(got.Records) != 1 || got.Records[0].End != 5 {
		t.Errorf("%+v\n%s", got, diff)
	}
}

func TestValuesBecomeText(t *testing.T) {
	for value, want := range map[string]string{
		`{"intValue":"-7"}`: "-7", `{"intValue":1e30}`: "1e+30", `{"doubleValue":1200000.0}`: "1200000",
		`{"doubleValue":0.25}`: "0.25", `{"boolValue":false}`: "false", `{"bytesValue":"AQI="}`: "AQI=", `{}`: "",
		`{"arrayValue":{"values":[{"stringValue":"<a>"},{"doubleValue":"NaN"},{}]}}`: `["<a>","NaN",null]`,
		`{"kvlistValue":{"values":[{"key":"n","value":{"arrayValue":{}}}]}}`:         `{"n":[]}`,
	} {
		export := decodeSpans(t, fmt.Sprintf(goodSpan, `,"attributes":[{"key":"retrylens.k","value":`+value+`}]`))
		if len(export.Records) != 1 || !cmp.Equal(export.Records[0].Attrs, evidence.Attrs{{Key: "retrylens.k", Value: want}}) {
			t.Errorf("%s gave %+v, want %s", value, export, want)
		}
	}
}

func TestABadSpanCostsOnlyItself(t *testing.T) {
	deep := strings.Repeat(`{"arrayValue":{"values":[`, 200) + strings.Repeat(`]}}`, 200)
	for fault, reason := range map[string]string{
		`"traceId":"abcd"`: "trace id", `"spanId":"0000000000000000"`: "span id", `"parentSpanId":"?"`: "parent",
		`"startTimeUnixNano":"0"`: "start time", `"endTimeUnixNano":"18446744073709551615"`: "2262",
		`"startTimeUnixNano":"soon"`: "startTimeUnixNano", `"attributes":{"a":1}`: "expected an array",
		`"attributes":[{"key":"k","value":` + deep + `}]`: "too deeply",
	} {
		good := fmt.Sprintf(goodSpan, "")
		export := decodeSpans(t, good, fmt.Sprintf(goodSpan, ","+fault), good)
		if len(export.Records) != 2 || export.Rejected != 1 || !strings.Contains(export.Reason, reason) {
			t.Errorf("%.40s: %d records, %+v", fault, len(export.Records), export.Rejections)
		}
	}
}

func TestSecretsAreGoneAfterDecoding(t *testing.T) {
	const secret = `[{"key":"api_key","value":{"stringValue":"hunter2hunter2"}}]`
	var export otlp.Export
	err := export.DecodeDocument(fmt.Appendf(nil, `{"resourceSpans":[{"resource":{"attributes":%s},"scopeSpans":[{"spans":[%s]}]}]}`,
		secret, fmt.Sprintf(goodSpan, `,"attributes":`+secret)))
	if text := fmt.Sprint(export.Records); err != nil || strings.Contains(text, "hunter2") || strings.Count(text, "api_key") != 2 {
		t.Errorf("%v: %s", err, text)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(otlptest.Proto(otlptest.Runs(0, 1)))
	f.Add(otlptest.JSON(otlptest.Runs(0, 1)))
	f.Fuzz(func(t *testing.T, request []byte) {
		var export otlp.Export
		for _, signal := range []otlp.Signal{otlp.Traces, otlp.Logs} {
			_, _ = export.DecodeProto(signal, request), export.DecodeJSON(signal, request)
		}
		for _, r := range export.Records {
			if r.Start <= 0 || r.End < r.Start || r.Kind == evidence.Span && (r.Trace.IsZero() || r.ID.IsZero()) {
				t.Fatalf("accepted %+v", r)
			}
		}
	})
}

func BenchmarkDecodeProto(b *testing.B) {
	const runs = 25
	request := otlptest.Proto(otlptest.Runs(0, runs))
	b.ReportAllocs()
	for b.Loop() {
		if err := new(otlp.Export).DecodeProto(otlp.Traces, request); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*runs*otlptest.SpansPerRun), "ns/span")
}

func TestAnExportThatIsUsedAgainGivesWhatANewOneDoes(t *testing.T) {
	traces := otlptest.Runs(0, 2)
	for _, span := range traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans().All() {
		span.Attributes().PutStr("api_key", "the same secret")
		span.Attributes().PutStr("gen_ai.prompt", "the same prompt")
		for i := range 70 {
			span.Attributes().PutStr(fmt.Sprint("extra.", i), []string{"plain", "Bearer abc123def456"}[i%2])
		}
	}
	var used otlp.Export
	for _, request := range slices.Repeat([][]byte{otlptest.Proto(traces), otlptest.Proto(otlptest.Runs(2, 5))}, 3) {
		var fresh otlp.Export
		used.Reset()
		if err := errors.Join(used.DecodeProto(otlp.Traces, request), fresh.DecodeProto(otlp.Traces, request)); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(fresh, used, visible); diff != "" {
			t.Fatalf("%.1000s", diff)
		}
		if kept := fmt.Sprint(used.Records); strings.Contains(kept, "the same") || strings.Contains(kept, "abc123") {
			t.Fatalf("kept %.1000s", kept)
		}
	}
}

func TestASpanSaysThatItLostAttributes(t *testing.T) {
	export := decodeSpans(t, fmt.Sprintf(goodSpan, `,"droppedAttributesCount":14`))
	if len(export.Records) != 1 || export.Records[0].Attrs.Get(evidence.DroppedAttributes) != "14" {
		t.Errorf("%+v", export.Records)
	}
}
