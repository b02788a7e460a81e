//go:build !linux && !darwin

package engine

import (
	"errors"
	"os/exec"
)

// canEmbed is false where chDB has no build. FindLibrary refuses before a child is started.
const canEmbed = false

func detach(*exec.Cmd) {}

func runChild(_, _ string) error { return errors.ErrUnsupported }
