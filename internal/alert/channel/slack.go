package channel

import (
	"context"
	"strings"

	"github.com/retrylens/retrylens/internal/alert"
)

var slackKind = Kind{
	Type: alert.Slack, Label: "Slack", courier: slack{}, schemes: webSchemes, example: "https://hooks.slack.com/services/…",
	check: func(c *alert.Channel) error {
		if c.Access.Secret != "" {
			return alert.Invalidf("notify.secret", "Slack takes none, as its URL is the secret")
		}
		return nil
	},
}

type slack struct{}

func (slack) deliver(ctx context.Context, over *Sender, to alert.Access, message *alert.Message) (Outcome, error) {
	return over.post(ctx, to.URL, nil, slackBody(&message.Notice))
}

// slackEscape covers the three characters from which Slack builds mentions and links.
var slackEscape = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// slackBody puts all that users wrote in plain_text, which Slack neither formats nor scans for
// mentions. Two blocks an alert stay under its limit of 50, and a digest comes alone.
func slackBody(n *alert.Notice) map[string]any {
	type object = map[string]any
	words := func(text string) object {
		const longestSection = 3000
		escaped := []rune(slackEscape.Replace(text))
		return object{"type": "section", "text": object{
			"type": "plain_text", "emoji": false, "text": string(escaped[:min(len(escaped), longestSection)]),
		}}
	}
	link := func(address, label string) object {
		return object{"type": "mrkdwn", "verbatim": true, "text": "<" + slackEscape.Replace(address) + "|" + label + ">"}
	}
	footer := func(links ...object) object { return object{"type": "context", "elements": links} }
	blocks := []object{words(n.Title)}
	for i := range n.Alerts {
		if text := detail(n, &n.Alerts[i]); text != "" {
			blocks = append(blocks, words(text))
		}
		for _, section := range n.Alerts[i].Sections {
			blocks = append(blocks, object{"type": "header", "text": words(section.Title)["text"]},
				words(strings.Join(section.Lines, "\n")), footer(link(section.URL, "More")))
		}
		links := []object{link(n.Alerts[i].URL, "Open in retrylens")}
		if a := &n.Alerts[i]; a.StopURL != "" {
			links = append(links, link(a.StopURL, "Stop the "+a.Culprit().Kind()+"…"))
		}
		if address := n.Alerts[i].TraceURL; address != "" {
			links = append(links, link(address, "Open the trace"))
		}
		blocks = append(blocks, footer(links...))
	}
	if more := n.More(); more != "" {
		blocks = append(blocks, footer(link(n.URL, more)))
	}
	return object{"text": slackEscape.Replace(n.Title), "mrkdwn": false, "unfurl_links": false, "blocks": blocks}
}

// detail is what a notice's title leaves unsaid of an alert.
func detail(n *alert.Notice, a *alert.Alert) string {
	switch {
	case n.Status == alert.Resolved:
		return "No longer the case: " + a.Summary
	case n.Count == 1:
		return a.Cause
	}
	return strings.TrimSpace(a.Summary + " " + a.Cause)
}
