package snippet

import (
	"fmt"
	"slices"
	"strings"
)

const (
	tapFile = "tap.env"
	// usualTap is the address in tapFile.
	usualTap = "http://127.0.0.1:4319"
	tapNote  = "The tap also shows SDK retries, in any language. Once OPENAI_BASE_URL is set, LangChain stops asking for the usage of a stream: give ChatOpenAI stream_usage=True."
)

// Tap is how one server's tap is reached.
type Tap struct {
	URL string
	// Upstreams are their names. With none, the tap is off.
	Upstreams  []string
	NeedsToken bool
}

// Fit returns the snippets with the tap's written for t. Other snippets stay as they are.
func (t Tap) Fit(snippets []Snippet) []Snippet {
	snippets = slices.Clone(snippets)
	for i := range snippets {
		if snippets[i].File == tapFile {
			t.fit(&snippets[i])
		}
	}
	return snippets
}

func (t Tap) fit(s *Snippet) {
	if len(t.Upstreams) > 0 {
		s.Code, s.Note = t.baseURLs(s.Code), tapNote
	}
	s.Code = strings.ReplaceAll(s.Code, usualTap, t.URL)
	if !t.NeedsToken {
		return
	}
	s.Note += " This tap refuses a request without the header Retrylens-Token. Where a client reads no such variable, set the header in its options."
	for _, sdk := range []string{"OPENAI", "ANTHROPIC"} {
		if strings.Contains(s.Code, sdk+"_BASE_URL=") {
			s.Code += "export " + sdk + "_CUSTOM_HEADERS=\"Retrylens-Token: $RETRYLENS_INGEST_TOKEN\"\n"
		}
	}
}

// baseURLs keeps the lines of the upstreams that exist, since any other would break its client.
func (t Tap) baseURLs(usual string) string {
	lines := slices.Collect(strings.Lines(usual))
	var code strings.Builder
	for _, name := range t.Upstreams {
		base := usualTap + "/" + name
		at := slices.IndexFunc(lines, func(line string) bool {
			return strings.Contains(line, base+"/") || strings.HasSuffix(line, base+"\n")
		})
		if at >= 0 {
			code.WriteString(lines[at])
		} else {
			fmt.Fprintf(&code, "# Give the client of %s the base URL %s\n", name, base)
		}
	}
	return code.String()
}
