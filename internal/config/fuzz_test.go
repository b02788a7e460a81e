package config

import (
	"strings"
	"testing"
)

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"prices:\n- &p {provider: openai, model: gpt-4o, from: 2026-03-01, input: 2, output: 8.5}\n- {<<: *p, model: o3}\n",
		"tools:\n  pay: &t {effect: write, compensation: refund}\n  refund: *t\n",
		"budgets:\n- {name: a, metric: retries, limit: 3, per: 1h, notify: [{type: webhook, url: 'http://127.0.0.1/'}]}\n",
		"---\nwatches:\n- {name: b, event: unknown_write}\n---\n",
		"prices: &a [*a]\n",
		"tools: &a {<<: *a}\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		c, err := parse(strings.NewReader(text))
		if (c == nil) == (err == nil) {
			t.Fatalf("a file must be read whole or not at all: %v, %v", c, err)
		}
		for i := 0; err == nil && i < len(c.Prices); i++ {
			if price := c.Prices[i]; price.Input.IsNegative() || price.Output.IsNegative() || len(price.Input.String()) > 100 {
				t.Errorf("accepted the price %+v", price)
			}
		}
	})
}
