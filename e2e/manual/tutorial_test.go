package manual

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var tutorial = flag.Bool("tutorial", false, "run the tutorial with the retrylens, and the python with openai and tenacity, on the PATH")

// varying are the parts of the output that differ each time: ids, dates, durations and ports.
var varying = regexp.MustCompile(`\b[0-9a-f]{32}\b|\d{4}-\d\d-\d\d [\d:]+|[\d.]+ m?s\b|127\.0\.0\.1:\d+`)

var addressLine = regexp.MustCompile(`(Pages|OTLP/HTTP) +http://(\S+)`)

func steady(output string) string {
	return strings.Join(strings.Fields(varying.ReplaceAllString(output, "?")), " ")
}

func TestTutorial(t *testing.T) {
	if !*tutorial {
		t.Skip("live/run quick and scripts/test-packages run it")
	}
	s := newShell(t, os.Getenv("PATH"))
	s.follow(afterInstalling(t))
}

// afterInstalling returns the tutorial from its second step on.
func afterInstalling(t *testing.T) string {
	t.Helper()
	_, steps, found := strings.Cut(read(t, root+"/docs/first-audit.md"), "\n## 2. ")
	if !found {
		t.Fatal("the tutorial has no second step")
	}
	return steps
}

// follow runs the commands of a page, makes its edits to the example, and finds each paragraph of the
// output that the page or the README shows in what was printed.
func (s *shell) follow(page string) {
	if err := os.CopyFS(s.dir, os.DirFS(root+"/examples/tickets")); err != nil {
		s.Fatal(err)
	}
	ports, printed, first := strings.NewReplacer(), "", ""
	for _, block := range fenced.FindAllStringSubmatch(page, -1) {
		switch kind, text := block[1], block[2]; {
		case kind == "diff":
			s.edit(filepath.Join(s.dir, "agent.py"), text)
		case kind == "text":
			s.wantShown(printed, text)
		case strings.HasPrefix(text, "retrylens serve"):
			printed = s.start(text, "  Data ")
			found := addressLine.FindAllStringSubmatch(printed, 2)
			ports = strings.NewReplacer("127.0.0.1:8080", found[0][2], "127.0.0.1:4318", found[1][2])
		default:
			printed = s.run(ports.Replace(text))
			if first == "" {
				first = printed
			}
		}
	}
	for _, block := range fenced.FindAllStringSubmatch(read(s.T, root+"/README.md"), -1) {
		if block[1] == "text" {
			s.wantShown(first, block[2])
		}
	}
}

func (s *shell) wantShown(printed, shown string) {
	s.Helper()
	for paragraph := range strings.SplitSeq(shown, "\n\n") {
		s.wantIn(steady(printed), steady(paragraph))
	}
}

func (s *shell) edit(file, diff string) {
	s.Helper()
	var before, after strings.Builder
	for line := range strings.Lines(diff) {
		if line[0] != '+' {
			before.WriteString(line[1:])
		}
		if line[0] != '-' {
			after.WriteString(line[1:])
		}
	}
	text := read(s.T, file)
	s.wantIn(text, before.String())
	if err := os.WriteFile(file, []byte(strings.Replace(text, before.String(), after.String(), 1)), 0o600); err != nil {
		s.Fatal(err)
	}
}
