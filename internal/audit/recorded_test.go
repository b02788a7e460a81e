package audit_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/shopspring/decimal"
	"pgregory.net/rapid"

	"github.com/retrylens/retrylens/ingest"
	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/audit/audittest"
	"github.com/retrylens/retrylens/internal/audit/crossrun"
	"github.com/retrylens/retrylens/internal/audit/price"
	"github.com/retrylens/retrylens/internal/config"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

type recording struct {
	name    string
	records []evidence.Record
	tools   run.ToolTable
	Expect  map[string]decimal.Decimal
	Rules   struct{ Must, Never []string }
}

// recordings reads our own, and other people's where they lie beside the checkout.
func recordings(t *testing.T) (all []recording) {
	t.Helper()
	ours, _ := filepath.Glob("../../testdata/*/*/truth.json")
	public, _ := filepath.Glob("../../../shared/corpus/public/*/truth.json")
	if len(ours) == 0 {
		t.Fatal("no recordings")
	}
	for _, truth := range append(ours, public...) {
		r := recording{name: filepath.Base(filepath.Dir(truth))}
		text, err := os.ReadFile(truth)
		if err != nil || json.Unmarshal(text, &r) != nil {
			t.Fatalf("cannot read %s: %v", truth, err)
		}
		files, _ := filepath.Glob(filepath.Join(filepath.Dir(truth), "*"))
		for _, file := range slices.DeleteFunc(files, func(file string) bool { return file == truth }) {
			if filepath.Ext(file) == ".yaml" {
				declared, err := config.Load(file)
				if err != nil {
					t.Fatal(err)
				}
				r.tools = declared.Tools
			} else if _, err := ingest.ReadFile(file, func(records []evidence.Record) error {
				r.records = append(r.records, records...)
				return nil
			}); err != nil {
				t.Fatal(err)
			}
		}
		all = append(all, r)
	}
	return all
}

func auditAll(records []evidence.Record) []*run.Run {
	runs := audit.All(records, audit.Settings{Prices: audittest.Prices{}})
	crossrun.Amend(runs)
	return runs
}

func encoded(value any) string {
	text, _ := json.MarshalIndent(value, "", " ")
	return string(text)
}

func (r *recording) checkRules(t *testing.T, fired []string) {
	t.Helper()
	for _, rule := range r.Rules.Must {
		if !slices.Contains(fired, rule) {
			t.Errorf("%s is missing from %v", rule, fired)
		}
	}
	for _, rule := range fired {
		if slices.Contains(r.Rules.Never, rule) || slices.Contains(r.Rules.Never, "*") {
			t.Errorf("%s is a false finding", rule)
		}
	}
}

func TestRecordingsOfRealFrameworks(t *testing.T) {
	prices := price.New(nil)
	for _, r := range recordings(t) {
		t.Run(r.name, func(t *testing.T) {
			var totals run.Totals
			var fired []string
			runs := audit.All(r.records, audit.Settings{Prices: prices, Tools: r.tools})
			crossrun.Amend(runs)
			for _, audited := range runs {
				totals.Add(&audited.Totals)
				for _, found := range audited.Findings {
					fired = append(fired, found.Rule)
				}
			}
			var got map[string]any
			if err := json.Unmarshal([]byte(encoded(totals)), &got); err != nil {
				t.Fatal(err)
			}
			for key, want := range r.Expect {
				if figure, err := decimal.NewFromString(fmt.Sprint(got[key])); err != nil || !figure.Equal(want) {
					t.Errorf("%s is %v, want %v", key, got[key], want)
				}
			}
			r.checkRules(t, fired)
			for _, prompt := range []string{"support agent of an online shop", "Where is my order", "left our warehouse"} {
				if strings.Contains(encoded(r.records), prompt) {
					t.Errorf("%q was kept", prompt)
				}
			}
		})
	}
}

func TestLayersOfRecordings(t *testing.T) {
	want := map[string]string{
		"go--nested-27":                              "gpt-4.1 27 app×3 unknown×9",
		"langgraph--nested-9":                        "9 framework×3 framework×3",
		"langgraph--write-timeout-blind-retry":       "send_email 3 framework×3",
		"mcp-traceloop--iserror-model-recalls":       "get_order 3 model×3",
		"vercel6--sdk-retry-500-nohttp":              "3 sdk×3",
		"vercel7--sdk-retry-500":                     "3 sdk×3",
		"vercel7--stream-cut":                        "2 app×2",
		"anthropic-native--sdk-retry-529-nohttp":     "3 sdk×3",
		"openai-otel--client-timeout-billed":         "3 sdk×3",
		"openai-otel--retry-after-ignored":           "4 app×4",
		"anthropic-traceloop--permanent-400-retried": "3 app×3",
	}
	for _, r := range recordings(t) {
		if layers, ok := want[r.name]; ok && !strings.Contains(shape(auditAll(r.records)[0]), layers) {
			t.Errorf("%s is %q, want %q in it", r.name, shape(auditAll(r.records)[0]), layers)
		}
	}
}

