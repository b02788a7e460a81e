package live

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/retrylens/retrylens/internal/manualtest"
	"github.com/retrylens/retrylens/internal/run"
	remedy "github.com/retrylens/retrylens/internal/snippet"
)

func TestTheManualShowsTheSnippets(t *testing.T) {
	var page strings.Builder
	write := func(heading string, all []remedy.Snippet, skip []remedy.Snippet) {
		fmt.Fprintf(&page, "\n## %s\n", heading)
		for _, s := range all {
			if !slices.ContainsFunc(skip, func(other remedy.Snippet) bool { return other.File == s.File }) {
				syntax := map[string]string{".py": "python", ".js": "js", ".go": "go", ".env": "sh"}[path.Ext(s.File)]
				fmt.Fprintf(&page, "\n### %s\n\n%s\n\n```%s\n%s```\n", s.Title, strings.TrimSpace("`"+s.File+"`. "+s.Note), syntax, s.Code)
			}
		}
	}
	shared := remedy.Language{}.All()
	for _, language := range remedy.Languages {
		write(language.Name, language.All(), shared)
		if recipes := language.Frameworks(); len(recipes) > 0 {
			write(language.Name+" frameworks", recipes, nil)
		}
	}
	claude, _ := remedy.Of("", []string{"claude_code"})
	write(claude.Name, claude.All(), nil)
	write("Any language", shared, nil)
	manualtest.Check(t, "snippets.md", page.String())
}

// pinned writes a package with its version.
func (s *stack) pinned(t *testing.T, name string) string {
	file := cmp.Or(map[string]string{"node": "node/package.json", "hooked": "hooked/package.json", "claude": "claude/package.json", "go": "../go.mod"}[s.env], "python/envs/"+s.env+".txt")
	match := regexp.MustCompile(`(?m)^[\s"]*` + regexp.QuoteMeta(name) + `(?:==|": "| v)([\w.]+)`).FindStringSubmatch(readFile(t, file))
	if match == nil {
		t.Fatalf("%s does not pin %s", file, name)
	}
	return name + " " + match[1]
}

func stackTable(t *testing.T, all []take) string {
	table := "\n| Library | Instrumentation | Scenes | `retrylens run` | Default | Not visible by default | Snippets | Tap |\n|---|---|---|---|---|---|---|---|\n"
	for _, s := range stacks {
		if s.tracedTwice() || s.besideOnly {
			continue
		}
		var instrumentation []string
		for name := range strings.FieldsFuncSeq(s.instrumentation, func(r rune) bool { return r == ',' }) {
			instrumentation = append(instrumentation, s.pinned(t, name))
		}
		if s.env == "go" {
			instrumentation = []string{"spans.go"}
		}
		in := func(m mode) *take {
			s := &s
			if m == hooked {
				s = cmp.Or(s.hookedAs(), s)
			}
			if at := slices.IndexFunc(all, func(t take) bool { return t.stack.name == s.name && t.mode == m }); at >= 0 {
				return &all[at]
			}
			return nil
		}
		played := len(slices.DeleteFunc(slices.Clone(scenes), func(sc scene) bool { return !s.plays(&sc) }))
		if s.hookedOnly {
			table += fmt.Sprintf("| %s | none | %d | %s | | | | |\n", s.pinned(t, s.library), played, in(hooked).attempts())
			continue
		}
		table += fmt.Sprintf("| %s | %s | %d | %s | %s | %s | %s | %s |\n", s.pinned(t, s.library), cmp.Or(strings.Join(instrumentation, ", "), "its own"),
			played, in(hooked).attempts(), in(plain).attempts(), in(plain).gaps(), in(snippet).attempts(), in(tap).attempts())
	}
	return table
}

// attempts writes how many the audit counts, of those that were made.
func (t *take) attempts() string {
	if t == nil {
		return "not recorded"
	}
	var counted, made int64
	for _, p := range t.played {
		counted += p.verdict(t.runs).AttemptCount()
		made += p.ModelRequests + p.toolTries(t.stack, t.mode)
	}
	return fmt.Sprintf("%d of %d", counted, made)
}

func (t *take) gaps() string {
	var gaps []string
	for _, signal := range run.Signals {
		if slices.ContainsFunc(t.runs, func(r *run.Run) bool { return r.IsRun() && slices.Contains(r.Visibility.Missing, signal) }) {
			gaps = append(gaps, "`"+string(signal)+"`")
		}
	}
	return strings.Join(gaps, " ")
}
