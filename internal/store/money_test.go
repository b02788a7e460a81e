package store_test

import (
	"errors"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store"
	"github.com/retrylens/retrylens/internal/store/storetest"
)

func TestAmountsAreStoredExactlyOrRefused(t *testing.T) {
	s := storetest.Open(t)
	costing := func(number int, usd string) *run.Run {
		call := storetest.Call(storetest.Model, time.Now())
		call.CostUSD = decimal.RequireFromString(usd)
		return storetest.Run(number, call)
	}
	for number, usd := range []string{
		"0", "0.000000000000000001", "0.0125", "18.446744073709551616", "999999999999999999", "1e19", "-0.25", "-1e19",
		"0.1234567890123456789999", "99999999999999999999.999999999999999999",
	} {
		r := costing(number, usd)
		storetest.Write(t, s, r)
		var total, ofTarget decimal.Decimal
		err := s.Conn.QueryRow(t.Context(), `SELECT cost_usd, targets.cost_usd[1] FROM runs WHERE id = ?`, r.ID).Scan(&total, &ofTarget)
		if want := r.CostUSD.Truncate(18); err != nil || !total.Equal(want) || !ofTarget.Equal(want) {
			t.Errorf("$%s was stored as %s and %s (%v)", usd, total, ofTarget, err)
		}
	}
	// The amount that does not fit comes after a block has been sent.
	var rows []store.Row
	for number := range 1000 {
		rows = append(rows, storetest.Row(costing(1000+number, "1")))
	}
	err := s.WriteRuns(t.Context(), append(rows, storetest.Row(costing(2000, "1e20"))))
	if stored, _ := s.Runs(t.Context(), "cost_usd = 1"); !errors.Is(err, store.ErrUnstorable) || len(stored) > 0 {
		t.Errorf("%v, with %d runs stored", err, len(stored))
	}
	if err := s.WriteRuns(t.Context(), rows); err != nil {
		t.Fatal(err)
	}
	if stored, err := s.Runs(t.Context(), "cost_usd = 1 AND models = ['gpt-4o'] AND model_tries.input_tokens = [4000]"); len(stored) != len(rows) {
		t.Errorf("%d runs of several blocks were stored (%v)", len(stored), err)
	}
}

func TestARunOfManyTargetsHasOneTallyForEach(t *testing.T) {
	s := storetest.Open(t)
	const targets = 40
	var calls []run.Call
	for i := range 3 * targets {
		calls = append(calls, storetest.Call(run.Target{Kind: run.ToolTarget, Name: string(rune('A' + i%targets))}, time.Now(), 2))
	}
	storetest.Write(t, s, storetest.Run(1, calls...))
	if found, err := s.Runs(t.Context(), "length(targets.name) = ? AND arrayAll((c, a) -> c = 3 AND a = 6, targets.calls, targets.attempts)", targets); len(found) != 1 {
		t.Errorf("the tallies are wrong (%v)", err)
	}
}
