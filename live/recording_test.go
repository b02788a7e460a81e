package live

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/retrylens/retrylens/ingest"
	"github.com/retrylens/retrylens/internal/evidence"
)

// A recording is all that came of one stack playing its scenes in one mode.
type recording struct {
	Played []played `json:"played"`
	// Exports are the agent's OTLP requests, as JSON and not yet scrubbed.
	Exports []json.RawMessage `json:"exports"`
	// Taps are the tap's records as they were stored, joined to their runs.
	Taps []evidence.Record `json:"taps,omitempty"`
}

// played is a scene's time and what the servers' ledgers say of it.
type played struct {
	Scene         string    `json:"scene"`
	From          time.Time `json:"from"`
	To            time.Time `json:"to"`
	ModelRequests int64     `json:"model_requests"`
	ToolRequests  int64     `json:"tool_requests"`
	InputTokens   int64     `json:"billed_input_tokens"`
	OutputTokens  int64     `json:"billed_output_tokens"`
	// Charges are the dollars of each billed request.
	Charges []string `json:"charges,omitempty"`
}

func recordingPath(s *stack, m mode) string {
	return filepath.Join("testdata", s.name+"."+string(m)+".json.zst")
}

var standardLibrary = regexp.MustCompile(`"/[^"]*/lib/(python3\.\d+/)`)

func (r *recording) save(t *testing.T, path string) {
	t.Helper()
	text, err := json.Marshal(r)
	must(t, err)
	// Stack traces name the folders of whoever recorded them.
	text = standardLibrary.ReplaceAll(text, []byte(`"/usr/lib/$1`))
	text = bytes.ReplaceAll(text, []byte(absolute(t, "..")), []byte("/app"))
	packer, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBestCompression))
	must(t, err)
	must(t, os.WriteFile(path, packer.EncodeAll(text, nil), 0o600))
}

// records reads the recording as `retrylens audit` reads a file.
func (r *recording) records(t *testing.T) []evidence.Record {
	t.Helper()
	var lines []byte
	for _, export := range r.Exports {
		lines = append(append(lines, export...), '\n')
	}
	path := filepath.Join(t.TempDir(), "exports.jsonl")
	must(t, os.WriteFile(path, lines, 0o600))
	records := slices.Clone(r.Taps)
	if len(lines) > 0 {
		_, err := ingest.ReadFile(path, func(some []evidence.Record) error {
			records = append(records, some...)
			return nil
		})
		must(t, err)
	}
	return records
}

func load(t *testing.T, path string) *recording {
	t.Helper()
	text, err := zstd.DecodeTo(nil, []byte(readFile(t, path)))
	must(t, err)
	var r recording
	must(t, json.Unmarshal(text, &r))
	return &r
}
