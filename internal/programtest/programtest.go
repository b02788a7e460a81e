// Package programtest runs other people's programs, from Debian's packages, in tests.
package programtest

import (
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// Need skips the test where a program is missing, except in CI.
func Need(t *testing.T, debianPackage, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		if os.Getenv("CI") == "" {
			t.Skipf("no %s: install Debian's %s", program, debianPackage)
		}
		t.Fatal(err)
	}
}

// Start runs a server on a free loopback port, which takes the place of ADDRESS in its arguments.
func Start(t *testing.T, debianPackage, program string, args ...string) (address string) {
	t.Helper()
	Need(t, debianPackage, program)
	free, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address = free.Addr().String()
	_ = free.Close()
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], "ADDRESS", address)
	}
	server := exec.CommandContext(t.Context(), program, args...)
	server.Stderr = t.Output()
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	for deadline := time.Now().Add(90 * time.Second); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address); err == nil {
			_ = conn.Close()
			return address
		}
	}
	t.Fatalf("%s does not listen", program)
	return ""
}
