// Package sdk holds the Python and Node hooks that `retrylens run` loads into a command.
// It is exported only because a package can embed nothing above its own folder.
package sdk

import (
	"embed"
	"io/fs"
)

//go:embed node/package.json node/*.js node/lib/*.js python/boot/*.py python/retrylens/*.py python/retrylens/_*/*.py
var hooks embed.FS

// Hooks returns the hooks' source files.
func Hooks() fs.FS { return hooks }
