package engine

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/klauspost/compress/gzip"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// install puts the library at path, whole or not at all. Of concurrent callers, one fetches.
func (r release) install(ctx context.Context, path string, progress io.Writer) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(dir, "fetch.lock"))
	if locked, _ := lock.TryLock(); !locked {
		fmt.Fprintln(progress, "Waiting for another retrylens to fetch ClickHouse.")
		if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
	defer lock.Close()
	if isFile(path) {
		return nil
	}

	// A fixed name, so that the next fetch clears what a killed one left.
	scratch := filepath.Join(dir, "partial")
	if err := errors.Join(os.RemoveAll(scratch), os.Mkdir(scratch, 0o700)); err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	tarball, err := r.download(ctx, scratch, progress)
	if err != nil {
		return err
	}
	defer tarball.Close()
	if err := r.verify(tarball); err != nil {
		return err
	}
	unpacked := filepath.Join(scratch, libraryFile)
	if err := unpack(tarball, unpacked, progress); err != nil {
		return fmt.Errorf("unpack: %w", err)
	}
	return os.Rename(unpacked, path)
}

// download goes through the npm client so that the user's registry, proxy and login apply.
func (r release) download(ctx context.Context, scratch string, progress io.Writer) (*os.File, error) {
	if _, err := exec.LookPath("npm"); err != nil {
		return nil, errors.New("npm is not on the PATH; install Node.js, which brings it")
	}
	spec := r.spec()
	fmt.Fprintf(progress, "Fetching ClickHouse once (%s) into %s\n", spec, filepath.Dir(scratch))

	// npm reports no progress, but the growth of a cache of its own shows it.
	cache := filepath.Join(scratch, "npm")
	cmd := exec.CommandContext(ctx, "npm", "pack", spec, "--cache", cache, "--pack-destination", scratch,
		"--ignore-scripts", "--loglevel=error", "--no-update-notifier")
	cmd.Dir = scratch
	cmd.WaitDelay = time.Second
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	done := make(chan error, 1)
	go func() { done <- cmd.Run() }()

	bar := newBar(progress, "Downloading", r.size)
	for {
		select {
		case <-time.After(200 * time.Millisecond):
			_ = bar.Set64(min(sizeOf(cache), r.size-1))
		case err := <-done:
			if err != nil {
				_ = bar.Exit()
				return nil, fmt.Errorf("npm pack %s: %w\n%s", spec, errors.Join(ctx.Err(), err), bytes.TrimSpace(complaints.Bytes()))
			}
			_ = bar.Finish()
			return openTarball(scratch)
		}
	}
}

func openTarball(dir string) (*os.File, error) {
	names, err := fs.Glob(os.DirFS(dir), "*.tgz")
	if err != nil || len(names) != 1 {
		return nil, errors.New("npm pack wrote no tarball")
	}
	return os.Open(filepath.Join(dir, names[0]))
}

// verify checks the tarball against the pinned checksum, and rewinds it.
func (r release) verify(tarball io.ReadSeeker) error {
	hash := sha512.New()
	if _, err := io.Copy(hash, tarball); err != nil {
		return err
	}
	if got := "sha512-" + base64.StdEncoding.EncodeToString(hash.Sum(nil)); got != r.integrity {
		return fmt.Errorf("%s has checksum %s, not the pinned %s, and was discarded; check npm's registry setting",
			r.name, got, r.integrity)
	}
	_, err := tarball.Seek(0, io.SeekStart)
	return err
}

func unpack(tarball io.Reader, path string, progress io.Writer) error {
	unzipped, err := gzip.NewReader(tarball)
	if err != nil {
		return err
	}
	archive := tar.NewReader(unzipped)
	for {
		entry, err := archive.Next()
		if err != nil {
			return fmt.Errorf("look for %s: %w", libraryFile, err)
		}
		if entry.Name != "package/"+libraryFile {
			continue
		}
		file, err := os.Create(path)
		if err != nil {
			return err
		}
		_, err = io.CopyN(io.MultiWriter(file, newBar(progress, "Unpacking", entry.Size)), archive, entry.Size)
		return errors.Join(err, file.Sync(), file.Close())
	}
}

// newBar draws only on a terminal, and gives a log one line. It shows no speed, since npm's
// cache grows in jumps.
func newBar(out io.Writer, label string, size int64) *progressbar.ProgressBar {
	if file, ok := out.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		fmt.Fprintf(out, "%s %d MB.\n", label, size/1e6)
		return progressbar.DefaultBytesSilent(size)
	}
	return progressbar.NewOptions64(size,
		progressbar.OptionSetWriter(out),
		progressbar.OptionSetDescription(label),
		progressbar.OptionThrottle(500*time.Millisecond),
		progressbar.OptionOnCompletion(func() { fmt.Fprintln(out) }))
}

// sizeOf adds up the files under dir, leaving out those that vanish meanwhile.
func sizeOf(dir string) (size int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			size += info.Size()
		}
		return nil
	})
	return size
}
