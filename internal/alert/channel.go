package alert

import (
	"cmp"
	"net/mail"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// ChannelType is a way to send messages.
type ChannelType string

// The channel types.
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
	// Label is the receiver's host, or an e-mail's recipients.
	Label string `json:"label"`
	// NewSecret is a signing secret that was just made. It is set only in the answer to that save.
	NewSecret string `json:"secret,omitempty"`

	Access Access `json:"-"`
}

// Access is what it takes to reach a channel. It is stored, and never shown.
type Access struct {
	URL string `json:"url"`
	// Secret signs a webhook, is Alertmanager's bearer token, or the SMTP password.
	Secret string `json:"secret,omitempty"`
	From   string `json:"from,omitempty"`
	To     string `json:"to,omitempty"`
}

// ChannelDraft describes a channel, or names a saved one by its id alone.
type ChannelDraft struct {
	ID   string      `json:"id"`
	Type ChannelType `json:"type"`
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

// awsMetadata is the one metadata service that is not at a link-local address.
var awsMetadata = netip.MustParseAddr("fd00:ec2::254")

// IsLinkLocal reports whether an address is where clouds serve a machine's credentials.
func IsLinkLocal(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	return address.IsLinkLocalUnicast() || address.IsLinkLocalMulticast() || address == awsMetadata
}

// Parse checks a channel. Its errors never repeat the URL or the secret.
func (d ChannelDraft) Parse(known []Channel) (Channel, error) {
	if d.ID != "" {
		if saved := FindChannel(known, d.ID); saved != nil && d.Access == (Access{}) {
			return *saved, nil
		}
		return Channel{}, invalidf("notify", "give either the id of a saved channel, or a type and a url")
	}
	c := Channel{Type: ChannelType(strings.ToLower(strings.TrimSpace(string(d.Type)))), Access: d.Access}
	c.Access.URL, c.Access.Secret = strings.TrimSpace(d.URL), strings.TrimSpace(d.Secret)
	schemes, example := []string{"http", "https"}, "https://example.com/hook"
	switch c.Type {
	case Email:
		schemes, example = []string{"smtp", "smtps"}, "smtp://user@mail.example.com:587"
	case Webhook, Slack, Alertmanager:
	default:
		return c, invalidf("notify.type", "%.40q is not one of webhook, slack, alertmanager, email", d.Type)
	}
	const longestURL = 2000
	address, err := url.Parse(c.Access.URL)
	if err != nil || !slices.Contains(schemes, address.Scheme) || !isHost(address) || len(c.Access.URL) > longestURL {
		return c, invalidf("notify.url", "it must look like %s", example)
	}
	if ip, err := netip.ParseAddr(address.Hostname()); err == nil && IsLinkLocal(ip) {
		return c, invalidf("notify.url", "link-local addresses are refused")
	}
	c.Label, c.ID = address.Host, NewID("ch", string(c.Type), address.Redacted(), d.From, d.To)
	if c.Type == Email {
		return c, c.checkMail()
	}
	return c, c.checkHTTP()
}

func isHost(address *url.URL) bool {
	_, err := strconv.ParseUint(cmp.Or(address.Port(), "0"), 10, 16)
	return address.Hostname() != "" && err == nil
}

func (c *Channel) checkMail() error {
	if _, err := mail.ParseAddress(c.Access.From); err != nil || oneLine("", c.Access.From) != nil {
		return invalidf("notify.from", "it must be an e-mail address")
	}
	to, err := mail.ParseAddressList(c.Access.To)
	if err != nil || len(to) == 0 || strings.ContainsAny(c.Access.To, "\r\n") {
		return invalidf("notify.to", "it must be e-mail addresses with commas between them")
	}
	addresses := make([]string, len(to))
	for i := range to {
		addresses[i] = to[i].Address
	}
	c.Label = strings.Join(addresses, ", ")
	return nil
}

func (c *Channel) checkHTTP() error {
	switch secret := c.Access.Secret; {
	case c.Access.From != "" || c.Access.To != "":
		return invalidf("notify", "from and to apply to email only")
	case secret == "":
	case c.Type == Slack:
		return invalidf("notify.secret", "Slack takes none, as its URL is the secret")
	case c.Type == Webhook:
		if _, err := standardwebhooks.NewWebhook(secret); err != nil {
			return invalidf("notify.secret", "it must be whsec_ and then base64; leave it out to have one made")
		}
	case strings.ContainsAny(secret, "\r\n"):
		return invalidf("notify.secret", "it must be one line")
	}
	return nil
}
