package live

import (
	"flag"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/app"
	"github.com/retrylens/retrylens/internal/app/apptest"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store/engine/enginetest"
	"github.com/retrylens/retrylens/internal/tap/join"
	"github.com/retrylens/retrylens/query"
)

var (
	live   = flag.Bool("live", false, "run the real agents; ./run sets their environments up")
	record = flag.Bool("record", false, "with -live, replace the recordings in testdata")
)

func TestMain(m *testing.M) { os.Exit(enginetest.Run(m)) }

// With -short, only these are played. The hooks beside other telemetry always play only these scenes.
var (
	quickTakes  = []string{"openai-otel/tap", "anthropic/default", "langgraph/everything", "pydantic-ai/snippet", "node/snippet", "openai-otel/run"}
	quickScenes = []string{"healthy", "transient", "several-requests", "model-error", "unknown-write", "urllib3-write", "stream-cut"}
)

func TestLive(t *testing.T) {
	if !*live {
		t.Skip("live/run runs the real agents")
	}
	for _, s := range stacks {
		for _, m := range s.modes() {
			if name := s.name + "/" + string(m); !testing.Short() || slices.Contains(quickTakes, name) {
				t.Run(name, func(t *testing.T) {
					t.Parallel()
					playAll(t, &s, m)
				})
			}
		}
	}
}

func playAll(t *testing.T, s *stack, m mode) {
	stage := newStage(t)
	server := apptest.Start(t, func(o *app.Options) {
		// The tap joins by time only after this wait, so telemetry must not be later.
		o.Settle, o.TapListen, o.TapWait = 15*time.Second, "127.0.0.1:0", time.Second
		for _, name := range append([]string{"shop"}, providers...) {
			if m.tapped() {
				o.TapUpstream = append(o.TapUpstream, name+"="+stage.url+"/"+name)
			}
		}
	})
	upstreams := stage.url
	if m.tapped() {
		upstreams = "http://" + server.Tap.Address
	}
	agent := startAgent(t, s, m, stage.tee(t, server.OTLP), upstreams)
	requests := 0
	for _, sc := range scenes {
		if s.plays(&sc) && (!testing.Short() && !m.isBeside() || slices.Contains(quickScenes, sc.name)) {
			requests += stage.play(t, &sc, func() string { return agent.play(t, &sc, m, upstreams+"/shop") })
		}
	}
	if m.isHooked() {
		must(t, agent.end()) // By then `retrylens run` has sent all.
	}
	if m.tapped() {
		stage.Taps = settledTaps(t, server, requests)
	}
	server.WaitAudited()
	if *record {
		stage.save(t, recordingPath(s, m))
	}
	check(t, s, m, stage.Played, servedRuns(server))
	if m == snippet && !testing.Short() {
		checkSetup(t, s, server)
	}
}

// settledTaps waits until the tap has a settled record of every request, and returns these.
func settledTaps(t *testing.T, server *apptest.Server, requests int) (taps []evidence.Record) {
	for deadline := time.Now().Add(3 * time.Minute); len(taps) != requests; {
		if time.Now().After(deadline) {
			t.Fatalf("the tap settled %d records of %d requests", len(taps), requests)
		}
		time.Sleep(3 * time.Second)
		if due, err := (join.Table{Store: server.Store}).DueTapRequests(t.Context(), deadline, 1); err != nil || len(due) > 0 {
			continue
		}
		server.WaitAudited()
		taps = nil
		for _, id := range runIDs(server) {
			trace, _ := evidence.ParseTraceID(id)
			records, err := server.Store.Evidence(t.Context(), trace)
			must(t, err)
			taps = append(taps, settled(records)...)
		}
	}
	return taps
}

// settled returns the tap records that have come to rest in their trace.
func settled(records []evidence.Record) []evidence.Record {
	latest := map[evidence.SpanID]evidence.Record{}
	for _, r := range records {
		if r.Kind == evidence.Tap && r.Revision >= latest[r.ID].Revision {
			latest[r.ID] = r
		}
	}
	return slices.DeleteFunc(slices.Collect(maps.Values(latest)), func(r evidence.Record) bool {
		return r.Attrs.Get(evidence.TapState) != evidence.TapSettled
	})
}

func runIDs(server *apptest.Server) (ids []string) {
	var list struct{ Runs []struct{ ID string } }
	server.GetJSON("/api/v1/runs?limit=500&order=asc", &list)
	for _, listed := range list.Runs {
		ids = append(ids, listed.ID)
	}
	return ids
}

func servedRuns(server *apptest.Server) (runs []*run.Run) {
	for _, id := range runIDs(server) {
		var r run.Run
		server.GetJSON("/api/v1/runs/"+id, &r)
		runs = append(runs, &r)
	}
	return runs
}

// checkSetup wants the setup page to find nothing left to fix.
func checkSetup(t *testing.T, s *stack, server *apptest.Server) {
	var setup struct{ Services []query.ServiceSetup }
	server.GetJSON("/api/v1/setup", &setup)
	if len(setup.Services) != 1 || setup.Services[0].CountedTwice > 0 || !slices.Equal(setup.Services[0].Gaps(), s.lastingGaps) {
		t.Errorf("setup: %+v", setup.Services)
	}
}
