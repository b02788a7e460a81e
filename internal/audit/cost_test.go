package audit_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/audit/audittest"
	"github.com/retrylens/retrylens/internal/evidence"
	"github.com/retrylens/retrylens/internal/run"
)

func money(r *run.Run) string {
	return fmt.Sprintf("in=%d out=%d cost=%s retry=%s unpriced=%d missing=%d unlogged=%d inferred=%d:%s-%s",
		r.InputTokens, r.OutputTokens, r.CostUSD, r.RetryCostUSD, r.UnpricedAttempts, r.UsageMissingAttempts,
		r.UnloggedCalls, r.Inferred.UnloggedCalls, r.Inferred.UnloggedCostLowUSD, r.Inferred.UnloggedCostHighUSD)
}

func hungUp(tap span) span { return tap.With(evidence.TapHungUp, "true").Usage(1000, 100) }

func TestUsageAndCost(t *testing.T) {
	const oneTurn = "in=1000 out=100 cost=0.0028 retry=0 unpriced=0 missing=0 unlogged=0 inferred=0:0-0"
	const noUsage = "in=0 out=0 cost=0 retry=0 unpriced=0 missing=1 unlogged=0 inferred=0:0-0"
	const twoUnlogged = "in=3000 out=300 cost=0.0084 retry=0.0056 unpriced=0 missing=0 unlogged=2 inferred=0:0-0"
	for _, c := range []shapeCase{
		{"usage repeated on wrappers", func(root span) { root.Usage(1000, 100).Turn(0, 100).Turn(1, 99).Turn(2, 98) }, oneTurn},
		{"usage on the wrapper only", func(root span) { root.Turn(0, 100).Model(1, 99) }, oneTurn},
		{"a refused request has no usage to miss", func(root span) {
			root.Model(0, 10).Fails("Error code: 500")
			root.Turn(20, 30)
		}, oneTurn},
		{"no usage", func(root span) { root.Model(0, 10) }, noUsage},
		{"an absurd count", func(root span) { root.Model(0, 10).Usage(1<<60, 5) }, noUsage},
		{"a negative count", func(root span) { root.Model(0, 10).Usage(-5, 5) }, noUsage},
		{"no price", func(root span) { root.Turn(0, 10).With("gen_ai.request.model", "unlisted") },
			"in=1000 out=100 cost=0 retry=0 unpriced=1 missing=0 unlogged=0 inferred=0:0-0"},
		{"a turn spent only on asking again is retry cost; one that also asks for more is not", func(root span) {
			root.Turn(0, 10)
			root.Tool("get", order, 11, 20).Fails("503")
			root.Turn(21, 30)
			root.Tool("get", order, 31, 40).Fails("503")
			root.Turn(41, 50)
			root.Tool("get", order, 51, 60)
			root.Tool("stock", order, 51, 60)
			root.Turn(61, 70)
		}, "in=4000 out=400 cost=0.0112 retry=0.0028 unpriced=0 missing=0 unlogged=0 inferred=0:0-0"},
		{"correcting malformed arguments is retry cost", func(root span) {
			root.Turn(0, 10)
			root.Turn(11, 20).Told("a", "get", `{"id":`, "Invalid JSON input for tool get")
			root.Tool("get", order, 21, 30)
			root.Turn(31, 40)
		}, "in=3000 out=300 cost=0.0084 retry=0.0028 unpriced=0 missing=0 unlogged=0 inferred=0:0-0"},
		{"the model calls of a tool's failed try are retry cost", func(root span) {
			root.Tool("research", order, 0, 20).Fails("503").Turn(1, 10)
			root.Tool("research", order, 21, 40).Turn(22, 30)
		}, "in=2000 out=200 cost=0.0056 retry=0.0028 unpriced=0 missing=0 unlogged=0 inferred=0:0-0"},
		{"timeouts are estimated from zero where the provider is silent", func(root span) {
			model := root.Turn(0, 100)
			model.Chat(0, 1, 20)
			model.Chat(0, 30, 50)
			model.Chat(200, 60, 90)
		}, "in=1000 out=100 cost=0.0028 retry=0 unpriced=0 missing=2 unlogged=0 inferred=2:0-0.0056"},
		{"Anthropic bills at least the input of a timeout", func(root span) {
			model := root.Turn(0, 100).With("gen_ai.provider.name", "anthropic")
			model.Chat(0, 1, 20)
			model.Chat(200, 60, 90)
		}, "in=1000 out=100 cost=0.0028 retry=0 unpriced=0 missing=1 unlogged=0 inferred=1:0.002-0.0028"},
		{"a request that never connected costs nothing", func(root span) {
			model := root.Turn(0, 100)
			model.Chat(0, 1, 20).Fails("dial tcp: i/o timeout")
			model.Chat(200, 60, 90)
		}, oneTurn},
		{"the tap under HTTP spans", func(root span) {
			model := root.Turn(0, 100)
			hungUp(model.Chat(0, 1, 20).Tap(200, 2, 20))
			hungUp(model.Chat(0, 30, 50).Tap(200, 31, 50))
			model.Chat(200, 60, 90).Tap(200, 61, 89).Usage(1000, 100)
		}, twoUnlogged},
		{"the tap beside HTTP spans, with no traceparent and its clock off", func(root span) {
			model := root.Turn(0, 100).With("gen_ai.response.id", "r3")
			model.Chat(0, 1, 20)
			model.Chat(0, 30, 50)
			model.Chat(200, 60, 90)
			hungUp(root.Tap(200, 5002, 5020))
			hungUp(root.Tap(200, 5031, 5050))
			root.Tap(200, 5061, 5089).Usage(1000, 100).With("gen_ai.response.id", "r3")
		}, twoUnlogged},
		{"an answer that never arrived is unlogged while its record is pending", func(root span) {
			model := root.Turn(0, 100)
			hungUp(model.Tap(200, 2, 20)).With(evidence.TapState, evidence.TapPending)
			model.Tap(200, 61, 89).Usage(1000, 100)
		}, "in=2000 out=200 cost=0.0056 retry=0.0028 unpriced=0 missing=0 unlogged=1 inferred=0:0-0"},
		{"the tap alone shows retries, cost and the answer that never arrived", func(root span) {
			hungUp(root.Tap(200, 2, 20))
			root.Tap(200, 61, 89).Usage(1000, 100)
		}, "in=2000 out=200 cost=0.0056 retry=0.0028 unpriced=0 missing=0 unlogged=1 inferred=0:0-0"},
		{"a record that moved to another run counts there", func(root span) {
			root.Turn(0, 10)
			old := root.Tap(200, 20, 30).Usage(5, 5)
			moved := root.Tap(200, 20, 30).With(evidence.TapState, evidence.TapMoved)
			moved.ID, moved.Revision = old.ID, 1
		}, oneTurn},
		{"the billed loser of a hedge", func(root span) {
			model := root.Turn(0, 100)
			hungUp(model.Tap(200, 1, 91))
			model.Tap(200, 40, 90).Usage(1000, 100)
		}, "in=2000 out=200 cost=0.0056 retry=0 unpriced=0 missing=0 unlogged=1 inferred=0:0-0"},
	} {
		t.Run(c.name, func(t *testing.T) {
			root := audittest.Root(10_000)
			c.build(root)
			if got := money(root.Audit(nil)); got != c.want {
				t.Errorf("\n got %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestWaitsAndTimeLost(t *testing.T) {
	root := audittest.Root(10_000)
	for _, tool := range []span{root.Tool("get", order, 0, 2000), root.Tool("stock", order, 0, 2000)} {
		tool.HTTP("GET", orders, 503, 0, 100)
		tool.HTTP("GET", orders, 503, 600, 700)
		tool.HTTP("GET", orders, 200, 1700, 1800)
	}
	audited := root.Audit(nil)
	attempts := audited.Calls[0].Attempts
	if attempts[0].Wait != nil || *attempts[1].Wait != 500*time.Millisecond || *attempts[2].Wait != time.Second {
		t.Errorf("waits are %v, %v and %v", attempts[0].Wait, attempts[1].Wait, attempts[2].Wait)
	}
	if audited.TimeLost != 1700*time.Millisecond {
		t.Errorf("two parallel calls lost %v, want 1.7s once", audited.TimeLost)
	}
}

func TestBlindSpots(t *testing.T) {
	root := audittest.Root(100)
	model := root.Turn(0, 50)
	if audited := root.Audit(nil); !audited.Calls[0].Blind || len(audited.Visibility.Blind) != 1 || audited.Visibility.Blind[0].Layer != run.SDKLayer {
		t.Errorf("with no HTTP span: %+v", audited.Visibility)
	}
	model.Chat(200, 1, 49).TraceState = "ot=th:c"
	if seen := root.Audit(nil).Visibility; len(seen.Blind) != 0 || !slices.Contains(seen.Seen, run.SDKRetries) || !seen.Sampled {
		t.Errorf("with a sampled HTTP span: %+v", seen)
	}
}
