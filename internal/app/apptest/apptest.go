// Package apptest runs the whole product inside a test, on free ports and a fresh database.
// A package that uses it needs:
//
//	func TestMain(m *testing.M) { os.Exit(enginetest.Run(m)) }
package apptest

import (
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"testing"
	"time"

	"github.com/retrylens/retrylens/ingest"
	"github.com/retrylens/retrylens/internal/app"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/store"
	"github.com/retrylens/retrylens/internal/store/engine/enginetest"
)

// Server is a running retrylens. It stops when the test ends.
type Server struct {
	*app.App
	// URL is the base of the pages and the API, and OTLP that of OTLP over HTTP.
	URL, OTLP string

	t testing.TB
}

// Start starts a server, with the options as the functions leave them.
func Start(t testing.TB, configure ...func(*app.Options)) *Server {
	t.Helper()
	const anyPort = "127.0.0.1:0"
	options := app.Options{
		Listen: anyPort, OTLPHTTP: anyPort, OTLPGRPC: anyPort,
		Settle: 2 * time.Minute,
	}
	options.Log = slog.New(slog.NewTextHandler(t.Output(), nil))
	for _, change := range configure {
		change(&options)
	}
	if options.ClickHouse == "" && options.DataDir == "" {
		options.ClickHouse = enginetest.DSN(t)
	}
	a, err := app.Serve(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := a.Close(); err != nil {
			t.Error(err)
		}
	})
	return &Server{App: a, URL: a.URLOf(a.Addresses.Pages), OTLP: a.URLOf(a.Addresses.OTLPHTTP), t: t}
}

// Restart stops the server and starts another on the same database.
func (s *Server) Restart(configure ...func(*app.Options)) *Server {
	s.t.Helper()
	if err := s.Close(); err != nil {
		s.t.Fatal(err)
	}
	return Start(s.t, append([]func(*app.Options){func(o *app.Options) { *o = s.Options }}, configure...)...)
}

// WaitAudited returns once all that was acknowledged is audited.
func (s *Server) WaitAudited() {
	s.t.Helper()
	s.Auditor.Wake()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(30 * time.Millisecond) {
		backlog, err := s.Store.Backlog(s.t.Context(), store.Live)
		if err == nil && backlog == 0 {
			return
		}
		if time.Now().After(deadline) {
			s.t.Fatalf("%d traces are still not audited (%v)", backlog, err)
		}
	}
}

// Import imports OTLP files and waits for their audit.
func (s *Server) Import(paths ...string) {
	s.t.Helper()
	err := s.App.Import(s.t.Context(), func(use func([]evidence.Record) error) error {
		for _, path := range paths {
			if _, err := ingest.ReadFile(path, use); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		s.t.Fatal(err)
	}
}

// Write stores records as live evidence and waits for their audit.
func (s *Server) Write(records ...evidence.Record) {
	s.t.Helper()
	if err := s.Writer.Write(s.t.Context(), records); err != nil {
		s.t.Fatal(err)
	}
	s.WaitAudited()
}

// GetJSON reads an API path into value, and fails the test unless the answer is 200.
func (s *Server) GetJSON(path string, value any) {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, s.URL+path, nil)
	if err != nil {
		s.t.Fatal(err)
	}
	if s.Options.Token != "" {
		request.Header.Set("Authorization", "Bearer "+s.Options.Token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil {
		err = json.Unmarshal(body, value)
	}
	if err != nil || response.StatusCode != http.StatusOK {
		s.t.Fatalf("GET %s: %s, %v: %.300s", path, response.Status, err, body)
	}
}
