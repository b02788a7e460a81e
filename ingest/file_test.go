package ingest_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"github.com/retrylens/retrylens/ingest"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/otlp/otlptest"
)

func gzipped(plain []byte) []byte {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = w.Write(plain)
	_ = w.Close()
	return out.Bytes()
}

func zstdCompressed(plain []byte) []byte { return zstd.EncodeTo(nil, plain) }

func framed(export []byte) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(export))), export...)
}

func readContent(t *testing.T, content []byte) (all []evidence.Record, err error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "export")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	_, err = ingest.ReadFile(path, func(records []evidence.Record) error {
		all = append(all, records...)
		return nil
	})
	return all, err
}

func TestEveryFormOfAFileReadsAlike(t *testing.T) {
	a, b := string(otlptest.JSON(otlptest.Runs(0, 1))), string(otlptest.JSON(otlptest.Runs(1, 1)))
	protoA, protoB := otlptest.Proto(otlptest.Runs(0, 1)), otlptest.Proto(otlptest.Runs(1, 1))
	lines := a + "\n" + b + "\n"
	var pretty bytes.Buffer
	for _, export := range []string{a, b} {
		if err := json.Indent(&pretty, []byte(export), "", "\t"); err != nil {
			t.Fatal(err)
		}
	}
	utf16 := func(order unicode.Endianness) string {
		text, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(lines, "\n", "\r\n"))
		return text
	}
	want, err := readContent(t, []byte(lines))
	if err != nil || len(want) != 2*otlptest.SpansPerRun {
		t.Fatalf("%d records, %v", len(want), err)
	}
	for name, content := range map[string]string{
		"BOM":             "\uFEFF" + lines,
		"UTF-16 LE":       utf16(unicode.LittleEndian),
		"UTF-16 BE":       utf16(unicode.BigEndian),
		"blank lines":     "\n" + a + "\r\n \r\n" + b + "\n\n",
		"pretty":          pretty.String(),
		"array":           "[\n" + a + ",\n" + b + "\n]\n",
		"arrays":          "[" + a + "]\n[]\n[" + b + "]",
		"metrics between": a + `{"resourceMetrics":[{"scopeMetrics":[]}]}{}` + b,
		"Tempo": strings.NewReplacer("resourceSpans", "batches", "scopeSpans", "instrumentationLibrarySpans",
			`"scope"`, `"instrumentationLibrary"`).Replace(lines),
		"wrapped":       `{"trace":` + a + `,"metrics":{}}{"result":` + b + `}`,
		"a page":        `{"data": [` + a + "," + b + `], "meta": {"page": [1]}}`,
		"gzip":          string(gzipped([]byte(lines))),
		"protobuf":      string(protoA) + string(protoB),
		"zstd protobuf": string(zstdCompressed(slices.Concat(protoA, protoB))),
		"frames":        string(framed(protoA)) + string(framed(protoB)),
		"zstd frames":   string(framed(zstdCompressed(protoA))) + string(framed(zstdCompressed([]byte(b)))),
	} {
		got, err := readContent(t, []byte(content))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%.500s", name, err, diff)
		}
	}
}

func TestABadFileNamesItsFault(t *testing.T) {
	good, proto := string(otlptest.JSON(otlptest.Runs(0, 1))), otlptest.Proto(otlptest.Runs(0, 1))
	for content, want := range map[string]string{
		good + "\n\n" + good[:100]:   "line 3: the file ends in the middle",
		"[" + good + ",":             "the file ends in the middle",
		"[" + good:                   "the file ends in the middle",
		good + "\nhello\n":           "line 2: not valid JSON",
		good + "\n{\n\"a\": 1,\n}":   "line 4: not valid JSON",
		good + "\n}":                 "line 2: not valid JSON",
		`{"data":[{"traceID":"1"}]}`: "line 1: not a trace file that retrylens reads; it takes OTLP",
		"date,cost\n2026-01-01,3\n":  "Langfuse's traces or observations, Phoenix's spans",
		"PAR1....":                   "this is Parquet",
		"```json\n" + good:           "line 1: not valid JSON",
		`{"data":[` + good:           "the file ends in the middle",
		"hi\n{\n    \"name\": \"a\",\n    \"context\": {":                                               "the file ends in the middle",
		`{"data":[{"id":"t","observations":["a"]}]}`:                                                    "holds no calls: export the observations",
		"context.trace_id;context.span_id;span_kind;attributes.llm.token_count.prompt\n1;1;LLM;1.500\n": `row 2: attributes.llm.token_count.prompt is "1.500"`,
		`{"resourceSpans":{"a":1}}`:                                                                     "resourceSpans: expected an array",
		string(proto[:200]):                                                                             "the file ends in the middle",
		string(gzipped([]byte(good))[:200]):                                                             "the file ends in the middle",
		"\n\xff\xff\xff\xff\x07\x01":                                                                    "over 256 MiB",
	} {
		if _, err := readContent(t, []byte(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %s", content, err, want)
		}
	}
}
