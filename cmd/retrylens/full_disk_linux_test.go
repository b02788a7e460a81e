package main

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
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
	load := i.send(4)
	load.flows()

	ballast, err := os.Create(filepath.Join(i.dir, "ballast"))
	i.must(err)
	defer ballast.Close()
	fill := func(leave uint64) {
		var disk syscall.Statfs_t
		for i.must(syscall.Statfs(i.dir, &disk)); disk.Bavail*uint64(disk.Bsize) > leave; i.must(syscall.Statfs(i.dir, &disk)) {
			if _, err := ballast.Write(make([]byte, 1<<20)); !errors.Is(err, syscall.ENOSPC) {
				i.must(err)
			}
		}
	}
	// Writing stops while there is still room, since the last write to a disk can go wrong unnoticed.
	fill(16 << 20)
	i.eventually("a nearly full disk shows", func() bool {
		status, _ := i.get("/readyz")
		return status == http.StatusServiceUnavailable && load.failures.Load() > 4
	})
	load.stop()
	i.stop()
	i.must(os.WriteFile(filepath.Join(i.dir, "budget.yaml"), []byte("budgets: [{name: Storms, metric: retries, limit: 9}]"), 0o600))
	i.serve("--config", "budget.yaml")
	fill(0)
	i.answers("/readyz", http.StatusServiceUnavailable)
	i.answers("/api/v1/totals", http.StatusOK)

	i.must(ballast.Truncate(0))
	i.answers("/readyz", http.StatusOK)
	i.eventually("the config is stored", func() bool {
		_, budgets := i.get("/api/v1/budgets")
		return strings.Contains(budgets, "Storms")
	})
	load.check("")
	load = i.send(1)
	load.flows()
	load.stop()
}
