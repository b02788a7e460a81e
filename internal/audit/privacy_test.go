package audit_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/retrylens/retrylens/ingest"
	"github.com/retrylens/retrylens/internal/audit/dialect"
	"github.com/retrylens/retrylens/internal/evidence"
)

const marker = "Zebracorn"

// messageTexts finds where a message's text begins: in JSON or a Python dict within a value, or as an attribute of its own.
var messageTexts = regexp.MustCompile(`(?:\\*["'](?:content|text|prompt)\\*["']: ?\\*["']|` +
	`(?:content|text|prompt)", ?"value": ?\{"stringValue": ?")`)

// Every recording gets a marker at the start of each message, however its sender wrote that down.
func TestNoRecordingKeepsAMessage(t *testing.T) {
	files, _ := filepath.Glob("../../testdata/*/*/*.jsonl")
	marked := 0
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		text = messageTexts.ReplaceAll(text, []byte("${0}"+marker))
		marked += strings.Count(string(text), marker)
		copied := filepath.Join(t.TempDir(), "marked.jsonl")
		if err := os.WriteFile(copied, text, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := ingest.ReadFile(copied, func(records []evidence.Record) error {
			for i := range records {
				if where := markerIn(&records[i]); where != "" {
					t.Errorf("%s: %s keeps a message in %s", file, records[i].Name, where)
				}
			}
			return nil
		}); err != nil {
			t.Fatal(err)
		}
	}
	if marked < 10*len(files) || len(files) == 0 {
		t.Errorf("only %d markers were put into %d files", marked, len(files))
	}
}

// markerIn passes over what tools were given and returned, which is kept.
func markerIn(record *evidence.Record) string {
	isTool := dialect.Read(record).Role == dialect.Tool
	attrs := append(evidence.Attrs{{Key: "name", Value: record.Name}, {Key: "message", Value: record.Message}}, record.Attrs...)
	for _, event := range record.Events {
		attrs = append(append(attrs, evidence.Attr{Key: "event", Value: event.Name}), event.Attrs...)
	}
	for _, attr := range append(attrs, record.Origin.Resource...) {
		field, _ := dialect.FieldOf(attr.Key)
		ofTool := attr.Key == evidence.ToolRequests || attr.Key == evidence.ToolReplies || field == dialect.Arguments || field == dialect.Result ||
			isTool && (field == dialect.Input || field == dialect.Output)
		if !ofTool && strings.Contains(attr.Value, marker) {
			return attr.Key + ": " + attr.Value
		}
	}
	return ""
}
