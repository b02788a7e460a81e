package capture

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/retrylens/retrylens/sdk"
)

// unpackHooks puts the hooks where the command can load them. The user's cache is preferred, as
// Python keeps its compiled files there, and a process that outlives the command still finds them.
func unpackHooks() (folder string, cleanUp func(), err error) {
	files, version, err := readHooks()
	if err != nil {
		return "", nil, err
	}
	if cache, err := os.UserCacheDir(); err == nil {
		if folder = filepath.Join(cache, "retrylens", "hooks-"+version); writeHooks(folder, files) == nil {
			return folder, func() {}, nil
		}
	}
	if folder, err = os.MkdirTemp("", "retrylens-hooks-"); err != nil {
		return "", nil, err
	}
	return folder, func() { _ = os.RemoveAll(folder) }, writeHooks(folder, files)
}

func readHooks() (files map[string][]byte, version string, err error) {
	files = map[string][]byte{}
	err = fs.WalkDir(sdk.Hooks(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && path.Ext(name) != ".pyc" {
			files[name], err = fs.ReadFile(sdk.Hooks(), name)
		}
		return err
	})
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		sum.Write([]byte(name))
		sum.Write(files[name])
	}
	return files, hex.EncodeToString(sum.Sum(nil)[:8]), err
}

// writeHooks replaces each file that is missing or damaged, in one step, as other commands may be reading it.
//
//nolint:gosec // A worker that drops its privileges must still read the hooks, which hold no secret.
func writeHooks(folder string, files map[string][]byte) error {
	for name, content := range files {
		target := filepath.Join(folder, filepath.FromSlash(name))
		if present, err := os.ReadFile(target); err == nil && bytes.Equal(present, content) {
			continue
		}
		if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
			return err
		}
		draft, err := os.CreateTemp(filepath.Dir(target), ".draft-")
		if err != nil {
			return err
		}
		_, err = draft.Write(content)
		if err := errors.Join(err, draft.Chmod(0o644), draft.Close()); err != nil {
			return errors.Join(err, os.Remove(draft.Name()))
		}
		if err := os.Rename(draft.Name(), target); err != nil {
			return err
		}
	}
	return nil
}

// An environment is a command's variables, as NAME=VALUE.
type environment []string

func (e *environment) get(name string) string {
	for _, variable := range *e {
		if value, found := strings.CutPrefix(variable, name+"="); found {
			return value
		}
	}
	return ""
}

func (e *environment) set(name, value string) {
	*e = append(slices.DeleteFunc(*e, func(variable string) bool { return strings.HasPrefix(variable, name+"=") }), name+"="+value)
}

// prepend adds no separator to an empty variable: an empty entry of PYTHONPATH is the working directory.
func (e *environment) prepend(name, value, separator string) {
	if present := e.get(name); present != "" {
		value += separator + present
	}
	e.set(name, value)
}

func (e *environment) loadHooks(folder string, options Options) {
	// Node reads quotes and backslashes in NODE_OPTIONS as a shell does.
	register := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(filepath.Join(folder, "node", "register.js"))
	e.prepend("NODE_OPTIONS", `--require "`+register+`"`, " ")
	e.prepend("PYTHONPATH", filepath.Join(folder, "python", "boot"), string(os.PathListSeparator))
	if root, err := os.Getwd(); err == nil && e.get("RETRYLENS_ROOT") == "" {
		e.set("RETRYLENS_ROOT", root)
	}
	if options.Service != "" {
		e.set("RETRYLENS_SERVICE", options.Service)
	}
	if options.Server != "" {
		e.set("RETRYLENS_SERVER", options.Server)
	}
}
