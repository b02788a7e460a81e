package live

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/audit/price"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/manualtest"
	"github.com/retrylens/retrylens/internal/run"
)

func TestRecorded(t *testing.T) {
	var all []take
	for _, s := range stacks {
		for _, m := range s.modes() {
			t.Run(s.name+"/"+string(m), func(t *testing.T) {
				if _, err := os.Stat(recordingPath(&s, m)); err != nil {
					t.Skip("not recorded, as the manual then says")
				}
				r := load(t, recordingPath(&s, m))
				records := r.records(t)
				checkPrivacy(t, records)
				runs := audit.All(records, audit.Settings{Prices: price.New(nil)})
				check(t, &s, m, r.Played, runs)
				all = append(all, take{&s, m, r.Played, runs})
			})
		}
	}
	// These need every recording, so they skip where -run has picked some.
	whole := func(t *testing.T) []take {
		if names, _ := filepath.Glob("testdata/*.zst"); len(names) != len(all) {
			t.Skip("not all recordings were read")
		}
		return all
	}
	t.Run("suspected retries", func(t *testing.T) { checkSuspicions(t, whole(t)) })
	t.Run("open limits", func(t *testing.T) { whole(t); checkLimitsAreOpen(t) })
	t.Run("the manual's table", func(t *testing.T) { manualtest.Check(t, "instrumentation.md", stackTable(t, whole(t))) })
}

// A take is a recording, audited.
type take struct {
	stack  *stack
	mode   mode
	played []played
	runs   []*run.Run
}

// checkSuspicions wants no retry suspected beyond those that the ledger has and the audit lacks.
func checkSuspicions(t *testing.T, all []take) {
	var suspected, hidden, blindCalls int64
	for _, take := range all {
		for _, p := range take.played {
			v := p.verdict(take.runs)
			if v.Inferred.SuspectedRetries > p.ModelRequests-v.ModelAttempts {
				t.Errorf("%s/%s/%s: %d retries suspected", take.stack.name, take.mode, p.Scene, v.Inferred.SuspectedRetries)
			}
			suspected, hidden = suspected+v.Inferred.SuspectedRetries, hidden+p.ModelRequests-v.ModelAttempts
			for _, call := range v.calls {
				if call.Blind && call.Target.Kind == run.ModelTarget {
					blindCalls++
				}
			}
		}
	}
	t.Logf("%d of %d hidden model retries are suspected, among %d blind model calls", suspected, hidden, blindCalls)
	if suspected == 0 {
		t.Error("no retry is suspected")
	}
}

// checkPrivacy looks for the prompt, the answer and the key in all that would be stored.
func checkPrivacy(t *testing.T, records []evidence.Record) {
	t.Helper()
	leak := regexp.MustCompile(strings.Join(private, "|"))
	reported := map[string]bool{}
	for _, record := range records {
		attrs := append(evidence.Attrs{{Key: "name", Value: record.Name}, {Key: "message", Value: record.Message}}, record.Attrs...)
		for _, event := range record.Events {
			attrs = append(append(attrs, evidence.Attr{Key: "event", Value: event.Name}), event.Attrs...)
		}
		for _, attr := range append(attrs, record.Origin.Resource...) {
			if where := record.Origin.Scope + " " + attr.Key; !reported[where] && leak.MatchString(attr.Value) {
				reported[where] = true
				t.Errorf("%s keeps %q: %.300s", where, leak.FindString(attr.Value), attr.Value)
			}
		}
	}
}
