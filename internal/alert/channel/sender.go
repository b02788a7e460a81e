// Package channel knows the receivers of alerts, and sends one message once. It never retries: that is the outbox's job alone.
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
	kind := KindOf(to.Type)
	if kind.courier == nil {
		return Outcome{State: alert.Failed, Result: "not sent: this version does not know the channel's type"}
	}
	outcome, err := kind.courier.deliver(ctx, s, to.Access, message)
	if err != nil {
		return outcomeOfError(err)
	}
	return outcome
}

// awsMetadata is the one metadata service that is not at a link-local address.
var awsMetadata = netip.MustParseAddr("fd00:ec2::254")

// isLinkLocal reports whether an address is where clouds serve a machine's credentials.
func isLinkLocal(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	return address.IsLinkLocalUnicast() || address.IsLinkLocalMulticast() || address == awsMetadata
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
		if isLinkLocal(ip) {
			continue
		}
		if conn, err = s.connect(ctx, network, net.JoinHostPort(ip.Unmap().String(), port)); err == nil {
			break
		}
	}
	return conn, err
}
