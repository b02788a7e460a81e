//go:build unix && !linux

package capture

import "syscall"

func dieWithParent() *syscall.SysProcAttr { return nil }
