//go:build linux || darwin

package engine

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// scriptNPM puts an npm on the PATH that packs a tiny library, and fails if it is run twice.
func scriptNPM(t *testing.T) release {
	t.Helper()
	var tarball bytes.Buffer
	zipped := gzip.NewWriter(&tarball)
	archive := tar.NewWriter(zipped)
	headerErr := archive.WriteHeader(&tar.Header{Name: "package/" + libraryFile, Size: 7})
	_, writeErr := io.WriteString(archive, "library")
	bin := t.TempDir()
	const script = "#!/bin/sh\nmv \"$0.tgz\" .\n"
	if err := errors.Join(headerErr, writeErr, archive.Close(), zipped.Close(),
		os.WriteFile(filepath.Join(bin, "npm.tgz"), tarball.Bytes(), 0o600),
		os.WriteFile(filepath.Join(bin, "npm"), []byte(script), 0o700)); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	sum := sha512.Sum512(tarball.Bytes())
	return release{name: "tiny", integrity: "sha512-" + base64.StdEncoding.EncodeToString(sum[:]), size: int64(tarball.Len())}
}

func TestConcurrentStartsFetchOnce(t *testing.T) {
	tiny, path := scriptNPM(t), filepath.Join(t.TempDir(), libraryFile)
	var starts sync.WaitGroup
	for range 4 {
		starts.Go(func() {
			err := tiny.install(t.Context(), path, io.Discard)
			if got, _ := os.ReadFile(path); err != nil || string(got) != "library" {
				t.Errorf("got %q, %v", got, err)
			}
		})
	}
	starts.Wait()
}

func TestFailedFetchNamesTheWaysOutAndLeavesNothing(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CACHE_HOME", home)
	wantFailure := func(platform, cause string) {
		t.Helper()
		_, err := cachedLibrary(t.Context(), platform, nil)
		if err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), waysOut) {
			t.Errorf("got %v, want %q and the ways out", err, cause)
		}
		if left := sizeOf(home); left != 0 {
			t.Errorf("%d bytes left in the cache", left)
		}
	}
	scriptNPM(t)
	wantFailure("linux/amd64", "not the pinned")
	wantFailure("linux/amd64", "npm pack @chdb/")
	wantFailure("linux/riscv64", "cannot fetch ClickHouse for linux/riscv64")
	t.Setenv("PATH", t.TempDir())
	wantFailure("linux/amd64", "npm is not on the PATH")
}
