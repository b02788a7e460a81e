package bill

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/shopspring/decimal"
	"pgregory.net/rapid"

	"github.com/retrylens/retrylens/internal/audit/price"
	"github.com/retrylens/retrylens/internal/run"
)

// The model costs $3 for a million tokens in and $15 for a million out, and twice that in
// for a prompt over 200,000 tokens.
const model = "claude-sonnet-4-5"

var (
	day1 = DayOf(time.Date(2026, 3, 14, 0, 0, 0, 0, time.UTC))
	day2 = DayOf(day1.To)
	both = day1.Union(day2)
	usd  = decimal.RequireFromString
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "4") // the command line is parsed later, and can still change it
	m.Run()
}

func hours(from, to int) Period {
	return Period{day1.From.Add(time.Duration(from) * time.Hour), day1.From.Add(time.Duration(to) * time.Hour)}
}

func tokens(p Period, millions int64) Line {
	return Line{Period: p, Model: model + "-20250929", Usage: &run.Usage{Input: millions * 1e6}}
}

func cost(p Period, dollars string) Line {
	return Line{Period: p, Model: "Claude Sonnet 4.5", Cost: new(usd(dollars))}
}

func with(line Line, change func(*Line)) Line { change(&line); return line }

func seen(millions int64) Seen {
	return Seen{Requests: millions, InputTokens: millions * 1e6, CostUSD: decimal.NewFromInt(3 * millions)}
}

type books struct{ Input }

func newBooks() *books {
	return &books{Input{Period: both, TelemetryBegan: day1.From.Add(-Day), Prices: price.New(nil)}}
}

// add imports lines, and returns the import for changes.
func (b *books) add(lines ...Line) *Import {
	imported := Import{ID: fmt.Sprint(len(b.Imports)), At: day2.To.Add(Day), Summary: Summary{Grain: Buckets}}
	for _, line := range lines {
		line.Provider = Anthropic
		imported.Period = imported.Union(line.Period)
		b.Billed = append(b.Billed, Billed{Line: line, ImportID: imported.ID})
	}
	for _, measure := range measuresOf(&lines[0]) {
		imported.Series = append(imported.Series, Series{Anthropic, measure, imported.Period})
	}
	b.Imports = slices.Insert(b.Imports, 0, imported)
	return &b.Imports[0]
}

func (b *books) log(at time.Time, tally Tally) {
	b.Logged = append(b.Logged, Logged{at, Anthropic, model, tally})
}

// rows writes each row as billed − logged = tap + bill + price + remainder.
func (b *books) rows() []string {
	var rows []string
	for _, r := range Reconcile(&b.Input).Rows {
		text := fmt.Sprintf("%d %s %s%s: %v - %s", r.Day.Day(), r.State, strings.TrimPrefix(r.Model, model), r.Item, r.Billed.CostUSD, r.Logged.CostUSD)
		if g := r.Gap; g != nil {
			text += fmt.Sprintf(" = %s + %s + %s + %s", g.TapProven, g.BillProven, g.PriceDifference, g.Remainder)
		}
		rows = append(rows, text)
	}
	return rows
}

