package alert

import "github.com/retrylens/retrylens/internal/run"

// TracePlace leads nowhere for an alert that is about no run.
func (a *Alert) TracePlace() run.TracePlace { return run.TracePlace{Run: a.RunID, Service: a.Service} }

// LinkTraces sets the alerts' TraceURL.
func LinkTraces(alerts []Alert, to run.TraceURL) {
	for i := range alerts {
		alerts[i].TraceURL = to.To(alerts[i].TracePlace())
	}
}
