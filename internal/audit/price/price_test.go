package price

import (
	"fmt"
	"math"
	"sync"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/audit"
	"github.com/retrylens/retrylens/internal/run"
)

var (
	_ audit.Pricer = (*Catalogue)(nil)

	million = run.Usage{Input: 1e6, Output: 1e6}
	today   = date("2026-12-01")
)

func date(text string) time.Time {
	at, err := time.Parse(time.DateOnly, text)
	if err != nil {
		panic(err)
	}
	return at
}

func inTier(tier string) run.Usage { return run.Usage{Input: 1e6, Output: 1e6, Tier: tier} }

type costCase struct {
	provider, model string
	at              time.Time
	usage           run.Usage
	want            string
}

func checkCosts(t *testing.T, catalogue *Catalogue, cases []costCase) {
	t.Helper()
	for _, c := range cases {
		got := "unpriced"
		if price := catalogue.Price(c.provider, c.model, c.at, c.usage); price != nil {
			got = price.USD.String()
			var sum decimal.Decimal
			for _, term := range price.Terms {
				sum = sum.Add(term.PerMillion.Mul(decimal.NewFromInt(term.Tokens)).Shift(-6))
			}
			if !sum.Equal(price.USD) {
				t.Errorf("%+v: terms add up to %s, not %s", c, sum, got)
			}
		}
		if got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestListPrices(t *testing.T) {
	const sonnet = "claude-sonnet-4-5"
	offPeakEnds := date("2025-06-01").Add(30 * time.Minute).In(time.FixedZone("", 8*3600))
	checkCosts(t, New(nil), []costCase{
		{"openai", "o3", date("2025-06-10").Add(-1), million, "50"},
		{"openai", "o3", date("2025-06-10"), million, "10"},
		{"openai", "o3", date("2026-10-14"), inTier("batch"), "5"},
		{"openai", "o3", date("2026-10-13"), inTier("batch"), "10"},
		{"openai", "o3", today, inTier("flex"), "5"},
		{"openai", "o3", today, inTier("priority"), "17.5"},
		{"anthropic", sonnet, today, run.Usage{Input: 200_000, Output: 1000}, "0.615"},
		{"anthropic", sonnet, today, run.Usage{Input: 200_001, Output: 1000}, "1.222506"},
		{"anthropic", sonnet, today, run.Usage{Input: 10_000, CacheRead: 4000, CacheWrite: 5000, CacheWrite1h: 2000, Output: 100}, "0.02895"},
		{"deepseek", "deepseek-chat", offPeakEnds.Add(-1), million, "0.685"},
		{"deepseek", "deepseek-chat", offPeakEnds, million, "1.37"},
		{"openai", "gpt-4o", today, run.Usage{Input: 1e6, CacheWrite: 5e5}, "2.5"},
		{"openai", "gpt-4o", today, run.Usage{Input: math.MinInt64, CacheRead: 1e6, Output: -1}, "1.25"},
		{"openai", "gpt-4o", today, run.Usage{Output: math.MaxInt64}, "92233720368547.75807"},
		{"openai", "whisper-1", today, million, "unpriced"},
		{"github-copilot", "gpt-4o", today, million, "unpriced"},
		{"openrouter", "deepseek/deepseek-r1:free", today, million, "0"},
	})
}

func TestNames(t *testing.T) {
	const bedrock = "aws regional.anthropic.claude-sonnet-4-5-20250929-v1:0"
	for n, want := range map[name]string{
		{"", "gpt-4o"}:                                     "openai gpt-4o",
		{"", "text-embedding-3-small"}:                     "openai text-embedding-3-small",
		{"OpenAI.responses", " GPT-4o-20240806"}:           "openai gpt-4o",
		{"az.ai.openai", "gpt-4o"}:                         "azure gpt-4o",
		{"litellm", "azure/gpt-4o"}:                        "azure gpt-4o",
		{"openai", "openai/gpt-4o"}:                        "openai gpt-4o",
		{"openrouter.chat", "openai/gpt-4o"}:               "openrouter openai/gpt-4o",
		{"", "openrouter/openai/gpt-4o"}:                   "openrouter openai/gpt-4o",
		{"gcp.gemini", "models/gemini-2.5-pro"}:            "google gemini-2.5-pro",
		{"gcp.vertex_ai", "gemini-2.5-flash-lite"}:         "google gemini-2.5-flash-lite",
		{"openai", "models/gemini-2.5-pro"}:                "google gemini-2.5-pro",
		{"anthropic.messages", "claude-sonnet-4-5"}:        "anthropic claude-sonnet-4-5",
		{"openai", "claude-sonnet-4-5"}:                    "anthropic claude-sonnet-4-5",
		{"openai", "deepseek-chat"}:                        "deepseek deepseek-chat",
		{"aws.bedrock", "claude-sonnet-4-5-20250929"}:      bedrock,
		{"", "us.anthropic.claude-sonnet-4-5-20250929-v1"}: bedrock,
		{"ollama", "deepseek-r1"}:                          "",
		{"openai", "ollama/deepseek-r1"}:                   "",
		{"openai", "deepseek-r1:8b"}:                       "",
		{"groq", "gpt-4o"}:                                 "",
		{"openai", "our-own-model"}:                        "",
		{"", ""}:                                           "",
	} {
		var got string
		if price := New(nil).Price(n.provider, n.model, today, run.Usage{Input: 1}); price != nil {
			got = price.Provider + " " + price.Model
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", n, got, want)
		}
	}
}

func TestOverrides(t *testing.T) {
	usd := decimal.NewFromInt
	checkCosts(t, New([]Override{
		{Model: "o3", Input: usd(1)},
		{Model: "o3", From: today, Input: usd(2)},
		{Model: "o3", Provider: "azure", Input: usd(3)},
		{Model: "o3", Tier: "batch", Input: usd(4)},
		{Model: "gpt-4o", From: today, Input: usd(5), CacheRead: new(usd(1))},
		{Model: "*", Provider: "Ollama"},
		{Model: "Llama*", Input: usd(6)},
	}), []costCase{
		{"openai", "o3-2025-04-16", today.Add(-1), million, "1"},
		{"", "openai/o3", today, million, "2"},
		{"az.ai.openai", "o3", today, million, "3"},
		{"openai", "o3", today, inTier("batch"), "4"},
		{"openai", "gpt-4o", today.Add(-1), million, "12.5"},
		{"openai", "gpt-4o", today, run.Usage{Input: 3e6, CacheRead: 1e6, CacheWrite: 1e6}, "11"},
		{"openai", "gpt-4o-mini", today, million, "0.75"},
		{"ollama.chat", "qwen3:8b", today, million, "0"},
		{"ollama", "llama3", today, million, "6"},
	})
}

func TestAliases(t *testing.T) {
	checkCosts(t, Book{
		Overrides: []Override{{Model: "house", Input: decimal.NewFromInt(7)}},
		Aliases:   map[string]string{"Smart": "anthropic/claude-opus-5-5", "prod-eu": "o3", "mine": "house", "gpt-4o": "o3"},
	}.Catalogue(), []costCase{
		{"openai", "smart", today, million, "24"},
		{"groq", "SMART", today, million, "24"},
		{"azure.ai.openai", "prod-eu", today, million, "10"},
		{"openai", "mine", today, million, "7"},
		{"openai", "gpt-4o", today, million, "10"},
		{"openai", "smarter", today, million, "unpriced"},
	})
}

func TestManyNamesKeepMemoryBounded(t *testing.T) {
	catalogue := New(nil)
	var workers sync.WaitGroup
	for worker := range 4 {
		workers.Go(func() {
			for i := range maxRemembered / 2 {
				checkCosts(t, catalogue, []costCase{
					{"groq", fmt.Sprint(worker, "-", i), today, million, "unpriced"},
					{"openai", "o3", today, million, "10"},
				})
			}
		})
	}
	workers.Wait()
	if n := len(catalogue.remembered); n > maxRemembered {
		t.Errorf("%d names remembered", n)
	}
}

func BenchmarkPrice(b *testing.B) {
	catalogue := New(nil)
	for b.Loop() {
		catalogue.Price("openai.chat", "gpt-4o-2024-08-06", today, run.Usage{Input: 3771, CacheRead: 1024, Output: 210})
	}
}
