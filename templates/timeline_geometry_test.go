package templates

import (
	"strings"
	"testing"
	"time"

	"github.com/retrylens/retrylens/internal/run"
	"github.com/retrylens/retrylens/internal/store/storetest"
)

var noon = time.Date(2025, 3, 4, 12, 0, 0, 0, time.UTC)

func TestEachLayerFansOutByItsFactor(t *testing.T) {
	call := storetest.Call(storetest.Tool, noon, 3, 3, 3, 3, 3)
	for depth, f := range fans(&call, newAxis(call.Start, call.End).place(call.Attempts)) {
		if firsts, repeats := strings.Count(f.Firsts, "M"), strings.Count(f.Repeats, "M"); firsts != f.TriesIn || firsts+repeats != f.TriesOut {
			t.Errorf("layer %d draws %d first tries and %d repeats, for %+v", depth, firsts, repeats, f.Layer)
		}
	}
}

func TestUntimedAttemptsShareTheirBounds(t *testing.T) {
	untimed := run.Attempt{Start: noon, End: noon.Add(time.Second), Untimed: true}
	extents := newAxis(untimed.Start, untimed.End).place([]run.Attempt{untimed, untimed, untimed, untimed})
	for i, e := range extents {
		if e.from != float64(i)/4 || e.to > float64(i+1)/4 {
			t.Errorf("attempt %d lies at %v", i, e)
		}
	}
}

func TestSkewedAttemptsStayInThePicture(t *testing.T) {
	attempts := []run.Attempt{{}, {Start: noon, End: noon.Add(-time.Hour)}, {Start: noon.Add(time.Hour), End: noon.Add(2 * time.Hour)}}
	for _, clock := range []axis{newAxis(noon, noon), newAxis(noon, noon.Add(time.Minute))} {
		for _, e := range clock.place(attempts) {
			if !(e.from >= 0 && e.to <= 1 && e.width() > 0) {
				t.Errorf("%v is outside", e)
			}
		}
	}
}

func TestAStormIsThinnedButKeepsItsEnding(t *testing.T) {
	call := storetest.Call(storetest.Tool, noon, 100, 100)
	shown := drawn(&call, newAxis(call.Start, call.End).place(call.Attempts))
	if len(shown) > 1001 || shown[len(shown)-1] != call.Retries() {
		t.Errorf("%d attempts drawn, the last being %d", len(shown), shown[len(shown)-1])
	}
}
