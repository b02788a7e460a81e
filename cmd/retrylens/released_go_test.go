package main

import (
	"bytes"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/gcexportdata"
	"golang.org/x/tools/go/packages"
)

const module = "github.com/retrylens/retrylens/"

// importable returns the packages that another module can import, by the name of their file in a release's folder.
func importable(t *testing.T) map[string]*types.Package {
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes}, module+"...")
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatalf("the packages do not load (%v)", err)
	}
	byFile := map[string]*types.Package{}
	for _, p := range loaded {
		if p.Name != "main" && !strings.Contains(p.PkgPath, "/internal/") && p.Types.Scope().Len() > 0 {
			byFile[strings.ReplaceAll(strings.TrimPrefix(p.PkgPath, module), "/", "-")+".export"] = p.Types
		}
	}
	return byFile
}

func TestTheGoNamesOfEveryReleaseRemain(t *testing.T) {
	t.Parallel()
	now := importable(t)
	for _, folder := range releases(t) {
		files, _ := filepath.Glob(filepath.Join(folder, "*.export"))
		if len(files) == 0 {
			t.Errorf("%s has no Go names", folder)
		}
		for _, file := range files {
			current := now[filepath.Base(file)]
			data, err := os.ReadFile(file)
			if err != nil || current == nil {
				t.Fatalf("the package of %s is gone (%v)", file, err)
			}
			released, err := gcexportdata.Read(bytes.NewReader(data), token.NewFileSet(), map[string]*types.Package{}, current.Path())
			if err != nil {
				t.Fatal(err)
			}
			for _, change := range apidiff.Changes(released, current).Changes {
				if !change.Compatible {
					t.Errorf("since release %s, %s.%s", filepath.Base(folder), current.Name(), change.Message)
				}
			}
		}
	}
}

func (i *installation) writeGoNames(folder string) {
	for file, exported := range importable(i.t) {
		var data bytes.Buffer
		// With no file set, the data names no folder of whoever wrote it.
		i.must(gcexportdata.Write(&data, nil, exported))
		i.must(os.WriteFile(filepath.Join(folder, file), data.Bytes(), 0o600))
	}
}
