package web

import (
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store/storetest"
)

func TestDeclaringATool(t *testing.T) {
	s := siteWith(t, storetest.Doubtful(1, time.Now(), 2))
	const form, api = "/tools/edit?name=pay", "/api/v1/tools/pay"
	s.get("/tools", 200, "undeclared, writes", "2 unknown write")
	s.submit("POST", form, "changes=0&effect=read&optional=on&reference=+id+&rejections=closed%0D%0A+%0D%0Alocked", 303)
	s.get(api, 200, `"declaration":{"effect":"read","reference":"id","optional":true,"rejections":["closed","locked"]}`, `"open_cases":0`)
	s.get("/cases/case1", 200, "Closed by itself")
	s.submit("POST", form, "changes=0&effect=write&read_back=find", 409, "changed since you loaded", `value="find"`, `name="changes" value="1"`)
	for _, bad := range []string{`{"effect":"both"}`, `{"timeout":"5s"}`, `{"compensation":"pay"}`, `{"dedupe":true}`} {
		s.submit("PUT", api, bad, 400)
	}
	s.submit("DELETE", api, "", 200)
	s.get("/api/v1/tools", 200, `"declaration":null`, `"open_cases":1`)

	if err := s.store.DeclareFromConfig(t.Context(), run.ToolTable{"pay": {Effect: run.Write}}); err != nil {
		t.Fatal(err)
	}
	s.get(form, 200, "The config file wins", " disabled>")
	s.submit("PUT", api, `{"effect":"read"}`, 409, "--config")
}
