package dialect

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the table in docs/reference/senders.md")

func TestTheManualListsTheSenders(t *testing.T) {
	const file, marker = "../../../docs/reference/senders.md", "<!-- The rest is written by `go test ./internal/audit/dialect -update`. -->\n"
	var rows []string
	for _, s := range senders {
		for _, e := range s.entries {
			rows = append(rows, fmt.Sprintf("| %s | %s | %s | %s |\n", e.name, e.shows, e.tokens, map[bool]string{true: "run", false: "read"}[e.ran]))
		}
	}
	slices.Sort(rows)
	want := "\n| Sender | What it shows | Its token counts | Checked |\n|---|---|---|---|\n" + strings.Join(rows, "")
	page, err := os.ReadFile(file)
	prose, got, _ := strings.Cut(string(page), marker)
	if *update && err == nil {
		got, err = want, os.WriteFile(file, []byte(prose+marker+want), 0o600)
	}
	if err != nil || got != want {
		t.Errorf("docs/reference/senders.md is out of date: run go test ./internal/audit/dialect -update (%v)", err)
	}
}

func TestAnAttributeHoldsOneThing(t *testing.T) {
	seen := map[string]bool{}
	for _, s := range senders {
		for _, keys := range s.names {
			for _, key := range keys {
				if seen[key] {
					t.Errorf("%s is named twice", key)
				}
				seen[key] = true
			}
		}
	}
}
