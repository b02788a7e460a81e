package ingest_test

import (
	"strings"
	"testing"

	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/otlp/otlptest"
)

func FuzzReadFile(f *testing.F) {
	proto, json := otlptest.Proto(otlptest.Runs(0, 1)), otlptest.JSON(otlptest.Runs(0, 1))
	for _, seed := range [][]byte{
		proto, json, gzipped(json), framed(zstdCompressed(proto)), []byte("\xff\xfe[\x00{\x00}\x00]\x00"),
		[]byte(`[{"batches":[{"scopeSpans":[{"spans":[{"traceId":"AAAAAAAAAAAAAAAAAAAAAQ==","spanId":"AAAAAAAAAAE=","startTimeUnixNano":1}]}]}]}]`),
		[]byte(langfuseDownload), []byte(langfuseTable), []byte(cloudWatchQuery), []byte(zipkinByTheCollector), []byte(phoenixOldTable),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		records, err := readContent(t, content)
		if err != nil && !strings.Contains(err.Error(), "export: ") {
			t.Errorf("the error does not name the file: %v", err)
		}
		for _, r := range audit.All(records, audit.Settings{}) {
			if r.Retries < 0 || r.InputTokens < 0 || r.ModelAttempts < r.ModelCalls {
				t.Errorf("impossible totals: %+v", r.Totals)
			}
		}
	})
}
