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

var alertmanagerKind = Kind{
	Type: alert.Alertmanager, Label: "Alertmanager", Leased: true, courier: alertmanager{}, schemes: webSchemes, example: "http://localhost:9093",
	check: func(c *alert.Channel) error {
		if strings.ContainsAny(c.Access.Secret, "\r\n") {
			return alert.Invalidf("notify.secret", "it must be one line")
		}
		return nil
	},
}

const alertsPath = "/api/v2/alerts"

type postableAlert struct {
	Labels       map[string]string `json:"labels"`
	Annotations  map[string]string `json:"annotations"`
	StartsAt     time.Time         `json:"startsAt"`
	EndsAt       time.Time         `json:"endsAt"`
	GeneratorURL string            `json:"generatorURL"`
}

type alertmanager struct{}

func (alertmanager) deliver(ctx context.Context, over *Sender, to alert.Access, message *alert.Message) (Outcome, error) {
	n := &message.Notice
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
		description := strings.TrimSpace(a.Cause + "\n\n" + strings.Join(sectionTexts(a), "\n\n"))
		alerts[i] = postableAlert{
			// The labels are an alert's identity, so they hold nothing that changes while it lasts.
			Labels:      map[string]string{"alertname": a.Name, "alert_id": a.ID, "event": string(a.Event), "service": a.Service, "source": "retrylens"},
			Annotations: map[string]string{"summary": a.Summary, "description": description, "more": n.More(), "trace_url": a.TraceURL, "stop_url": a.StopURL},
			StartsAt:    a.Raised, EndsAt: time.Now().Add(Lease), GeneratorURL: a.URL,
		}
		if n.Status == alert.Resolved {
			alerts[i].EndsAt = a.Resolved
		}
		for _, set := range []map[string]string{alerts[i].Labels, alerts[i].Annotations} {
			maps.DeleteFunc(set, func(_, value string) bool { return value == "" })
		}
	}
	return over.post(ctx, address.String(), header, alerts)
}
