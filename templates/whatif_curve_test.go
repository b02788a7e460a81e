package templates

import (
	"testing"

	"github.com/retrylens/retrylens/internal/whatif"
)

func TestTheLastRowOfACurveCountsCalls(t *testing.T) {
	var curve whatif.Curve
	// Of ten calls, one succeeds at each of eight attempts.
	for reached := int64(10); reached > 2; reached-- {
		curve.Attempts = append(curve.Attempts, whatif.Odds{Reached: reached, Succeeded: 1})
	}
	if rows := oddsRows(&curve); rows[len(rows)-1] != (oddsRow{"6–8", whatif.Odds{Reached: 5, Succeeded: 3}}) {
		t.Errorf("the rows are %v", rows)
	}
}
