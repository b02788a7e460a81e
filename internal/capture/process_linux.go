package capture

import "syscall"

// dieWithParent passes on the one signal that cannot be caught, so that kill -9 leaves no agent spending.
func dieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
