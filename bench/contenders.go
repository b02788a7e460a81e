package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/retrylens/retrylens/internal/store"
	"github.com/retrylens/retrylens/internal/store/engine"
)

//go:embed peer.yaml
var peerConfig string

// retrylens starts the real binary with its default settings.
func (b *bench) retrylens(ctx context.Context, s *side) (err error) {
	s.name, s.finish = "retrylens", s.awaitAudit
	if s.pages, err = freeAddress(ctx); err != nil {
		return err
	}
	err = s.launch(ctx, nil, b.Retrylens, "serve", "--data-dir", s.dir, "--listen", s.pages, "--otlp-http", s.otlp, "--otlp-grpc", "127.0.0.1:0")
	if err != nil {
		return err
	}
	var dsn []byte
	err = until(ctx, func() (bool, error) {
		dsn, _ = os.ReadFile(filepath.Join(s.dir, "engine-address")) // It is the last thing that serve writes.
		return len(dsn) > 0, nil
	})
	if err == nil {
		s.engine, err = s.server.child()
	}
	if err != nil {
		return err
	}
	return s.connect(string(dsn))
}

func (s *side) awaitBacklog(ctx context.Context) error {
	return until(ctx, func() (bool, error) {
		waiting, err := (&store.Store{Conn: s.db}).Backlog(ctx, store.Live)
		return waiting == 0, err
	})
}

func (s *side) awaitAudit(ctx context.Context) error {
	if err := s.awaitBacklog(ctx); err != nil {
		return err
	}
	body, err := s.get(ctx, "/api/v1/totals")
	if err != nil {
		return err
	}
	shown := ledger{Spans: s.sent.Spans}
	if err := json.Unmarshal(body, &shown); err != nil || shown == s.sent {
		return err
	}
	return fmt.Errorf("retrylens shows %+v, but the agents did %+v", shown, s.sent)
}

// collector starts the peer on an engine of the same build and configuration.
// It inserts once it has batch spans, or after wait.
func (b *bench) collector(batch int, wait string) starter {
	return func(ctx context.Context, s *side) error {
		e, err := engine.Start(ctx, engine.Options{Dir: s.dir, Library: os.Getenv("RETRYLENS_ENGINE_LIBRARY")})
		if err != nil {
			return err
		}
		s.name, s.engine, s.closers = "collector", process(e.PID()), append(s.closers, e.Close)
		s.finish = func(ctx context.Context) error {
			stored, err := s.count(ctx, "SELECT count() FROM otel_traces")
			if err == nil && stored != uint64(s.sent.Spans) {
				err = fmt.Errorf("the collector stored %d of %d spans", stored, s.sent.Spans)
			}
			return err
		}
		env := []string{"OTLP=" + s.otlp, "DSN=" + e.DSN("default"), fmt.Sprint("BATCH=", batch), "WAIT=" + wait}
		if err := s.launch(ctx, append(env, "CONFIG="+peerConfig), b.Collector, "--config", "env:CONFIG"); err != nil {
			return err
		}
		return s.connect(e.DSN("default"))
	}
}
