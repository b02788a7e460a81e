package guard_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/retrylens/retrylens/guard"
	"github.com/retrylens/retrylens/internal/demo/scripted"
)

func TestUnknownOutcomeTakesTheSafeSteps(t *testing.T) {
	lost := scripted.LoseAnswer
	for name, c := range map[string]struct {
		deduplicates, readsBack bool
		posts, lookups          scripted.Script
		requests, emails        int
		class                   guard.Class
	}{
		"stop":                          {posts: lost.Times(3), requests: 1, emails: 1, class: guard.UnknownWrite},
		"stop after a reset":            {posts: scripted.Reset.Times(1), requests: 1, emails: 1, class: guard.UnknownWrite},
		"stop after a 502":              {posts: scripted.Status(502).Times(1), requests: 1, class: guard.UnknownWrite},
		"no retry after a 503":          {posts: unavailable.Times(1), requests: 1, class: guard.Transient},
		"same key":                      {deduplicates: true, posts: lost.Times(2), requests: 3, emails: 1},
		"same key, never answered":      {deduplicates: true, posts: lost.Times(3), requests: 3, emails: 1, class: guard.UnknownWrite},
		"same key, then refused":        {deduplicates: true, posts: scripted.Script{lost, scripted.Status(409)}, requests: 2, emails: 1, class: guard.UnknownWrite},
		"same key, then read back":      {deduplicates: true, readsBack: true, posts: lost.Times(3), requests: 3, emails: 1},
		"read back":                     {readsBack: true, posts: lost.Times(1), requests: 1, emails: 1},
		"read back, and not there":      {readsBack: true, posts: scripted.Hang.Times(1), requests: 1, class: guard.Transient},
		"read back, which fails itself": {readsBack: true, posts: lost.Times(1), lookups: unavailable.Times(3), requests: 1, emails: 1, class: guard.UnknownWrite},
	} {
		t.Run(name, func(t *testing.T) {
			inShop(t, faults{"POST /emails": c.posts, "GET /emails": c.lookups}, func(s *shop) {
				tool := s.add("emails")
				tool.Deduplicates, s.Deduplicates = c.deduplicates, c.deduplicates
				if c.readsBack {
					tool.ReadBack = s.findEmail
				}
				ctx, run := s.start(guard.Config{})
				email, err := tool.Call(ctx, a1)
				s.expectClass(err, c.class)
				s.expect("POST /emails", c.requests, c.emails)
				if err != nil {
					s.expectEnd(ctx, run, nil, guard.HandedOff)
				} else if email["order"] != "A-1" {
					s.Errorf("output = %v", email)
				}
			})
		})
	}
}

// Whatever fails, and however often the model asks, the e-mail goes out at most once and the report
// tells the truth about it.
func TestNoFaultsMakeAWriteHappenTwice(t *testing.T) {
	anyFault := rapid.SampledFrom([]scripted.Fault{
		scripted.OK, scripted.Hang, scripted.LoseAnswer, scripted.Reset, unavailable,
		scripted.Status(500), scripted.Status(409), scripted.Status(422), scripted.RateLimited(time.Second),
	})
	scripts := rapid.SliceOfN(anyFault, 0, 5)
	for seed := range 200 {
		posts, lookups := scripts.Example(seed), scripts.Example(seed+1000)
		inShop(t, faults{"POST /emails": posts, "GET /emails": lookups}, func(s *shop) {
			tool := s.add("emails")
			tool.Deduplicates, s.Deduplicates = seed&1 != 0, seed&1 != 0
			if seed&2 != 0 {
				tool.ReadBack = s.findEmail
			}
			ctx, run := s.start(guard.Config{})
			var asking sync.WaitGroup
			for range 4 {
				asking.Go(func() { _, _ = tool.Call(ctx, a1) })
			}
			asking.Wait()
			report, sent := run.End(ctx, nil), s.Ledger().Commits()
			if sent > 1 || sent < len(report.Done) || sent > len(report.Done)+len(report.Unknown) {
				s.Errorf("seed %d, faults %+v: %d sent, and the report says:\n%s", seed, posts, sent, report)
			}
		})
	}
}

func TestRepeatOfARefusedWriteWaitsAndIsLimited(t *testing.T) {
	inShop(t, faults{"POST /emails": {scripted.RateLimited(10 * time.Second).Forever()}}, func(s *shop) {
		tool := s.add("emails")
		ctx, run := s.start(guard.Config{})
		for range 6 {
			_, _ = tool.Call(ctx, a1)
		}
		s.expect("POST /emails", 3, 0)
		s.expectClass(run.Err(), guard.Outage)
		for _, wait := range s.waits("POST /emails") {
			if wait < 10*time.Second {
				s.Errorf("a repeat came after %s", wait)
			}
		}
	})
}

func TestTaskStartedOverSendsTheSameKeys(t *testing.T) {
	inShop(t, nil, func(s *shop) {
		tool := s.add("refunds")
		tool.Deduplicates, s.Deduplicates = true, true
		for _, task := range []string{"one", "one", "two"} {
			ctx, _ := s.start(guard.Config{Task: task})
			_, _ = tool.Call(ctx, a1)
			_, _ = tool.Call(ctx, order{"A-2"})
		}
		s.expect("POST /refunds", 6, 4)
	})
}

func TestCancellation(t *testing.T) {
	inShop(t, faults{"POST /emails": {scripted.LoseAnswer}}, func(s *shop) {
		ctx, _ := s.start(guard.Config{})
		ctx, cancel := context.WithCancel(ctx)
		time.AfterFunc(time.Second, cancel)
		_, err := s.add("emails").Call(ctx, a1)
		s.expectClass(err, guard.UnknownWrite)
		_, err = s.add("tickets").Call(ctx, a1)
		s.expectClass(err, guard.Transient)
		s.expect("POST /tickets", 0, 0)
	})
}

func TestPanicInAWriteIsAnUnknownOutcome(t *testing.T) {
	tool := &guard.Write[int, int]{Name: "pay", Do: func(context.Context, int) (int, error) { panic("halfway") }}
	if _, err := tool.Call(t.Context(), 1); guard.Classify(err).Class != guard.UnknownWrite {
		t.Errorf("error = %v", err)
	}
}
