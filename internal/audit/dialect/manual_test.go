package dialect

import (
	"slices"
	"strings"
	"testing"

	"github.com/retrylens/retrylens/internal/manualtest"
)

func TestTheManualListsTheSenders(t *testing.T) {
	var rows []string
	for _, s := range senders {
		for _, e := range s.entries {
			rows = append(rows, manualtest.Row(e.name, e.shows, e.tokens, map[bool]string{true: "run", false: "read"}[e.ran]))
		}
	}
	slices.Sort(rows)
	manualtest.Check(t, "senders.md", manualtest.Head("Sender", "What it shows", "Its token counts", "Checked")+strings.Join(rows, ""))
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
