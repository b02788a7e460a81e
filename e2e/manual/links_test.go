// Package manual tests what a newcomer meets first: the manual, its tutorial and the packages.
package manual

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const root = "../.."

var (
	fenced   = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	code     = regexp.MustCompile("`[^`\n]*`")
	link     = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`)
	heading  = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInURL = regexp.MustCompile(`[^\pL\d _-]`)
)

func pages(t *testing.T) map[string]string {
	t.Helper()
	texts := map[string]string{}
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md", "sdk/*.md"} {
		names, _ := fs.Glob(os.DirFS(root), pattern)
		for _, name := range names {
			texts[name] = fenced.ReplaceAllString(read(t, path.Join(root, name)), "")
		}
	}
	return texts
}

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// anchors are made as GitHub makes them.
func anchors(page string) (found []string) {
	for _, match := range heading.FindAllStringSubmatch(page, -1) {
		found = append(found, strings.ReplaceAll(notInURL.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return found
}

func TestEveryLinkLeadsSomewhereAndEveryPageIsListed(t *testing.T) {
	const index = "docs/README.md"
	texts, listed := pages(t), map[string]bool{index: true}
	for name, text := range texts {
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(text, ""), -1) {
			target := name
			if match[1] != "" {
				target = path.Join(path.Dir(name), match[1])
			}
			listed[target] = listed[target] || name == index
			if _, err := os.Stat(path.Join(root, target)); err != nil {
				t.Errorf("%s links to %s, which is missing", name, target)
			} else if match[2] != "" && !slices.Contains(anchors(texts[target]), match[2]) {
				t.Errorf("%s links to #%s, which %s lacks", name, match[2], target)
			}
		}
	}
	for name := range texts {
		if strings.HasPrefix(name, "docs/") && !listed[name] {
			t.Errorf("%s does not list %s", index, name)
		}
	}
}