func checkProperty(t *testing.T, property func(t *rapid.T, records []evidence.Record)) {
	t.Helper()
	for name, value := range map[string]string{"rapid.seed": "27", "rapid.checks": "300", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
	traces := [][]evidence.Record{fiveLayers().Records()}
	for _, r := range recordings(t) {
		traces = append(traces, r.records)
	}
	rapid.Check(t, func(t *rapid.T) {
		property(t, slices.Clone(traces[rapid.IntRange(0, len(traces)-1).Draw(t, "trace")]))
	})
}

// damage loses, moves and re-parents a few records, as faulty exporters and clocks do.
func damage(t *rapid.T, records []evidence.Record) []evidence.Record {
	for range rapid.IntRange(0, 6).Draw(t, "faults") {
		pick := rapid.IntRange(0, len(records)-1)
		at, other := pick.Draw(t, "record"), records[pick.Draw(t, "other")]
		switch record := &records[at]; rapid.IntRange(0, 4).Draw(t, "fault") {
		case 0:
			record.Parent = other.ID
		case 1:
			record.Start = other.Start
		case 2:
			record.End = other.End
		case 3:
			record.ID = other.ID
		case 4:
			records[at] = other
		}
	}
	return records
}

func TestOrderAndCopiesNeverChangeAnAudit(t *testing.T) {
	checkProperty(t, func(t *rapid.T, records []evidence.Record) {
		records = damage(t, records)
		want := encoded(auditAll(records))
		copies := rapid.SliceOfN(rapid.IntRange(0, len(records)-1), 0, 20).Draw(t, "copies")
		for _, at := range copies {
			records = append(records, records[at])
		}
		if diff := cmp.Diff(want, encoded(auditAll(rapid.Permutation(records).Draw(t, "order")))); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestDamagedTracesStillAddUp(t *testing.T) {
	checkProperty(t, func(t *rapid.T, records []evidence.Record) {
		for _, audited := range auditAll(damage(t, records)) {
			if audited.Retries != audited.AttemptCount()-audited.CallCount() || audited.TimeLost < 0 ||
				audited.WasteUSD().Add(audited.Inferred.RepeatedCostUSD).GreaterThan(audited.CostUSD) {
				t.Fatalf("the totals contradict each other: %s", encoded(audited.Totals))
			}
			checkWaste(t, audited)
			for _, call := range audited.Calls {
				tries := 1
				for _, layer := range call.Layers {
					if layer.TriesIn != tries || layer.TriesOut <= tries {
						t.Fatalf("the layers do not chain: %+v", call.Layers)
					}
					tries = layer.TriesOut
				}
				if tries != len(call.Attempts) {
					t.Fatalf("%+v do not multiply to %d", call.Layers, len(call.Attempts))
				}
			}
		}
	})
}

func checkWaste(t *rapid.T, audited *run.Run) {
	var waste decimal.Decimal
	for _, call := range audited.Calls {
		waste = waste.Add(call.WasteUSD())
		if call.Redone && (call.Pass == 0 || !audited.Passes[call.Pass-1].Redone) {
			t.Fatalf("a call is redone and its pass is not: %s", encoded(audited.Passes))
		}
	}
	if !waste.Equal(audited.WasteUSD()) {
		t.Fatalf("the calls waste %s and the run %s", waste, audited.WasteUSD())
	}
}

func BenchmarkRun(b *testing.B) {
	for _, turns := range []int{5, 25_000} {
		root := audittest.Root(100 * turns)
		for i := range turns {
			at := 100 * i
			root.Turn(at, at+50).Chat(200, at+1, at+49)
			root.Tool("get", order, at+51, at+99).HTTP("GET", orders, 200, at+52, at+98)
		}
		records := root.Records()
		b.Run(encoded(len(records))+"-spans", func(b *testing.B) {
			for b.Loop() {
				audit.Run(records, audit.Settings{Prices: audittest.Prices{}})
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(records)), "ns/span")
		})
	}
}