func TestRows(t *testing.T) {
	noModel := func(l *Line) { l.Model = "" }
	onKey := func(key string) func(*Line) { return func(l *Line) { l.Key = key } }
	for name, test := range map[string]struct {
		setUp func(*books)
		want  []string
	}{
		"usage and cost are not added, and a bucket is not a long prompt": {func(b *books) {
			b.add(tokens(day1, 10))
			b.add(cost(day1, "27"))
			b.log(day1.From, Tally{Logged: seen(6), Tapped: seen(1)})
		}, []string{"14 closed : 27 - 18 = 3 + 0 + -3 + 9"}},
		"long context": {func(b *books) {
			b.add(with(tokens(day1, 1), func(l *Line) { l.LongContext = true }))
		}, []string{"14 closed : 6 - 0 = 0 + 0 + 0 + 6"}},
		"when every token is seen, the rest is price": {func(b *books) {
			b.add(with(tokens(day1, 10), func(l *Line) { l.Usage.CacheRead = 10e6 }))
			b.log(day1.From, Tally{Logged: seen(10)})
		}, []string{"14 closed : 3 - 30 = 0 + 0 + -27 + 0"}},
		"logged and not billed, but only on days that the bill speaks for": {func(b *books) {
			b.add(cost(day1, "0"))
			b.log(day1.From, Tally{Logged: seen(1)})
			b.log(day2.From, Tally{Logged: seen(5)})
		}, []string{"14 closed : 0 - 3 = 0 + 0 + 0 + -3"}},
		"a cost without models, alone": {func(b *books) {
			b.add(with(cost(day1, "40"), noModel))
			b.log(day1.From, Tally{Logged: seen(10)})
		}, []string{"14 closed all models: 40 - 30 = 0 + 0 + 0 + 10"}},
		"a cost without models, beside the usage": {func(b *books) {
			b.add(with(cost(day1, "40"), noModel), with(cost(day1, "1"), func(l *Line) { l.Model, l.Item = "", "web search" }))
			b.add(tokens(day1, 12))
			b.log(day1.From, Tally{Logged: seen(10)})
		}, []string{
			"14 closed : 36 - 30 = 0 + 0 + 0 + 6", "14 closed rest of the bill: 4 - 0 = 0 + 0 + 4 + 0", "14 closed web search: 1 - 0 = 0 + 0 + 1 + 0",
		}},
		"an unpriced model has no gap": {func(b *books) {
			b.add(with(tokens(day1, 1), func(l *Line) { l.Model = "house" }))
		}, []string{"14 closed house: <nil> - 0"}},
		"the newer import replaces the days that it shares": {func(b *books) {
			b.add(cost(day1, "1"), cost(day2, "2"))
			b.add(cost(day2, "5"), cost(day2, "5"))
		}, []string{"15 closed : 10 - 0 = 0 + 0 + 0 + 10", "14 closed : 1 - 0 = 0 + 0 + 0 + 1"}},
		"accounts add up": {func(b *books) {
			b.add(cost(day1, "1"))
			b.add(cost(day1, "2")).Account = "lab"
		}, []string{"14 closed : 3 - 0 = 0 + 0 + 0 + 3"}},
		"hours of two imports join": {func(b *books) {
			b.add(tokens(hours(1, 2), 1), tokens(hours(2, 3), 1))
			b.add(tokens(hours(2, 3), 2), tokens(hours(3, 4), 1))
		}, []string{"14 closed : 12 - 0 = 0 + 0 + 0 + 12"}},
		"a few hours do not displace their day": {func(b *books) {
			b.add(tokens(day1, 10))
			b.add(tokens(hours(2, 3), 1))
		}, []string{"14 closed : 30 - 0 = 0 + 0 + 0 + 30"}},
		"usage of a few hours says nothing of the day's price": {func(b *books) {
			b.add(cost(day1, "30"))
			b.add(tokens(hours(2, 3), 1))
		}, []string{"14 closed : 30 - 0 = 0 + 0 + 0 + 30"}},
		"a gateway's log gives way to the provider's bill": {func(b *books) {
			b.add(cost(day1, "7"))
			b.add(cost(day1, "5"), cost(day2, "4")).Grain = GatewayCalls
			b.Billed[1].Requests, b.Billed[1].Joined = new(int64(1)), &Tally{Logged: seen(1)}
		}, []string{"15 closed : 4 - 0 = 0 + 0 + 0 + 4", "14 closed : 7 - 3 = 0 + 0 + 0 + 4"}},
		"an open day is compared up to its import": {func(b *books) {
			b.add(cost(day1, "6")).At = hours(9, 10).From
			b.log(day1.From, Tally{Logged: seen(2)})
			b.log(hours(9, 10).From, Tally{Logged: seen(50)})
		}, []string{"14 open : 6 - 6 = 0 + 0 + 0 + 0"}},
		"days before telemetry": {func(b *books) {
			b.add(cost(day1, "1"), cost(day2, "2"))
			b.TelemetryBegan = day2.From.Add(time.Hour)
		}, []string{"15 first_day : 2 - 0 = 0 + 0 + 0 + 2", "14 before_telemetry : 1 - 0"}},
		"a cost that is not split by key gives way to the key's usage": {func(b *books) {
			b.add(with(tokens(day1, 1), onKey("live")), with(tokens(day1, 9), onKey("lab")))
			b.add(cost(day1, "30"))
			b.Filter.Key = "live"
		}, []string{"14 closed : 3 - 0 = 0 + 0 + 0 + 3"}},
	} {
		b := newBooks()
		test.setUp(b)
		if diff := cmp.Diff(test.want, b.rows()); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestTotalsKeepDirectionsAndGradesApart(t *testing.T) {
	b := newBooks()
	b.add(cost(day1, "10"), with(cost(day1, "0"), func(l *Line) { l.Model = "claude-haiku-4-5" }), cost(day2, "99")).At = day2.From.Add(5 * time.Hour)
	b.log(day1.From, Tally{Logged: seen(1), Tapped: seen(1), Cut: 2, LowUSD: usd("1"), HighUSD: usd("9")})
	b.Logged = append(b.Logged, Logged{day1.From, Anthropic, "claude-haiku-4-5", Tally{Logged: seen(2), Cut: 1, HighUSD: usd("5")}})
	sum := Reconcile(&b.Input).Totals
	got := fmt.Sprint(sum.Days, sum.Provisional, sum.BilledUSD, sum.LeftOutUSD, sum.BilledNotLoggedUSD, sum.LoggedNotBilledUSD, sum.Gap)
	if want := "1 false 10 99 7 6 {1 3 0 0 true -2 {1 4 -6 -3}}"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTheCountOfRequestsNarrowsTheEstimate(t *testing.T) {
	for requests, want := range map[int64]string{1: "{0 0 6 6}", 2: "{1 5 1 5}", 3: "{5 5 1 1}"} {
		b := newBooks()
		b.add(with(tokens(day1, 3), func(l *Line) { l.Requests = &requests }))
		b.log(day1.From, Tally{Logged: seen(1), Cut: 2, LowUSD: usd("1"), HighUSD: usd("5")})
		if got := fmt.Sprint(Reconcile(&b.Input).Totals.Gap.Inferred); got != want {
			t.Errorf("%d requests billed: got %s, want %s", requests, got, want)
		}
	}
}

func TestNoOrderOfOverlappingImportsChangesATotal(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		hourly := rapid.SliceOfN(rapid.Int64Range(0, 5), 48, 48).Draw(t, "millions")
		between := func(from, to int) Line {
			var sum int64
			for _, n := range hourly[from:to] {
				sum += n
			}
			return tokens(hours(from, to), sum)
		}
		b, count := newBooks(), rapid.IntRange(1, 5).Draw(t, "imports")
		whole := rapid.IntRange(0, count-1).Draw(t, "the complete one")
		for i := range count {
			width := rapid.SampledFrom([]int{1, 24}).Draw(t, "width")
			first, end := 0, 48/width
			if i != whole {
				first = rapid.IntRange(0, end-1).Draw(t, "first")
				end = rapid.IntRange(first+1, end).Draw(t, "end")
			}
			var lines []Line
			for n := first; n < end; n++ {
				lines = append(lines, between(n*width, (n+1)*width))
			}
			b.add(lines...)
		}
		want := decimal.New(3*between(0, 48).Usage.Input, -6)
		if got := Reconcile(&b.Input).Totals.BilledUSD; !got.Equal(want) {
			t.Fatalf("billed %s, want %s", got, want)
		}
	})
}

func TestDaysWithoutRowsReplaceNothing(t *testing.T) {
	b := newBooks()
	b.add(cost(day1, "1"), cost(day2, "2"))
	newer := b.add(cost(day1, "5"), cost(day2, "0.5"))
	newer.Pauses = []Pause{{Anthropic, day2}}
	if diff := cmp.Diff([]string{"15 closed : 2 - 0 = 0 + 0 + 0 + 2", "14 closed : 5 - 0 = 0 + 0 + 0 + 5"}, b.rows()); diff != "" {
		t.Error(diff)
	}
	if shared, _ := newer.Replaces(&b.Imports[1]); shared != day1 {
		t.Errorf("it replaces %s", shared.Words())
	}
	MarkReplaced(b.Imports)
	partly := b.Imports[1].Replaced
	b.add(cost(day2, "3"))
	if MarkReplaced(b.Imports); partly != Partly || b.Imports[2].Replaced != Wholly || b.Imports[1].Replaced != "" {
		t.Errorf("replaced: %q, then %q and %q", partly, b.Imports[2].Replaced, b.Imports[1].Replaced)
	}
}

func TestUsageAndCostUnderTwoAccountsAreFlagged(t *testing.T) {
	b := newBooks()
	b.add(tokens(day1, 10))
	second := b.add(cost(day1, "30"))
	for account, want := range map[string]bool{"": false, "acme": true} {
		second.Account = account
		if _, repeats := second.MayRepeat(&b.Imports[1]); repeats != want || Reconcile(&b.Input).Totals.SplitAccounts != want {
			t.Errorf("under the account %q, the warning is %t", account, repeats)
		}
	}
}

func TestAMetersModelMeetsItsID(t *testing.T) {
	for meter, id := range map[string]string{
		"nova-2-lite": "us.amazon.nova-2-lite-v1:0", "llama-3-3-70b": "meta.llama3-3-70b-instruct-v1:0", "deepseek-r1": "us.deepseek.r1-v1:0",
		"titan-embedding-v2": "amazon.titan-embed-text-v2:0", "gpt-oss-120b": "openai.gpt-oss-120b-1:0", "qwen-3-32b": "qwen.qwen3-32b-v1:0",
		"gemini-3-pro": "publishers/google/models/gemini-3-pro-preview", "gemini-2-flash": "gemini-2.0-flash-001",
		"gemini-2.5-flash": "gemini-2.5-flash-preview-05-20", "claude-3-5-sonnet": "claude-3-5-sonnet-v2@20241022",
		"gpt-35-turbo": "gpt-3.5-turbo-0125", "gpt-5-chat": "gpt-5-chat-2025-08-07", "embedding-ada": "text-embedding-ada-002",
	} {
		if likeness(meter) != likeness(id) {
			t.Errorf("%s is %q, and %s is %q", meter, likeness(meter), id, likeness(id))
		}
	}
	for one, other := range map[string]string{"gpt-4o-mini": "o4-mini", "gpt-4.1": "gpt-4", "gpt-5": "gpt-5-mini", "gemini-2-flash": "gemini-2.5-flash"} {
		if likeness(one) == likeness(other) {
			t.Errorf("%s is taken for %s", one, other)
		}
	}
}

func TestFamily(t *testing.T) {
	for want, spellings := range map[string][]string{
		"claude-sonnet-4-5": {"Claude Sonnet 4.5", "claude-sonnet-4-5-20250929", "anthropic/claude-4.5-sonnet-20250929", "claude-sonnet-4-5@20250929"},
		"claude-sonnet-4":   {"Claude Sonnet 4", "us.anthropic.claude-sonnet-4-20250514-v1:0", "claude-sonnet-4-0", "claude-sonnet-4-20250514"},
		"claude-3-5-haiku":  {"Claude Haiku 3.5", "claude-3-5-haiku-latest"},
		"gpt-4.1-mini":      {"gpt-4.1-mini-2025-04-14", "openai/GPT-4.1-mini"},
	} {
		for _, spelling := range spellings {
			if got := Family(spelling); got != want {
				t.Errorf("%s is %s, want %s", spelling, got, want)
			}
		}
	}
}
