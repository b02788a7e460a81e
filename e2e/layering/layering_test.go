// Package layering holds the test that imports run one way.
package layering

import (
	"go/build"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/retrylens/retrylens/"

// layers run from the inside out. A package imports from its own layer and those before it.
// One that is not listed is in the layer of the folder above it.
var layers = [][]string{
	{"evidence", "scope", "run", "format", "access", "parcel", "store/compact", "store/engine"},
	{"intake", "otlp", "audit/dialect", "audit/wire", "audit/failure", "audit/price", "snippet", "sdk"},
	{"audit", "rule", "breaker", "budget", "cases", "release", "whatif"},
	{"alert", "bill", "config", "tap", "enforce"},
	{"store"},
	{"query", "ingest", "capture", "auditor", "alert/outbox", "tap/join"},
	{"alert/notifier", "enforce/keeper", "report", "figures", "mcpserver", "sqlread", "templates"},
	{"web"},
	{"app", "demo"},
	{"cmd", "bench", "e2e", "live"},
}

// pure is the layer whose results depend on their arguments alone.
const pure = 2

func layerOf(dir string) int {
	for dir = strings.TrimPrefix(dir, "internal/"); dir != "."; dir = filepath.Dir(dir) {
		if at := slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, dir) }); at >= 0 {
			return at
		}
	}
	return -1
}

func TestImportsRunOneWay(t *testing.T) {
	const root = "../../"
	checked := 0
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || path == root {
			return err
		}
		if name := entry.Name(); name[0] == '.' || name == "testdata" || name == "node_modules" || strings.HasSuffix(name, "test") {
			return filepath.SkipDir
		}
		// A folder without Go files has no imports.
		if found, _ := build.ImportDir(path, 0); len(found.Imports) > 0 {
			checkImports(t, strings.TrimPrefix(filepath.ToSlash(path), root), found)
			checked++
		}
		return nil
	})
	if err != nil || checked < len(layers) {
		t.Errorf("%d packages were checked: %v", checked, err)
	}
}

func checkImports(t *testing.T, dir string, found *build.Package) {
	t.Helper()
	own := layerOf(dir)
	if own < 0 && dir != "guard" {
		t.Errorf("%s is in no layer", dir)
	}
	for _, path := range found.Imports {
		imported, ours := strings.CutPrefix(path, module)
		if ours && (dir == "guard" || layerOf(imported) > own) {
			t.Errorf("%s must not import %s", dir, imported)
		}
		if own == pure && found.Name != "main" && slices.Contains([]string{"os", "net", "context", "math/rand/v2"}, path) {
			t.Errorf("%s is pure, and must not import %s", dir, path)
		}
	}
}
