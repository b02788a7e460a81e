package store

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ClickHouse/ch-go/proto"

	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store/compact"
)

// rowFormat is that of the rows that are written: their detail is the run less what their other columns hold.
// So a new field of a run is stored with no more ado. Release 1's detail, in format 1, is the whole run.
const rowFormat = 2

var details = compact.For[run.Run]()

// tries lists the arrays that hold a run's attempts.
var tries = []struct {
	prefix string
	kind   run.TargetKind
	held   []held[run.Attempt]
}{{"model_tries.", run.ModelTarget, heldOfModelTries}, {"tool_tries.", run.ToolTarget, heldOfTries}}

// WholeRun is SQL for all of a run as one column, which Detail scans.
var WholeRun = func() string {
	columns := slices.Concat([]string{"format", "detail"}, selectHeld("", "String", heldOfRuns))
	for _, t := range tries {
		columns = append(columns, selectHeld(t.prefix, "Array(String)", t.held)...)
	}
	return "formatRow('RowBinary', " + strings.Join(columns, ", ") + ")"
}()

func selectHeld[E any](prefix, textType string, fields []held[E]) []string {
	return valuesOf(fields, func(h *held[E]) string {
		if h.asText {
			return "CAST(" + prefix + h.name + " AS " + textType + ")"
		}
		return prefix + h.name
	})
}

// Detail scans WholeRun.
type Detail struct{ Into **run.Run }

// Scan implements sql.Scanner.
func (d Detail) Scan(column any) (err error) {
	encoded, _ := column.(string)
	*d.Into, err = decodeRun(encoded)
	return err
}

func decodeRun(encoded string) (*run.Run, error) {
	from := newRowReader(encoded)
	defer from.close()
	format := next(from, (*proto.Reader).UInt8)
	r, err := details.Decode(next(from, (*proto.Reader).StrBytes))
	if err != nil || format < rowFormat {
		return r, err
	}
	for _, field := range heldOfRuns {
		field.put(r, from)
	}
	for _, t := range tries {
		attempts := attemptsAt(t.kind, r)
		for _, field := range t.held {
			if count := next(from, (*proto.Reader).UVarInt); count != uint64(len(attempts)) {
				return nil, compact.ErrDamaged
			}
			for _, a := range attempts {
				field.put(a.Attempt, from)
			}
		}
	}
	if from.err != nil {
		return nil, fmt.Errorf("%w: %w", compact.ErrDamaged, from.err)
	}
	for i := range r.Calls {
		relate(&r.Calls[i], 1)
	}
	return r, nil
}

// A detailer makes one run's detail after another in the same memory.
type detailer struct {
	run       run.Run
	calls     []run.Call
	attempts  []run.Attempt
	usages    []run.Usage
	prices    []run.Price
	terms     []run.PriceTerm
	estimates []run.Estimate
	encoded   []byte
}

func (d *detailer) detailOf(r *run.Run) (_ []byte, err error) {
	// The copies point into these lists, so one that grew would keep every outgrown array alive.
	const termsPerPrice = 3
	models, tools := max(int(r.ModelAttempts), 0), max(int(r.ToolAttempts), 0)
	*d = detailer{
		run: *r, calls: d.calls[:0], attempts: slices.Grow(d.attempts[:0], models+tools), usages: slices.Grow(d.usages[:0], models),
		prices: slices.Grow(d.prices[:0], models), terms: slices.Grow(d.terms[:0], termsPerPrice*models), estimates: d.estimates[:0], encoded: d.encoded[:0],
	}
	takeHeld(heldOfRuns, &d.run)
	d.run.Calls = copyInto(&d.calls, r.Calls)
	for i := range d.run.Calls {
		call := &d.run.Calls[i]
		call.Attempts = copyInto(&d.attempts, call.Attempts)
		for j := range call.Attempts {
			a := &call.Attempts[j]
			a.Usage, a.Price, a.Estimate = copyOne(&d.usages, a.Usage), copyOne(&d.prices, a.Price), copyOne(&d.estimates, a.Estimate)
			if a.Price != nil {
				a.Price.Terms = copyInto(&d.terms, a.Price.Terms)
			}
		}
		relate(call, -1)
		for j := range call.Attempts {
			for _, t := range tries {
				if call.Attempts[j].Target.Kind == t.kind {
					takeHeld(t.held, &call.Attempts[j])
				}
			}
		}
	}
	d.encoded, err = details.Append(d.encoded, &d.run)
	return d.encoded, err
}

func copyInto[T any](spare *[]T, values []T) []T {
	if len(values) == 0 {
		return values
	}
	*spare = append(*spare, values...)
	return (*spare)[len(*spare)-len(values):]
}

func copyOne[T any](spare *[]T, value *T) *T {
	if value == nil {
		return nil
	}
	*spare = append(*spare, *value)
	return &(*spare)[len(*spare)-1]
}

// relate with a sign of -1 leaves of a call only how it differs from what its attempts suggest. With 1 it undoes that.
func relate(call *run.Call, sign int64) {
	if len(call.Attempts) == 0 {
		return
	}
	first, last := &call.Attempts[0], call.Last()
	shift(&call.Start, first.Start, sign)
	shift(&call.End, last.End, sign)
	swapWithZero(&call.Target, first.Target)
	if cost := last.Cost(); call.CostUSD.IsZero() {
		call.CostUSD = cost
	} else if call.CostUSD.Equal(cost) {
		call.CostUSD = usd{}
	}
	for i := range call.Attempts {
		if a := &call.Attempts[i]; a.Usage != nil && a.Price != nil {
			for j := range a.Price.Terms {
				term := &a.Price.Terms[j]
				swapWithZero(&term.Tokens, usualTokens(term.Label, a.Usage))
			}
		}
	}
}

// swapWithZero makes the usual value zero, and zero the usual value. It is its own inverse.
func swapWithZero[T comparable](value *T, usual T) {
	var zero T
	switch *value {
	case usual:
		*value = zero
	case zero:
		*value = usual
	}
}

// usualTokens is part of the stored format, so it must not follow a change in how terms are priced.
func usualTokens(label string, u *run.Usage) int64 {
	switch label {
	case "input":
		return u.Input - u.CacheRead - u.CacheWrite
	case "cache read":
		return u.CacheRead
	case "output":
		return u.Output
	}
	return 0
}
