package channel

import (
	"cmp"
	"context"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/retrylens/retrylens/internal/alert"
)

// Kinds lists every type of channel. Each has a file of its own.
var Kinds = []*Kind{&webhookKind, &slackKind, &alertmanagerKind, &mailKind}

// A courier makes one try to deliver a message.
type courier interface {
	deliver(ctx context.Context, over *Sender, to alert.Access, message *alert.Message) (Outcome, error)
}

// Kind is a type of channel.
type Kind struct {
	Type  alert.ChannelType
	Label string
	// Addressed is set where a channel takes a sender and recipients beside its URL.
	Addressed bool
	// Leased is set where the receiver forgets a condition unless it hears of it within each Lease.
	Leased bool
	// NewSecret, if set, makes the secret of a channel that was given none.
	NewSecret func() string

	courier courier
	schemes []string
	example string
	// check looks at all but the URL, and may give the channel a better label than its host.
	check func(*alert.Channel) error
}

// Lease is how long a receiver that is Leased keeps an alert firing after it was last sent.
const Lease = 15 * time.Minute

// KindOf returns the zero Kind for a type that is not known.
func KindOf(name alert.ChannelType) *Kind {
	for _, kind := range Kinds {
		if strings.EqualFold(string(kind.Type), strings.TrimSpace(string(name))) {
			return kind
		}
	}
	return &Kind{}
}

// Parser returns the check for a channel's draft, which may name one of known by its id.
// Its errors never repeat the URL or the secret.
func Parser(known []alert.Channel) func(alert.ChannelDraft) (alert.Channel, error) {
	return func(d alert.ChannelDraft) (c alert.Channel, err error) {
		saved := alert.FindChannel(known, d.ID)
		switch {
		case d.ID == "":
			c, err = KindOf(d.Type).parse(d)
		case saved != nil && d.Access == (alert.Access{}):
			c = *saved
		default:
			err = alert.Invalidf("notify", "give either the id of a saved channel, or a type and a url")
		}
		if d.Name != nil {
			c.Name = strings.TrimSpace(*d.Name)
		}
		return c, err
	}
}

func (k *Kind) parse(d alert.ChannelDraft) (alert.Channel, error) {
	c := alert.Channel{Type: k.Type, Access: d.Access}
	if k.Type == "" {
		var types []string
		for _, kind := range Kinds {
			types = append(types, string(kind.Type))
		}
		return c, alert.Invalidf("notify.type", "%.40q is not one of %s", d.Type, strings.Join(types, ", "))
	}
	const longestURL = 2000
	c.Access.URL, c.Access.Secret = strings.TrimSpace(d.URL), strings.TrimSpace(d.Secret)
	address, err := url.Parse(c.Access.URL)
	if err != nil || !slices.Contains(k.schemes, address.Scheme) || !isHost(address) || len(c.Access.URL) > longestURL {
		return c, alert.Invalidf("notify.url", "it must look like %s", k.example)
	}
	if ip, err := netip.ParseAddr(address.Hostname()); err == nil && isLinkLocal(ip) {
		return c, alert.Invalidf("notify.url", "%v", errLinkLocal)
	}
	if !k.Addressed && (d.From != "" || d.To != "") {
		return c, alert.Invalidf("notify", "from and to do not apply to %s", k.Type)
	}
	c.Label, c.ID = address.Host, alert.NewID("ch", string(c.Type), address.Redacted(), d.From, d.To)
	return c, k.check(&c)
}

func isHost(address *url.URL) bool {
	_, err := strconv.ParseUint(cmp.Or(address.Port(), "0"), 10, 16)
	return address.Hostname() != "" && err == nil
}
