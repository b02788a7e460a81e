package audit_test

import (
	"strconv"
	"testing"

	"github.com/retrylens/retrylens/internal/audit/audittest"
	"github.com/retrylens/retrylens/internal/evidence"
)

// joined makes a tap record what the joiner writes: with no parent and, for an attempt's last
// request, with that attempt's end.
func joined(tap span, attempt ...span) {
	tap.Parent = evidence.SpanID{}
	for _, a := range attempt {
		tap.With(evidence.TapAttemptEnd, strconv.FormatInt(a.End, 10))
	}
}

func TestTheTapsClockChangesNoFigure(t *testing.T) {
	const minute = 60_000
	for name, test := range map[string]struct {
		widest   int
		attempts int64
		build    func(root span, behind int)
	}{
		"joined calls, short and close together": {minute, 10, func(root span, behind int) {
			for at := 0; at < 100; at += 10 {
				joined(root.Tap(200, at+1-behind, at+8-behind).Usage(1000, 100), root.Turn(at, at+9))
			}
		}},
		"joined under another name of the model": {minute, 1, func(root span, behind int) {
			joined(root.Tap(200, 1-behind, 799-behind).Usage(1000, 100), root.Turn(0, 800).With("gen_ai.request.model", "gpt-4"))
		}},
		"a failed call, then its retry": {minute, 2, func(root span, behind int) {
			root.Model(0, 20).Fails("Error code: 503")
			joined(root.Tap(503, 1-behind, 19-behind))
			joined(root.Tap(200, 31-behind, 49-behind).Usage(1000, 100), root.Turn(30, 50))
		}},
		"resends with HTTP spans": {minute, 2, func(root span, behind int) {
			turn := root.Turn(0, 50)
			turn.Chat(503, 1, 20)
			joined(root.Tap(503, 2-behind, 19-behind))
			joined(root.Tap(200, 31-behind, 48-behind).Usage(1000, 100), turn.Chat(200, 30, 49))
		}},
		"an HTTP span and no model span": {minute, 1, func(root span, behind int) {
			joined(root.Tap(200, 1-behind, 799-behind).Usage(1000, 100), root.Chat(200, 0, 800))
		}},
		"a traceparent that names only the root": {200, 2, func(root span, behind int) {
			for _, at := range []int{0, 810} {
				root.Turn(at, at+800)
				root.Tap(200, at+1-behind, at+799-behind).Usage(1000, 100)
			}
		}},
	} {
		var want string
		for _, behind := range []int{0, 30, -30, test.widest, -test.widest} {
			root := audittest.Root(2000)
			test.build(root, behind)
			audited := root.Audit(nil)
			if behind == 0 {
				want = money(audited)
			}
			if got := money(audited); got != want || audited.ModelAttempts != test.attempts {
				t.Errorf("%s, the tap %d ms behind: %d attempts, %s; want %d, %s", name, behind, audited.ModelAttempts, got, test.attempts, want)
			}
		}
	}
}
