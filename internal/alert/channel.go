package alert

import (
	"cmp"
	"slices"
)

// ChannelType is a way to send messages.
type ChannelType string

// The channel types. Package channel has a file for each.
const (
	Webhook      ChannelType = "webhook"
	Slack        ChannelType = "slack"
	Alertmanager ChannelType = "alertmanager"
	Email        ChannelType = "email"
)

// Channel is a receiver of messages. Its URL counts as a secret too, since Slack's is one and
// many webhooks' hold a token.
type Channel struct {
	ID   string      `json:"id"`
	Type ChannelType `json:"type"`
	// Name is what people call it, and may be empty.
	Name string `json:"name,omitempty"`
	// Label is the receiver's host, or an e-mail's recipients.
	Label string `json:"label"`
	// NewSecret is a signing secret that was just made. It is set only in the answer to that save.
	NewSecret string `json:"secret,omitempty"`

	Access Access `json:"-"`
}

// Title is the channel's name, else its label.
func (c *Channel) Title() string { return cmp.Or(c.Name, c.Label) }

// Access is what it takes to reach a channel. It is stored, and never shown.
type Access struct {
	URL string `json:"url"`
	// Secret signs a webhook, is Alertmanager's bearer token, or the SMTP password.
	Secret string `json:"secret,omitempty"`
	From   string `json:"from,omitempty"`
	To     string `json:"to,omitempty"`
}

// ChannelDraft describes a channel, or picks a saved one by its id. That keeps its name unless it is given another.
type ChannelDraft struct {
	ID   string      `json:"id"`
	Type ChannelType `json:"type"`
	Name *string     `json:"name"`
	Access
}

// ChannelsOf lists the triggers' distinct channels.
func ChannelsOf(triggers []Trigger) (channels []Channel) {
	for i := range triggers {
		for _, channel := range triggers[i].Notify {
			if FindChannel(channels, channel.ID) == nil {
				channels = append(channels, channel)
			}
		}
	}
	return channels
}

// FindChannel returns the channel with that id, or nil.
func FindChannel(channels []Channel, id string) *Channel {
	if at := slices.IndexFunc(channels, func(c Channel) bool { return c.ID == id }); at >= 0 {
		return &channels[at]
	}
	return nil
}
