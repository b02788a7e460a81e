package config

import (
	"errors"

	"go.yaml.in/yaml/v3"

	"github.com/retrylens/retrylens/internal/alert"
	"github.com/retrylens/retrylens/internal/alert/channel"
)

// triggers reads budgets or, with no event given, watches, each of which names its own.
func triggers(into *[]alert.Trigger, event alert.Event) reader {
	return list(func(n *yaml.Node) error {
		draft := alert.Draft{Event: event}
		keys := withScope(&draft.Scope, fields{
			"name": text(&draft.Name), "target": text(&draft.Target),
			"limit": text((*string)(&draft.Limit)), "notify": channels(&draft.Notify),
		})
		required := []string{"name", "metric", "limit"}
		if event == "" {
			keys["event"], keys["after"], required = text((*string)(&draft.Event)), text(&draft.After), []string{"name", "event"}
			keys["weekday"], keys["at"], keys["time_zone"] = text(&draft.Weekday), text(&draft.At), text(&draft.TimeZone)
		} else {
			keys["metric"], keys["per"], keys["action"] = text(&draft.Metric), text(&draft.Per), text(&draft.Action)
		}
		if err := keys.read(n, required...); err != nil {
			return err
		}
		trigger, err := draft.Parse(channel.Parser(nil))
		if invalid, ok := errors.AsType[*alert.Invalid](err); ok {
			return errorAt(keyOf(n, invalid.Field), "%s: %s", invalid.Field, invalid.Problem)
		}
		// The name is its identity, so that its alerts and silences survive an edit of the file.
		trigger.ID, trigger.InConfig = alert.NewID("cfg", trigger.Name), true
		if alert.Find(*into, trigger.ID) != nil {
			return errorAt(n, "the name %q is used twice", trigger.Name)
		}
		*into = append(*into, trigger)
		return err
	})
}

// keyOf finds a key of a mapping, else the mapping itself.
func keyOf(n *yaml.Node, name string) *yaml.Node {
	for i := 0; i < len(n.Content); i += 2 {
		if n.Content[i].Value == name {
			return n.Content[i]
		}
	}
	return n
}

func channels(into *[]alert.ChannelDraft) reader {
	return list(func(n *yaml.Node) error {
		draft := alert.ChannelDraft{Name: new(string)}
		err := fields{
			"type": text((*string)(&draft.Type)), "url": text(&draft.URL), "secret": text(&draft.Secret),
			"from": text(&draft.From), "to": text(&draft.To), "name": text(draft.Name),
		}.read(n, "type", "url")
		if err != nil {
			return err
		}
		if _, err := channel.Parser(nil)(draft); err != nil {
			return errorAt(n, "%v", err)
		}
		*into = append(*into, draft)
		return nil
	})
}
