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

func TestAFetchWritesPlainLinesToALog(t *testing.T) {
	tiny, folder := scriptNPM(t), t.TempDir()
	var log strings.Builder
	if err := tiny.install(t.Context(), filepath.Join(folder, libraryFile), &log); err != nil {
		t.Fatal(err)
	}
	if want := "Fetching ClickHouse once (tiny@" + version + ") into " + folder + "\nDownloading 0 MB.\nUnpacking 0 MB.\n"; log.String() != want {
		t.Errorf("got %q, want %q", log.String(), want)
	}
}

func TestTheLibraryIsFoundWhereEachInstallerPutsIt(t *testing.T) {
	const chdb = "node_modules/@chdb/lib-linux-x64-gnu/"
	for binary, libraries := range map[string][]string{
		"archive/retrylens":                           {"archive/"},
		"venv/bin/retrylens":                          {"venv/lib/retrylens/"},
		"app/node_modules/retrylens/bin/retrylens":    {"app/" + chdb},
		"global/node_modules/retrylens/bin/retrylens": {"global/node_modules/retrylens/" + chdb, "global/" + chdb},
	} {
		root := t.TempDir()
		if got := installedLibrary(filepath.Join(root, binary), "linux/amd64"); got != "" {
			t.Errorf("%s: found %s in an empty folder", binary, got)
		}
		for _, folder := range libraries {
			folder = filepath.Join(root, folder)
			if err := errors.Join(os.MkdirAll(folder, 0o700), os.WriteFile(filepath.Join(folder, libraryFile), nil, 0o600)); err != nil {
				t.Fatal(err)
			}
		}
		if got, want := installedLibrary(filepath.Join(root, binary), "linux/amd64"), filepath.Join(root, libraries[0], libraryFile); got != want {
			t.Errorf("%s: got %q, want %q", binary, got, want)
		}
	}
}

func TestFailedFetchNamesTheWaysOutAndLeavesNothing(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CACHE_HOME", home)
	wantFailure := func(platform, cause string) {
		t.Helper()
		_, err := CachedLibrary(t.Context(), platform, nil)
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
	wantFailure("linux/riscv64", "has no built-in ClickHouse for linux/riscv64")
	t.Setenv("PATH", t.TempDir())
	wantFailure("linux/amd64", "npm is not on the PATH")
}
