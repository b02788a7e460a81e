package compact_test

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"pgregory.net/rapid"

	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store/compact"
)

func TestAnyRunKeepsItsJSON(t *testing.T) {
	codec := compact.For[run.Run]()
	text := rapid.OneOf(rapid.StringN(0, 8, -1), rapid.StringMatching(`[0-9a-f]{16}|[0-9a-f]{32}|[0-9A-F]{16}|v1:[0-9a-f]{16,50}|[ab]{1,2}`))
	moment := rapid.Custom(func(t *rapid.T) time.Time {
		seconds := rapid.SampledFrom([]int64{time.Time{}.Unix(), 0, 1_800_000_000, 1_800_000_007, 30_000_000_000}).Draw(t, "seconds")
		return time.Unix(seconds, rapid.Int64Range(0, 2).Draw(t, "nanoseconds")).UTC()
	})
	amount := rapid.Map(rapid.StringMatching(`-?[0-9]{1,22}\.[0-9]{1,20}`), decimal.RequireFromString)
	runs := rapid.MakeCustom[run.Run](rapid.MakeConfig{Types: map[reflect.Type]*rapid.Generator[any]{
		reflect.TypeFor[string](): text.AsAny(), reflect.TypeFor[time.Time](): moment.AsAny(), reflect.TypeFor[decimal.Decimal](): amount.AsAny(),
		reflect.TypeFor[float64](): rapid.Float64Range(0, 1e9).AsAny(),
	}})
	for seed := range 40 {
		before := runs.Example(seed)
		encoded, err := codec.Append(nil, &before)
		if err != nil {
			t.Fatal(err)
		}
		after, err := codec.Decode(encoded)
		if err != nil {
			t.Fatal(err)
		}
		if want, got := asJSON(t, before), asJSON(t, after); got != want {
			t.Fatalf("seed %d:\n got %s\nwant %s", seed, got, want)
		}
	}
}

func asJSON(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

type sample struct {
	ID     string          `json:"id"`
	Times  []time.Time     `json:"times"`
	Wait   *time.Duration  `json:"wait"`
	USD    decimal.Decimal `json:"usd"`
	Factor float64         `json:"factor"`
	Cut    bool            `json:"cut"`
}

// stored is a sample as the first release wrote it.
const stored = "260b50678ceee583ddfc00ecfd9402060a0802000000f067aa0ba902b7a080a09a0d000a00fa010780808080808080f87f"

func TestStoredBytesStayReadableAfterFieldsAreAddedAndMoved(t *testing.T) {
	type later struct {
		Cut    bool            `json:"cut"`
		Added  string          `json:"added,omitempty"`
		Factor float64         `json:"factor"`
		Cost   decimal.Decimal `json:"usd"`
		Wait   *time.Duration  `json:"wait"`
		Times  []time.Time     `json:"times"`
		ID     string          `json:"id"`
	}
	encoded, _ := hex.DecodeString(stored)
	value, err := compact.For[later]().Decode(encoded)
	const want = `{"cut":true,"factor":1.5,"usd":"0.0125","wait":0,` +
		`"times":["2026-03-01T09:00:00Z","2026-03-01T09:00:00.000000005Z","2026-03-01T09:00:00Z"],"id":"00f067aa0ba902b7"}`
	if got := asJSON(t, value); err != nil || got != want {
		t.Errorf("%v: %s", err, got)
	}
}

func TestDamageIsAnError(t *testing.T) {
	codec := compact.For[sample]()
	whole, _ := hex.DecodeString(stored)
	for size := range whole {
		if _, err := codec.Decode(whole[:size]); !errors.Is(err, compact.ErrDamaged) {
			t.Errorf("the first %d bytes: %v", size, err)
		}
	}
	if _, err := compact.For[struct{ Other int }]().Decode(whole); !errors.Is(err, compact.ErrDamaged) {
		t.Errorf("as another type: %v", err)
	}
	if _, err := codec.Append(nil, &sample{Factor: math.NaN()}); err == nil {
		t.Error("NaN was stored")
	}
}
