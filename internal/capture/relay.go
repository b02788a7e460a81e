package capture

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"strconv"
	"strings"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/otlp"
)

// maxBatch leaves room above the 8 MiB that a hook's queue holds.
const maxBatch = 32 << 20

// quietLog keeps net/http off the command's standard error.
var quietLog = log.New(io.Discard, "", 0)

// relay takes the hooks' batches and questions. Its path is secret, so that no other user of the
// machine can send under the ingest token.
func (s *session) relay() http.Handler {
	s.secretPath = "/" + rand.Text()
	routes := http.NewServeMux()
	routes.HandleFunc("POST "+s.secretPath+"/v1/traces", answering(func(_ context.Context, batch *otlp.Export) any {
		s.receive(batch)
		return struct{}{}
	}))
	routes.HandleFunc("POST "+s.secretPath+"/v1/ask", answering(func(ctx context.Context, batch *otlp.Export) any {
		// The private tap decides about its own requests.
		if spans := batch.Records; s.limiter != nil && len(spans) > 0 && !s.tap.serves(&spans[len(spans)-1]) {
			return s.limiter.decide(ctx, spans)
		}
		return struct{}{}
	}))
	return routes
}

func answering(answer func(context.Context, *otlp.Export) any) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var batch otlp.Export
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBatch))
		if err == nil {
			err = batch.DecodeJSON(otlp.Traces, body)
		}
		if err == nil {
			body, err = json.Marshal(answer(r.Context(), &batch))
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Length", strconv.Itoa(len(body))) // The Python hooks read no chunks.
		_, _ = w.Write(body)                                      // A hook that left will send the batch again.
	}
}

func (s *session) receive(batch *otlp.Export) {
	if len(batch.Records) > 0 {
		s.noteLosses(&batch.Records[0], batch.Rejected)
	}
	for _, record := range batch.Records {
		s.mu.Lock()
		held := s.open.hold(&record)
		s.mu.Unlock()
		if !held {
			s.acceptHooked(record)
		}
	}
}

// noteLosses knows a batch by its first record, as one that is sent again repeats its count.
func (s *session) noteLosses(first *evidence.Record, unreadable int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	resource := first.Origin.Resource
	if dropped, _ := strconv.Atoi(resource.Get(evidence.HookDropped)); dropped+unreadable > 0 {
		s.unsent[first.ID] = dropped + unreadable
	}
	for library := range strings.SplitSeq(resource.Get(evidence.HookBlind), ",") {
		if library = strings.TrimSpace(library); library != "" {
			s.blind[library] = true
		}
	}
}
