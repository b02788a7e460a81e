package channel

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/retrylens/retrylens/internal/alert"
)

// AlertmanagerLease is how long Alertmanager keeps an alert firing after it was last sent.
const AlertmanagerLease = 15 * time.Minute

const alertsPath = "/api/v2/alerts"

type postableAlert struct {
	Labels       map[string]string `json:"labels"`
	Annotations  map[string]string `json:"annotations"`
	StartsAt     time.Time         `json:"startsAt"`
	EndsAt       time.Time         `json:"endsAt"`
	GeneratorURL string            `json:"generatorURL"`
}

func (s *Sender) sendAlertmanager(ctx context.Context, to alert.Access, n *alert.Notice) (Outcome, error) {
	address, err := url.Parse(to.URL)
	if err != nil {
		return Outcome{}, err
	}
	if !strings.HasSuffix(address.Path, alertsPath) {
		address = address.JoinPath(alertsPath)
	}
	header := http.Header{}
	if to.Secret != "" {
		header.Set("Authorization", "Bearer "+to.Secret)
	}
	alerts := make([]postableAlert, len(n.Alerts))
	for i := range n.Alerts {
		a := &n.Alerts[i]
		alerts[i] = postableAlert{
			// The labels are an alert's identity, so they hold nothing that changes while it lasts.
			Labels:      map[string]string{"alertname": a.Name, "alert_id": a.ID, "event": string(a.Event), "service": a.Service, "source": "retrylens"},
			Annotations: map[string]string{"summary": a.Summary, "description": a.Cause, "more": n.More()},
			StartsAt:    a.Raised, EndsAt: time.Now().Add(AlertmanagerLease), GeneratorURL: a.URL,
		}
		if n.Status == alert.Resolved {
			alerts[i].EndsAt = a.Resolved
		}
		for _, set := range []map[string]string{alerts[i].Labels, alerts[i].Annotations} {
			maps.DeleteFunc(set, func(_, value string) bool { return value == "" })
		}
	}
	return s.post(ctx, address.String(), header, alerts)
}
