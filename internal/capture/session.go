package capture

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/format"
)

// keptBytes bounds the text of the records that are held for the audit at the end.
const keptBytes = 256 << 20

// A session is the state of one command's capture.
type session struct {
	options    Options
	secretPath string
	hooks      *hooks
	forwarder  *forwarder
	tap        *privateTap
	limiter    *limiter
	commit     func() string

	mu         sync.Mutex
	open       openSpans
	kept       []evidence.Record
	size, seen int
	unkept     int
	// unsent counts, by batch, the records that the hooks dropped.
	unsent map[evidence.SpanID]int
	blind  map[string]bool
}

// accept takes a scrubbed record that will not change any more.
func (s *session) accept(record evidence.Record) {
	nameCommit(&record, s.commit())
	s.limiter.note(&record)
	s.forwarder.add(record)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seen++
	if !s.options.Keep {
		return
	}
	if s.size += sizeOf(&record); s.size > keptBytes {
		s.unkept++
		return
	}
	s.kept = append(s.kept, record)
}

// acceptHooked takes a span of the hooks that has ended.
func (s *session) acceptHooked(span evidence.Record) {
	if s.limiter.settle(&span); isUnsent(&span) {
		return
	}
	if span.Attrs.Get(evidence.Hook) == evidence.HookRequest && span.Attrs.Get("gen_ai.operation.name") != "" {
		span.Attrs.Set(evidence.Relayed, "true")
	}
	s.tap.noteHook(&span)
	s.accept(span)
}

func sizeOf(record *evidence.Record) int {
	const perRecord, perAttribute = 256, 32
	size := perRecord + len(record.Message)
	for _, attr := range record.Attrs {
		size += perAttribute + len(attr.Value)
	}
	return size
}

func (s *session) sweep(ctx context.Context) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			s.settle(false)
		}
	}
}

// settle passes on the records that have waited for something that will not come: all, at the end.
func (s *session) settle(all bool) {
	now := time.Now()
	s.mu.Lock()
	ended := s.open.end(now, func(pid int) bool { return all || !isAlive(pid) })
	s.mu.Unlock()
	for _, record := range ended {
		s.acceptHooked(record)
	}
	s.tap.release(now, all)
	s.limiter.sweep(now)
}

func (s *session) losses() (losses []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.blind) > 0 {
		losses = append(losses, fmt.Sprintf("the hooks could not watch %s, so attempts may be missing",
			strings.Join(slices.Sorted(maps.Keys(s.blind)), ", ")))
	}
	if s.blind[sandboxedNode] {
		losses = append(losses, "to let the hooks into a Node process with --permission, give it --allow-fs-read="+s.hooks.home)
	}
	if s.hooks.wereDeleted {
		losses = append(losses, s.hooks.home+" was deleted while the command ran, so processes that started just then are missing")
	}
	unsent := 0
	for _, dropped := range s.unsent {
		unsent += dropped
	}
	if unsent > 0 {
		losses = append(losses, "the hooks dropped "+format.Plural(unsent, "record")+", so the figures are too low")
	}
	if s.unkept > 0 {
		losses = append(losses, fmt.Sprintf("the audit leaves out the last %s, as it holds at most %d MiB; a server has no such limit",
			format.Plural(s.unkept, "record"), keptBytes>>20))
	}
	if loss := s.forwarder.loss(); loss != "" {
		losses = append(losses, loss)
	}
	return losses
}
