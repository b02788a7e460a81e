package budget

import (
	"slices"
	"time"

	"github.com/shopspring/decimal"
)

// Tally is a spend and how many runs, tasks or windows had it.
type Tally struct {
	Spend
	Count int64
}

// Slice is what was spent in one step of time. Number counts steps from 1970.
type Slice struct {
	Spend
	Number int64
}

// stepsPerWindow is how finely a preview slides its window.
const stepsPerWindow = 20

// Step is the length of the slices that PreviewWindows takes.
func (b *Budget) Step() time.Duration { return b.Window() / stepsPerWindow }

// Preview is how a budget would have fared. The JSON names are those of the API.
type Preview struct {
	// Total counts the runs, the tasks, or the windows with any traffic.
	Total int64 `json:"total"`
	// Fired counts the alerts. A window that stays over the limit alerts once.
	Fired  int64           `json:"fired"`
	Median decimal.Decimal `json:"median"`
	P95    decimal.Decimal `json:"p95"`
	P99    decimal.Decimal `json:"p99"`
	Max    decimal.Decimal `json:"max"`
	Bins   []Bin           `json:"bins"`
}

// Bin counts the values above the bin before, up to and with UpTo.
type Bin struct {
	UpTo   decimal.Decimal `json:"up_to"`
	Within int64           `json:"within"`
	Over   int64           `json:"over"`
}

// Preview sets the limit against the spend of runs or tasks.
func (b *Budget) Preview(tallies []Tally) Preview {
	type point struct {
		value decimal.Decimal
		count int64
	}
	p := Preview{Bins: []Bin{}}
	points := make([]point, len(tallies))
	for i, tally := range tallies {
		points[i] = point{b.Metric.Of(tally.Spend), tally.Count}
		p.Total += tally.Count
	}
	slices.SortFunc(points, func(a, b point) int { return a.value.Cmp(b.value) })
	var below int64
	for _, at := range points {
		for percent, quantile := range map[int64]*decimal.Decimal{50: &p.Median, 95: &p.P95, 99: &p.P99, 100: &p.Max} {
			if below*100 < p.Total*percent {
				*quantile = at.value
			}
		}
		below += at.count
		for len(p.Bins) == 0 || at.value.GreaterThan(p.Bins[len(p.Bins)-1].UpTo) {
			p.Bins = append(p.Bins, Bin{UpTo: b.Metric.edge(len(p.Bins))})
		}
		if bin := &p.Bins[len(p.Bins)-1]; at.value.GreaterThan(b.Limit) {
			bin.Over += at.count
			p.Fired += at.count
		} else {
			bin.Within += at.count
		}
	}
	return p
}

// edge is the upper end of a bin. Retries have a long tail, so the edges grow 1, 2, 5, 10.
func (m Metric) edge(bin int) decimal.Decimal {
	first, exponent := []float64{0, 1, 2, 3, 5}, 1
	switch m {
	case RetryCost, Waste, Cost:
		first, exponent = []float64{0}, -3
	case Multiplication:
		first = []float64{1, 1.25, 1.5, 2, 3, 5}
	}
	if bin < len(first) {
		return decimal.NewFromFloat(first[bin])
	}
	bin -= len(first)
	return decimal.New([]int64{1, 2, 5}[bin%3], int32(exponent+bin/3))
}

// PreviewWindows sets the limit against slices in order of time. The distribution is that of
// windows laid end to end, and Fired that of a sliding one.
func (b *Budget) PreviewWindows(sliced []Slice) Preview {
	var windows []Tally
	for i, slice := range sliced {
		if i == 0 || slice.Number/stepsPerWindow != sliced[i-1].Number/stepsPerWindow {
			windows = append(windows, Tally{Count: 1})
		}
		last := &windows[len(windows)-1]
		last.Spend = last.Plus(slice.Spend)
	}
	p := b.Preview(windows)
	p.Fired = 0
	var inWindow Spend
	var firing bool
	for enter, leave := 0, 0; leave < len(sliced); {
		now := sliced[leave].Number + stepsPerWindow
		if enter < len(sliced) && sliced[enter].Number <= now {
			now, inWindow = sliced[enter].Number, inWindow.Plus(sliced[enter].Spend)
			enter++
		}
		if sliced[leave].Number+stepsPerWindow == now {
			inWindow = inWindow.Minus(sliced[leave].Spend)
			leave++
		}
		over := b.Passed(inWindow)
		if over && !firing {
			p.Fired++
		}
		firing = over
	}
	return p
}
