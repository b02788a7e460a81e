// Command manual writes the manual's rule page from the rules, to the file that it is given.
package main

//go:generate go run . ../../../docs/reference/rules.md

import (
	"bytes"
	"log"
	"os"
	"text/template"

	"github.com/retrylens/retrylens/internal/rule"
)

var page = template.Must(template.New("").Parse(`<!-- Generated from internal/rule by go generate. Edit the rules, not this page. -->

# Rules

A rule turns what a run did into a [finding](findings.md). A critical finding may have changed or exposed something outside the agent. The fixes here are general: a finding names the setting to change where the library is known.

| Rule | Severity | Finds |
|---|---|---|
{{range .}}| [{{.ID}}](#{{.ID}}) | {{.Severity}} | {{.Title}} |
{{end}}{{range .}}
## {{.ID}}

**{{.Title}}.** {{.Explanation}}

**Fix.** {{.Fix}}
{{end}}`))

func main() {
	var text bytes.Buffer
	if err := page.Execute(&text, rule.All); err != nil {
		log.Fatal(err)
	}
	if err := os.WriteFile(os.Args[1], text.Bytes(), 0o644); err != nil { //nolint:gosec // a page of the manual, at the path in go:generate
		log.Fatal(err)
	}
}
