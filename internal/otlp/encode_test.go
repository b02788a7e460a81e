package otlp_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/retrylens/retrylens/ingest"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/otlp"
)

func TestEncodedRecordingsDecodeToTheSameRecords(t *testing.T) {
	read := func(path string) (all []evidence.Record) {
		rejections, err := ingest.ReadFile(path, func(records []evidence.Record) error {
			all = append(all, records...)
			return nil
		})
		if err != nil || rejections.Rejected > 0 || len(all) == 0 {
			t.Fatalf("%s: %d records, %v, %v", path, len(all), rejections, err)
		}
		return all
	}
	paths, _ := filepath.Glob("../../testdata/recorded/*/*.jsonl")
	if len(paths) == 0 {
		t.Fatal("no recordings")
	}
	for _, path := range paths {
		want := read(path)
		if last := &want[len(want)-1]; last.Kind == evidence.Span {
			last.Kind, last.Revision = evidence.Tap, 2
		}
		file, err := os.Create(filepath.Join(t.TempDir(), "export.jsonl"))
		if err == nil {
			err = otlp.Encode(file, want)
		}
		if err != nil || file.Close() != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, read(file.Name()), cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s (-stored +read back):\n%s", path, diff)
		}
	}
}
