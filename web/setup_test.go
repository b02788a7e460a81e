package web

import (
	"testing"

	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store/storetest"
	"github.com/retrylens/retrylens/query"
)

func TestSetupNamesTheTapAsAnAgentMustReachIt(t *testing.T) {
	db := storetest.Open(t)
	r := storetest.Run(1, storetest.Call(storetest.Model, longAgo))
	r.Visibility = run.Visibility{Language: "python", Missing: []run.Signal{run.TokenUsage}}
	storetest.Write(t, db, r)
	s := bareSite(t, Config{Reader: query.New(db.Conn), Store: db, TapAddress: "[::]:9000", TapUpstreams: []string{"openai"}, TapNeedsToken: true})
	for _, path := range []string{"/setup", "/api/v1/setup"} {
		s.get(path, 200, "model_spans.py", "export OPENAI_BASE_URL=http://localhost:9000/openai/v1", "Retrylens-Token: $RETRYLENS_INGEST_TOKEN")
	}
}
