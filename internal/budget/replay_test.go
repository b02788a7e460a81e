package budget

import (
	"fmt"
	"testing"
	"time"

	"github.com/shopspring/decimal"
)

func TestReplayLetsAWindowSlideAndCountsNoRefusedRequest(t *testing.T) {
	dollar, start := decimal.NewFromInt(1), time.Unix(0, 0)
	b := Budget{Metric: Cost, Limit: decimal.NewFromInt(2), Per: "1m"}
	replay := b.Replay()
	// Two of every six pass. Had the refused ones counted, no later one would.
	for i := range 12 {
		at := start.Add(time.Duration(i) * 10 * time.Second)
		replay.Add(Event{At: at, Run: fmt.Sprint(i / 2), EndedWell: i < 6, Model: "m", Cost: dollar, Spend: Spend{USD: dollar}})
	}
	if got, want := fmt.Sprint(replay.Blocked), "{8 8 4 2}"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
