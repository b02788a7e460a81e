// Package channel sends one message once. It never retries: that is the outbox's job alone.
package channel

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"time"

	"github.com/retrylens/retrylens/internal/alert"
)

// timeout bounds one try.
const timeout = 15 * time.Second

var errLinkLocal = errors.New("link-local addresses are refused")

// Outcome is how a try ended.
type Outcome struct {
	// State is alert.Pending where another try may help.
	State alert.State
	// Result is for the delivery log. It holds no secret, and nothing of an answer's body.
	Result     string
	RetryAfter time.Duration
}

// Sender reaches every type of channel.
type Sender struct {
	resolve func(ctx context.Context, network, host string) ([]netip.Addr, error)
	connect func(ctx context.Context, network, address string) (net.Conn, error)
	// roots is nil for the system's certificate authorities.
	roots  *x509.CertPool
	client *http.Client
}

// NewSender returns a Sender on the real network.
func NewSender() *Sender {
	s := &Sender{resolve: net.DefaultResolver.LookupNetIP, connect: (&net.Dialer{Timeout: timeout / 3}).DialContext}
	s.client = &http.Client{
		// No proxy, which would resolve the name where we cannot check it. No idle connections, on
		// which net/http may send a request again by itself.
		Transport:     &http.Transport{DialContext: s.dial, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return s
}

// Send makes one try.
func (s *Sender) Send(ctx context.Context, to alert.Channel, message *alert.Message) Outcome {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var outcome Outcome
	var err error
	switch to.Type {
	case alert.Webhook:
		outcome, err = s.sendWebhook(ctx, to.Access, message)
	case alert.Slack:
		outcome, err = s.post(ctx, to.Access.URL, nil, slackBody(&message.Notice))
	case alert.Alertmanager:
		outcome, err = s.sendAlertmanager(ctx, to.Access, &message.Notice)
	case alert.Email:
		outcome, err = s.sendMail(ctx, to.Access, message)
	}
	if err != nil {
		return outcomeOfError(err)
	}
	return outcome
}

// dial connects to the very addresses that it checked, so a name cannot change in between.
func (s *Sender) dial(ctx context.Context, network, address string) (conn net.Conn, err error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	addresses, err := s.resolve(ctx, "ip", host)
	if err != nil {
		return nil, err
	}
	err = fmt.Errorf("%s: %w", host, errLinkLocal)
	for _, ip := range addresses {
		if alert.IsLinkLocal(ip) {
			continue
		}
		if conn, err = s.connect(ctx, network, net.JoinHostPort(ip.Unmap().String(), port)); err == nil {
			break
		}
	}
	return conn, err
}
