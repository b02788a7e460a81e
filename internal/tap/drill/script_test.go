package drill_test

import (
	"strings"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/tap/drill"
)

func TestScriptsTakeTheirStepsInOrder(t *testing.T) {
	// A request comes each minute, from two traces in turn.
	for text, want := range map[string]string{
		"timeout*2":                  "timeout timeout - - - -",
		"POST /emails  Drop, 429:2s": "drop 429 - - - -",
		"pass outage:150s 403":       "- outage outage outage 403 -",
		"503 pass*2 repeat":          "503 - - 503 - -",
		"each-trace cut page":        "cut cut page page - -",
	} {
		script, err := drill.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for i := range 6 {
			fault := script.Next(evidence.TraceID{byte(i % 2)}, time.Unix(int64(60*i), 0))
			got = append(got, max(fault.Name, "-"))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", text, got, want)
		}
	}
}

func TestFaultyScriptsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":            "no step",
		"GET /orders": "no step",
		"explode":     `step "explode": use timeout`,
		"200":         `step "200"`,
		"timeout*0":   "count after *",
		"429:2":       "needs a unit",
		"outage":      "outage:5m",
		"cut:1s":      `step "cut:1s"`,
		"403 /orders": `step "/orders"`,
	} {
		if _, err := drill.Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
