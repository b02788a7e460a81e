package notifier

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/bill"
	"github.com/retrylens/retrylens/internal/budget"
	"github.com/retrylens/retrylens/internal/format"
	"github.com/retrylens/retrylens/internal/scope"
	"github.com/retrylens/retrylens/query"
)

// lasting starts an alert that resolves. Each time the condition begins, it is a new one.
func (n *Notifier) lasting(t *alert.Trigger, service string) alert.Alert {
	a := newAlert(t, service, n.now().Format(time.RFC3339Nano))
	a.Service, a.Lasting = service, true
	return a
}

func (n *Notifier) windowOver(ctx context.Context, t *alert.Trigger) ([]alert.Alert, error) {
	shares, err := n.reader.WindowShares(ctx, &t.Budget, n.now())
	if err != nil {
		return nil, err
	}
	// Telemetry and a provisional run can tell of the same requests, so the two are never added.
	counted, spent := sumShares(shares, func(s *query.WindowShare) bool { return !s.Provisional })
	if !isOver(t, spent) {
		counted, spent = sumShares(shares, func(s *query.WindowShare) bool { return s.TapOnly })
	}
	if !isOver(t, spent) {
		return nil, nil
	}
	blamed := t.Metric.Blamed()
	most := slices.MaxFunc(counted, func(a, b query.WindowShare) int { return blamed.Of(a.Spend).Cmp(blamed.Of(b.Spend)) })
	a := n.lasting(t, t.Service)
	a.Target, a.RunID, a.URL = most.Target, most.WorstRun, "/runs/"+most.WorstRun
	a.Value, a.Limit = t.Metric.Of(spent).String(), t.Limit.String()
	a.Summary = fmt.Sprintf("%s reached %s.", cmp.Or(t.Words(), "All services together"), t.Excess(spent))
	a.Cause = fmt.Sprintf("%s of %s took %s, in %s.",
		most.Target, most.Service, t.Metric.Share(most.Spend), format.Plural(most.Runs, "run"))
	return []alert.Alert{a}, nil
}

// sumShares adds up the shares that count: for each service and target, and for all.
func sumShares(shares []query.WindowShare, counts func(*query.WindowShare) bool) (sums []query.WindowShare, all budget.Spend) {
	for _, share := range shares {
		if !counts(&share) {
			continue
		}
		all = all.Plus(share.Spend)
		if last := len(sums) - 1; last >= 0 && sums[last].Service == share.Service && sums[last].Target == share.Target {
			sums[last].Spend, sums[last].Runs = sums[last].Plus(share.Spend), sums[last].Runs+share.Runs
		} else {
			sums = append(sums, share)
		}
	}
	return sums, all
}

func (n *Notifier) overdueCases(ctx context.Context, t *alert.Trigger) (alerts []alert.Alert, err error) {
	overdue, err := n.reader.OverdueCases(ctx, t, n.now().Add(-t.Patience()))
	for i := range overdue {
		c := &overdue[i]
		if c.Grown {
			alerts = append(alerts, grownAlert(t, c, fmt.Sprintf("A decided case of %s in %s has had new evidence for over %s.",
				c.Tool, c.Service, format.Duration(t.Patience()))))
			continue
		}
		alerts = append(alerts, caseAlert(t, &c.Record, fmt.Sprintf("A case of %s in %s has been open for %s, past the limit of %s.",
			c.Tool, c.Service, format.Duration(n.now().Sub(c.Opened)), format.Duration(t.Patience()))))
	}
	return alerts, err
}

const (
	// silenceMemory is how long past its patience a service that fell silent is still noticed.
	silenceMemory = 24 * time.Hour
	// startGrace lets services be heard again after the server itself was away.
	startGrace = 5 * time.Minute
)

func (n *Notifier) silentServices(ctx context.Context, t *alert.Trigger, firing []alert.Alert) (alerts []alert.Alert, err error) {
	now, patience := n.now(), t.Patience()
	signs, err := n.reader.LastSigns(scope.Within(ctx, t.Scope), "", now.Add(-patience-silenceMemory))
	if err != nil {
		return nil, err
	}
	isSilent := func(since time.Time) bool { return now.Sub(since) > patience }
	for _, a := range firing {
		heard := slices.ContainsFunc(signs, func(s query.LastSign) bool { return s.Service == a.Service && !isSilent(s.At) })
		if !heard && t.Scope.Covers(a.Scope) {
			a.ID, a.Silenced = n.lasting(t, a.Service).ID, false
			alerts = append(alerts, a)
		}
	}
	if t.Service != "" && len(signs) == 0 {
		signs = []query.LastSign{{Service: t.Service, At: t.Changed}}
	}
	for _, sign := range signs {
		known := slices.ContainsFunc(firing, func(a alert.Alert) bool { return a.Service == sign.Service })
		if known || !isSilent(sign.At) || now.Sub(n.started) < min(patience, startGrace) {
			continue
		}
		a := n.lasting(t, sign.Service)
		a.RunID, a.URL = sign.RunID, "/runs?"+url.Values{"service": {sign.Service}, "range": {"all"}}.Encode()
		a.Summary = fmt.Sprintf("%s has sent no run for %s, past the limit of %s.",
			a.Words(), format.Duration(now.Sub(sign.At).Truncate(time.Second)), format.Duration(patience))
		a.Cause = "The agent has stopped, or its telemetry no longer arrives."
		alerts = append(alerts, a)
	}
	return alerts, nil
}

// billReach covers a monthly bill that is imported a few days into the next month.
const billReach = 40 * bill.Day

// billGaps alerts once for each provider's closed day.
func (n *Notifier) billGaps(ctx context.Context, t *alert.Trigger) (alerts []alert.Alert, err error) {
	rows, err := n.reader.BillRows(ctx, query.Range{From: n.now().Add(-billReach), To: n.now()})
	type providerDay struct {
		provider string
		day      time.Time
	}
	var days []providerDay
	gaps, largest := map[providerDay]decimal.Decimal{}, map[providerDay]*bill.Row{}
	for i := range rows {
		if row := &rows[i]; row.Gap != nil && row.State == bill.Closed {
			key := providerDay{row.Provider, row.Day}
			if largest[key] == nil {
				days = append(days, key)
			}
			if gaps[key] = gaps[key].Add(row.Gap.USD); largest[key] == nil || row.Gap.USD.GreaterThan(largest[key].Gap.USD) {
				largest[key] = row
			}
		}
	}
	for _, key := range days {
		gap, row, date := gaps[key], largest[key], key.day.UTC().Format(time.DateOnly)
		if !gap.GreaterThan(t.Limit) {
			continue
		}
		a := newAlert(t, key.provider, date)
		a.Target, a.Value, a.Limit = row.Model, gap.String(), t.Limit.String()
		a.URL = "/bills?" + url.Values{"provider": {key.provider}, "from": {date}, "to": {key.day.UTC().Add(bill.Day).Format(time.DateOnly)}}.Encode()
		a.Summary = fmt.Sprintf("For %s, %s billed %s more than telemetry reports, %s over the limit of %s.",
			date, key.provider, format.Money(gap), format.Money(gap.Sub(t.Limit)), format.Money(t.Limit))
		a.Cause = fmt.Sprintf("The largest gap is %s, for %s.", format.Money(row.Gap.USD), cmp.Or(row.Model, row.Item))
		alerts = append(alerts, a)
	}
	return alerts, err
}
