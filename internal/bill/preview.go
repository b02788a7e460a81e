package bill

import (
	"slices"
	"time"

	"github.com/shopspring/decimal"
)

// BilledUSD is what the given providers billed, with tokens at list price where no cost is known.
func (in *Input) BilledUSD(providers []string) (sum decimal.Decimal) {
	for _, row := range Reconcile(in).Rows {
		if row.Billed.CostUSD != nil && slices.Contains(providers, row.Provider) {
			sum = sum.Add(*row.Billed.CostUSD)
		}
	}
	return sum
}

// AddUp sums a file's like lines between edges, as they would be read once stored.
func AddUp(importID string, lines []Line, edges []time.Time) []Billed {
	type like struct {
		Line
		tier                           string
		hasUsage, hasCost, hasQuantity bool
	}
	var sums []Billed
	position := map[like]int{}
	for _, line := range lines {
		key := like{Line: line, hasUsage: line.Usage != nil, hasCost: line.Cost != nil, hasQuantity: line.Meter.Tokens != nil}
		key.Period, key.Scope = DayOf(line.From), Scope{}
		key.Requests, key.Usage, key.Cost, key.Meter.Tokens = nil, nil, nil, nil
		if next, _ := slices.BinarySearchFunc(edges, line.From.Add(1), time.Time.Compare); next > 0 && edges[next-1].After(key.From) {
			key.From = edges[next-1]
		}
		if line.Usage != nil {
			key.tier, line.Usage = line.Usage.Tier, new(*line.Usage)
		}
		i, seen := position[key]
		if !seen {
			position[key], sums = len(sums), append(sums, Billed{Line: line, ImportID: importID})
			continue
		}
		sum := &sums[i]
		sum.Period = sum.Union(line.Period)
		addMoney(&sum.Cost, line.Cost)
		addCount(&sum.Meter.Tokens, line.Meter.Tokens)
		if u, more := sum.Usage, line.Usage; u != nil {
			u.Input, u.Output, u.CacheRead = u.Input+more.Input, u.Output+more.Output, u.CacheRead+more.CacheRead
			u.CacheWrite, u.CacheWrite1h = u.CacheWrite+more.CacheWrite, u.CacheWrite1h+more.CacheWrite1h
		}
	}
	return sums
}
