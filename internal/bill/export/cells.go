package export

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/bill/sheet"
	"github.com/retrylens/retrylens/internal/run"
)

// required fails the row when a cell that the format always fills is empty.
func required[T any](row *sheet.Row, name string, read func(string) *T) T {
	value := read(name)
	if value == nil {
		row.Failf(name, "the value is missing")
		return *new(T)
	}
	return *value
}

func count(row *sheet.Row, name string) int64 { return required(row, name, row.Count) }

// countOrZero reads a part of a total, which older exports and models without a cache leave out.
func countOrZero(row *sheet.Row, name string) int64 {
	if n := row.Count(name); n != nil {
		return *n
	}
	return 0
}

// optionalUsage returns nil for a row with neither count.
func optionalUsage(row *sheet.Row, input, output string) *run.Usage {
	if row.Text(input, output) == "" {
		return nil
	}
	return &run.Usage{Input: count(row, input), Output: count(row, output)}
}

func requireDollars(row *sheet.Row, name string) {
	if currency := row.Word(name); currency != "" && currency != "usd" && currency != "$" {
		row.Failf(name, "the currency is %s, and only US dollars can be compared", row.Text(name))
	}
}

// tierOf maps a provider's name for a service tier to the price catalogue's.
func tierOf(name string) string {
	for _, tier := range []string{"batch", "flex", "priority", "fast"} {
		if strings.HasPrefix(name, tier) {
			return tier
		}
	}
	return ""
}

// between reads a bucket's bounds from two columns.
func between(row *sheet.Row, from, to string) (bill.Period, error) {
	start, startErr := row.Time(from)
	end, endErr := row.Time(to)
	return bill.Period{From: start, To: end}, cmp.Or(startErr, endErr)
}

func startingAt(column string) func(*sheet.Row) (bill.Period, error) {
	return func(row *sheet.Row) (bill.Period, error) {
		start, err := row.Time(column)
		return bill.Period{From: start}, err
	}
}

func dayIn(column string) func(*sheet.Row) (bill.Period, error) {
	return func(row *sheet.Row) (bill.Period, error) {
		t, err := row.Time(column)
		return bill.DayOf(t), err
	}
}

// instant is the period of a single call: the second in which it was made.
func instant(t time.Time) bill.Period {
	t = t.Truncate(time.Second)
	return bill.Period{From: t, To: t.Add(time.Second)}
}

var secretKey = regexp.MustCompile(`^sk-[\w-]{16,}$`)

// keyLabel hides a key that stands where its name or hash belongs.
func keyLabel(key string) string {
	if secretKey.MatchString(key) && strings.ContainsAny(key, "0123456789") {
		return "sk-…" + key[len(key)-4:]
	}
	return key
}
