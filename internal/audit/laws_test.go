package audit_test

import (
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/retrylens/retrylens/internal/audit/audittest"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

// A world is the requests that a provider really served, and telemetry that tells of them in many ways.
type world struct {
	records               []evidence.Record
	requests              int64
	input, output, cached int64
}

// A telling is one instrumentation's way with every request of a world.
type telling struct {
	scope string
	// margin is how much longer than the request its span lasts.
	margin              int
	hasIDs, countsCache bool
}

const outputOfEach = 100

func (tell telling) span(parent audittest.Span, id string, start, end, input, cached int) audittest.Span {
	span := parent.Model(start-tell.margin, end+tell.margin).Usage(input, outputOfEach).In(tell.scope)
	if tell.hasIDs {
		span.With("gen_ai.response.id", id)
	}
	if tell.countsCache {
		span.With("gen_ai.usage.cache_read.input_tokens", strconv.Itoa(cached))
	}
	return span
}

func drawWorld(t *rapid.T) (w world) {
	hasIDs := rapid.Bool().Draw(t, "ids")
	first := telling{"sdk", 0, hasIDs, rapid.Bool().Draw(t, "cache counts")}
	second := telling{"framework", 5, hasIDs, first.countsCache}
	// Only an id can tie a record of another trace, or of a later time.
	ways := []string{"once", "wrapped", "beside"}
	if hasIDs {
		ways = append(ways, "twin", "other trace", "fetched", "fetched in another trace")
	}
	inParallel := rapid.Bool().Draw(t, "parallel")
	chained := !inParallel && rapid.Bool().Draw(t, "each under the one before")
	root := audittest.Root(100_000)
	parent := root
	for i := range rapid.IntRange(1, 10).Draw(t, "requests") {
		start := 100 + 1000*i
		if inParallel {
			start = 100 + rapid.IntRange(0, 50).Draw(t, "start")
		}
		end := start + rapid.IntRange(100, 400).Draw(t, "duration")
		// Equal counts are what tempts an audit to merge.
		input, cached := 2000+rapid.IntRange(0, 1).Draw(t, "input"), 1024*rapid.IntRange(0, 1).Draw(t, "cached")
		w.requests, w.input, w.output, w.cached = w.requests+1, w.input+int64(input), w.output+outputOfEach, w.cached+int64(cached)
		id, under := fmt.Sprintf("chatcmpl-%020d", i), parent
		elsewhere := audittest.Root(100_000)
		elsewhere.Trace = evidence.TraceID{byte(i + 1)}
		switch rapid.SampledFrom(ways).Draw(t, "way") {
		case "wrapped":
			under = second.span(parent, id, start, end, input, cached)
		case "beside":
			second.span(root, id, start, end, input, cached)
		case "twin":
			first.span(parent, id, start, end, input, cached)
		case "other trace":
			second.span(elsewhere, id, start, end, input, cached)
		case "fetched":
			first.span(root, id, start+50_000, end+50_000, input, cached)
		case "fetched in another trace":
			first.span(elsewhere, id, start+50_000, end+50_000, input, cached)
		}
		if span := first.span(under, id, start, end, input, cached); chained {
			parent = span
		}
		w.records = append(w.records, elsewhere.Records()...)
	}
	w.records = append(w.records, root.Records()...)
	return w
}

func checkWorlds(t *testing.T, law func(*rapid.T, world, []*run.Run, run.Totals)) {
	t.Helper()
	for name, value := range map[string]string{"rapid.seed": "27", "rapid.checks": "300", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		w := drawWorld(t)
		runs := auditAll(w.records)
		var totals run.Totals
		for _, audited := range runs {
			totals.Add(&audited.Totals)
		}
		law(t, w, runs, totals)
	})
}

func TestNoRequestIsMergedOrInvented(t *testing.T) {
	checkWorlds(t, func(t *rapid.T, w world, _ []*run.Run, got run.Totals) {
		if got.ModelCalls != w.requests || got.ModelAttempts != w.requests || got.InputTokens != w.input || got.OutputTokens != w.output {
			t.Fatalf("%d requests with %d and %d tokens count as %s", w.requests, w.input, w.output, encoded(got))
		}
	})
}

func TestCallsAddUpToTheirRun(t *testing.T) {
	addsUp := func(t *rapid.T, runs []*run.Run) {
		for _, audited := range runs {
			var sum run.Totals
			for _, call := range audited.Calls {
				var cost run.Totals
				for _, attempt := range call.Attempts {
					cost.CostUSD = cost.CostUSD.Add(attempt.Cost())
					if sum.ModelAttempts++; attempt.Usage != nil {
						sum.InputTokens, sum.OutputTokens = sum.InputTokens+attempt.Usage.Input, sum.OutputTokens+attempt.Usage.Output
					}
				}
				if sum.CostUSD = sum.CostUSD.Add(call.CostUSD); !cost.CostUSD.Equal(call.CostUSD) {
					t.Fatalf("the attempts cost %s and their call %s", cost.CostUSD, call.CostUSD)
				}
			}
			if int(audited.CallCount()) != len(audited.Calls) || sum.ModelAttempts != audited.AttemptCount() || !sum.CostUSD.Equal(audited.CostUSD) ||
				sum.InputTokens != audited.InputTokens || sum.OutputTokens != audited.OutputTokens {
				t.Fatalf("the calls add up to %s, and the run says %s", encoded(sum), encoded(audited.Totals))
			}
		}
	}
	checkWorlds(t, func(t *rapid.T, w world, runs []*run.Run, _ run.Totals) {
		addsUp(t, runs)
		addsUp(t, auditAll(damage(t, w.records)))
	})
}

func TestAFigureThatMayBeOffSaysSo(t *testing.T) {
	checkWorlds(t, func(t *rapid.T, w world, _ []*run.Run, _ run.Totals) {
		// The SDK's limit on attributes takes the counts off some spans.
		for range rapid.IntRange(0, 2).Draw(t, "losses") {
			record := &w.records[rapid.IntRange(0, len(w.records)-1).Draw(t, "record")]
			record.Attrs = slices.DeleteFunc(record.Attrs, func(a evidence.Attr) bool { return strings.HasPrefix(a.Key, "gen_ai.usage") })
		}
		var got run.Totals
		var cached int64
		for _, audited := range auditAll(w.records) {
			got.Add(&audited.Totals)
			for _, call := range audited.Calls {
				if usage := call.Last().Usage; usage != nil {
					cached += usage.CacheRead
				}
			}
		}
		bound := got.CostBound()
		if got.InputTokens < w.input && !bound.MayBeMore || got.InputTokens == w.input && cached < w.cached && !bound.MayBeLess {
			t.Fatalf("%d tokens with %d cached count as %d with %d, bounded by %+v", w.input, w.cached, got.InputTokens, cached, bound)
		}
	})
}
