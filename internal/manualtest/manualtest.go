// Package manualtest keeps the generated parts of the manual in step with the code.
package manualtest

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	update = flag.Bool("update", false, "rewrite the generated parts of the manual")
	marker = regexp.MustCompile("<!-- The rest is written by `(.*)`. -->\n")
)

// Check compares a page of the reference, from its marker on, with what it should be.
func Check(t *testing.T, page, want string) {
	t.Helper()
	module, err := exec.CommandContext(t.Context(), "go", "env", "GOMOD").Output()
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(filepath.Dir(string(module)), "docs", "reference", page)
	text, err := os.ReadFile(file)
	at := marker.FindSubmatchIndex(text)
	switch {
	case at == nil:
		t.Fatalf("%s has no marker (%v)", page, err)
	case *update:
		if err := os.WriteFile(file, append(text[:at[1]], want...), 0o600); err != nil { //nolint:gosec // A page that a test names.
			t.Fatal(err)
		}
	case string(text[at[1]:]) != want:
		t.Errorf("docs/reference/%s is out of date: run %s", page, text[at[2]:at[3]])
	}
}

// Row is a line of a table.
func Row(cells ...string) string {
	for i, cell := range cells {
		cells[i] = strings.ReplaceAll(cell, "|", `\|`)
	}
	return fmt.Sprintf("| %s |\n", strings.Join(cells, " | "))
}

// Head begins a table.
func Head(names ...string) string {
	return "\n" + Row(names...) + strings.Repeat("|---", len(names)) + "|\n"
}
