package scrub

import (
	"strings"
	"testing"
)

func TestTheQuickPassMissesNoHint(t *testing.T) {
	for _, hint := range allHints() {
		for _, text := range []string{hint, "a " + strings.ToUpper(hint), strings.ReplaceAll(hint, "k", "\u212a") + " z"} {
			if !mayHoldHint(text) {
				t.Errorf("%q was cleared", text)
			}
		}
	}
	if url := "https://api.openai.com/v1/chat/completions"; mayHoldHint(url) {
		t.Errorf("%q was not cleared", url)
	}
}
