package format

import (
	"testing"
	"time"

	"github.com/shopspring/decimal"
)

func TestMoney(t *testing.T) {
	for usd, want := range map[string]string{
		"0": "$0", "0.5": "$0.50", "0.999999": "$1.00", "0.12345": "$0.123", "0.00000015": "$0.00000015",
		"0.004567000": "$0.00457", "1234567.895": "$1,234,567.90", "-2": "−$2.00", "1e3": "$1,000.00",
	} {
		if got := Money(decimal.RequireFromString(usd)); got != want {
			t.Errorf("Money(%s) = %s, want %s", usd, got, want)
		}
	}
}

func TestDuration(t *testing.T) {
	for text, want := range map[string]string{
		"0s": "0 s", "20us": "<0.1 ms", "1.26ms": "1.3 ms", "999.7ms": "1 s", "1.254s": "1.25 s",
		"59.99s": "1 min", "200s": "3 min 20 s", "59m59.9s": "1 h", "50h": "2 d 2 h",
	} {
		d, err := time.ParseDuration(text)
		if got := Duration(d); err != nil || got != want {
			t.Errorf("Duration(%s) = %s, %v, want %s", text, got, err, want)
		}
	}
}

func TestCountsAndRatios(t *testing.T) {
	for _, pair := range [][2]string{
		{Plural(1, "retry"), "1 retry"}, {Plural(1200, "retry"), "1,200 retries"}, {Plural(0, "day"), "0 days"},
		{Compact(999), "999"}, {Compact(12345), "12.3k"}, {Compact(999_999), "1M"},
		{Times(1), "1×"}, {Times(1.001), "1.00×"}, {Times(4.0 / 3), "1.33×"}, {Times(243), "243×"},
		{Percent(1, 1000), "<1%"}, {Percent(999, 1000), ">99%"}, {Percent(1, 3), "33%"}, {Percent(0, 0), "–"},
	} {
		if pair[0] != pair[1] {
			t.Errorf("got %s, want %s", pair[0], pair[1])
		}
	}
}
