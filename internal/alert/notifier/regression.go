package notifier

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/scope"
)

// regressions alerts once for each mark that a finding was fixed. Marking it again arms the watch again.
func (n *Notifier) regressions(ctx context.Context, t *alert.Trigger) (alerts []alert.Alert, err error) {
	fixes, err := n.reader.Fixes(scope.Within(ctx, t.Scope))
	for _, fix := range fixes {
		back := fix.Regression
		if back == nil || !back.Live || !t.AimsAt(fix.Target) {
			continue
		}
		a := newAlert(t, fix.ID, fix.At.Format(time.RFC3339Nano))
		a.Scope, a.Target, a.RunID, a.URL = fix.Scope.With(scope.Version, back.Version), fix.Target, back.RunID, "/runs/"+back.RunID
		subject := fix.Rule
		if fix.Target != "" {
			subject += " of " + fix.Target
		}
		a.Summary = fmt.Sprintf("%s is back in %s.", subject, cmp.Or(a.Words(), "a later run"))
		a.Cause = fmt.Sprintf("It was marked fixed on %s. %s", fix.At.UTC().Format("2 Jan 2006"), fix.Note)
		alerts = append(alerts, a)
	}
	return alerts, err
}
