package capture

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/retrylens/retrylens/sdk"
)

const (
	// homePrefix begins the name of the folder that holds one user's hooks, of all versions.
	homePrefix = "retrylens-hooks-"
	nodeEntry  = "node/register.js"
	checkEvery = 200 * time.Millisecond
)

// hooks are the files of sdk/, unpacked. A Node process does not start if it cannot read them, so
// they stand where every user can, stay for processes that outlive the command, and are put back if deleted.
type hooks struct {
	home, version string
	files         map[string][]byte
	// wereDeleted is read once keep has returned.
	wereDeleted bool
}

// unpackHooks makes the hooks' home in parent. Without one it prefers /var/tmp, as a user's
// own folders are closed to others, and sandboxes and cleaners empty /tmp.
func unpackHooks(parent string) (h *hooks, err error) {
	h = &hooks{}
	if h.files, h.version, err = readHooks(); err != nil {
		return nil, err
	}
	name := homePrefix + strconv.Itoa(os.Getuid())
	// Another user may have taken the name.
	homes := []string{filepath.Join("/var/tmp", name), filepath.Join(os.TempDir(), name), filepath.Join(os.TempDir(), homePrefix+rand.Text())}
	if parent != "" {
		homes = []string{filepath.Join(parent, name)}
	}
	for _, home := range homes {
		if h.home, err = filepath.Abs(home); err == nil {
			if err = h.write(); err == nil {
				return h, nil
			}
		}
	}
	return nil, err
}

func (h *hooks) path(name string) string {
	return filepath.Join(h.home, h.version, filepath.FromSlash(name))
}

func readHooks() (files map[string][]byte, version string, err error) {
	files = map[string][]byte{}
	err = fs.WalkDir(sdk.Hooks(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && path.Ext(name) != ".pyc" {
			files[name], err = fs.ReadFile(sdk.Hooks(), name)
		}
		return err
	})
	linkNode(files)
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		sum.Write([]byte(name))
		sum.Write(files[name])
	}
	return files, hex.EncodeToString(sum.Sum(nil)[:8]), err
}

// write replaces each file that is missing or damaged.
func (h *hooks) write() error {
	if err := makeOpenFolder(h.home); err != nil {
		return err
	}
	if info, err := os.Lstat(h.home); err != nil || !info.IsDir() || !isOnlyOurs(info) {
		return fmt.Errorf("%s is not a folder that only this user can change", h.home)
	}
	for name, content := range h.files {
		if present, err := os.ReadFile(h.path(name)); err == nil && bytes.Equal(present, content) {
			continue
		}
		folder := h.home
		for step := range strings.SplitSeq(path.Join(h.version, path.Dir(name)), "/") {
			folder = filepath.Join(folder, step)
			if err := makeOpenFolder(folder); err != nil {
				return err
			}
		}
		if err := replaceFile(h.path(name), content); err != nil {
			return err
		}
	}
	return nil
}

// makeOpenFolder overrides the umask.
//
//nolint:gosec // A worker that drops its privileges must still read the hooks, which hold no secret.
func makeOpenFolder(name string) error {
	if err := os.Mkdir(name, 0o755); errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return os.Chmod(name, 0o755)
}

// replaceFile takes one step, as other commands may be reading the file.
func replaceFile(name string, content []byte) error {
	draft, err := os.CreateTemp(filepath.Dir(name), ".draft-")
	if err != nil {
		return err
	}
	_, err = draft.Write(content)
	if err := errors.Join(err, draft.Chmod(0o644), draft.Close()); err != nil {
		return errors.Join(err, os.Remove(draft.Name()))
	}
	return os.Rename(draft.Name(), name)
}

// keep puts the hooks back when they are gone. It waits one round first, or else `rm -r` could fail.
func (h *hooks) keep(ctx context.Context) {
	ticker := time.NewTicker(checkEvery)
	defer ticker.Stop()
	for round, wereGone := 1, false; ; round++ {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		_, err := os.Stat(h.path(nodeEntry))
		h.wereDeleted = h.wereDeleted || err != nil
		// Cleaners take the files that nobody has read for days, one by one.
		if wereGone || round%int(time.Hour/checkEvery) == 0 {
			_ = h.write() // If that fails, the next rounds try again.
		}
		wereGone = err != nil && !wereGone
	}
}
