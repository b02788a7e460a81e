package export

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/retrylens/retrylens/internal/bill/sheet"
)

func FuzzRead(f *testing.F) {
	paths, err := filepath.Glob("testdata/*.*")
	clouds, cloudErr := filepath.Glob("testdata/cloud/*")
	if err := errors.Join(err, cloudErr); err != nil {
		f.Fatal(err)
	}
	for _, path := range append(paths, clouds...) {
		content, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		file, err := Read(bytes.NewReader(content), sheet.Options{})
		if err != nil {
			return
		}
		if _, err := json.Marshal(file.Summary); err != nil {
			t.Errorf("the summary cannot be stored: %v", err)
		}
		for _, line := range file.Lines {
			if u := line.Usage; line.To.Before(line.From) || u != nil && (u.Input < 0 || u.Output < 0 || u.CacheRead > u.Input) {
				t.Errorf("accepted %+v with the usage %+v", line, u)
			}
		}
	})
}
