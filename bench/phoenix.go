package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"path/filepath"
	"time"
)

// phoenix compares with Arize Phoenix on its default SQLite, on a load that it can take.
func (b *bench) phoenix(ctx context.Context) error {
	if b.Phoenix == "" {
		fmt.Println("\nNot measured: give --phoenix.")
		return nil
	}
	w := flood(b.Spans/200, day)
	w.connections = 4
	return compare(ctx, w, b.retrylens, b.startPhoenix)
}

func (b *bench) startPhoenix(ctx context.Context, s *side) error {
	s.name, s.pages, s.finish = "phoenix", s.otlp, s.awaitPhoenix
	host, port, err := net.SplitHostPort(s.otlp)
	if err != nil {
		return err
	}
	err = s.launch(ctx, []string{
		"PHOENIX_HOST=" + host, "PHOENIX_PORT=" + port, "PHOENIX_GRPC_PORT=0", "PHOENIX_WORKING_DIR=" + s.dir,
		"PHOENIX_TELEMETRY_ENABLED=false", "PHOENIX_ALLOW_EXTERNAL_RESOURCES=false", "PHOENIX_DISABLE_AGENT_ASSISTANT=true",
	}, b.Phoenix, "serve")
	if err != nil {
		return err
	}
	// It goes on setting itself up after it listens.
	return until(ctx, func() (bool, error) {
		before := s.server.cpu()
		time.Sleep(2 * time.Second)
		return s.server.cpu()-before < 0.2, nil
	})
}

// awaitPhoenix waits for the spans to be stored, since Phoenix answers an export once it is queued.
func (s *side) awaitPhoenix(ctx context.Context) error {
	return until(ctx, func() (bool, error) {
		body, err := s.get(ctx, "/graphql?query="+url.QueryEscape("{projects{edges{node{recordCount}}}}"))
		if err != nil {
			return false, err
		}
		var answer struct {
			Data struct {
				Projects struct {
					Edges []struct{ Node struct{ RecordCount int } }
				}
			}
		}
		err = json.Unmarshal(body, &answer)
		stored := 0
		for _, project := range answer.Data.Projects.Edges {
			stored += project.Node.RecordCount
		}
		return stored >= s.sent.Spans, err
	})
}

func folderSize(dir string) (size uint64, err error) {
	err = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			size += uint64(info.Size())
		}
		return err
	})
	return size, err
}
