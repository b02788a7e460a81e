package snippet

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTheTapsSnippetFitsTheServer(t *testing.T) {
	for name, c := range map[string]struct {
		tap  Tap
		want string
	}{
		"off": {Tap{URL: "http://127.0.0.1:9000"}, `export OPENAI_BASE_URL=http://127.0.0.1:9000/openai/v1
export ANTHROPIC_BASE_URL=http://127.0.0.1:9000/anthropic
export GOOGLE_GEMINI_BASE_URL=http://127.0.0.1:9000/gemini
`},
		"guarded": {Tap{URL: "https://lens.test:4319", Upstreams: []string{"anthropic", "open"}, NeedsToken: true},
			`export ANTHROPIC_BASE_URL=https://lens.test:4319/anthropic
# Give the client of open the base URL https://lens.test:4319/open
export ANTHROPIC_CUSTOM_HEADERS="Retrylens-Token: $RETRYLENS_INGEST_TOKEN"
`},
	} {
		fitted := c.tap.Fit(Languages[0].All())
		got := fitted[slices.IndexFunc(fitted, func(s Snippet) bool { return s.File == tapFile })].Code
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
