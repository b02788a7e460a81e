package main

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestAFullDiskLosesNothingAcknowledged(t *testing.T) {
	t.Parallel()
	i := install(t)
	if err := syscall.Mount("tmpfs", i.dir, "tmpfs", 0, "size=96m"); err != nil {
		t.Skipf("this test needs the right to mount a small tmpfs: %v", err)
	}
	t.Cleanup(func() { i.must(syscall.Unmount(i.dir, syscall.MNT_DETACH)) })
	i.serve()
	defer i.stop()
	load := i.send(4, 1)
	load.flows()

	ballast, err := os.Create(filepath.Join(i.dir, "ballast"))
	i.must(err)
	defer ballast.Close()
	// ClickHouse frees space as it clears merged parts away, so the disk is topped up.
	i.eventually("a full disk shows", func() bool {
		for err = nil; err == nil; {
			_, err = ballast.Write(make([]byte, 1<<20))
		}
		if !errors.Is(err, syscall.ENOSPC) {
			t.Fatal(err)
		}
		status, _ := i.get("/readyz")
		return status == http.StatusServiceUnavailable && load.failures.Load() > 4
	})
	i.answers("/api/v1/totals", http.StatusOK)

	i.must(ballast.Truncate(0))
	i.answers("/readyz", http.StatusOK)
	load.flows()
	load.check("")
}
