package store

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// checkClaims is given a cluster, where the order of commits must be read through a Distributed table.
func checkClaims(t *testing.T, s *Store) {
	ctx := t.Context()
	var first, holding atomic.Int64
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			c, err := s.Claim(ctx, "one", "")
			if err != nil {
				t.Error(err)
				return
			}
			if holding.Add(1) > 1 {
				t.Error("two hold the claim")
			}
			if _, err := s.LastChange(ctx, "one"); err == nil && string(c.Earlier.Answer) != "done" {
				first.Add(1)
			}
			holding.Add(-1)
			c.End(ctx, []byte("done"))
		})
	}
	if all.Wait(); first.Load() != 1 {
		t.Errorf("%d of 4 claims came first", first.Load())
	}

	died := &Claim{store: s, name: claimName("two"), token: 1}
	if err := died.write(ctx, "begun", time.Now().Add(-claimPatience), nil); err != nil {
		t.Fatal(err)
	}
	if c, err := s.Claim(ctx, "two", ""); err != nil || c.Earlier.At.IsZero() || len(c.Earlier.Answer) > 0 {
		t.Errorf("after a server died over its claim: %+v, %v", c, err)
	}
}
