package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/audit/price"
	"github.com/retrylens/retrylens/internal/run"
)

func load(t *testing.T, text string) (*Config, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "retrylens.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

func TestTheManualsExampleHoweverItIsSaved(t *testing.T) {
	manual, err := os.ReadFile("../../docs/reference/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	_, example, _ := strings.Cut(string(manual), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	usd := decimal.RequireFromString
	want := &Config{
		Prices: []price.Override{
			{
				Provider: "openai", Model: "gpt-4o", From: time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC),
				Input: usd("2"), Output: usd("8"), CacheRead: new(usd("1.1")),
			},
			{Provider: "ollama", Model: "*"},
		},
		Tools: run.ToolTable{
			"post_invoice": {
				Effect: run.Write, Deduplicates: true, ReadBack: "find_invoice", Compensation: "void_invoice",
				Reference: "invoice.number", Rejections: []string{"period closed"},
			},
			"search_news": {Effect: run.Read, Optional: true},
		},
	}
	for name, text := range map[string]string{
		"as written":   example,
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(example, "\n", "\r\n"),
		"markers":      "---\n" + example + "\n---\n",
		"spellings":    strings.NewReplacer(": write", ": WRITE", "true", "Yes", "2026-03-01", "2026/3/1", "8.00", `"$8"`).Replace(example),
		"merge":        strings.Replace(example, "effect: read", "<<: {effect: read}", 1),
	} {
		got, err := load(t, text)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestEmptyFilesDeclareNothing(t *testing.T) {
	for _, text := range []string{"", "# later\n", "prices:\ntools:\n"} {
		if got, err := load(t, text); err != nil || !cmp.Equal(got, &Config{}) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

func TestMistakesNameTheLine(t *testing.T) {
	const entry = "prices:\n- model: m\n  input: 1\n"
	for text, want := range map[string]string{
		"\ntool:\n  a: {}":                                       `line 2: unknown key "tool"; the keys here are aliases, budgets,`,
		"aliases:\n  a: b\n  A: c":                               `line 3: A already has a model`,
		"tools:\n  a:\n    effect: delete":                       `line 3: expected one of [read write undeclared], not "delete"`,
		"tools:\n  a:\n    optional: maybe":                      "line 3: expected true or false",
		"tools:\n  a:\n    rejections: ['']":                     "line 3: expected some text",
		"tools:\n  a: {}\n  a: {}":                               `line 3: mapping key "a" already defined`,
		"tools:\n  a: write":                                     `line 2: expected "key: value"`,
		"tools:\n\ta: {}":                                        "line 2: found character that cannot start any token; indent with spaces",
		"tools: {}\n---\nprices: []":                             "line 3: a second YAML document",
		"prices:\n  model: m":                                    "line 2: expected a list",
		"prices:\n- model: a*b":                                  "line 2: expected a model name",
		entry:                                                    "line 2: output is missing",
		entry + "  output: -1":                                   "line 4: expected dollars",
		entry + "  output: 2,50":                                 "line 4: expected dollars",
		entry + "  output: 2.5e-6":                               "line 4: expected dollars",
		entry + "  from: 01/02/2026":                             "line 4: expected a date",
		entry + "  output: 1\n- {model: M, input: 2, output: 2}": "line 5: M already has a price on line 2",
	} {
		if got, err := load(t, text); got != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
